"""Class metrics that look at one positive class, or that allow for agreement by chance."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from emma.data import Array, class_codes
from emma.metrics.base import (
    ALIKE,
    RARE_CLASS,
    SIGNED,
    Measurement,
    Metric,
    Rows,
    SumMetric,
    number_after_at,
    unseen_misses,
)

# Predictions that name a smaller share of the rows than this are no model of a rare class.
_FEWEST_NAMED = 0.003


class PositiveClassScore(Metric):
    """True positives divided by a weighted mean of the counts of actual and predicted positives."""

    kind = "class"
    takes_weights = weighs_classes = needs_class_indexes = needs_positive_class = True
    takes_many_classes = scores_unknown = False
    probe_rows = 1
    recall_share: float  # 0 gives precision, 1 recall, and a half F1

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement:
        true, named = labels == 1, predictions == 1
        hits = rows.weigh(true & named)
        blend = rows.weigh(self.recall_share * true + (1 - self.recall_share) * named)
        if not (total := float(blend.sum())):  # zero, as in scikit-learn
            return Measurement(0.0, np.zeros(len(labels)), 1.0)
        score = float(hits.sum()) / total
        count = total**2 / float(blend @ blend)  # how many rows the score rests on
        unseen = unseen_misses(count) if score in (0, 1) else 0.0
        return Measurement(score, (hits - score * blend) / total, unseen)

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        return np.ones_like(perfect)

    def error_rate(self, score: float, minority: Callable[[], float]) -> float:
        # Naming every row gives a perfect recall, and naming a few a perfect precision. So a high
        # score does not show that few rows are wrong.
        named = minority()
        return named if _FEWEST_NAMED < named < RARE_CLASS else max(1 - score, RARE_CLASS)


class Precision(PositiveClassScore):
    """The share of the rows predicted positive that are positive."""

    name, title, recall_share = "precision", "Precision", 0.0
    probe_rows = 10


class Recall(PositiveClassScore):
    """The share of the positive rows that are predicted positive."""

    name, title, recall_share = "recall", "Recall", 1.0

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        """Predict negative for every row, since predicting positive for all could not be beaten."""
        return np.zeros_like(perfect)


class F1(PositiveClassScore):
    """The harmonic mean of precision and recall."""

    name, title, recall_share = "f1", "F1", 0.5


class FBeta(PositiveClassScore):
    """As F1, with recall counting β times as much as precision."""

    name = "fbeta"

    def __init__(self, parameter: str | None = None) -> None:
        beta = number_after_at(parameter, "fbeta@2", below=1000)
        self.name, self.title = f"fbeta@{beta:.12g}", f"F{beta:g}"
        self.recall_share = beta**2 / (1 + beta**2)

    @classmethod
    def listed_names(cls) -> Sequence[str]:
        return ["fbeta@2", "fbeta@0.5"]


class BeyondChance(Metric):
    """How far the accuracy exceeds that of the same predictions shuffled at random, rescaled."""

    kind, bounds = "class", SIGNED
    takes_weights = weighs_classes = True
    probe_rows = 1

    @abstractmethod
    def scale(self, true: Array, named: Array) -> tuple[float, Array, Array]:
        """Return the score's denominator, and its derivatives with respect to `true` and `named`.

        These hold each class's share of the labels and of the predictions.
        """

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        codes = class_codes(np.concatenate([labels, predictions]))
        label, answer = np.split(codes, 2)
        shares = rows.shares(len(labels))
        true, named = (np.bincount(each, shares, codes.max() + 1) for each in (label, answer))
        if np.count_nonzero(true) < 2:
            return None
        if np.count_nonzero(named) < 2:
            return Measurement(0.0, np.zeros(len(labels)))
        hits = label == answer
        scale, by_true, by_named = self.scale(true, named)
        score = float(shares @ hits - true @ named) / scale
        pulls = hits - (named + score * by_true)[label] - (true + score * by_named)[answer]
        return Measurement(score, (pulls - shares @ pulls) * shares / scale)

    def error_rate(self, score: float, minority: Callable[[], float]) -> float:
        # Chance alone is wrong in about twice the minority. With no skill, that says nothing.
        return (1 - score) * (min(2 * minority(), 0.5) if score > RARE_CLASS else 0.5)


class Kappa(BeyondChance):
    """Cohen's kappa."""

    name, title = "kappa", "Cohen’s kappa"

    def scale(self, true: Array, named: Array) -> tuple[float, Array, Array]:
        return float(1 - true @ named), -named, -true


class Mcc(BeyondChance):
    """Matthews' correlation coefficient, in Gorodkin's form for any number of classes."""

    name, title = "mcc", "MCC"

    def scale(self, true: Array, named: Array) -> tuple[float, Array, Array]:
        one, other = float(true @ (1 - true)), float(named @ (1 - named))
        scale = math.sqrt(one * other)
        return scale, -scale * true / one, -scale * named / other


class QuadraticKappa(SumMetric):
    """Cohen's kappa, with a mistake costing the square of its distance in the list of classes."""

    name, title, kind = "quadratic_kappa", "Quadratic kappa", "class"
    bounds = SIGNED
    needs_class_indexes = needs_class_order = True
    scores_unknown = False
    probe_rows = 1

    def row_statistics(self, labels: Array, predictions: Array) -> list[Array]:
        true, named = labels.astype(np.float64), predictions.astype(np.float64)
        return [np.square(true - named), true, named, np.square(true) + np.square(named)]

    def score(self, totals: Array, count: float) -> float:
        error, true, named, squares = totals / count
        by_chance = squares - 2 * true * named
        return float(1 - error / by_chance) if by_chance > 1e-12 * squares else math.nan
