"""From a score and its margin of error to an interval that stays in the metric's range."""

import math
from statistics import NormalDist

Bounds = tuple[float, float]


def t_quantile(freedom: float, tail: float = 0.025) -> float:
    """The value that Student's t exceeds with probability `tail`."""
    z = -NormalDist().inv_cdf(tail)
    if freedom < 2 * z * z:
        return _exact_t_quantile(freedom, tail, start=z)
    # Fisher's expansion in powers of 1 / freedom.
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )


def _exact_t_quantile(freedom: float, tail: float, start: float) -> float:
    """Solve I(x; freedom / 2, 1 / 2) = 2 * tail for x = freedom / (freedom + t²).

    I is the incomplete beta function, summed as the series of DLMF 8.17.8. Its logarithm is convex
    in log x, so Newton's method converges from any `start` below the quantile.
    """
    a = freedom / 2
    log_scale = math.lgamma(a + 0.5) - math.lgamma(a + 1) - math.lgamma(0.5)
    log_x, step = -math.log1p(start * start / freedom), math.inf
    while step > 1e-12:
        x = math.exp(log_x)
        series, term, n = 0.0, 1.0, 0
        while term > 1e-17:
            series += term
            term *= x * (a + n + 0.5) / (a + n + 1)
            n += 1
        log_beta = log_scale + a * log_x + math.log1p(-x) / 2 + math.log(series)
        step = (log_beta - math.log(2 * tail)) * (1 - x) * series / a
        log_x -= step
    return math.sqrt(freedom * math.expm1(-log_x))


def interval(score: float, margin: float, bounds: Bounds) -> Bounds:
    """Return about `score ± margin`, shifted away from a nearby bound as Wilson's interval is."""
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
    """Return the interval's distances from a metric's only bound, as for a Poisson mean."""
    ratio = margin / distance
    factor = (ratio / 2 + math.hypot(1, ratio / 2)) ** 2
    return distance / factor, distance * factor
