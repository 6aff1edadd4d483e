"""Decides whether a column gives away labels that are texts, lists, masks or the like.

Such a label can be written in many ways, and a part of it may be all that a team needs: one of
several references, say. So the column is also scored, as if a team had sent it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from emma.advice.copies import NEAR_COPY_MISTAKES, LabelColumn, Likeness
from emma.answers import answer_type, metrics_for
from emma.data import Array, Labels, as_bytes, row_keys
from emma.formats.numbers import FileCells
from emma.scoring.evaluation import Evaluator
from emma.spec import Spec, Task

_SCORED_ROWS = 200
_FEWEST_ROWS = 8
# An input may score well by itself, as a text to be corrected does. A copy scores better still.
_COPY_SHORTFALL = 0.01
# A label of this many bytes turns up in another file only if it was copied there.
_DISTINCTIVE = 40


class RaggedLabelColumn(LabelColumn):
    def __init__(self, task: Task, values: Array) -> None:
        if task.scorer:  # the check must not rest on the code that it checks
            task = replace(task, metric=metrics_for(task.kind)[0].name, metric_identity="")
            task = replace(task, scorer=None)
        self._answers, self._values = answer_type(task), values
        perfect = self._answers.perfect(values)
        super().__init__(task, perfect)
        self._blank = self._answers.parse("")
        self._is_filled = np.array([answer != self._blank for answer in perfect])
        is_long = np.array([len(as_bytes(answer)) >= _DISTINCTIVE for answer in perfect[:, None]])
        self._distinctive = np.unique(self._codes[is_long & self._is_filled])

    def find_in(self, columns: list[pl.Series], rows: Array, *, certain: bool) -> list[Likeness]:
        written = super().find_in(columns, rows, certain=certain)
        return [
            max(found, self._scored(c, rows)) for c, found in zip(columns, written, strict=True)
        ]

    def has_answers(self, cells: pl.Series, rows: Array) -> bool:
        """Whether the cells hold an answer for any of these rows whose label is not blank."""
        answers = self._as_labels(cells.filter(self._is_filled[rows]))
        return any(answer not in (None, self._blank) for answer in answers)

    def is_among(self, cells: pl.Series) -> Likeness:
        """Finds long labels in any order, as a corpus for training might hold the references."""
        if cells.dtype != pl.String or len(self._distinctive) < _FEWEST_ROWS:
            return Likeness.NO
        long = cells.filter(cells.str.len_bytes() >= _DISTINCTIVE // 2).unique()
        found = np.isin(self._distinctive, self._read(long))
        if found.sum() < max(_FEWEST_ROWS, 0.05 * len(self._values)):
            return Likeness.NO
        is_most = 2 * found.sum() > len(self._values)
        return Likeness.COPY if is_most else Likeness.PERHAPS

    def _read(self, cells: pl.Series) -> Array:
        if not len(cells):
            return np.empty(0, np.intp)
        keys = row_keys(self._as_labels(cells))
        places = np.searchsorted(self._distinct, keys).clip(max=len(self._distinct) - 1)
        return np.where(self._distinct[places] == keys, places, -1)

    def _as_labels(self, cells: pl.Series) -> Array:
        """The predictions that would be perfect if the cells were labels."""
        answers = self._parsed(cells, self._answers.parse_label)
        is_label = np.array([answer is not None for answer in answers], bool)
        answers[is_label] = self._answers.perfect(answers[is_label])
        return answers

    def _parsed(self, cells: pl.Series, parse: Callable[[Any], object]) -> Array:
        """None where a cell is no answer."""
        answers = np.full(len(cells), None)
        for row, value in enumerate(FileCells(cells.cast(pl.String)).values()):
            with suppress(ValueError, TypeError):
                answers[row] = parse(value)
        return answers

    def _scored(self, cells: pl.Series, rows: Array) -> Likeness:
        filled = np.flatnonzero(cells.is_not_null().to_numpy() & self._is_filled[rows])
        filled = filled[:: len(filled) // _SCORED_ROWS + 1]
        cells, likeness = cells.gather(filled), Likeness.NO
        for answers in self._parsed(cells, self._answers.parse), self._as_labels(cells):
            given = np.array([answer not in (None, self._blank) for answer in answers], bool)
            if given.sum() >= _FEWEST_ROWS:
                shortfall = self._shortfall(answers[given], rows[filled[given]])
                if shortfall <= _COPY_SHORTFALL:
                    return Likeness.COPY
                likeness = Likeness.PERHAPS if shortfall <= NEAR_COPY_MISTAKES else likeness
        return likeness

    def _shortfall(self, answers: Array, rows: Array) -> float:
        """How far the answers score below perfect ones, as a share of how far a constant does."""
        labels = Labels({self._task.name: self._values[rows]})
        [target] = Evaluator(Spec((self._task,)), labels).targets
        if abs(target.headroom) / target.metric.unit * len(rows) < _FEWEST_ROWS - 1:
            return 1.0  # a constant is right so often that these rows prove nothing
        scored, best = target.score(answers), target.score(target.right_answers())
        return (
            (best.estimate.score - scored.estimate.score) / target.headroom
            if scored and best
            else 1
        )
