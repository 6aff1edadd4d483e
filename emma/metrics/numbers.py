"""Metrics for predicted numbers."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emma.data import Array
from emma.metrics.base import (
    ALIKE,
    POSITIVE,
    UP_TO_ONE,
    MeanMetric,
    Measurement,
    Metric,
    Rows,
    SumMetric,
    number_after_at,
)

_EPSILON = float(np.finfo(np.float64).eps)

_QUANTILE = re.compile(r"(?i)(?:q|p|quantile)?[ _]?(?:(?P<share>0?\.\d+)|(?P<percent>\d\d)%?)")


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


class Mse(MeanMetric):
    """The mean squared error."""

    name, title, kind = "mse", "MSE", "number"
    higher_is_better, bounds = False, POSITIVE

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        return _squared_errors(labels, predictions)

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return np.broadcast_to(labels.mean(), labels.shape)

    def shortfall(self, score: float) -> float:
        return math.sqrt(score)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return share_of_spread(math.sqrt(score), spread)


class Rmsle(Rmse):
    """The RMSE between log(1 + label) and log(1 + prediction)."""

    name, title = "rmsle", "RMSLE"

    def unfit(self, values: Array, *, are_labels: bool) -> tuple[Array, str]:
        return values <= -1, "It takes the logarithm of one more, so give a number above -1."

    def row_statistics(self, labels: Array, predictions: Array) -> list[Array]:
        return [_squared_errors(np.log1p(labels), np.log1p(predictions))]

    def views(self, predictions: Array) -> list[Array]:
        """Return log(1 + prediction), which is what the query audit must compare.

        A number near -1 looks ordinary, but its logarithm outweighs every other row.
        """
        return [np.log1p(predictions)]

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return np.broadcast_to(np.expm1(np.log1p(labels).mean()), labels.shape)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return score


class Mape(MeanMetric):
    """The mean of |error| / |label|, as a share and not in percent."""

    name, title, kind = "mape", "MAPE", "number"
    higher_is_better, bounds = False, POSITIVE

    def unfit(self, values: Array, *, are_labels: bool) -> tuple[Array, str] | None:
        remedy = "It divides by the label, so remove the rows with zero, or choose smape or mae."
        return (np.abs(values) < _EPSILON, remedy) if are_labels else None

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        errors: Array = np.abs(predictions - labels) / np.maximum(np.abs(labels), _EPSILON)
        return errors

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        [best] = _quantiles(labels, 1 / np.maximum(np.abs(labels), _EPSILON), [0.5])
        return np.broadcast_to(best, labels.shape)

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        return _relative_size(score, predictions)


class MedianAe(Metric):
    """The median absolute error."""

    name, title, kind = "median_ae", "Median absolute error", "number"
    higher_is_better, bounds = False, POSITIVE
    takes_weights = True

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement:
        errors, shares = np.abs(predictions - labels), rows.shares(len(labels))
        # How fast the median moves is read from the quantiles around it (McKean and Schrader).
        reach = min(1.5 * math.sqrt(shares @ shares), 0.49)
        weights = rows.weigh(np.ones(len(labels)))
        low, median, high = _quantiles(errors, weights, [0.5 - reach, 0.5, 0.5 + reach])
        sides = np.sign(errors - median) / 2
        return Measurement(median, (sides - shares @ sides) * shares * (high - low) / (2 * reach))

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        """The middle of the shortest range that holds more than half of the labels."""
        ordered, half = np.sort(labels), len(labels) // 2
        start = int(np.argmin(ordered[half:] - ordered[: len(labels) - half]))
        return np.broadcast_to((ordered[start] + ordered[start + half]) / 2, labels.shape)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return share_of_spread(score, spread)


class Pinball(MeanMetric):
    """The quantile loss. With several quantiles, each has a column, and their mean is the score."""

    name, kind = "pinball", "number"
    higher_is_better, bounds = False, POSITIVE

    def __init__(self, parameter: str | None = None) -> None:
        parts = (parameter or "").split(",")
        self.levels = sorted({number_after_at(part, "pinball@0.9", below=1) for part in parts})
        names = tuple(f"{level:.12g}" for level in self.levels)
        self.name, self.title = f"pinball@{','.join(names)}", f"Pinball loss at {', '.join(names)}"
        self.columns = names if len(names) > 1 else ()

    @classmethod
    def listed_names(cls) -> Sequence[str]:
        return ["pinball@0.9", "pinball@0.1,0.5,0.9"]

    def unfit_column(self, name: str) -> str:
        if not (named := _QUANTILE.fullmatch(name.strip())):
            return ""
        level = float(named["share"]) if named["share"] else int(named["percent"]) / 100
        return "" if level in self.levels else f"it names the quantile {level:g}"

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        errors = labels[:, None] - predictions.reshape(len(labels), -1)
        losses: Array = (errors * (np.array(self.levels) - (errors < 0))).mean(axis=1)
        return losses

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        best = np.quantile(labels, self.levels, method="inverted_cdf")
        return np.broadcast_to(best, perfect.shape)

    def shortfall(self, score: float) -> float:
        """Convert the loss into a rough absolute error.

        A unit of error costs 0.5 at the median, and on average less at any other quantile.
        """
        return score / (2 * float(np.mean([level * (1 - level) for level in self.levels])))

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return share_of_spread(self.shortfall(score), spread)


class _Centred(NamedTuple):
    labels: Array
    deviations: Array  # from the mean, so that no sum of squares loses its digits
    squares: Array


class R2(SumMetric):
    """The coefficient of determination: 1 - (mean squared error / variance of the labels)."""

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
        return _relative_size(score, predictions)


def _relative_size(score: float, predictions: Array) -> float:
    """Turn a relative error into a typical absolute one, using the median size of a prediction.

    The median suits a relative error, in which small values matter as much as large ones.
    """
    return float(np.median(np.abs(predictions))) * min(score, 1)


def _quantiles(values: Array, weights: Array, levels: Sequence[float]) -> list[float]:
    """Weighted quantiles. One that falls just between two values is their mean."""
    order = np.argsort(values)
    masses = np.cumsum(weights[order])
    places = np.searchsorted(masses, np.outer(levels, [1 - 1e-12, 1 + 1e-12]) * masses[-1])
    found: list[float] = values[order[places]].mean(axis=1).tolist()
    return found


def share_of_spread(error: float, spread: float) -> float:
    """Return the error as a share of the labels' spread, estimated as √(error² + spread²).

    `spread` is that of the predictions.
    """
    return error / math.hypot(error, spread) if error else 0.0


def _squared_errors(labels: Array, predictions: Array) -> Array:
    errors: Array = predictions - labels
    return np.square(errors, out=errors)
