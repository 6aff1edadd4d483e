"""Metrics for predicted numbers."""

import math
from typing import NamedTuple

import numpy as np

from emma.data import Array
from emma.metrics.base import POSITIVE, UP_TO_ONE, MeanMetric, SumMetric


class Mae(MeanMetric):
    """The mean absolute error."""

    name, title, kind = "mae", "MAE", "number"
    higher_is_better, bounds = False, POSITIVE

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        errors: Array = predictions - labels
        return np.abs(errors, out=errors)

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return np.broadcast_to(np.median(labels), labels.shape)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return share_of_spread(score, spread)


class Rmse(SumMetric):
    """The square root of the mean squared error."""

    name, title, kind = "rmse", "RMSE", "number"
    higher_is_better, bounds = False, POSITIVE

    def row_statistics(self, labels: Array, predictions: Array) -> list[Array]:
        return [_squared_errors(labels, predictions)]

    def score(self, totals: Array, count: float) -> float:
        return math.sqrt(totals[0] / count)

    def gradient(self, totals: Array, count: float) -> Array:
        return np.array([0.5 / (self.score(totals, count) or 1)])

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return np.broadcast_to(labels.mean(), labels.shape)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return share_of_spread(score, spread)


class _Centred(NamedTuple):
    labels: Array
    deviations: Array  # from the mean, so that no sum of squares loses its digits
    squares: Array


class R2(SumMetric):
    """One less the squared error as a share of the labels' variance."""

    name, title, kind = "r2", "R²", "number"
    bounds = UP_TO_ONE

    def prepare(self, labels: Array) -> _Centred:
        # The mean of equal labels may be a rounding error away from them.
        deviations = labels - (labels.mean() if np.ptp(labels) else labels[0])
        return _Centred(labels, deviations, np.square(deviations))

    def row_statistics(self, labels: _Centred, predictions: Array) -> list[Array]:
        return [_squared_errors(labels.labels, predictions), labels.deviations, labels.squares]

    def score(self, totals: Array, count: float) -> float:
        error, mean, square = totals / count
        return float(1 - error / (square - mean**2)) if square > mean**2 else math.nan

    def gradient(self, totals: Array, count: float) -> Array:
        error, mean, square = totals / count
        variance = square - mean**2
        slopes: Array = np.array([-1, -2 * mean * error / variance, error / variance]) / variance
        return slopes

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return np.broadcast_to(labels.mean(), labels.shape)

    def shortfall(self, score: float) -> float:
        return math.sqrt(max(1 - score, 0))

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        return spread * self.shortfall(score)


class Smape(MeanMetric):
    """The mean of 2|error| / (|label| + |prediction|). Predicting zero for zero is no error."""

    name, title, kind = "smape", "sMAPE", "number"
    higher_is_better, bounds = False, (0.0, 2.0)

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        sizes = np.abs(labels) + np.abs(predictions)
        errors: Array = 2 * np.abs(predictions - labels)
        np.divide(errors, sizes, out=errors, where=sizes > 0)
        return errors

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        """There is no closed form, so search the quantiles: coarsely, then near the best."""
        sample = np.sort(labels)[:: math.ceil(len(labels) / 4096)]
        candidates = sample
        while True:
            stride = math.ceil(len(candidates) / 32)
            scores = [self.row_scores(sample, each).mean() for each in candidates[::stride]]
            best = stride * int(np.argmin(scores))
            if stride == 1:
                return np.broadcast_to(candidates[best], labels.shape)
            candidates = candidates[max(best - stride, 0) : best + stride + 1]

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        # The error is relative, so the small values matter as much as the large.
        return float(np.median(np.abs(predictions))) * min(score, 1)


def share_of_spread(error: float, spread: float) -> float:
    """An error against the labels' spread, which the predictions' spread and the error make up."""
    return error / math.hypot(error, spread) if error else 0.0


def _squared_errors(labels: Array, predictions: Array) -> Array:
    errors: Array = predictions - labels
    return np.square(errors, out=errors)
