"""The disclosure rule: how a score is rounded before it leaves custody. See docs/scoring.md."""

import math

from emma.metrics.base import unseen_misses
from emma.secret import random_words
from emma.stats.estimates import Estimate
from emma.stats.figures import Cell, Figure
from emma.stats.intervals import interval, t_quantile

MIN_CELL_ROWS = 30
MIN_CELL_GROUPS = 5
# A step of this many floors means an error well beyond that of predicting a constant.
WILD_STEP = 100
# An honest model's errors differ from each other by far more than this share of their mean.
LEAST_SPREAD = 0.03


def disclose(
    estimate: Estimate,
    floor: float | None,
    key: bytes = b"",
    *,
    at_random: bool = False,
    hides_inputs: bool = False,
) -> Figure:
    """Round an estimate to about its noise, so that it reveals little about single labels.

    `floor` is the smallest step, or None after close, when figures are rounded only for display.
    `key` is secret, and is used to hide the exact point at which a score rounds up. That is done
    for a very noisy score, or always with `at_random`, where the key must differ for each file.
    With `hides_inputs` the step grows with the score. Otherwise a team's code could reveal its
    secret inputs in the digits of a huge prediction.
    """
    breakdown = tuple(
        Cell(
            cell.task,
            cell.environment,
            disclose(
                cell.estimate,
                None if floor is None else cell.floor,
                key,
                at_random=at_random,
                hides_inputs=hides_inputs,
            ).score,
        )
        for cell in estimate.cells
        if cell.rows >= MIN_CELL_ROWS and cell.estimate.units >= MIN_CELL_GROUPS
    )
    if floor is None:
        step = _display_step(estimate)
        score, ends, error = estimate.score, estimate.interval, estimate.standard_error
    else:
        least_error = LEAST_SPREAD * abs(estimate.score) / math.sqrt(max(estimate.units, 1))
        step, score, margin = _coarsen(estimate, floor, key, at_random, least_error * hides_inputs)
        # Only rounded figures go in, so the interval and standard error add nothing to them.
        low, high = interval(score, margin, estimate.bounds)
        # An interval of few steps would lose much of its width to rounding, so it rounds outwards.
        slack = 0.49 * step if margin < 3.5 * step else 0.0
        ends = low - slack, high + slack
        error = margin / t_quantile(max(estimate.units - 1, 1))
    low, score, high = (_on_grid(value, step, estimate) for value in (ends[0], score, ends[1]))
    return Figure(score, (low, high), float(f"{error:.2g}"), step, breakdown)


def rounding_floor(rows: int, scale: float = 1.0, *, has_own_unit: bool = False) -> float:
    """Return the smallest step for a score that each of its rows moves by `scale / rows`."""
    if has_own_unit:
        # Low, since a good model's errors may be a hundredth of the labels' spread.
        return grid_step(0.005 * scale / math.sqrt(rows))
    # A step spans more than one row, or a nearly perfect score would be given away exactly.
    return grid_step(scale * min(max(0.03 / math.sqrt(rows), 2 / rows), 0.2))


def weighted_floor(share: float, rows: int, scale: float, *, has_own_unit: bool) -> float:
    """Return the smallest step for a score in which one row has this `share` of the weight."""
    # A score in the labels' unit is rounded by its standard error, which hides this much of a row.
    excess = share - (0.1 / math.sqrt(rows) + 1 / rows if has_own_unit else 0)
    return grid_step(2 * excess * scale) if excess > 0 and share * rows > 1.001 else 0.0


def grid_step(size: float) -> float:
    """Round to the nearest of ..., 0.1, 0.2, 0.5, 1, 2, 5, ..."""
    mantissa, exponent = f"{size:e}".split("e")
    digit = min((1, 2, 5, 10), key=lambda d: max(d / float(mantissa), float(mantissa) / d))
    return float(f"{digit}e{exponent}")


def _coarsen(
    estimate: Estimate, floor: float, key: bytes, at_random: bool, least_error: float
) -> tuple[float, float, float]:
    """Return the step, and then the score and its margin, each rounded to a multiple of it."""
    offset, wobble, shift, margin = 0.0, 1.0, 0.0, estimate.margin
    # A huge prediction drowns every other row, so its sender could work out where the rounding
    # tips over and make one label decide the side. Secret offsets take that knowledge away.
    if at_random or estimate.standard_error / 3 > WILD_STEP * floor:
        words = random_words(key, f"rounding {float(estimate.score).hex()}", 3)
        offset, wobble = int(words[0]) / 2**64 - 0.5, 0.9 + int(words[1]) / 2**64 / 5
        if at_random:
            shift, margin = int(words[2]) / 2**64 - 0.5, max(margin, _margin_at_bound(estimate))
    error = max(estimate.standard_error * wobble, least_error)
    step = grid_step(max(error / 3, floor) or _display_step(estimate))
    # The interval must also absorb the rounding of the score and of its own ends.
    margin = math.ceil(math.hypot(margin * wobble / step, 1) - 0.4 + shift) * step
    return step, _on_grid(estimate.score + offset * step, step, estimate), margin


def _margin_at_bound(estimate: Estimate) -> float:
    """Return the margin of a score at the metric's bound if this score is near one, or else 0.

    Otherwise the width of the interval would reveal whether no row was wrong, or one.
    """
    low, high = estimate.bounds
    margin = (high - low) * unseen_misses(estimate.units)
    is_near = min(estimate.score - low, high - estimate.score) < margin < math.inf
    return margin if is_near else 0.0


def _display_step(estimate: Estimate) -> float:
    size = estimate.standard_error or estimate.margin or abs(estimate.score) / 1000 or 0.001
    return float(f"1e{math.floor(math.log10(size)) - 2}")


def _on_grid(value: float, step: float, estimate: Estimate) -> float:
    low, high = estimate.bounds
    decimals = -math.floor(math.log10(step) + 0.01)
    # Adding zero turns -0.0, whose sign would tell which side the score lay, into 0.0.
    return min(max(round(value - math.remainder(value, step), decimals), low), high) + 0.0
