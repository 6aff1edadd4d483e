"""A number for each row. Labels and predictions are both float64."""

from collections.abc import Mapping, Sequence

import numpy as np

from emma.answers.base import GradedType, quantile
from emma.answers.cells import Cells
from emma.data import Array
from emma.problems import Report
from emma.spec import MAX_MAGNITUDE


class NumberAnswers(GradedType):
    name, title = "number", "a number"
    has_own_unit = True

    def strata(self, labels: Array) -> Array:
        return labels.astype(np.float64, copy=False)

    def read_labels(self, cells: Cells, report: Report) -> Array:
        return cells.finite_numbers(report)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        return self.read_labels(columns[0], report)

    def placeholders(self) -> Mapping[str | None, str]:
        return {None: "0"}

    def is_valid(self, predictions: Array, rows: int) -> bool:
        if predictions.dtype != np.float64 or predictions.shape != (rows,):
            return False
        return bool(np.abs(predictions).max() <= MAX_MAGNITUDE)  # False for NaN

    def deviations(self, predictions: Array) -> Array:
        return predictions - quantile(predictions, 0.5)

    def stakes(self, predictions: Array, sample: Array) -> Array:
        stakes = predictions - quantile(sample, 0.5)
        return np.abs(stakes, out=stakes)

    def is_noncommittal(self, answer: Array) -> bool:
        return bool(answer != 0)  # a model of something rare answers zero nearly everywhere

    def error_size(self, predictions: Array, spread: float, score: float | None) -> float:
        return spread / 10 if score is None else self.metric.error_size(score, predictions, spread)
