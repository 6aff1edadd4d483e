"""Computes exact scores: one metric, or a mean of scores or skills over tasks and environments."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from emma.answers import answer_type, for_secondary
from emma.answers.base import AnswerType
from emma.data import Array, Labels, Predictions, is_constant, take
from emma.disclosure import grid_step, rounding_floor, weighted_floor
from emma.metrics import check_sealed_metrics, metric_of, score_bounds
from emma.metrics.base import UP_TO_ONE, Measurement, Metric, Rows
from emma.scoring.units import Units
from emma.spec import Spec, Task
from emma.stats.estimates import CellEstimate, Estimate
from emma.terms import Part

# A metric with no formula for its influences is called once for each block.
JACKKNIFE_BLOCKS = 64


class Scored(NamedTuple):
    estimate: Estimate
    influence: Array
    unseen: float = 0.0


def evaluate(spec: Spec, labels: Labels, predictions: Predictions) -> Estimate | None:
    """Score every row exactly. None where the metric is undefined."""
    scored = Evaluator(spec, labels).score(predictions)
    return scored.estimate if scored else None


def scores_right_answers(spec: Spec, labels: Labels, parts: Array) -> bool:
    """Whether the metric is defined for perfect predictions.

    An uploaded scorer is tested on each part separately, as it may see only one part at a time.
    """
    perfect = {t.name: answer_type(t).perfect(labels.values[t.name]) for t in spec.tasks}
    used = np.isin(parts, [Part.FEEDBACK, Part.RANKING, Part.RESERVE])
    masks = [parts == part for part in np.unique(parts[used])] if spec.scorer else [parts >= 0]
    return all(
        evaluate(spec, labels.take(rows), take(perfect, rows))
        for rows in map(np.flatnonzero, masks)
    )


@dataclass(frozen=True, repr=False)
class Target:
    """One task in one environment."""

    task: Task
    environment: str | None
    rows: Array | slice
    labels: Array
    units: Units
    weights: Array | None = None
    groups: Array | None = None

    @cached_property
    def answers(self) -> AnswerType:
        return answer_type(self.task)

    @property
    def metric(self) -> Metric:
        return self.answers.metric

    @cached_property
    def _prepared(self) -> object:
        return self.metric.prepare(self.labels)

    @np.errstate(all="ignore")  # an overflow leaves the score undefined
    def score(self, predictions: Array) -> Scored | None:
        metric = self.metric
        if self.answers.graded:
            predictions = np.asarray(predictions, np.float64)
            if not np.isfinite(predictions).all():
                return None
        rows = Rows(self.weights, self.units.codes, self.groups)
        measured = metric.measure(self._prepared, predictions, rows)
        if measured is None:
            return None
        estimate = self.units.estimate(
            measured, metric.task_bounds, metric.is_share_of_rows, self.weights
        )
        return Scored(estimate, measured.influence, measured.unseen) if estimate else None

    @cached_property
    @np.errstate(all="ignore")
    def baseline(self) -> Scored | None:
        return self.score(self.best_constant())

    @cached_property
    def headroom(self) -> float:
        """A perfect score minus the baseline's, or zero if no model could show skill here."""
        perfect = self.metric.task_bounds[self.metric.higher_is_better]
        if math.isinf(perfect) and (scored := self.score(self.right_answers())):
            perfect = scored.estimate.score
        if self.baseline is None or math.isinf(perfect) or is_constant(self.labels):
            return 0.0
        return perfect - self.baseline.estimate.score

    @cached_property
    def floor(self) -> float:
        has_own_unit = self.answers.has_own_unit
        is_unbounded = self.metric.bounds[0] == -math.inf and not self.metric.has_measured_unit
        is_open_ended = has_own_unit or is_unbounded
        scale = abs(self.headroom) if is_open_ended else self.metric.unit
        floor = rounding_floor(len(self.labels), scale or 1.0, has_own_unit=has_own_unit)
        return max(floor, self.heavy_row_step(scale or 1.0))

    def heavy_row_step(self, scale: float) -> float:
        """The rounding step that hides the row of greatest weight, in a score of this scale."""
        if self.weights is None:
            return 0.0
        share = self.metric.heaviest_share(self.labels, self.weights)
        return weighted_floor(
            share, len(self.labels), scale, has_own_unit=self.answers.has_own_unit
        )

    def best_constant(self) -> Array:
        rows: Array | slice = slice(None)
        if self.weights is not None:  # as many rows again, each about as often as its weight says
            masses, count = np.cumsum(self.weights), len(self.weights)
            rows = np.searchsorted(masses, (np.arange(count) + 0.5) / count * masses[-1])
        return self.metric.best_constant(self.labels[rows], self.right_answers()[rows])

    def right_answers(self) -> Array:
        return self.answers.perfect(self.labels)


class Evaluator:
    """Scores predictions against one set of labels, and keeps what depends on the labels alone."""

    def __init__(self, spec: Spec, labels: Labels, secret: bytes = b"") -> None:
        check_sealed_metrics(spec)
        self.spec, self._labels, self._secret = spec, labels, secret
        self.units = Units.of(len(labels), labels.groups) if len(labels) else Units(0)
        if any(metric_of(task).needs_blocks for task in spec.tasks):
            self.units = self.units.pooled(JACKKNIFE_BLOCKS, secret)
        self.targets = list(self._targets(labels)) if len(labels) else []

    def score(self, predictions: Predictions) -> Scored | None:
        if self.spec.is_aggregate or not self.targets:
            return self._mean(lambda target: predictions[target.task.name][target.rows])
        return self.targets[0].score(predictions[self.targets[0].task.name])

    @cached_property
    def secondary(self) -> dict[str, "Evaluator"]:
        specs = self.spec.secondary.items()
        return {name: Evaluator(spec, self._labels, self._secret) for name, spec in specs}

    def score_secondary(self, name: str, predictions: Predictions) -> Estimate | None:
        """Return the exact score by a secondary metric, without a breakdown."""
        evaluator = self.secondary[name]
        scored = evaluator.score(for_secondary(self.spec, evaluator.spec, predictions))
        return replace(scored.estimate, cells=()) if scored else None

    @cached_property
    def baseline(self) -> Scored | None:
        """The best constant on these rows. Its skill is zero by definition."""
        if self.spec.is_aggregate and self.spec.plain_mean:
            return self._mean(Target.best_constant)
        if self.spec.is_aggregate or not self.targets:
            nothing = Estimate(0.0, 0.0, 0.0, UP_TO_ONE, len(self.units))
            return Scored(nothing, np.zeros(self.units.rows)) if self._counted else None
        return self.targets[0].baseline

    @property
    def headroom(self) -> float:
        """How far the baseline is from a perfect score."""
        if self.spec.is_mean_skill:
            return 1.0
        return sum(abs(target.headroom) for target in self.targets) / max(len(self.targets), 1)

    @property
    def floor(self) -> float:
        if not self.spec.is_aggregate or not self.targets:
            return self.targets[0].floor if self.targets else 0.0
        places = max(len(self.spec.environments), 1)
        if self.spec.plain_mean:  # a row is in every task, but in only one environment
            return grid_step(max(target.floor for target in self.targets) / places)
        units = {answer_type(task).has_own_unit for task in self.spec.tasks}
        floor = max(rounding_floor(self.units.rows, has_own_unit=own) for own in units)
        return max(floor, *(target.heavy_row_step(1 / places) for target in self.targets))

    @property
    def _counted(self) -> list[Target]:
        # The labels alone decide this, so every team is scored on the same cells.
        plain = self.spec.plain_mean
        return [
            t for t in self.targets if (t.baseline if plain else t.headroom) and t.task.weight > 0
        ]

    @np.errstate(all="ignore")
    def _mean(self, predicted: Callable[[Target], Array]) -> Scored | None:
        targets = self._counted
        total_weight = sum(target.task.weight for target in targets)
        score, unseen, influence, cells = 0.0, 0.0, np.zeros(self.units.rows), []
        for target in targets:
            scored = target.score(predicted(target))
            if scored is None or (baseline := target.baseline) is None:
                return None
            weight = target.task.weight / total_weight
            value, pull, scale = scored.estimate.score, scored.influence, 1.0
            if not self.spec.plain_mean:
                scale = target.headroom
                value = (value - baseline.estimate.score) / scale
                # The baseline is measured on the same rows, so its noise is part of the skill's.
                pull = pull - (1 - value) * baseline.influence
            score += weight * value
            influence[target.rows] += pull * (weight / scale)
            unseen = max(unseen, scored.unseen * weight / abs(scale))
            name, rows = target.task.name, len(target.labels)
            cells.append(
                CellEstimate(name, target.environment, scored.estimate, rows, target.floor)
            )
        measured = Measurement(score, influence, unseen)
        if cells and (estimate := self.units.estimate(measured, score_bounds(self.spec))):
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
                weights = None if labels.weights is None else labels.weights[where]
                if weights is None or weights.any():
                    groups = None if labels.groups is None else labels.groups[where]
                    values = labels.values[task.name][where]
                    yield Target(task, name, where, values, units, weights, groups)
