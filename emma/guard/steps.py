"""Attempts that are small steps from a team's earlier ones.

Closeness alone is not probing: honest entrants now and then change two rows, or only the rounding.
So a team may take a few small steps, and may take more after sending attempts that really differ.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emma.data import Array, Predictions, checksum
from emma.guard.distance import ROUNDING, PastAttempt, StepThreshold, has_views
from emma.guard.shapes import Finding

WINDOW = 25  # scored attempts
SMALL_STEPS = 10  # allowed in the window
NEAR_DUPLICATES = 3  # allowed among those
NEAR_DUPLICATE = 0.1  # of the radius

_BLOCK_CELLS = 1 << 18  # how much of the history is in memory at once
_SAMPLE_CELLS = 1 << 14


class Neighbour(NamedTuple):
    """An earlier attempt that is only a small step from the new one, on one task."""

    attempt: PastAttempt
    changed: int
    distance: float


def neighbours(
    predictions: Predictions,
    history: Sequence[PastAttempt],
    thresholds: Mapping[str, StepThreshold],
) -> dict[str, list[Neighbour]]:
    found: dict[str, list[Neighbour]] = {name: [] for name in thresholds}
    size = max(_BLOCK_CELLS // sum(values.size for values in predictions.values()), 1)
    for start in range(0, len(history), size):
        _add_neighbours(found, predictions, history[start : start + size], thresholds)
    return found


def _add_neighbours(
    found: Mapping[str, list[Neighbour]],
    predictions: Predictions,
    block: Sequence[PastAttempt],
    thresholds: Mapping[str, StepThreshold],
) -> None:
    """Add to `found` the attempts in `block` that are a small step from the new predictions.

    The block is loaded at once, and freed before the next one is loaded.
    """
    loaded = [past.load() for past in block]
    for name, threshold in thresholds.items():
        values = predictions[name]
        # Distance only grows with more rows, so the first eighth rules most attempts out.
        head = len(values) // 8 + 1
        _, least = threshold.measure(values[:head], _stacked([p[name][:head] for p in loaded]))
        if not (left := np.flatnonzero(least <= 1).tolist()):
            continue
        changed, distances = threshold.measure(values, _stacked([loaded[i][name] for i in left]))
        found[name].extend(
            Neighbour(block[index], rows, distance)
            for index, rows, distance in zip(
                left, changed.tolist(), distances.tolist(), strict=True
            )
            if distance <= 1
        )


def _stacked(arrays: Sequence[Array]) -> Array:
    """Stack the arrays. A single one, which may be large, is not copied."""
    return arrays[0][np.newaxis] if len(arrays) == 1 else np.array(arrays)


def one_row_change(
    name: str, values: Array, near: Sequence[Neighbour], threshold: StepThreshold
) -> Finding | None:
    # A nudge can be small enough to pass for rounding, but rounding moves more than one row.
    finer = replace(threshold, rounding=threshold.rounding * ROUNDING)
    for past, changed, _ in near:
        if past.refused:  # mending the one bad row of a refused file is no probe
            continue
        if (changed or finer.measure(values, past.load()[name][np.newaxis])[0][0]) == 1:
            return _one_row(past)
    return None


def one_row_in_a_view(name: str, values: Array, history: Sequence[PastAttempt]) -> Finding | None:
    """Find a change to one row among other changes that the metric ignores, or nearly so."""
    for past in history if has_views(values) else ():
        if not past.refused and 1 in (past.load()[name] != values).sum(axis=0):
            return _one_row(past, " that counts towards the score")
    return None


def _one_row(past: PastAttempt, which: str = "") -> Finding:
    seen = f"The predictions differ from attempt {past.number} in a single row{which}."
    return Finding("one_row", seen, {"nearest_attempt": past.number, "changed_rows": 1})


def too_many_steps(
    name: str,
    values: Array,
    nearest: Neighbour,
    history: Sequence[PastAttempt],
    threshold: StepThreshold,
) -> Finding | None:
    recent = [past for past in history if not past.refused][-WINDOW:]
    steps = _steps(name, values, recent, threshold)
    duplicates = int((steps <= NEAR_DUPLICATE).sum())
    if nearest.distance <= NEAR_DUPLICATE and duplicates >= NEAR_DUPLICATES:
        pattern, kind, count = "near_duplicates", "a near-duplicate of", duplicates
    elif (count := int((steps <= 1).sum())) >= SMALL_STEPS:
        pattern, kind = "small_steps", "a small step from"
    else:
        return None
    number = nearest.attempt.number
    by_rows = 0 < nearest.changed <= threshold.rows
    how = f"{nearest.changed} of {len(values)} rows differ" if by_rows else "values barely move"
    seen = (
        f"The predictions are {kind} attempt {number} ({how}), and {count} of your last "
        f"{len(recent)} scored attempts were as close to an earlier one."
    )
    evidence = {"nearest_attempt": number, "changed_rows": nearest.changed, "earlier_steps": count}
    return Finding(pattern, seen, evidence)


def _steps(
    name: str, values: Array, recent: Sequence[PastAttempt], threshold: StepThreshold
) -> Array:
    """Return each recent attempt's distance to the nearest earlier one, skipping repeats."""
    rows: Array | slice = slice(None)
    count = max(_SAMPLE_CELLS * len(values) // values.size, 1024)
    if count < len(values):
        # Drawn from the new attempt, so that the earlier ones could not be fitted to the sample.
        seed = checksum(values)
        rows = np.random.PCG64(seed).random_raw(count) % np.uint64(len(values))
        threshold = threshold.for_sample(count / len(values))
    stack, digests = np.empty((len(recent), *values[rows].shape), values.dtype), []
    for i, past in enumerate(recent):
        earlier = past.load()[name]
        stack[i] = earlier[rows]
        digests.append(checksum(earlier))
        del earlier  # before the next is loaded
    size = max(_BLOCK_CELLS // values[rows].size, 1)

    def nearest(i: int) -> float:
        blocks = (stack[start : min(start + size, i)] for start in range(0, i, size))
        return min(float(threshold.measure(stack[i], block)[1].min()) for block in blocks)

    return np.array([nearest(i) for i in range(1, len(stack)) if digests[i] not in digests[:i]])
