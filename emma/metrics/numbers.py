"""Metrics for predicted numbers."""

import math

import numpy as np

from emma.data import Array
from emma.metrics.base import Measurement, mean_of


def mae(labels: Array, predictions: Array) -> Measurement:
    errors = predictions - labels
    return mean_of(np.abs(errors, out=errors))


def rmse(labels: Array, predictions: Array) -> Measurement:
    square, influence, _ = _mean_square(predictions - labels)
    if square > 0:
        influence /= 2 * math.sqrt(square)
    return Measurement(math.sqrt(square), influence)


def r2(labels: Array, predictions: Array) -> Measurement | None:
    spread = _mean_square(labels - labels.mean())
    if spread.score == 0 or labels.min() == labels.max():
        return None
    error = _mean_square(predictions - labels)
    ratio = error.score / spread.score
    return Measurement(1 - ratio, (ratio * spread.influence - error.influence) / spread.score)


def smape(labels: Array, predictions: Array) -> Measurement:
    """A fraction from 0 to 2. Predicting zero for zero is no error."""
    sizes = np.abs(labels) + np.abs(predictions)
    errors = 2 * np.abs(predictions - labels)
    return mean_of(np.divide(errors, sizes, out=errors, where=sizes > 0))


def mean(labels: Array, predictions: Array) -> Array:
    return np.broadcast_to(labels.mean(), labels.shape)


def median(labels: Array, predictions: Array) -> Array:
    return np.broadcast_to(np.median(labels), labels.shape)


def least_smape(labels: Array, predictions: Array) -> Array:
    """There is no closed form, so search the labels' quantiles: coarsely, then near the best."""
    sample = np.sort(labels)[:: math.ceil(len(labels) / 4096)]
    candidates = sample
    while True:
        stride = math.ceil(len(candidates) / 32)
        best = stride * int(np.argmin([smape(sample, c).score for c in candidates[::stride]]))
        if stride == 1:
            return np.broadcast_to(candidates[best], labels.shape)
        candidates = candidates[max(best - stride, 0) : best + stride + 1]


def _mean_square(errors: Array) -> Measurement:
    return mean_of(np.square(errors, out=errors))
