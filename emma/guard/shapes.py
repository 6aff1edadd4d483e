"""Files whose values are arranged to read single rows, whatever came before them."""

from dataclasses import dataclass

import numpy as np

from emma.data import Array
from emma.guard.yardstick import SHARE_OF_ROWS, Yardstick, commonest, quantile
from emma.metrics.probabilities import CLIP
from emma.spec import Task, TaskKind

FEWEST_ROWS = 50  # below this, any of these shapes can arise by chance
ODD_SHARE, MOST_ODD_ROWS = 0.003, 3  # a model of a class with 1% prevalence names more rows
SPIKE_GAP = 20
RUNGS, LEAST_RATIO, RATIO_TOLERANCE = 8, 1.4, 0.01


@dataclass(frozen=True)
class Finding:
    pattern: str
    seen: str  # a sentence for the sender
    evidence: dict[str, int]  # counts and attempt numbers only: it goes into the log


def some_rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"


def odd_shape(task: Task, values: Array, measure: Yardstick) -> Finding | None:
    if len(values) < FEWEST_ROWS:
        return None
    background, odd = commonest(values)
    if 0 < odd <= _most_odd_rows(task, background, len(values), measure):
        seen = f"The predictions are constant but for {some_rows(odd)}."
        return Finding("near_constant", seen, {"odd_rows": odd})
    if task.kind is TaskKind.CLASS:
        return None
    if task.kind is TaskKind.NUMBER:
        sizes = _sizes(values - quantile(values, 0.5))
        return _spike(sizes, int(SHARE_OF_ROWS * len(values))) or _ladder(sizes)
    chances = values if values.ndim == 1 else values.min(axis=1)
    with np.errstate(divide="ignore"):
        sizes = _sizes(np.log(chances / (1 - chances)))
    if ladder := _ladder(sizes[np.isfinite(sizes)]):
        return ladder
    # Only in log loss can one certain row outweigh hundreds of others.
    is_log_loss = task.metric == "log_loss"
    return _spike(np.minimum(sizes, -np.log(CLIP)), MOST_ODD_ROWS) if is_log_loss else None


def odd_change(task: Task, values: Array, earlier: Array) -> Finding | None:
    """The same coded magnitudes, laid over an earlier attempt."""
    if task.kind is TaskKind.CLASS or values.ndim > 1:
        return None
    return _ladder(_sizes(values - earlier))


def _most_odd_rows(task: Task, background: Array, rows: int, measure: Yardstick) -> float:
    # A model of something rare answers "no" or zero nearly everywhere. One that answers "don't
    # know" or some other number nearly everywhere is about the few rows that are left.
    undecided = task.kind is TaskKind.PROBABILITY and _confidence(background) <= 0.9
    if undecided or (task.kind is TaskKind.NUMBER and background != 0):
        return SHARE_OF_ROWS * rows
    if measure.lopsided:
        return 0
    # A score for a single named row is that row's label, so it gets no benefit of the doubt.
    return 1 if measure.may_be_rare else min(max(ODD_SHARE * rows, 1), MOST_ODD_ROWS)


def _confidence(chances: Array) -> float:
    return float(chances.max() if chances.ndim else max(chances, 1 - chances))


def _sizes(deviations: Array) -> Array:
    sizes = np.sort(np.abs(deviations))
    return sizes[np.searchsorted(sizes, 1e-150) :]  # any ratio of what is left is finite


def _spike(sizes: Array, most_rows: int) -> Finding | None:
    """A gap above the bulk that is wider than the bulk's own tail would explain."""
    top = min(most_rows, len(sizes) // 5)
    if not top:
        return None
    tail = sizes[-top - 1 :]
    usual = sizes[len(sizes) * 3 // 4]
    gaps = np.flatnonzero(tail[1:] / tail[:-1] > np.maximum(SPIKE_GAP, tail[:-1] / usual))
    if not len(gaps):
        return None
    count = top - int(gaps[0])
    lie = "1 value lies" if count == 1 else f"{count} values lie"
    seen = f"{lie} over {SPIKE_GAP} times further out than any of the others."
    return Finding("spike", seen, {"odd_rows": count})


def _ladder(sizes: Array) -> Finding | None:
    """Magnitudes in geometric progression, one row each: digits of a number that a score spells."""
    ratios = sizes[1:] / sizes[:-1]
    wide = np.flatnonzero(ratios >= LEAST_RATIO)
    if len(wide) < RUNGS - 1:
        return None
    even = (np.diff(wide) == 1) & (np.abs(np.diff(np.log(ratios[wide]))) < RATIO_TOLERANCE)
    breaks = np.flatnonzero(np.concatenate(([True], ~even, [True])))
    count = int(np.diff(breaks).max()) + 1
    if count < RUNGS:
        return None
    seen = f"{count} rows have magnitudes that grow by a fixed ratio, one row to each."
    return Finding("coded_magnitudes", seen, {"odd_rows": count})
