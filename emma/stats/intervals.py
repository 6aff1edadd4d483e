"""From a score and its margin of error to an interval that stays in the metric's range."""

import math
from statistics import NormalDist

Bounds = tuple[float, float]


def t_quantile(freedom: float, tail: float = 0.025) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    z = -NormalDist().inv_cdf(tail)
    if freedom < 2 * z * z:
        from scipy.special import stdtrit  # slow to import, and few sets are small enough

        return -float(stdtrit(freedom, tail))
    # Fisher's expansion in powers of 1 / freedom.
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )


def interval(score: float, margin: float, bounds: Bounds) -> Bounds:
    """About `score ± margin`, leaning away from a near bound as the score's own spread does."""
    low, high = bounds
    if margin == 0 or not low < score < high or (math.isinf(low) and math.isinf(high)):
        return max(score - margin, low), min(score + margin, high)
    if math.isinf(high):
        near, far = _stretch(score - low, margin)
        return low + near, low + far
    if math.isinf(low):
        near, far = _stretch(high - score, margin)
        return high - far, high - near
    # Wilson's interval, at the number of rows that would give a proportion this margin.
    width = high - low
    share, margin = (score - low) / width, margin / width
    pull = margin**2 / (share * (1 - share))
    centre, half = share + pull / 2, math.hypot(margin, pull / 2)
    return (
        max(low + width * (centre - half) / (1 + pull), low),
        min(low + width * (centre + half) / (1 + pull), high),
    )


def _stretch(distance: float, margin: float) -> Bounds:
    """Wilson's interval as one bound recedes: the score interval for a Poisson mean."""
    ratio = margin / distance
    factor = (ratio / 2 + math.hypot(1, ratio / 2)) ** 2
    return distance / factor, distance * factor
