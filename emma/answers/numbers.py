"""A number for each row, as float64. Predicted quantiles have a column each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emma.answers.base import GradedType, as_array, quantile
from emma.answers.cells import ArrayCells, Cells
from emma.data import Array
from emma.errors import BadInput
from emma.metrics import metrics_of
from emma.problems import Report
from emma.spec import MAX_MAGNITUDE


class NumberAnswers(GradedType):
    name, title = "number", "a number"
    has_own_unit = True

    def strata(self, labels: Array) -> Array:
        return labels.astype(np.float64, copy=False)

    def read_labels(self, cells: Cells, report: Report) -> Array:
        return self._numbers(cells, report, are_labels=True)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        read = [self._numbers(cells, report, are_labels=False) for cells in columns]
        return np.column_stack(read) if self.columns else read[0]

    def _numbers(self, cells: Cells, report: Report, *, are_labels: bool) -> Array:
        before, values = len(report.problems), cells.finite_numbers(report)
        for metric in metrics_of(self.task) if len(report.problems) == before else ():
            if unfit := metric.unfit(values, are_labels=are_labels):
                cause = f"{metric.title} cannot score {{value}} {{row}}."
                report.flag(unfit[0], cells, cause, unfit[1])
        return values

    @property
    def columns(self) -> tuple[str, ...]:
        return self.metric.columns

    def description(self) -> tuple[str, Sequence[str]]:
        return ("A number for each quantile:", self.columns) if self.columns else ("A number", ())

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        if role == "labels" or not self.columns:
            return super().cells_of(values, role)
        if (array := as_array(values)).shape[1:] != (count := len(self.columns),):
            raise BadInput(f"Give each of {count} quantiles a column, not the shape {array.shape}.")
        return [ArrayCells(column) for column in array.T]

    def placeholders(self) -> Mapping[str | None, str]:
        return dict.fromkeys(self.columns or [None], "0")

    def perfect(self, labels: Array) -> Array:
        return np.repeat(labels[:, None], len(self.columns), axis=1) if self.columns else labels

    def is_valid(self, predictions: Array, rows: int) -> bool:
        shape = (rows, len(self.columns)) if self.columns else (rows,)
        if predictions.dtype != np.float64 or predictions.shape != shape:
            return False
        unfit = (metric.unfit(predictions, are_labels=False) for metric in metrics_of(self.task))
        if any(found[0].any() for found in unfit if found):
            return False
        return bool(np.abs(predictions).max() <= MAX_MAGNITUDE)  # False for NaN

    def deviations(self, predictions: Array) -> Array:
        return _from_median(predictions, predictions)

    def stakes(self, predictions: Array, sample: Array) -> Array:
        stakes = _from_median(predictions, sample)
        return np.abs(stakes, out=stakes)

    def is_noncommittal(self, answer: Array) -> bool:
        return bool(answer.any())  # a model of something rare answers zero nearly everywhere

    def error_size(self, predictions: Array, spread: float, score: float | None) -> float:
        return spread / 10 if score is None else self.metric.error_size(score, predictions, spread)


def _from_median(predictions: Array, sample: Array) -> Array:
    """How far each row lies from the sample's median. Of several columns, the furthest counts."""
    if predictions.ndim == 1:
        return predictions - quantile(sample, 0.5)
    furthest: Array = np.abs(predictions - np.median(sample, axis=0)).max(axis=1)
    return furthest
