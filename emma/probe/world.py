"""A made-up task with a supply of models whose true quality is known.

A model is a vector of evidence: the row's signal times a strength, plus standard normal noise.
Unless told otherwise they err independently, which gives an attack the most to work with.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from emma.data import Array, Labels, Predictions
from emma.metrics import get_metric
from emma.scoring.evaluation import Evaluator
from emma.spec import SOLE_TASK, Spec, Task, TaskKind

METRICS = ("accuracy", "roc_auc", "log_loss", "rmse")
STRENGTH = NormalDist().inv_cdf(0.7)  # 70% accuracy
_LARGE_SET = 400_000


class World:
    def __init__(self, metric: str, rows: int, rng: np.random.Generator) -> None:
        self.metric, self.rows, self.rng = get_metric(metric), rows, rng
        self.is_numeric = self.metric.kind is TaskKind.NUMBER
        classes = () if self.is_numeric else ("0", "1")
        self.spec = Spec((Task(SOLE_TASK, self.metric.kind, metric, classes),))
        self.sign = 1 if self.metric.higher_is_better else -1
        self._signal = self.noise() if self.is_numeric else np.sign(self.noise())
        self.labels = self._signal if self.is_numeric else (self._signal > 0).astype(np.int32)

    def noise(self) -> Array:
        return self.rng.standard_normal(self.rows)

    def akin(self, errors: Array, likeness: float, rest: Array | None = None) -> Array:
        """Errors with this correlation to the given ones. The rest is fresh, unless given."""
        rest = self.noise() if rest is None else rest
        return likeness * errors + math.sqrt(1 - likeness**2) * rest

    def model(self, quality: float = 1.0, errors: Array | None = None) -> Array:
        return quality * STRENGTH * self._signal + (self.noise() if errors is None else errors)

    def some_rows(self, count: int) -> Array:
        return self.rng.choice(self.rows, count, replace=False)

    def predictions(self, evidence: Array) -> Array:
        """What a calibrated model of full quality would answer."""
        if self.metric.kind is TaskKind.CLASS:
            return (evidence > 0).astype(np.int32)
        if self.is_numeric:
            return evidence * (STRENGTH / (1 + STRENGTH**2))
        chance: Array = (1 + np.tanh(STRENGTH * evidence)) / 2
        return chance

    def bundle(self, evidence: Array) -> Predictions:
        return {SOLE_TASK: self.predictions(evidence)}

    def evaluator(self, rows: slice) -> Evaluator:
        return Evaluator(self.spec, Labels({SOLE_TASK: self.labels[rows]}))

    def true_merit(self, quality: float = 1.0) -> float:
        """The score on endless rows, signed so that more is better. Attackers are told it."""
        return self.sign * _truth(self.metric.name, quality)[0]

    def standard_error(self, rows: float) -> float:
        return float(_truth(self.metric.name, 1.0)[1] * (_LARGE_SET / rows) ** 0.5)


@cache
def _truth(metric: str, quality: float) -> tuple[float, float]:
    world = World(metric, _LARGE_SET, np.random.default_rng(0))
    scored = world.evaluator(slice(None)).score(world.bundle(world.model(quality)))
    assert scored is not None
    return scored.estimate.score, scored.estimate.standard_error
