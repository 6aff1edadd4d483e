"""Measures the distance between two attempts at one task, relative to the team's error rate.

Honest models at 1% error differ in a few rows per thousand, and at 30% in hundreds. So distance is
measured in units of a radius that follows the team's best disclosed score. Up to 1 is a small step.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emma.answers import answer_type
from emma.answers.base import GradedType
from emma.data import Array, Predictions, in_blocks, row_keys
from emma.metrics.base import RARE_CLASS, Metric
from emma.spec import Spec, Task
from emma.stats.figures import Figure

SHARE_OF_ERRORS = 0.15  # a step that changes fewer answers than this share of the errors is small
SHARE_OF_ROWS = 0.03  # ... unless it changes more rows than this; seeds of one model differ in 4%
SMALL_SET_ROWS = 40  # ... or than this, where 3% of the set is only a handful
SHARE_OF_ERROR_SIZE = 0.03  # so is a step that moves values by less than this share of an error
ROUNDING = 1e-4  # of an error: a value that moves less has only been rounded
UNSCORED_ERROR = 0.02  # with no score disclosed there is little to probe, so assume a good model

_PLACES = np.sort(np.arange(2048) * (math.sqrt(5) - 1) / 2 % 1)


@dataclass(frozen=True, slots=True)
class PastAttempt:
    """What the query audit may know of one of a team's earlier attempts."""

    number: int
    load: Callable[[], Predictions]  # may be called more than once; the caller does the caching
    figure: Figure | None = None  # the validation score, as disclosed
    refused: bool = False  # by the query audit


@dataclass(frozen=True)
class StepThreshold:
    """The largest change that is still a small step."""

    rows: float  # the radius, in changed rows
    movement: float = 0.0  # the radius, in summed absolute change; zero for classes
    rounding: float = 0.0
    has_rare_class: bool = False  # whether the disclosed scores show a set with a rare class
    may_have_rare_class: bool = False  # whether they have yet to rule one out

    def measure(self, values: Array, others: Array) -> tuple[Array, Array]:
        """Return the number of changed rows, and the distance, to each of `others`."""
        if len(blocks := in_blocks(values)) == 1:
            moves = self._moves(values, others)
        else:
            theirs = np.array_split(others, len(blocks), axis=1)
            moves = np.hstack(list(map(self._moves, blocks, theirs)))
        if not self.movement:
            changed = _count(moves)
            return changed, changed / self.rows
        changed = _count(moves > self.rounding)
        return changed, np.minimum(changed / self.rows, moves.sum(axis=1) / self.movement)

    def _moves(self, values: Array, others: Array) -> Array:
        """How far each row has moved or, for classes, whether it has."""
        moves: Array
        if not self.movement:
            moves = others[..., 0] != values[:, 0] if has_views(values) else others != values
            return np.asarray(moves.any(axis=2)) if moves.ndim == 3 else moves
        moves = others - values
        np.abs(moves, out=moves)
        return moves @ np.full(moves.shape[2], 0.5) if moves.ndim == 3 else moves

    def for_sample(self, share: float) -> "StepThreshold":
        return replace(self, rows=self.rows * share, movement=self.movement * share)


def step_threshold(
    spec: Spec, task: Task, values: Array, history: Sequence[PastAttempt]
) -> StepThreshold:
    widest = max(SHARE_OF_ROWS * len(values), min(SMALL_SET_ROWS, len(values) / 10))
    answers = answer_type(task)
    best, score = _best(spec, task, answers.metric, history)
    if isinstance(answers, GradedType):
        mean, blocks = values.mean(axis=0), in_blocks(values)
        spread = (
            sum(float(np.abs(each - mean).sum()) for each in blocks) / len(values) / values.ndim
        )
        if (size := answers.error_size(values, spread, score)) is not None:
            size = min(size, spread)
            movement = SHARE_OF_ERROR_SIZE * size * len(values)
            return StepThreshold(max(widest, 1), movement, ROUNDING * size)
    error = _error_rate(task, answers.metric, best, score)
    may_be_rare = not answers.graded
    if may_be_rare and best and score is not None:
        minority = _minority(even_sample(best.load()[task.name]))
        may_be_rare = answers.metric.may_have_rare_class(score, minority)
    return StepThreshold(
        max(min(SHARE_OF_ERRORS * error * len(values), widest), 1),
        has_rare_class=score is not None and error < RARE_CLASS,
        may_have_rare_class=may_be_rare,
    )


def has_views(values: Array) -> bool:
    """Whether `values` came from `fingerprints`, with a column of hashes for each view.

    Distance is measured in the first column only.
    """
    return values.ndim == 2 and values.dtype.kind == "i"


def commonest(values: Array) -> tuple[Array, int]:
    """The commonest answer, and the number of rows that hold another."""
    keys = row_keys(values)
    ordered = np.sort(keys)
    edges = np.concatenate(([0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, [len(ordered)]))
    run = int((edges[1:] - edges[:-1]).argmax())
    answer = values[(keys == ordered[edges[run]]).argmax()]
    return answer, len(ordered) - int(edges[run + 1] - edges[run])


def even_sample(values: Array) -> Array:
    """Sample the same rows of any attempt. Golden-ratio spacing avoids repeating patterns."""
    return values if len(values) <= len(_PLACES) else values[(_PLACES * len(values)).astype(int)]


def _count(flags: Array) -> Array:
    """Count the true values in each row. Packing them into bits is faster than a sum."""
    counts: Array = np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)
    return counts


def _best(
    spec: Spec, task: Task, metric: Metric, history: Sequence[PastAttempt]
) -> tuple[PastAttempt | None, float | None]:
    """The attempt with the best disclosed score for this task, and that score if it is shown."""
    shown = [(past, past.figure) for past in history if past.figure]
    if not shown:
        return None, None
    if not spec.is_aggregate:
        scores = [(past, figure.score) for past, figure in shown]
    elif not (scores := [(p, s) for p, f in shown if (s := _cell_mean(task, f)) is not None]):
        if spec.is_mean_skill:
            return max(shown, key=lambda pair: pair[1].score)[0], None
        scores = [(past, figure.score) for past, figure in shown]
    pick = max if metric.higher_is_better else min
    return pick(scores, key=lambda pair: pair[1])


def _cell_mean(task: Task, figure: Figure) -> float | None:
    cells = [cell.score for cell in figure.breakdown if cell.task == task.name]
    return sum(cells) / len(cells) if cells else None


def _minority(values: Array) -> float:
    """The share of the rows that do not hold the commonest answer."""
    return commonest(values[:, 0] if has_views(values) else values)[1] / len(values)


def _error_rate(task: Task, metric: Metric, best: PastAttempt | None, score: float | None) -> float:
    """Roughly, the share of the rows that the best attempt got wrong."""
    if best is None or best.figure is None:
        return UNSCORED_ERROR
    if score is None:  # only the mean skill is shown: the share of a constant's errors corrected
        return _minority(best.load()[task.name]) * min(1 - best.figure.score, 1)
    return metric.error_rate(score, lambda: _minority(best.load()[task.name]))
