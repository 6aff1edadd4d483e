"""A made-up task with a supply of models whose true quality is known.

A model is a vector of "evidence": each row's signal times a strength, plus standard normal noise.
By default the models' errors are independent, which gives an attack the most to work with.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from emma.answers import type_named
from emma.data import Array, Labels, ragged
from emma.metrics import get_metric
from emma.scoring.evaluation import Evaluator
from emma.spec import SOLE_TASK, Spec, Task

METRICS = ("accuracy", "roc_auc", "log_loss", "rmse", "token_f1", "ndcg@10")
STRENGTH = NormalDist().inv_cdf(0.7)  # 70% accuracy
_LARGE_SET = 400_000
# A text or a ranking has one of two labels. Its prediction moves in four steps, with the evidence,
# from the first label to the second, so a row may be partly right.
_STEPS = (-1, 0, 1)
_RAGGED = {
    "text": (
        ["red fox runs north", "grey owl flies south"],
        [
            "red fox runs north",
            "red fox runs south",
            "grey owl flies north",
            "grey owl flies south",
        ],
    ),
    "ranking": (["a", "b"], ["a c d e", "c a d e f b", "c b d e f a", "b c d e"]),
}


class SimulatedTask:
    def __init__(self, metric: str, rows: int, rng: np.random.Generator) -> None:
        self.metric, self.rows, self.rng = get_metric(metric), rows, rng
        self._type = type_named(self.metric.kind)
        self.is_numeric = self._type.has_own_unit
        classes = ("0", "1") if self._type.takes_classes else ()
        task = Task(SOLE_TASK, self.metric.kind, metric, classes, separators=" ")
        self.spec = Spec((task,))
        self.sign = 1 if self.metric.higher_is_better else -1
        self._signal = self.noise() if self.is_numeric else np.sign(self.noise())
        self.labels = self._signal if self.is_numeric else (self._signal > 0).astype(np.int32)
        self._stored, self._answers = self.labels, None
        if task.kind in _RAGGED:
            (labels, answers), kind = _RAGGED[task.kind], self._type(task)
            self._stored = ragged(map(kind.parse_label, labels))[self.labels]
            self._answers = ragged(map(kind.parse, answers))
            self.labels = ragged(labels)[self.labels]

    def noise(self) -> Array:
        return self.rng.standard_normal(self.rows)

    def correlated(self, errors: Array, correlation: float, rest: Array | None = None) -> Array:
        """Return errors with the given correlation to `errors`. The rest is new, unless given."""
        rest = self.noise() if rest is None else rest
        return correlation * errors + math.sqrt(1 - correlation**2) * rest

    def model(self, quality: float = 1.0, errors: Array | None = None) -> Array:
        return quality * STRENGTH * self._signal + (self.noise() if errors is None else errors)

    def some_rows(self, count: int) -> Array:
        return self.rng.choice(self.rows, count, replace=False)

    def predictions(self, evidence: Array) -> Array:
        """Turn evidence into the predictions of a calibrated model of full quality."""
        if self._answers is not None:
            return self._answers[np.searchsorted(_STEPS, evidence)]
        if not self._type.graded:
            return (evidence > 0).astype(np.int32)
        if self.is_numeric:
            return evidence * (STRENGTH / (1 + STRENGTH**2))
        chance: Array = (1 + np.tanh(STRENGTH * evidence)) / 2
        return chance

    def evaluator(self, rows: Array | slice) -> Evaluator:
        return Evaluator(self.spec, Labels({SOLE_TASK: self._stored[rows]}))

    def true_score(self, quality: float = 1.0) -> float:
        """Return a model's score on unlimited rows, signed so that higher is better."""
        return self.sign * _truth(self.metric.name, quality)[0]

    def standard_error(self, rows: float) -> float:
        return float(_truth(self.metric.name, 1.0)[1] * (_LARGE_SET / rows) ** 0.5)

    def measured(self, evidence: Array) -> tuple[float, float]:
        """Return a model's score on all the rows, and its standard error."""
        rows: Array | slice = slice(None)
        if self._answers is not None:  # these are slow to score, and there are only eight cases
            cases = 2 * np.searchsorted(_STEPS, evidence) + (self._signal > 0)
            _, rows, each = np.unique(cases, return_index=True, return_inverse=True)
        scored = self.evaluator(rows).score({SOLE_TASK: self.predictions(evidence[rows])})
        assert scored is not None
        if self._answers is None:
            return scored.estimate.score, scored.estimate.standard_error
        scores = (scored.estimate.score + scored.influence * len(scored.influence))[each]
        return float(scores.mean()), float(scores.std()) / self.rows**0.5


@cache
def _truth(metric: str, quality: float) -> tuple[float, float]:
    task = SimulatedTask(metric, _LARGE_SET, np.random.default_rng(0))
    return task.measured(task.model(quality))
