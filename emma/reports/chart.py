"""The points of the chart of score against attempt: the best so far, and what luck would give."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from statistics import median
from typing import Any, NamedTuple

from emma.stats.figures import Figure
from emma.stats.luck import expected_luck

MOST_POINTS = 400
NOTE_LENGTH = 200

Point = dict[str, Any]


class Progress(NamedTuple):
    points: list[Point]
    best: int  # the index of the best score
    luck: float  # what luck alone would add to the best of this many looks


def point(number: int, figure: Figure, ranked: bool, note: str) -> Point:
    return {
        "x": number,
        "y": figure.score,
        "interval": figure.interval,
        "error": figure.standard_error,
        "text": figure.text,
        "ranked": ranked,
        "note": note[:NOTE_LENGTH],
    }


def progress_of(
    scores: Sequence[float], sign: int, read_points: Callable[[Sequence[int]], Sequence[Point]]
) -> Progress:
    """Return the chart's points, each with the best score so far and what luck alone would give.

    `sign` is 1 if higher is better, or else -1. `read_points` is called with the indexes of the
    scores to draw, and returns their points.
    """
    shown = thin(scores, MOST_POINTS, sign)
    read = read_points(shown)
    bests = list(accumulate(scores, max if sign > 0 else min))
    # Medians, so that one broken attempt does not decide what a typical one is.
    typical, error = median(scores), median(each["error"] for each in read)
    points = [
        each | {"best": bests[place], "luck": typical + sign * expected_luck(error, place + 1)}
        for place, each in zip(shown, read, strict=True)
    ]
    return Progress(points, scores.index(bests[-1]), expected_luck(error, len(scores)))


def thin(scores: Sequence[float], most: int, sign: int) -> list[int]:
    """Choose at most `most` scores to draw: evenly spaced ones and the best. Return indexes."""
    if len(scores) <= most:
        return list(range(len(scores)))
    best = scores.index(max(scores) if sign > 0 else min(scores))
    return sorted({*evenly(range(len(scores)), most - 1), best})


def evenly(items: Sequence[Any], most: int) -> Sequence[Any]:
    if len(items) <= most:
        return items
    return [items[i * (len(items) - 1) // (most - 1)] for i in range(most)]
