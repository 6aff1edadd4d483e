"""What a metric is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emma.data import Array
from emma.spec import TaskKind


class Measurement(NamedTuple):
    """A score and each row's pull on it.

    Counting row i `w[i]` times moves the score by about `w @ influence`, and the influences add
    up to zero. Standard errors, resamples and paired tests all follow from that, for any metric.
    """

    score: float
    influence: Array
    # A class with no miss shows no spread, yet the next sample may have one: by up to this much.
    unseen: float = 0.0


@dataclass(frozen=True)
class Jackknife:
    """Measures a function that has no formula for its influence, by leaving out blocks of rows."""

    function: Callable[[Array, Array], float]

    def __call__(self, labels: Array, predictions: Array, blocks: Array) -> Measurement | None:
        score = self.score(labels, predictions)
        if not math.isfinite(score):
            return None
        rows = np.bincount(blocks)
        pulls = np.zeros(len(rows))
        for block in np.flatnonzero((rows > 0) & (rows < len(labels))):
            kept = blocks != block
            without = self.score(labels[kept], predictions[kept])
            if math.isfinite(without):
                pulls[block] = (score - without) * (1 - rows[block] / len(labels)) / rows[block]
        influence = pulls[blocks]
        return Measurement(score, influence - influence.mean())

    def score(self, labels: Array, predictions: Array) -> float:
        try:
            return float(self.function(labels.copy(), predictions.copy()))
        except Exception:  # its message could quote a label, and a failure would refund the look
            return math.nan


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    kind: TaskKind
    higher_is_better: bool
    bounds: tuple[float, float]
    # Takes labels and predictions; gives None where the metric is undefined.
    measure: Callable[[Array, Array], Measurement | None] | Jackknife
    # Takes labels and predictions, of which only the shape counts.
    best_constant: Callable[[Array, Array], Array]


UNIT = (0.0, 1.0)
POSITIVE = (0.0, math.inf)
UP_TO_ONE = (-math.inf, 1.0)


def unseen_misses(rows: float) -> float:
    """The share of misses that so many rows without one cannot rule out (Wilson, 95%)."""
    return 3.84 / (rows + 3.84)


def mean_of(values: Array) -> Measurement:
    """Overwrites `values`: at a million rows, a copy costs as much as the sum."""
    mean = float(values.mean())
    values -= mean
    values /= len(values)
    return Measurement(mean, values)
