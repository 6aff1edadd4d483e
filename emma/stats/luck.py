"""What luck alone does to the best of many looks. These take disclosed figures only."""

import math
from functools import lru_cache

import numpy as np

_GRID = np.linspace(-9, 9, 1801)


def optimism_bound(standard_error: float, looks: int) -> float:
    """The most that luck adds to the best look on average, however the looks are correlated."""
    return standard_error * math.sqrt(2 * math.log(max(looks, 1)))


def expected_luck(standard_error: float, looks: int) -> float:
    """What luck adds on average to the best of independent looks at equally good models."""
    return standard_error * _expected_maximum(looks) if looks > 1 else 0.0


def false_win_chance(alpha: float, looks: int) -> float:
    """The chance that at least one of so many tests at level `alpha` passes by luck."""
    return 1 - (1 - alpha) ** looks


@lru_cache(maxsize=4096)
def _expected_maximum(count: int) -> float:
    """Return the mean of the largest of `count` standard normals, by integrating its CDF."""
    return float(_GRID[-1] - np.trapezoid(np.exp(count * _LOG_NORMAL_CDF), _GRID))


_LOG_NORMAL_CDF = np.log([math.erfc(-x / math.sqrt(2)) / 2 for x in _GRID])
