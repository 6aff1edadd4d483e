"""Metrics for probabilities: of the last class if there are two, else a column for each."""

import math

import numpy as np

from emma.data import Array
from emma.metrics.base import ALIKE, POSITIVE, UNIT, MeanMetric, Measurement, Rows, unseen_misses
from emma.metrics.classes import ClassAverage, unbiased_count
from emma.stats.intervals import Bounds

CLIP = float(np.finfo(np.float64).eps)  # as in scikit-learn: a row's loss is at most 36.04


class LogLoss(MeanMetric):
    """The mean negative logarithm of the probability that was given to the right class."""

    name, title, kind = "log_loss", "Log loss", "probability"
    higher_is_better, bounds = False, POSITIVE
    is_logarithmic = True

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        chance: Array
        if predictions.ndim == 1:
            chance = np.abs((labels == 0) - predictions)
        else:
            chance = predictions[np.arange(len(labels)), labels]
        np.log(chance.clip(CLIP, 1 - CLIP, out=chance), out=chance)
        return np.negative(chance, out=chance)

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return prevalence(labels, perfect)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return score / math.log(max(len(self.classes), 2))


class Brier(MeanMetric):
    """The mean squared error: from 0 to 1 for two classes, and summed over more, from 0 to 2."""

    name, title, kind = "brier", "Brier score", "probability"
    higher_is_better, bounds = False, (0.0, 2.0)

    @property
    def task_bounds(self) -> Bounds:
        return UNIT if len(self.classes) <= 2 else self.bounds

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        if predictions.ndim == 1:
            errors: Array = predictions - labels
            np.square(errors, out=errors)
            return errors
        errors = predictions.copy()
        errors[np.arange(len(labels)), labels] -= 1
        summed: Array = np.einsum("ij,ij->i", errors, errors)
        return summed

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return prevalence(labels, perfect)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return score * 4


class RocAuc(ClassAverage):
    """The area under the ROC curve. With more classes, the mean of each against the rest."""

    name, title, kind = "roc_auc", "ROC AUC", "probability"
    uses_order_only = True

    @property
    def chance(self) -> float:
        return 0.5

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        present = np.flatnonzero(np.bincount(labels))
        if len(present) < 2:
            return None
        if predictions.ndim == 1:
            return _binary_auc(labels == 1, predictions)
        score, influence = 0.0, np.zeros(len(labels))
        for code in present:
            one = _binary_auc(labels == code, np.ascontiguousarray(predictions[:, code]))
            score += one.score
            influence += one.influence
        return Measurement(score / len(present), influence / len(present))

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return prevalence(labels, perfect)


def prevalence(labels: Array, predictions: Array) -> Array:
    """Each class's share of the labels, in the shape of `predictions`."""
    if predictions.ndim == 1:
        return np.broadcast_to(labels.mean(), predictions.shape)
    shares = np.bincount(labels, minlength=predictions.shape[1]) / len(labels)
    return np.broadcast_to(shares, predictions.shape)


def _binary_auc(positive: Array, predictions: Array) -> Measurement:
    """Compute AUC, and each row's influence from the share of the other class it outranks.

    This is DeLong's method.
    """
    order, ascending = _sorted(predictions)
    positive = positive[order]
    # Of the rows under each row, with ties counting half: how many in all, how many positive.
    positives_under = np.cumsum(positive, dtype=np.float64)
    under = np.arange(1.0, len(order) + 1)
    changes = ascending[1:] != ascending[:-1]
    if not changes.all():
        last = np.append(np.flatnonzero(changes), len(order) - 1)
        ties = np.diff(last, prepend=-1)
        under, positives_under = (_midway(c[last]).repeat(ties) for c in (under, positives_under))
    positives = int(np.count_nonzero(positive))
    negatives = len(order) - positives
    under -= positives_under
    score = float((under * positive).sum()) / (positives * negatives)
    positive_count, negative_count = unbiased_count(np.array([positives, negatives]))
    under -= score * negatives
    under /= negatives * positive_count
    positives_under -= (1 - score) * positives
    positives_under /= -positives * negative_count
    influence = np.empty(len(order))
    influence[order] = np.where(positive, under, positives_under)
    return Measurement(score, influence, _unseen(score, influence, min(positives, negatives)))


def _unseen(score: float, influence: Array, rare_rows: int) -> float:
    """Return extra margin for a class so rare that it may hold no hard row by chance.

    It is based on Hanley and McNeil's variance.
    """
    if score in (0, 1):
        return unseen_misses(rare_rows) / 2
    far = max(score, 1 - score)
    expected = far**2 * (1 - far) / (1 + far) / rare_rows
    shortfall = max(expected - float(np.einsum("i,i", influence, influence)), 0)
    return 1.96 * math.sqrt(shortfall / (1 + (rare_rows / 12) ** 2))


def _sorted(values: Array) -> tuple[Array, Array]:
    """Return `argsort` and the sorted values. Packing positions into the bits is twice as fast."""
    position_mask = (1 << len(values).bit_length()) - 1
    order = values.astype(np.float64).view(np.int64)
    order &= ~position_mask
    order |= np.arange(len(values))
    order.sort()
    order &= position_mask
    ascending = values[order]
    if (ascending[1:] < ascending[:-1]).any():  # a stable sort is quick on what is nearly sorted
        mended = np.argsort(ascending, kind="stable")
        return order[mended], ascending[mended]
    return order, ascending


def _midway(totals: Array) -> Array:
    midway: Array = totals - np.diff(totals, prepend=0) / 2
    return midway
