"""Metrics for one mask a row: the mean of each row's Dice coefficient or intersection over union.

A mask is stored as int32 bytes: its height and width, or zeros if they are not known, and then the
first pixel of each run and the pixel after its last. An empty mask is no bytes at all.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from emma.data import Array, ragged
from emma.metrics.base import MeanMetric
from emma.metrics.sets import Overlap
from emma.spec import Option

EMPTY_MASKS = Option(
    "empty_masks",
    "What a row scores if its label and its prediction are both empty",
    {"right": "1, as on Kaggle", "wrong": "0"},
)
# To the query audit, masks are alike if their areas and their centres agree this closely.
_ALIKE = 0.02


class Mask:
    """A stored mask, unpacked into runs. Work on it grows with its runs, not with its pixels."""

    def __init__(self, stored: bytes) -> None:
        self.size = stored[:8] if any(stored[:8]) else b""
        self.edges = np.frombuffer(stored[8:], "<i4").astype(np.float64)
        self._lengths = self.edges[1::2] - self.edges[::2]
        self.area = float(np.add.reduce(self._lengths))
        self._first, self._last = (self.edges.item(at) if stored else 0 for at in (0, -1))

    def is_other_size(self, other: "Mask") -> bool:
        return bool(self.size and other.size and self.size != other.size)

    def most_shared(self, other: "Mask") -> float:
        """A quick upper bound on `shared`."""
        span = min(self._last, other._last) - max(self._first, other._first)
        return 0 if span <= 0 or self.is_other_size(other) else min(span, self.area, other.area)

    def shared(self, other: "Mask") -> float:
        """The number of pixels in both masks."""
        if not self.most_shared(other):
            return 0.0
        before = np.interp(other.edges, self.edges, self._covered)
        return float(np.add.reduce(before[1::2] - before[::2]))

    @cached_property
    def _covered(self) -> Array:
        """For each start or end of a run, the number of the mask's pixels that come before it."""
        return np.concatenate([[0], self._lengths.cumsum().repeat(2)[:-1]])

    def outline(self) -> tuple[int, ...]:
        """Its rough area and place, which a few stray pixels seldom change."""
        if not self.area:
            return ()
        centre = (self.edges[::2] @ self._lengths) / self.area + 1
        return round(math.log(self.area) / _ALIKE), round(math.log(centre) / _ALIKE)


class _MaskMetric(MeanMetric):
    kind, options = "mask", (EMPTY_MASKS,)

    def prepare(self, labels: Array) -> list[Mask]:
        return list(map(Mask, labels))

    def overlap(self, labels: list[Mask], predictions: Array) -> Overlap:
        pairs = zip(labels, map(Mask, predictions), strict=True)
        return Overlap(*np.array([(a.shared(b), a.area + b.area) for a, b in pairs]).T)

    @property
    def both_empty(self) -> float:
        return float(self.option(EMPTY_MASKS) == "right")

    def views(self, predictions: Array) -> list[Array]:
        runs = ragged(each[8:] for each in predictions)
        return [ragged(Mask(each).outline() for each in predictions), runs]


class Dice(_MaskMetric):
    """Twice the shared area over the sum of the two areas."""

    name, title = "dice", "Dice coefficient"

    def row_scores(self, labels: Any, predictions: Array) -> Array:
        return self.overlap(labels, predictions).dice(self.both_empty)


class Iou(_MaskMetric):
    """The shared area over the area that either mask covers."""

    name, title = "iou", "Intersection over union"

    def row_scores(self, labels: Any, predictions: Array) -> Array:
        return self.overlap(labels, predictions).jaccard(self.both_empty)
