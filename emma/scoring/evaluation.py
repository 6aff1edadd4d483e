"""Exact scores: one metric, or the weighted mean of skills over tasks and environments."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emma.data import Array, Labels, Predictions
from emma.disclosure import rounding_floor
from emma.metrics import Metric, get_metric
from emma.metrics.base import UNIT, UP_TO_ONE, Jackknife, Measurement
from emma.scoring.units import Units
from emma.spec import Spec, Task, TaskKind
from emma.stats.estimates import CellEstimate, Estimate
from emma.stats.intervals import Bounds

# A plug-in metric is called once for each block.
JACKKNIFE_BLOCKS = 64


class Scored(NamedTuple):
    estimate: Estimate
    influence: Array
    unseen: float = 0.0


def evaluate(spec: Spec, labels: Labels, predictions: Predictions) -> Estimate | None:
    """Score every row exactly. None where the metric is undefined."""
    scored = Evaluator(spec, labels).score(predictions)
    return scored.estimate if scored else None


@dataclass(frozen=True, repr=False)
class Target:
    """One task in one environment."""

    task: Task
    environment: str | None
    rows: Array | slice
    labels: Array
    units: Units

    @property
    def metric(self) -> Metric:
        return get_metric(self.task.metric)

    @property
    def bounds(self) -> Bounds:
        binary_brier = self.task.metric == "brier" and len(self.task.classes) <= 2
        return UNIT if binary_brier else self.metric.bounds

    @np.errstate(all="ignore")  # an overflow leaves the score undefined
    def score(self, predictions: Array) -> Scored | None:
        measure = self.metric.measure
        if self.task.kind is not TaskKind.CLASS:
            predictions = np.asarray(predictions, np.float64)
            if not np.isfinite(predictions).all():
                return None
        if isinstance(measure, Jackknife):
            assert self.units.codes is not None
            measured = measure(self.labels, predictions, self.units.codes)
        else:
            measured = measure(self.labels, predictions)
        proportion = self.task.metric == "accuracy"
        if measured and (estimate := self.units.estimate(measured, self.bounds, proportion)):
            return Scored(estimate, measured.influence, measured.unseen)
        return None

    @cached_property
    @np.errstate(all="ignore")
    def baseline(self) -> Scored | None:
        return self.score(self.best_constant())

    @cached_property
    def headroom(self) -> float:
        """A perfect score less the baseline's. Zero where no skill can be shown."""
        perfect = self.bounds[self.metric.higher_is_better]
        if math.isinf(perfect) and (scored := self.score(self.right_answers())):
            perfect = scored.estimate.score
        if self.baseline is None or math.isinf(perfect) or np.ptp(self.labels) == 0:
            return 0.0
        return perfect - self.baseline.estimate.score

    @cached_property
    def floor(self) -> float:
        has_own_unit = self.task.kind is TaskKind.NUMBER or self.bounds[0] == -math.inf
        scale = abs(self.headroom) if has_own_unit else 1.0
        return rounding_floor(self.task.kind, len(self.labels), scale or 1.0)

    def best_constant(self) -> Array:
        return self.metric.best_constant(self.labels, self.right_answers())

    def right_answers(self) -> Array:
        if self.task.kind is not TaskKind.PROBABILITY or len(self.task.classes) <= 2:
            return self.labels
        one_hot: Array = self.labels[:, None] == np.arange(len(self.task.classes))
        return one_hot


class Evaluator:
    """Scores predictions against one set of labels, and keeps what depends on the labels alone."""

    def __init__(self, spec: Spec, labels: Labels, secret: bytes = b"") -> None:
        self.spec = spec
        self.units = Units.of(len(labels), labels.groups) if len(labels) else Units(0)
        if any(isinstance(get_metric(task.metric).measure, Jackknife) for task in spec.tasks):
            self.units = self.units.pooled(JACKKNIFE_BLOCKS, secret)
        self.targets = list(self._targets(labels)) if len(labels) else []

    def score(self, predictions: Predictions) -> Scored | None:
        if self.spec.is_aggregate or not self.targets:
            return self._mean_skill(predictions)
        return self.targets[0].score(predictions[self.targets[0].task.name])

    @cached_property
    def baseline(self) -> Scored | None:
        """The best constant on these rows. For an aggregate, that is zero skill by definition."""
        if self.spec.is_aggregate or not self.targets:
            nothing = Estimate(0.0, 0.0, 0.0, UP_TO_ONE, len(self.units))
            return Scored(nothing, np.zeros(self.units.rows)) if self._counted else None
        return self.targets[0].baseline

    @property
    def floor(self) -> float:
        if not self.spec.is_aggregate:
            return self.targets[0].floor
        kinds = {task.kind for task in self.spec.tasks}
        return max(rounding_floor(kind, self.units.rows) for kind in kinds)

    @property
    def _counted(self) -> list[Target]:
        # The labels alone decide this, so every team is scored on the same cells.
        return [target for target in self.targets if target.headroom and target.task.weight > 0]

    @np.errstate(all="ignore")
    def _mean_skill(self, predictions: Predictions) -> Scored | None:
        targets = self._counted
        total_weight = sum(target.task.weight for target in targets)
        score, unseen, influence, cells = 0.0, 0.0, np.zeros(self.units.rows), []
        for target in targets:
            scored = target.score(predictions[target.task.name][target.rows])
            if scored is None or (baseline := target.baseline) is None:
                return None
            weight = target.task.weight / total_weight
            skill = (scored.estimate.score - baseline.estimate.score) / target.headroom
            score += weight * skill
            # The baseline is measured on the same rows, so its noise is part of the skill's.
            pull = scored.influence - (1 - skill) * baseline.influence
            influence[target.rows] += pull * (weight / target.headroom)
            unseen = max(unseen, scored.unseen * weight / abs(target.headroom))
            name, rows = target.task.name, len(target.labels)
            cells.append(
                CellEstimate(name, target.environment, scored.estimate, rows, target.floor)
            )
        measured = Measurement(score, influence, unseen)
        if cells and (estimate := self.units.estimate(measured, UP_TO_ONE)):
            return Scored(replace(estimate, cells=tuple(cells)), influence)
        return None

    def _targets(self, labels: Labels) -> Iterator[Target]:
        places: list[tuple[str | None, Array | slice, Units]] = [(None, slice(None), self.units)]
        if len(self.spec.environments) > 1 and labels.environments is not None:
            places = [
                (name, rows, self.units.take(rows))
                for code, name in enumerate(self.spec.environments)
                if len(rows := np.flatnonzero(labels.environments == code))
            ]
        for task in self.spec.tasks:
            for name, where, units in places:
                yield Target(task, name, where, labels.values[task.name][where], units)
