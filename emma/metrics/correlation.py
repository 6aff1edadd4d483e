"""Correlations between predicted and true numbers. A constant prediction scores zero."""

import math

import numpy as np

from emma.data import Array, is_constant
from emma.metrics.base import ALIKE, SIGNED, Measurement, Metric, Rows


class Pearson(Metric):
    """Pearson's correlation coefficient."""

    name, title, kind = "pearson", "Pearson’s r", "number"
    bounds = SIGNED
    takes_weights = True

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        shares = rows.shares(len(labels))
        if is_constant(labels[shares > 0]):
            return None
        if is_constant(predictions[shares > 0]):
            return Measurement(0.0, np.zeros(len(labels)))
        score, pulls = self.correlate(labels, predictions, shares)
        return Measurement(score, (pulls - shares @ pulls) * shares)

    def correlate(self, labels: Array, predictions: Array, shares: Array) -> tuple[float, Array]:
        """The score, and its derivative by each row's share."""
        return _pearson(
            _standardised(labels, shares)[0], _standardised(predictions, shares)[0], shares
        )

    def shortfall(self, score: float) -> float:
        return math.sqrt(max(1 - score**2, 0))

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        return spread * self.shortfall(score)


class Spearman(Pearson):
    """The correlation of the ranks. Ties share their mean rank, and a weight repeats a row."""

    name, title = "spearman", "Spearman’s ρ"
    uses_order_only = True

    def correlate(self, labels: Array, predictions: Array, shares: Array) -> tuple[float, Array]:
        ties = [np.unique(values, return_inverse=True)[1] for values in (labels, predictions)]
        (x, x_spread), (y, y_spread) = (_standardised(mass_below(t, shares), shares) for t in ties)
        score, pulls = _pearson(x, y, shares)
        # A row also raises the rank of every row above it.
        pulls -= mass_below(ties[0], shares * (y - score * x) / x_spread)
        pulls -= mass_below(ties[1], shares * (x - score * y) / y_spread)
        return score, pulls


def mass_below(ties: Array, masses: Array) -> Array:
    """For each row, sum `masses` over the rows of lower rank, and half over those of equal rank.

    `ties` gives each row's rank, which tied rows share.
    """
    tied = np.bincount(ties, masses)
    below: Array = (np.cumsum(tied) - tied / 2)[ties]
    return below


def _standardised(values: Array, shares: Array) -> tuple[Array, float]:
    centred = values - shares @ values
    largest = float(np.abs(centred).max())
    centred /= largest  # or the squares of tiny values would vanish
    spread = math.sqrt(shares @ np.square(centred))
    return centred / spread, spread * largest


def _pearson(x: Array, y: Array, shares: Array) -> tuple[float, Array]:
    products = x * y
    score = float(shares @ products)
    return score, products - score * (np.square(x) + np.square(y)) / 2
