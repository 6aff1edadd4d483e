"""A ranked list for each query. `emma.metrics.rankings` says how the answers are stored."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emma.answers import trec
from emma.answers.base import Items
from emma.answers.cells import Cells
from emma.answers.lists import ListType, decoded, members, name_of, read_objects
from emma.data import Array, ragged
from emma.metrics.rankings import DIVISOR, MOST_RANKED, documents
from emma.problems import Report
from emma.spec import Task

HIGHEST_GRADE = 100


class RankingAnswers(ListType):
    name, title = "ranking", "a ranked list"

    def description(self) -> tuple[str, Sequence[str]]:
        return f"A ranked list, best first and {self.how_written}, or a TREC run", ()

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        task = super().declare(labels, report, open_answers=open_answers, public=public)
        if task.option(DIVISOR.name) != "field":
            return task
        has_grades = any(isinstance(decoded(value), Mapping) for value in labels.values())
        return task.with_option(DIVISOR.name, "trec" if has_grades else "kaggle")

    def parse(self, value: Any) -> str:
        """Parse a ranking from a list, best first, or from a mapping of documents to scores."""
        if not (isinstance(value, str) and value.startswith("\n")):
            if isinstance(value := decoded(value), Mapping):
                scores = _numbers(value, "Give each document a finite number as its score.")
                with np.errstate(over="ignore"):
                    single = np.array(list(scores.values()), np.float32).tolist()
                value = [name for _, name in sorted(zip(single, scores, strict=True), reverse=True)]
            value = "\n".join(["", *members(value, self.task.separators)])
        if value.count("\n") > MOST_RANKED:
            raise ValueError(f"Give at most {MOST_RANKED:,} results for a query.")
        return str(value)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        predictions = super().read_predictions(columns, report)
        self.flag_lost_zeros(map(documents, predictions[:1000]), report)
        return predictions

    def parse_label(self, value: Any) -> tuple[tuple[str, float], ...]:
        """Parse a label from a list of relevant documents, or a mapping of each to its grade."""
        remedy = f"Give each document a number up to {HIGHEST_GRADE} as its grade."
        if not isinstance(value := decoded(value), Mapping):
            value = dict.fromkeys(members(value, self.task.separators), 1)
        grades = _numbers(value, remedy)
        if max(grades.values(), default=0) > HIGHEST_GRADE:
            raise ValueError(remedy)
        relevant = (pair for pair in grades.items() if pair[1] > 0)
        return tuple(sorted(relevant, key=lambda pair: (-pair[1], pair[0])))

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        return read_objects(raw, _are_numbers) or (
            trec.read_qrels(raw) if ids is None else trec.read_run(raw, ids)
        )

    def strata(self, labels: Array) -> Array:
        return np.fromiter(map(len, labels), np.float64)

    def perfect(self, labels: Array) -> Array:
        return ragged("".join(f"\n{name}" for name, _ in judged) for judged in labels)

    def mismatch(self, labels: Array, predictions: Array) -> str | None:
        relevant = {name for judged in labels for name, _ in judged}
        if any(predictions) and all(map(relevant.isdisjoint, map(documents, predictions))):
            return "No list holds any relevant document. Check that the documents' ids match."
        return None


def _are_numbers(answer: Mapping[str, Any]) -> bool:
    """Whether an object maps documents to numbers, as pytrec_eval's and ranx's JSON files do."""
    is_record = "label" in answer or "prediction" in answer
    return not is_record and set(map(type, answer.values())) <= {int, float}


def _numbers(mapping: Mapping[Any, Any], remedy: str) -> dict[str, float]:
    try:
        numbers = {name_of(name): float(number) for name, number in mapping.items()}
    except (ValueError, TypeError, OverflowError):
        raise ValueError(remedy) from None
    if not all(map(math.isfinite, numbers.values())):
        raise ValueError(remedy)
    return numbers
