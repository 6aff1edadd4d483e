"""Metrics for predicted classes: indexes into the declared classes, or hashes of open answers."""

import numpy as np

from emma.data import Array
from emma.metrics.base import Measurement, mean_of, unseen_misses

# Codes below this are counted directly. Any others are hashes.
DIRECT_CODES = 1 << 20


def accuracy(labels: Array, predictions: Array) -> Measurement:
    return mean_of((labels == predictions).astype(np.float64))


def balanced_accuracy(labels: Array, predictions: Array) -> Measurement:
    codes, hits = class_codes(labels), (labels == predictions).astype(np.float64)
    rows = np.bincount(codes)
    classes = np.count_nonzero(rows)
    recalls = np.bincount(codes, hits) / np.maximum(rows, 1)
    score = float(recalls.sum() / classes)
    # Leaving out a class's only row leaves out the class.
    hits -= np.where(rows > 1, recalls, score)[codes]
    hits /= (classes * unbiased_count(rows))[codes]
    hits -= hits.mean()
    return Measurement(score, hits, _unseen(rows, recalls) / classes)


def macro_f1(labels: Array, predictions: Array) -> Measurement:
    """The mean over classes that are true or predicted. An unknown answer is not a class."""
    true, predicted = _paired_codes(labels, predictions)
    size = max(true.max(), predicted.max()) + 1
    hits = true == predicted
    rows, hit_rows = np.bincount(true, minlength=size), np.bincount(true, hits, size)
    mentions = rows + np.bincount(predicted, minlength=size)
    mentions[0] = 0
    classes = np.count_nonzero(mentions)
    f1 = 2 * hit_rows / np.maximum(mentions, 1)
    score = float(f1.sum() / classes)

    def loss_without(hit: int) -> Array:
        """What each class takes from the score if one of its hits, or one of its misses, goes."""
        left = mentions - 1 - hit
        without = np.where(left > 0, 2 * (hit_rows - hit) / np.maximum(left, 1), score)
        return np.where(mentions > 0, f1 - without, 0) / classes

    miss = loss_without(0)
    influence = np.where(hits, loss_without(1)[true], miss[true] + miss[predicted])
    influence -= influence.mean()
    return Measurement(score, influence, _unseen(rows, f1) / (2 * classes))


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


def _unseen(rows: Array, scores: Array) -> float:
    flat = rows[(rows > 0) & ((scores == 0) | (scores == 1))]
    return unseen_misses(flat.min()) if len(flat) else 0.0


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
