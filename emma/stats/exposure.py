"""How far a score on used rows can be trusted, and how many fresh rows would settle it.

Only disclosed or self-reported figures go in, so nothing here tells more about the labels.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from emma.stats.luck import expected_luck, optimism_bound

Z = 1.96
FEWEST_ROWS = 30  # below this a normal interval is not to be trusted
MOST_ROWS = 10**9


@dataclass(frozen=True)
class Exposure:
    """The best of `looks` scores on `rows` rows, after `earlier` looks at all of the set."""

    score: float
    standard_error: float
    higher_is_better: bool
    rows: int
    all_rows: int
    looks: int = 1
    earlier: int = 0

    @property
    def likely_optimism(self) -> float:
        """The expected luck, if the models were equally good and erred independently."""
        return self._optimism(expected_luck)

    @property
    def most_optimism(self) -> float:
        """The most that the expected luck can be, if no model was fitted to the feedback."""
        return self._optimism(optimism_bound)

    @property
    def corrected(self) -> float:
        return self.score - self.likely_optimism * (1 if self.higher_is_better else -1)

    def fresh_rows(self, gap: float) -> int | None:
        """Return the rows that a 95% interval of width `gap` needs, or None if far too many."""
        width = 2 * Z * self.standard_error
        if width * math.sqrt(self.rows / MOST_ROWS) >= abs(gap):
            return None
        return max(math.ceil(self.rows * (width / gap) ** 2), FEWEST_ROWS)

    def _optimism(self, luck: Callable[[float, int], float]) -> float:
        # Choosing on the whole set flatters each random part of it by as much as the whole. The
        # model in hand counts as one more of those that were chosen from.
        whole = error_on(self.all_rows, self.standard_error, self.rows)
        return luck(whole, self.earlier + 1) + luck(self.standard_error, self.looks)


def error_on(rows: int, standard_error: float, measured_on: int) -> float:
    """Scale a standard error to another number of rows of the same kind."""
    return standard_error * math.sqrt(measured_on / rows)


def accuracy_error(accuracy: float, rows: int) -> float:
    """Return accuracy's standard error, adding two hits and two misses so it is never zero."""
    share = (accuracy * rows + 2) / (rows + 4)
    return math.sqrt(share * (1 - share) / (rows + 4))
