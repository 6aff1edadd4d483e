"""Metrics for probabilities: of the last class if there are two, else a column for each."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from emma.data import Array, in_blocks
from emma.errors import BadInput
from emma.metrics.base import (
    ALIKE,
    POSITIVE,
    SIGNED,
    UNIT,
    MeanMetric,
    Measurement,
    Rows,
    number_after_at,
    unseen_misses,
)
from emma.metrics.classes import ClassAverage, unbiased_count
from emma.metrics.correlation import mass_below
from emma.spec import MAX_CLASSES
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
        present = np.flatnonzero(np.bincount(labels, rows.weights))
        if len(present) < 2:
            return None
        if predictions.ndim == 1:
            return self.binary(labels == 1, predictions, rows)
        score, influence = 0.0, np.zeros(len(labels))
        for code in present:
            one = self.binary(labels == code, np.ascontiguousarray(predictions[:, code]), rows)
            score += one.score
            influence += one.influence
        return Measurement(score / len(present), influence / len(present))

    def binary(self, positive: Array, predictions: Array, rows: Rows) -> Measurement:
        """The score of one class against the rest."""
        if rows.weights is None:
            return _binary_auc(positive, predictions)
        return _weighted_auc(positive, predictions, rows.weights)

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return prevalence(labels, perfect)


class Gini(RocAuc):
    """The normalised Gini coefficient, which is twice the ROC AUC less one."""

    name, title, bounds = "gini", "Gini", SIGNED

    def binary(self, positive: Array, predictions: Array, rows: Rows) -> Measurement:
        auc = super().binary(positive, predictions, rows)
        return Measurement(2 * auc.score - 1, 2 * auc.influence, 2 * auc.unseen)

    def error_rate(self, score: float, minority: Callable[[], float]) -> float:
        return super().error_rate((1 + score) / 2, minority)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return 1 - score


class AveragePrecision(RocAuc):
    """The mean, over the positive rows, of the precision among the rows scored at least as high."""

    name, title = "average_precision", "Average precision"
    needs_positive_class = True
    probe_rows = 1

    def binary(self, positive: Array, predictions: Array, rows: Rows) -> Measurement:
        ties = np.unique(-predictions, return_inverse=True)[1]
        shares = rows.shares(len(ties))
        gains: Array = np.bincount(ties, shares * positive)
        named = np.cumsum(np.bincount(ties, shares))
        named[named == 0] = 1
        precision = np.cumsum(gains) / named
        gains /= (positives := gains.sum())
        score = float(gains @ precision)
        # A row is also counted in the precision at every lower threshold.
        rise, fall = (np.cumsum((gains * each / named)[::-1])[::-1] for each in (1, precision))
        pulls = positive * ((precision - score) / positives + rise)[ties] - fall[ties]
        unseen = unseen_misses(int(positive.sum())) if score > 1 - 1e-12 else 0.0
        return Measurement(score, pulls * shares, unseen)


class TopKAccuracy(MeanMetric):
    """The share of rows whose class is among the K most probable. The later class wins a tie."""

    name, kind = "top_k_accuracy", "probability"
    is_share_of_rows = ranks_classes = True

    def __init__(self, parameter: str | None = None) -> None:
        count = number_after_at(parameter, "top_k_accuracy@5", below=MAX_CLASSES)
        if not count.is_integer():
            raise BadInput("Give a whole number after the @, as in `top_k_accuracy@5`.")
        self.count, self.fewest_classes = int(count), int(count) + 1
        self.name, self.title = f"top_k_accuracy@{self.count}", f"Top-{self.count} accuracy"

    @classmethod
    def listed_names(cls) -> Sequence[str]:
        return [f"top_k_accuracy@{count}" for count in (1, 3, 5)]

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        if predictions.ndim == 1:
            return np.where((labels == (predictions > 0.5)) | (self.count > 1), 1.0, 0.0)
        own = predictions[np.arange(len(labels)), labels][:, None]
        is_later = np.arange(predictions.shape[1]) > labels[:, None]
        ahead = np.count_nonzero((predictions > own) | ((predictions == own) & is_later), axis=1)
        return np.where(ahead < self.count, 1.0, 0.0)

    def views(self, predictions: Array) -> list[Array]:
        """Keep only each row's K most probable classes, and give them equal probabilities."""
        if predictions.ndim == 1:
            return [np.where(predictions > 0.5, 1.0, 0.0)]
        named = np.zeros(predictions.shape, np.float32)
        for given, block in zip(in_blocks(predictions), in_blocks(named), strict=True):
            places = np.argsort(given, kind="stable")[:, -self.count :]
            np.put_along_axis(block, places, 1 / self.count, axis=1)
        return [named]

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


def _weighted_auc(positive: Array, predictions: Array, weights: Array) -> Measurement:
    ties = np.unique(predictions, return_inverse=True)[1]
    ones, others = (weights * rows / (weights @ rows) for rows in (positive, ~positive))
    outranked = mass_below(ties, others)
    score = min(float(ones @ outranked), 1)
    influence = ones * (outranked - score) + others * (1 - mass_below(ties, ones) - score)
    rare_rows = 1 / float(max(ones @ ones, others @ others))
    return Measurement(score, influence, _unseen(score, influence, rare_rows))


def _unseen(score: float, influence: Array, rare_rows: float) -> float:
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
