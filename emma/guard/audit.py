"""The query audit. It uses only what the sender knows, so its refusals reveal no label."""

from collections.abc import Sequence

import numpy as np

from emma.data import Array, Predictions, is_constant
from emma.errors import Reason, Refusal
from emma.guard.distance import PastAttempt, StepThreshold, step_threshold
from emma.guard.fingerprints import comparable
from emma.guard.outliers import odd_rows
from emma.guard.shapes import Finding, odd_change, odd_shape
from emma.guard.steps import (
    Neighbour,
    neighbours,
    one_row_change,
    one_row_in_a_view,
    too_many_steps,
)
from emma.spec import Spec, Task

NEARLY_SOLVED = 3  # a radius in rows; under it, retraining a model often changes just one row

ADVICE = (
    " A score for it would say more about single rows than about a model, so it was not scored "
    "and no attempt was spent. It can still be your final entry."
)


def audit(spec: Spec, predictions: Predictions, history: Sequence[PastAttempt]) -> Refusal | None:
    """Return a refusal if any one task looks like a probe, since each task's score is shown."""
    predictions, history = comparable(spec, predictions, history)
    thresholds = {t.name: step_threshold(spec, t, predictions[t.name], history) for t in spec.tasks}
    near = neighbours(predictions, history, thresholds)
    changed = [t for t in spec.tasks if not _was_scored(t.name, predictions[t.name], near[t.name])]
    retrained = any(not near[task.name] for task in changed)
    for task in changed:
        values, threshold = predictions[task.name], thresholds[task.name]
        finding = odd_shape(task, values, threshold)
        if not finding and not (retrained and threshold.rows < NEARLY_SOLVED):
            finding = _odd_step(task, values, near[task.name], history, threshold)
        if finding := finding or odd_rows(task, values, history):
            return _refusal(spec, task, len(values), finding)
    return None


def _was_scored(name: str, values: Array, near: Sequence[Neighbour]) -> bool:
    return any(
        n.changed == 0 and not n.attempt.refused and np.array_equal(n.attempt.load()[name], values)
        for n in near
    )


def _odd_step(
    task: Task,
    values: Array,
    near: Sequence[Neighbour],
    history: Sequence[PastAttempt],
    threshold: StepThreshold,
) -> Finding | None:
    if is_constant(values):  # a constant baseline may come at any time
        return None
    finding = one_row_change(task.name, values, near, threshold)
    if (finding := finding or one_row_in_a_view(task.name, values, history)) or not near:
        return finding
    nearest = min(near, key=lambda neighbour: neighbour.distance)
    if not nearest.attempt.refused and (
        finding := odd_change(task, values, nearest.attempt.load()[task.name])
    ):
        return finding
    return too_many_steps(task.name, values, nearest, history, threshold)


def _refusal(spec: Spec, task: Task, rows: int, finding: Finding) -> Refusal:
    evidence: dict[str, float | int | str] = {"pattern": finding.pattern, "rows": rows}
    evidence |= finding.evidence
    place = ""
    if len(spec.tasks) > 1:
        evidence["task"] = task.name
        place = f"Task {task.name}: "
    return Refusal(Reason.CONTEXT, f"{place}{finding.seen}{ADVICE}", evidence=evidence)
