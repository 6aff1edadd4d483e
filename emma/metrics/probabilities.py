"""Metrics for probabilities: of the last class if there are two, else a column for each."""

import numpy as np

from emma.data import Array
from emma.metrics.base import Measurement, mean_of
from emma.metrics.classes import unbiased_count

CLIP = float(np.finfo(np.float64).eps)  # as in scikit-learn: a row's loss is at most 36.04


def log_loss(labels: Array, predictions: Array) -> Measurement:
    if predictions.ndim == 1:
        chance = np.abs((labels == 0) - predictions)
    else:
        chance = predictions[np.arange(len(labels)), labels]
    np.log(chance.clip(CLIP, 1 - CLIP, out=chance), out=chance)
    return mean_of(np.negative(chance, out=chance))


def brier(labels: Array, predictions: Array) -> Measurement:
    """From 0 to 1 for two classes, and summed over the classes, from 0 to 2, for more."""
    if predictions.ndim == 1:
        errors = predictions - labels
        return mean_of(np.square(errors, out=errors))
    errors = predictions.copy()
    errors[np.arange(len(labels)), labels] -= 1
    return mean_of(np.einsum("ij,ij->i", errors, errors))


def roc_auc(labels: Array, predictions: Array) -> Measurement | None:
    """With more than two classes, the mean of each class that occurs against the rest."""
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


def prevalence(labels: Array, predictions: Array) -> Array:
    if predictions.ndim == 1:
        return np.broadcast_to(labels.mean(), predictions.shape)
    shares = np.bincount(labels, minlength=predictions.shape[1]) / len(labels)
    return np.broadcast_to(shares, predictions.shape)


def _binary_auc(positive: Array, predictions: Array) -> Measurement:
    """A row's influence comes from the share of the other class that it outranks (DeLong)."""
    order = np.argsort(predictions)
    ascending, positive = predictions[order], positive[order]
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
    score = float(under.sum(where=positive)) / (positives * negatives)
    positive_count, negative_count = unbiased_count(np.array([positives, negatives]))
    under -= score * negatives
    under /= negatives * positive_count
    positives_under -= (1 - score) * positives
    positives_under /= -positives * negative_count
    influence = np.empty(len(order))
    influence[order] = np.where(positive, under, positives_under)
    return Measurement(score, influence)


def _midway(totals: Array) -> Array:
    midway: Array = totals - np.diff(totals, prepend=0) / 2
    return midway
