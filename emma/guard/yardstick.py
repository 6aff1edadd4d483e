"""How far apart two attempts at one task are, read against the errors that there are to mend.

Honest models at 1% error differ in a few rows per thousand, and at 30% in hundreds. So distance is
in units of a radius that follows the team's best disclosed score: up to 1 is a small step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emma.data import Array
from emma.guard.history import PastAttempt
from emma.spec import Spec, Task, TaskKind
from emma.stats.figures import Figure

SHARE_OF_ERRORS = 0.15  # a step that changes fewer answers than this share of the errors is small
SHARE_OF_ROWS = 0.03  # ... unless it changes more rows than this; seeds of one model differ in 4%
SMALL_SET_ROWS = 40  # ... or than this, where 3% of the set is only a handful
SHARE_OF_ERROR_SIZE = 0.03  # so is a step that moves values by less than this share of an error
ROUNDING = 1e-4  # of an error: a value that moves less has only been rounded
UNSCORED_ERROR = 0.02  # with no score disclosed there is little to probe, so assume a good model
LOPSIDED_ERROR = 0.05
SKILL_MARGIN = 0.05

_PLACES = np.sort(np.arange(2048) * (math.sqrt(5) - 1) / 2 % 1)
_SHARES_RIGHT = ("accuracy", "balanced_accuracy", "macro_f1", "roc_auc")


@dataclass(frozen=True)
class Yardstick:
    rows: float  # the radius, in changed rows
    movement: float = 0.0  # the radius, in summed absolute change; zero for classes
    rounding: float = 0.0
    lopsided: bool = False  # whether the disclosed scores show a set with a rare class
    may_be_rare: bool = False  # whether they have yet to rule one out

    def measure(self, values: Array, others: Array) -> tuple[Array, Array]:
        """The changed rows and the distance from `values` to each of a stack of attempts."""
        if not self.movement:
            differs = others != values
            changed = _count(differs.any(axis=2) if differs.ndim == 3 else differs)
            return changed, changed / self.rows
        moves = others - values
        np.abs(moves, out=moves)
        if moves.ndim == 3:
            moves = moves @ np.full(moves.shape[2], 0.5)
        changed = _count(moves > self.rounding)
        return changed, np.minimum(changed / self.rows, moves.sum(axis=1) / self.movement)

    def for_sample(self, share: float) -> "Yardstick":
        return replace(self, rows=self.rows * share, movement=self.movement * share)


def yardstick(spec: Spec, task: Task, values: Array, history: Sequence[PastAttempt]) -> Yardstick:
    widest = max(SHARE_OF_ROWS * len(values), min(SMALL_SET_ROWS, len(values) / 10))
    best, score = _best(spec, task, history)
    if task.kind is TaskKind.CLASS or _is_hard_calls(task, values):
        reference = best.load()[task.name] if best and task.metric != "accuracy" else values
        error = _error_rate(task, reference, score, best.figure if best else None)
        radius = min(SHARE_OF_ERRORS * error * len(values), widest)
        lopsided = score is not None and error < LOPSIDED_ERROR
        may_be_rare = task.kind is TaskKind.CLASS and _may_be_rare(task, best, score)
        return Yardstick(max(radius, 1), lopsided=lopsided, may_be_rare=may_be_rare)
    size = _error_size(task, values, score)
    return Yardstick(max(widest, 1), SHARE_OF_ERROR_SIZE * size * len(values), ROUNDING * size)


def commonest(values: Array) -> tuple[Array, int]:
    """The commonest answer, and the number of rows that hold another."""
    keys = values
    if values.ndim == 2:  # one number for each distinct row of probabilities
        keys = (values * np.sqrt(np.arange(2, values.shape[1] + 2))).sum(axis=1)
    ordered = np.sort(keys)
    edges = np.concatenate(([0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, [len(ordered)]))
    run = int((edges[1:] - edges[:-1]).argmax())
    answer = values[(keys == ordered[edges[run]]).argmax()]
    return answer, len(ordered) - int(edges[run + 1] - edges[run])


def quantile(values: Array, share: float) -> float:
    index = int(share * len(values))
    return float(np.partition(values, index)[index])


def even_sample(values: Array) -> Array:
    """The same rows of any attempt. The golden ratio keeps out of step with a repeating layout."""
    return values if len(values) <= len(_PLACES) else values[(_PLACES * len(values)).astype(int)]


def _count(flags: Array) -> Array:
    """Per row of a matrix. Packed into bits first, which is several times faster than a sum."""
    counts: Array = np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64)
    return counts


def _best(
    spec: Spec, task: Task, history: Sequence[PastAttempt]
) -> tuple[PastAttempt | None, float | None]:
    """The attempt with the best disclosed score for this task, and that score if it is shown."""
    shown = [(past, past.figure) for past in history if past.figure]
    if not shown:
        return None, None
    if not spec.is_aggregate:
        scores = [(past, figure.score) for past, figure in shown]
    elif not (scores := [(p, s) for p, f in shown if (s := _cell_mean(task, f)) is not None]):
        return max(shown, key=lambda pair: pair[1].score)[0], None
    pick = max if task.metric in (*_SHARES_RIGHT, "r2") else min
    return pick(scores, key=lambda pair: pair[1])


def _may_be_rare(task: Task, best: PastAttempt | None, score: float | None) -> bool:
    """Whether the best attempt could have its score on a set that is nearly all of one class."""
    if best is None or score is None or task.metric == "balanced_accuracy":
        return True
    sample = even_sample(best.load()[task.name])
    named = commonest(sample)[1] / len(sample)
    if task.metric == "accuracy":  # nearly every row that it names is then an error
        return abs(1 - named - score) < LOPSIDED_ERROR
    # The common class's half of macro F1 follows from that too, and the rare one adds little.
    rare_half = score - (1 - named) / (2 - named)
    return -SKILL_MARGIN < rare_half < LOPSIDED_ERROR / (named + LOPSIDED_ERROR)


def _cell_mean(task: Task, figure: Figure) -> float | None:
    cells = [cell.score for cell in figure.breakdown if cell.task == task.name]
    return sum(cells) / len(cells) if cells else None


def _is_hard_calls(task: Task, values: Array) -> bool:
    """Probabilities that take only two values move as classes do."""
    return task.kind is TaskKind.PROBABILITY and bool(
        ((values == values.min()) | (values == values.max())).all()
    )


def _error_rate(task: Task, reference: Array, score: float | None, figure: Figure | None) -> float:
    if figure is None:
        return UNSCORED_ERROR
    if task.metric == "accuracy" and score is not None:
        return 1 - score
    minority = commonest(reference)[1] / len(reference)
    if score is None:  # only the bundle's skill is shown: the share of a constant's errors mended
        return minority * min(1 - figure.score, 1)
    if task.metric not in _SHARES_RIGHT:
        return score
    # These metrics weigh classes equally, so a rare class has far fewer errors than 1 - score.
    chance = 0.5 if task.metric == "roc_auc" else 1 / max(len(task.classes), 2)
    # Few calls of a class are a model of something rare only if they score above chance. For
    # macro F1 chance will do: on a balanced set, so few calls would score far below it.
    margin = -SKILL_MARGIN if task.metric == "macro_f1" else SKILL_MARGIN
    return min(1 - score, minority) if score > chance + margin else 1 - score


def _error_size(task: Task, values: Array, score: float | None) -> float:
    """A row's typical error, and at most the spread of the predictions themselves."""
    deviations = np.abs(values - values.mean(axis=0))
    spread = float(deviations.sum()) / len(values) / values.ndim
    if task.kind is TaskKind.PROBABILITY:
        # What a calibrated model expects its own absolute error to be.
        expected = float((values * (1 - values)).sum()) / len(values) * 2 / values.ndim
        return min(spread, expected)
    if score is None:
        return spread / 10
    if task.metric == "r2":
        return spread * math.sqrt(min(max(1 - score, 0), 1))
    if task.metric == "smape":  # a relative error, so the small values matter as much as the large
        return min(spread, float(np.median(np.abs(values))) * min(score, 1))
    return min(spread, score)
