"""Free text. A label is a tuple of references, and a prediction a text or a tuple of samples."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from emma.answers.base import AnswerType, Items, choice_notation
from emma.answers.cells import ArrayCells, Cells
from emma.answers.spelling import WRAPPED
from emma.answers.squad import is_squad, read_squad
from emma.data import Array, ragged
from emma.errors import Problem
from emma.metrics import metrics_of
from emma.metrics.texts import AUTO, TextMetric, samples_of
from emma.problems import Report, quote, refusal
from emma.spec import Task

MAX_CHARACTERS = 100_000
MAX_TEXTS_IN_A_ROW = 256
_WRITTEN_LIST = re.compile(r"""\[\s*['"](.*)['"]\s*\]""", re.DOTALL)
# What a program leaves around an answer when it saves it as text. The last group is the answer.
_WRAPPERS = {
    "list": ("a list saved as text", _WRITTEN_LIST),
    "bytes": ("bytes saved as text", re.compile(r"""b['"](.*)['"]""", re.DOTALL)),
    "wrapper": ("a value inside a wrapper", WRAPPED),
    "float": ("a whole number with a decimal point", re.compile(r"(-?\d+)\.0")),
    "comma": ("a number with a decimal comma", re.compile(r"(-?\d+),(?!\d{3}$)\d+")),
}
_SAMPLE = 500


class TextAnswers(AnswerType):
    name, title = "text", "a text"
    takes_lists = takes_lines = takes_samples = True

    def description(self) -> tuple[str, Sequence[str]]:
        rules = (f" {o.label}: {o.choices[self.metric.option(o)]}." for o in self.metric.options)
        forms = "in a table, one a line in the inputs' order, or in an evaluation log"
        samples = " or a list of samples" if self.metric.takes_samples else ""
        return f"A text{samples}: {forms}.{''.join(rules)}", ()

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        rows = self._read(labels, _references, Report())
        task, references = self.task, [text for text in chain.from_iterable(rows) if text]
        for metric in cast(list[TextMetric], metrics_of(task)):
            for option in metric.options:
                if task.option(option.name) == AUTO:
                    task = task.with_option(option.name, metric.suited(references))
        sample = references[:: len(references) // _SAMPLE + 1]
        usual = (
            name
            for name, (_, wrapper) in _WRAPPERS.items()
            if 10 * sum(bool(wrapper.fullmatch(text)) for text in sample) > max(len(sample), 20)
        )
        return replace(task, notations=(*choice_notation(references), *usual))

    @property
    def choices(self) -> Sequence[str]:
        return super().choices or ()

    def warnings(self, labels: Array) -> Iterator[Problem]:
        if empty := sum(not any(row) for row in labels):
            yield Problem(
                f"{empty:,} of the rows have no reference, so an empty answer suits them best.",
                "Fill them in or remove them, unless that is meant.",
            )

    def strata(self, labels: Array) -> Array:
        if self.choices:
            return self.metric.views(self.perfect(labels))[0]
        return np.array([max(map(len, row)) for row in labels], np.float64)

    def parse(self, value: Any) -> str | tuple[str, ...]:
        if isinstance(value, str):
            return _text(value)
        samples = sorted(_references(value))
        if samples[0] != samples[-1] and not all(m.takes_samples for m in metrics_of(self.task)):
            raise ValueError("Give one text for each row: this metric takes no samples.")
        return samples[0] if samples[0] == samples[-1] else tuple(samples)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        """Read the texts, and report it if most are written in a form such as `['cat']` or `7.0`.

        Such a form is allowed if the labels use it too, or if the metrics ignore it.
        """
        predictions = super().read_predictions(columns, report)
        rows = predictions[:: len(predictions) // _SAMPLE + 1]
        sample = [text for row in rows if row for text in samples_of(row)[:1]]
        for name, (what, wrapper) in _WRAPPERS.items():
            found = (
                [] if name in self.task.notations else filter(None, map(wrapper.fullmatch, sample))
            )
            changed = [m[0] for m in found if self._differ(m[0], m[m.lastindex or 0])]
            if len(set(changed)) > 1 and 2 * len(changed) > len(sample):
                report.add(
                    f"Most predictions are {what}, such as {quote(changed[0])}, but the labels "
                    "are not.",
                    "That would count against them. Write each answer alone, as the labels are.",
                )
                break
        return predictions

    def _differ(self, one: str, other: str) -> bool:
        metrics = cast(list[TextMetric], metrics_of(self.task))
        return any(metric.view(one) != metric.view(other) for metric in metrics)

    def read_labels(self, cells: Cells, report: Report) -> Array:
        values, before = cells.values(), len(report.problems)
        if all(isinstance(value, str) and _WRITTEN_LIST.fullmatch(value) for value in values):
            raise refusal(
                "Each label could be one text, or a list of references that was saved as text.",
                "Save the file as JSON Lines or Parquet, with a list of references in each row.",
            )
        labels = super().read_labels(cells, report)
        if len(report.problems) == before and not any(map(any, labels)):
            report.add("Every reference is empty.", "Fill them in.")
        return labels

    def parse_label(self, value: Any) -> tuple[str, ...]:
        references = tuple(dict.fromkeys(_references(value)))
        if remedy := next(filter(None, map(self.metric.fault, references)), None):
            raise ValueError(remedy)
        return references

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        if not is_squad(raw):
            return None
        if ids is not None:
            remedy = "Send a JSON object that maps each question's id to its answer."
            raise refusal("The file is a SQuAD data set, not predictions.", remedy)
        return read_squad(raw)

    def input_files(self, inputs: Mapping[str, Sequence[Any]]) -> Mapping[str, bytes]:
        [first, *others] = inputs.values()
        lines = [str(text or "") for text in first]
        if others or any("\n" in line for line in lines):
            return {}
        return {"inputs.txt": "".join(f"{line}\n" for line in lines).encode()}

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        if hasattr(values, "columns"):  # a data frame would yield its columns, and not its rows
            return [ArrayCells(ragged(values.to_numpy()))]
        return super().cells_of(values, role)

    def perfect(self, labels: Array) -> Array:
        return ragged(next(filter(None, row), "") for row in labels)

    def mismatch(self, labels: Array, predictions: Array) -> str | None:
        rows = zip(labels[:200], predictions, strict=False)
        pairs = [(" ".join(row), " ".join(samples_of(answer))) for row, answer in rows]
        words = [(set(label.split()), set(answer.split())) for label, answer in pairs]
        if len(words) < 20 or sum(len(label) for label, _ in words) < 5 * len(words):
            return None  # short answers may well share no word
        shared = sum(len(label & answer) for label, answer in words)
        by_chance = sum(len(words[row - 10][0] & words[row][1]) for row in range(len(words)))
        if shared > 1.5 * by_chance:
            return None
        return "The answers fit other rows' references as well as their own. Check their order."


def _references(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple | np.ndarray) and not hasattr(value, "to_list"):
        return (_text(value),)
    if len(value) > MAX_TEXTS_IN_A_ROW:
        raise ValueError(f"Give at most {MAX_TEXTS_IN_A_ROW} texts for one row.")
    return tuple(map(_text, value)) or ("",)


def _text(value: Any) -> str:
    if isinstance(value, str):
        if len(value) > MAX_CHARACTERS:
            raise ValueError(f"Keep it within {MAX_CHARACTERS:,} characters.")
        if not value.isascii():
            value.encode()  # half of a character raises a ValueError
        return str(value).strip()
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        raise ValueError("Give a text, or a plain list of texts.")
    return ArrayCells(ragged([value])).text(0)
