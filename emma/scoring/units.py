"""Computes a score's uncertainty from its independent units, which are rows or groups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emma.data import Array, class_codes
from emma.metrics.base import Measurement, unseen_misses
from emma.secret import secret_order
from emma.stats.estimates import Estimate
from emma.stats.intervals import Bounds, t_quantile

LEAST_FREEDOM = 8


@dataclass(frozen=True, repr=False)
class Units:
    rows: int
    codes: Array | None = None  # each row's unit, from 0 with no gaps; None if it is the row

    @classmethod
    def of(cls, rows: int, groups: Array | None) -> "Units":
        if groups is None:
            return cls(rows)
        codes = class_codes(groups)
        return cls(rows, (np.cumsum(np.bincount(codes) > 0) - 1)[codes])

    @cached_property
    def sizes(self) -> Array:
        return np.ones(self.rows) if self.codes is None else np.bincount(self.codes)

    def __len__(self) -> int:
        return self.rows if self.codes is None else len(self.sizes)

    def take(self, rows: Array) -> "Units":
        return Units.of(len(rows), None if self.codes is None else self.codes[rows])

    def pooled(self, limit: int, secret: bytes) -> "Units":
        """Pool the units at random into at most `limit` blocks, which are independent too."""
        blocks = secret_order(secret, "blocks", len(self)) % limit
        return Units(self.rows, blocks if self.codes is None else blocks[self.codes])

    def totals(self, values: Array) -> Array:
        return values if self.codes is None else np.bincount(self.codes, values)

    def pulls(self, totals: Array) -> Array:
        """Scale the units' influences so that their squares add up to the jackknife variance."""
        count = len(self)
        if count < 2:
            return np.zeros_like(totals)
        shares = 1 / count if self.codes is None else self.sizes / self.rows
        pulls: Array = totals * (math.sqrt(1 - 1 / count) / (1 - shares))
        return pulls

    def estimate(
        self,
        measurement: Measurement,
        bounds: Bounds,
        proportion: bool = False,
        weights: Array | None = None,
    ) -> Estimate | None:
        """Add a standard error and margin to a measurement. Return None if a number overflows."""
        low, high = bounds
        score, count = measurement.score, len(self)
        squares = self.pulls(self.totals(measurement.influence))
        variance = float(np.square(squares, out=squares).sum())
        if not math.isfinite(score + variance):
            return None
        score = min(max(score, low), high)
        width = high - low
        error = math.sqrt(variance)
        freedom: float = max(count - 1, 1)
        # Where rows are just right or wrong, Wilson's interval already allows for the skew.
        if variance > 0 and not (proportion and self.codes is None and weights is None):
            freedom = min(freedom, self._freedom(np.divide(squares, variance, out=squares)))
        margin = math.hypot(error * t_quantile(freedom), measurement.unseen)
        if count < 2:  # nothing is known of the spread
            margin = width if math.isfinite(width) else abs(score)
        elif score in bounds and math.isfinite(width):
            # Units of uneven weight count as fewer (Kish).
            masses = np.ones(count) if weights is None else self.totals(weights)
            margin = max(
                margin, width * unseen_misses(float(masses.sum() ** 2 / (masses @ masses)))
            )
        return Estimate(score, error, margin, bounds, count)

    def _freedom(self, shares: Array) -> float:
        """Return Satterthwaite's degrees of freedom, which fall when a few units dominate."""
        count = len(self)
        doubt = max((float(np.square(shares, out=shares).sum()) - 1 / count) / 2, 1 / (count - 1))
        if self.codes is not None:
            doubt += 2 * (float(np.square(self.sizes / self.rows).sum()) - 1 / count)
        return max(1 / doubt, LEAST_FREEDOM)
