"""Any short answer, which is right if it matches the label. Both are stored as int64 hashes.

There is no list of classes to check a file against, so a file in another notation would quietly
score zero. The task therefore records how its labels write numbers, and the format check uses that.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from emma.answers.base import AnswerType, choice_notation, one_column
from emma.answers.cells import ArrayCells, Cells
from emma.answers.class_lists import is_number
from emma.answers.spelling import (
    LEADING_ZEROS,
    THOUSANDS,
    WRAPPED,
    answer_hash,
    bare_value,
    loose_key,
    strict_key,
    twins,
)
from emma.data import Array
from emma.errors import Problem
from emma.problems import Report, quote
from emma.spec import Numerals, Option, Task

MATCH = Option(
    "match",
    "How open answers match",
    {
        "value": "Numbers match by value: 0135 is 135, 1,000 is 1000, and tensor(5) is 5",
        "text": "Leading zeros and thousands marks count",
        "exact": "Leading zeros, thousands marks and letter case all count",
    },
)
_BEFORE_THE_OPTION = "text"  # the rule of releases that were sealed without it
_SAMPLE = 2000
_FEWEST_ROWS = 3


class _Notation(NamedTuple):
    description: str
    fits: Callable[[str], object]
    common: float  # the share of the rows from which a file is said to use it
    counts_by_value: bool = False


_NOTATIONS = {
    "number": _Notation(
        "plain numbers", lambda text: is_number(loose_key(bare_value(text))), 0.5, True
    ),
    "zeros": _Notation("numbers with leading zeros", LEADING_ZEROS.fullmatch, 0.1),
    "thousands": _Notation("numbers with thousands marks", THOUSANDS.fullmatch, 0.1),
    "wrapper": _Notation("values inside a wrapper, as in tensor(5)", WRAPPED.fullmatch, 0.1),
    "date": _Notation(
        "dates written as 2024-01-31", re.compile(r"\d{4}-\d\d-\d\d").fullmatch, 0.5, True
    ),
    "comma": _Notation(
        "numbers with a decimal comma", re.compile(r"-?\d+,(?!\d{3}$)\d+").fullmatch, 0.1, True
    ),
}


class OpenAnswers(AnswerType):
    name, title = "class", "an answer"

    @property
    def is_open(self) -> bool:
        return True

    @property
    def _by_value(self) -> bool:
        return self.task.option(MATCH.name) == "value"

    def description(self) -> tuple[str, Sequence[str]]:
        rule = MATCH.choices[dict(self.sealed_options())[MATCH.name]]
        counts_case = self.task.verbatim and self.task.option(MATCH.name) != "exact"
        case = " Letter case counts." if counts_case else ""
        return f"Any answer; it must match the label. {rule}.{case}", ()

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        distinct = [text for text in labels.texts.distinct if text]
        match = self.task.option(MATCH.name) or ("text" if _zeros_count(distinct) else "value")
        if match == "value":
            distinct = list(map(bare_value, distinct))
        sample = _sample(labels)
        return replace(
            self.task.with_option(MATCH.name, match),
            verbatim=match == "exact" or bool(twins(distinct)),
            numerals=_numerals(distinct),
            notations=choice_notation(distinct)
            + tuple(
                name
                for name, notation in _NOTATIONS.items()
                if (match != "value" or notation.counts_by_value)
                and _count(notation, sample) >= max(notation.common * len(sample), _FEWEST_ROWS)
            ),
        )

    def sealed_options(self) -> tuple[tuple[str, str], ...]:
        match = self.task.option(MATCH.name) or _BEFORE_THE_OPTION
        return self.task.with_option(MATCH.name, match).options

    def warnings(self, labels: Array) -> Iterator[Problem]:
        if self.task.numerals is Numerals.ANY and 2 * len(np.unique(labels)) > len(labels):
            yield Problem(
                f"`{self.task.name}` holds fractions, most of them different, and "
                f"{self.task.metric} counts only an exact match.",
                "For a measured quantity use a metric such as mae or rmse.",
            )

    def read_labels(self, cells: Cells, report: Report) -> Array:
        if (whole := cells.whole_numbers()) is not None:
            return whole  # a whole number is its own hash
        cells.flag_empty(report)
        distinct, rows = cells.texts
        texts = map(bare_value, distinct) if self._by_value else distinct
        hashes = (answer_hash(text, verbatim=self.task.verbatim) for text in texts)
        answers: Array = np.fromiter(hashes, np.int64, len(distinct))[rows]
        return answers

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        sample = _sample(columns[0])
        if len(set(sample)) > 1:  # a constant, such as the sample file, is a baseline
            self._flag_other_kind(sample, report)
            if self.task.option(MATCH.name):
                self._flag_other_notation(sample, report)
        return self.read_labels(columns[0], report)

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        return [ArrayCells(one_column(values, role))]

    def placeholders(self) -> Mapping[str | None, str]:
        return {None: "0"}

    def is_valid(self, predictions: Array, rows: int) -> bool:
        return bool(predictions.dtype == np.int64 and predictions.shape == (rows,))

    def mismatch(self, labels: Array, predictions: Array) -> str | None:
        if np.isin(predictions, labels).any():
            return None
        return f"No prediction of {self.task.name!r} is spelled like any label."

    def _flag_other_kind(self, sample: Sequence[str], report: Report) -> None:
        """Refuse probabilities or class codes in place of the answers."""
        if self.task.numerals is Numerals.ANY:
            return
        numbers = _numbers(list(map(cache(bare_value), sample)) if self._by_value else sample)
        if self.task.numerals is Numerals.WHOLE:
            numbers = [number for number in numbers if not number.is_integer()]
        if 2 * len(numbers) > len(sample) and min(numbers) != max(numbers):
            what = "fraction" if self.task.numerals is Numerals.WHOLE else "number"
            example = quote(f"{numbers[0]:g}")
            report.add(
                f"Most predictions are {what}s, such as {example}, but no label is.",
                f"{self.task.metric} takes the class itself, not a probability, a score or a code "
                "for it.",
            )

    def _flag_other_notation(self, sample: Sequence[str], report: Report) -> None:
        remedy = "They would count as wrong. Write the answers as the labels are written."
        for name, notation in _NOTATIONS.items():
            if self._by_value and not notation.counts_by_value:
                continue
            count, what = _count(notation, sample), notation.description
            is_lost = name in self.task.notations and not count
            is_added = name != "number" and count >= max(len(sample) / 4, _FEWEST_ROWS)
            if is_lost:
                report.add(f"Many labels are {what}, but no prediction is.", remedy)
            elif is_added and name not in self.task.notations:
                report.add(f"Many predictions are {what}, but few or no labels are.", remedy)


def _zeros_count(labels: Sequence[str]) -> bool:
    """Whether leading zeros alone tell two of the labels apart, as with 0100 and 100."""
    if not any(map(LEADING_ZEROS.fullmatch, labels)):
        return False
    padded = (bare_value(text, keep_zeros=True) for text in labels)
    return bool(twins(padded, lambda text: strict_key(bare_value(text))))


def _sample(cells: Cells) -> list[str]:
    """Return the non-empty texts of sample rows, spread over the column by the golden ratio."""
    rows = np.arange(len(cells))
    if len(cells) > _SAMPLE:
        rows = (rows[:_SAMPLE] * (5**0.5 - 1) / 2 % 1 * len(cells)).astype(int)
    return [text for text in map(cells.text, rows.tolist()) if text]


def _count(notation: _Notation, texts: Sequence[str]) -> int:
    return sum(rows for text, rows in Counter(texts).items() if notation.fits(text))


def _numbers(texts: Sequence[str]) -> list[float]:
    found = {text: float(key) for text in set(texts) if is_number(key := loose_key(text))}
    return [found[text] for text in texts if text in found]


def _numerals(labels: Sequence[str]) -> Numerals:
    if not (numbers := _numbers(labels)):
        return Numerals.NONE
    return Numerals.WHOLE if all(map(float.is_integer, numbers)) else Numerals.ANY
