"""Metrics for predicted classes: indexes into the declared classes, or hashes of open answers."""

from collections.abc import Callable

import numpy as np

from emma.data import LARGEST_INDEX, Array, are_indexes, class_codes
from emma.metrics.base import (
    ALIKE,
    RARE_CLASS,
    MeanMetric,
    Measurement,
    Metric,
    Rows,
    unseen_misses,
)

# A score this far above chance shows skill.
SKILL_MARGIN = 0.05


class Accuracy(MeanMetric):
    """The share of rows that are right."""

    name, title, kind = "accuracy", "Accuracy", "class"
    is_share_of_rows = True

    def row_scores(self, labels: Array, predictions: Array) -> Array:
        hits: Array = (labels == predictions).astype(np.float64)
        return hits

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return (1 - score) / contrast

    def may_have_rare_class(self, score: float, minority: float) -> bool:
        # If one class is rare, nearly every row that is given another class is an error.
        return abs(1 - minority - score) < RARE_CLASS


class MicroF1(Accuracy):
    """The F1 of all classes pooled. With one class for each row, that is the accuracy."""

    name, title = "micro_f1", "Micro F1"


class ClassAverage(Metric):
    """A metric in which each class weighs the same, however few its rows."""

    takes_weights = weighs_classes = True
    skill_margin = SKILL_MARGIN

    @property
    def chance(self) -> float:
        return 1 / max(len(self.classes), 2)

    def error_rate(self, score: float, minority: Callable[[], float]) -> float:
        # With a rare class there are far fewer wrong rows than 1 - score. Predictions that seldom
        # name a class are taken for a model of something rare only if they score above chance.
        return min(1 - score, minority()) if score > self.chance + self.skill_margin else 1 - score

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        return (1 - score) / (1 - self.chance)


class BalancedAccuracy(ClassAverage):
    """The mean recall of the classes in the labels."""

    name, title, kind = "balanced_accuracy", "Balanced accuracy", "class"

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement:
        codes, hits = class_codes(labels), (labels == predictions).astype(np.float64)
        counts, masses = np.bincount(codes), np.bincount(codes, rows.weights)
        classes = np.count_nonzero(masses)
        recalls = np.bincount(codes, rows.weigh(hits)) / np.where(masses, masses, 1)
        score = float(recalls.sum() / classes)
        # Leaving out a class's only row leaves out the class.
        hits -= np.where(counts > 1, recalls, score)[codes]
        mean_weights = np.where(masses, masses / np.maximum(counts, 1), 1)
        hits = rows.weigh(hits) / (classes * unbiased_count(counts) * mean_weights)[codes]
        hits -= hits.mean()
        return Measurement(score, hits, _unseen(counts, recalls) / classes)


class MacroF1(ClassAverage):
    """The mean F1 of the classes that are true or predicted. An unknown answer is not a class."""

    name, title, kind = "macro_f1", "Macro F1", "class"
    # Chance is enough: on a balanced set, predictions that seldom name a class score far below it.
    skill_margin = -SKILL_MARGIN

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement:
        true, predicted = _paired_codes(labels, predictions)
        size = max(true.max(), predicted.max()) + 1
        hits = true == predicted
        counts, hit_rows = (
            np.bincount(true, minlength=size),
            np.bincount(true, rows.weigh(hits), size),
        )
        is_class = counts + np.bincount(predicted, minlength=size) > 0
        is_class[0] = False
        classes = np.count_nonzero(is_class)
        mentions = np.bincount(true, rows.weights, size) + np.bincount(
            predicted, rows.weights, size
        )
        f1 = 2 * hit_rows / np.where(mentions, mentions, 1)
        score = float(f1.sum() / classes)

        def loss_without(codes: Array, hit: int) -> Array:
            """What each row's class takes from the score if that hit or miss is left out."""
            # Rows that weigh the same need this worked out only once for each class.
            own, weight = (slice(None), 1) if rows.weights is None else (codes, rows.weights)
            left = mentions[own] - weight * (1 + hit)
            is_left = left > 1e-12 * mentions[own]
            without = 2 * (hit_rows[own] - weight * hit) / np.where(is_left, left, 1)
            loss = np.where(is_class[own], f1[own] - np.where(is_left, without, score), 0) / classes
            return loss[codes] if rows.weights is None else loss * (weight > 0)

        misses = loss_without(true, 0) + loss_without(predicted, 0)
        influence = np.where(hits, loss_without(true, 1), misses)
        influence -= influence.mean()
        return Measurement(score, influence, _unseen(counts, f1) / (2 * classes))

    def may_have_rare_class(self, score: float, minority: float) -> bool:
        # The common class's F1 would follow from the minority's size, and the rare one adds little.
        rare_half = score - (1 - minority) / (2 - minority)
        return -SKILL_MARGIN < rare_half < RARE_CLASS / (minority + RARE_CLASS)


def unbiased_count(rows: Array) -> Array:
    """For each class's count of rows n, return √(n(n - 1)), or 1 if that is more.

    Using it in place of n makes the variance of a rare class unbiased.
    """
    return np.sqrt(np.maximum(rows * (rows - 1.0), 1))


def _unseen(rows: Array, scores: Array) -> float:
    flat = rows[(rows > 0) & ((scores == 0) | (scores == 1))]
    return unseen_misses(flat.min()) if len(flat) else 0.0


def _paired_codes(labels: Array, predictions: Array) -> tuple[Array, Array]:
    """Number the classes of labels and predictions from 1, with 0 for an unknown answer."""
    if are_indexes(labels):
        known = (predictions >= 0) & (predictions < LARGEST_INDEX)
        return labels.astype(np.intp) + 1, (predictions.astype(np.intp) + 1) * known
    answers, true = np.unique(labels, return_inverse=True)
    nearest = np.searchsorted(answers, predictions).clip(max=len(answers) - 1)
    return true + 1, (nearest + 1) * (answers[nearest] == predictions)


class JsonMatch(Accuracy):
    """The share of rows whose JSON is the label's, whatever the order of its keys."""

    name, title, kind = "json_match", "JSON match", "json"
