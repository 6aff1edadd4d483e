"""Metrics for predicted classes: indexes into the declared classes, or hashes of open answers."""

import numpy as np

from emma.data import Array
from emma.metrics.base import Measurement, mean_of

# Codes below this are counted directly. Any others are hashes.
DIRECT_CODES = 1 << 20


def accuracy(labels: Array, predictions: Array) -> Measurement:
    return mean_of((labels == predictions).astype(np.float64))


def balanced_accuracy(labels: Array, predictions: Array) -> Measurement:
    codes, hits = class_codes(labels), (labels == predictions).astype(np.float64)
    rows = np.bincount(codes)
    classes = np.count_nonzero(rows)
    recalls = np.bincount(codes, hits) / np.maximum(rows, 1)
    hits -= recalls[codes]
    hits /= (classes * unbiased_count(rows))[codes]
    return Measurement(float(recalls.sum() / classes), hits)


def macro_f1(labels: Array, predictions: Array) -> Measurement:
    """The mean over classes that are true or predicted. An unknown answer is not a class."""
    true, predicted = _paired_codes(labels, predictions)
    size = max(true.max(), predicted.max()) + 1
    hits = true == predicted
    mentions = np.bincount(true, minlength=size) + np.bincount(predicted, minlength=size)
    mentions[0] = 0
    share = np.where(mentions > 0, 1 / np.maximum(mentions, 1), 0) / np.count_nonzero(mentions)
    terms = 2 * np.bincount(true, hits, size) * share
    cost = terms / np.maximum(mentions, 1)
    influence = (2 * share)[true] * hits
    influence -= cost[true]
    influence -= cost[predicted]
    return Measurement(float(terms.sum()), influence)


def commonest(labels: Array, predictions: Array) -> Array:
    codes = class_codes(labels)
    return np.broadcast_to(labels[np.argmax(codes == np.bincount(codes).argmax())], labels.shape)


def class_codes(labels: Array) -> Array:
    """Small whole numbers from zero, one for each class."""
    if _are_indexes(labels):
        return labels.astype(np.intp)
    return np.unique(labels, return_inverse=True)[1]


def unbiased_count(rows: Array) -> Array:
    """Dividing deviations by this, not by the rows, makes a rare class's variance unbiased."""
    return np.sqrt(np.maximum(rows * (rows - 1.0), 1))


def _are_indexes(labels: Array) -> bool:
    return bool(labels.min() >= 0 and labels.max() < DIRECT_CODES)


def _paired_codes(labels: Array, predictions: Array) -> tuple[Array, Array]:
    """Classes count from one. Zero is an unknown answer."""
    if _are_indexes(labels):
        known = (predictions >= 0) & (predictions < DIRECT_CODES)
        return labels.astype(np.intp) + 1, (predictions.astype(np.intp) + 1) * known
    answers, true = np.unique(labels, return_inverse=True)
    nearest = np.searchsorted(answers, predictions).clip(max=len(answers) - 1)
    return true + 1, (nearest + 1) * (answers[nearest] == predictions)
