"""Finds probes that can be recognised from one file alone, without the team's history."""

from dataclasses import dataclass

import numpy as np

from emma.answers import answer_type
from emma.answers.base import AnswerType, GradedType
from emma.data import Array
from emma.guard.distance import SHARE_OF_ROWS, StepThreshold, commonest, has_views
from emma.metrics.probabilities import CLIP
from emma.spec import Task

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


def odd_shape(task: Task, values: Array, threshold: StepThreshold) -> Finding | None:
    """Detect predictions that are nearly constant, or have a few extreme values.

    Also detect values in geometric progression, which would encode labels in a score's digits.
    """
    if len(values) < FEWEST_ROWS:
        return None
    answers = answer_type(task)
    for background, odd in map(commonest, values.T if has_views(values) else [values]):
        if 0 < odd <= _most_odd_rows(answers, background, len(values), threshold):
            seen = f"The predictions are constant but for {some_rows(odd)}."
            return Finding("near_constant", seen, {"odd_rows": odd})
    if not isinstance(answers, GradedType):
        return None
    sizes = _sizes(answers.deviations(values))
    if answers.is_unbounded:
        return _spike(sizes, int(SHARE_OF_ROWS * len(values))) or _geometric_progression(sizes)
    if ladder := _geometric_progression(sizes[np.isfinite(sizes)]):
        return ladder
    if not answers.metric.is_logarithmic:  # then no certain row can outweigh hundreds of others
        return None
    return _spike(np.minimum(sizes, -np.log(CLIP)), MOST_ODD_ROWS)


def odd_change(task: Task, values: Array, earlier: Array) -> Finding | None:
    """Detect values in geometric progression that were added to an earlier attempt."""
    if not answer_type(task).graded or values.ndim > 1:
        return None
    return _geometric_progression(_sizes(values - earlier))


def _most_odd_rows(
    answers: AnswerType, background: Array, rows: int, threshold: StepThreshold
) -> float:
    """Return the number of rows up to which a file that is otherwise constant is a probe."""
    if isinstance(answers, GradedType) and answers.is_noncommittal(background):
        return SHARE_OF_ROWS * rows
    named = min(answers.metric.probe_rows, max(ODD_SHARE * rows, 1))
    if threshold.has_rare_class:
        return named
    # A score for a single named row is that row's label, so it gets no benefit of the doubt.
    usual = 1 if threshold.may_have_rare_class else min(max(ODD_SHARE * rows, 1), MOST_ODD_ROWS)
    return max(named, usual)


def _sizes(deviations: Array) -> Array:
    sizes = np.sort(np.abs(deviations))
    return sizes[np.searchsorted(sizes, 1e-150) :]  # any ratio of what is left is finite


def _spike(sizes: Array, most_rows: int) -> Finding | None:
    """Find a few values that a wide gap separates from all the others."""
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


def _geometric_progression(sizes: Array) -> Finding | None:
    """Find values in geometric progression, which would encode labels in a score's digits."""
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
