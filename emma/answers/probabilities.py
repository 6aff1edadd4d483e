"""A probability for each class. Labels are int32 indexes into the task's classes.

With two classes a prediction is one float64, the probability of the last class. With more it is a
row of them, which sums to one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from emma.answers import class_lists
from emma.answers.base import GradedType, as_array
from emma.answers.cells import ArrayCells, Cells
from emma.answers.spelling import loose_key
from emma.data import Array, in_blocks
from emma.errors import BadInput
from emma.metrics import metrics_of
from emma.metrics.probabilities import CLIP
from emma.problems import Report, refusal
from emma.spec import MAX_CLASSES, MAX_MAGNITUDE, Task

FEW_CLASSES = 20  # more, and mostly of one row each, are measurements that the list would publish
# Rows of probabilities may miss one by this, plus what rounding each to 3 places can add.
SUM_TOLERANCE = 0.02
ROUNDING = 0.0005
OVERSHOOT = 1e-6  # arithmetic in single precision can leave 0 to 1 by this much
UNDECIDED = 0.9  # the most that an answer of "don't know" gives any class


class ProbabilityAnswers(GradedType):
    name, title = "probability", "probabilities"
    takes_classes, implies = True, "class"
    is_unbounded = False

    def description(self) -> tuple[str, Sequence[str]]:
        if len(self.task.classes) == 2:
            return "The probability of", self.task.classes[1:]
        return "A probability for each of", self.task.classes

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        classes = self.task.classes
        if not classes:
            class_lists.flag_slips(labels, report)
            class_lists.refuse_label_sets(labels, "declare the classes")
            classes = class_lists.in_order(_found_classes(labels), labels, self.task)
        needs_positive = any(metric.needs_positive_class for metric in metrics_of(self.task))
        if not (self.task.classes and needs_positive):
            classes = class_lists.positive_last(classes)
        task = replace(self.task, classes=classes)
        class_lists.check_classes(task, declared=bool(self.task.classes))
        return task

    def read_labels(self, cells: Cells, report: Report) -> Array:
        return class_lists.read_indexes(cells, self.task, report)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        metrics = metrics_of(self.task)
        if len(columns) == 1:
            any_scale = all(metric.uses_order_only for metric in metrics)
            return _read_column(columns[0], report, any_scale=any_scale)
        if len(columns) > 2 and all(metric.ranks_classes for metric in metrics):
            return _in_same_order(np.column_stack([c.finite_numbers(report) for c in columns]))
        before = len(report.problems)
        matrix = np.column_stack([_read_column(cells, report) for cells in columns])
        if len(report.problems) == before:
            sums = matrix.sum(axis=1)
            wrong = np.abs(sums - 1) > min(SUM_TOLERANCE + ROUNDING * len(columns), 0.2)
            cause = "The probabilities {row} sum to {value}, not 1."
            report.flag(wrong, sums.round(6), cause, "Divide each row by its sum.")
            matrix /= np.where(wrong, 1, sums)[:, None]
        return matrix[:, 1].copy() if len(columns) == 2 else matrix

    @property
    def columns(self) -> tuple[str, ...]:
        return self.task.classes

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        if role == "labels":
            return super().cells_of(values, role)
        array, count = as_array(values), len(self.task.classes)
        if array.ndim == 1 and count == 2:
            return [ArrayCells(array)]
        if array.shape[1:] != (count,):
            shape = array.shape
            raise BadInput(f"Give each of {count} classes a probability, not the shape {shape}.")
        return [ArrayCells(column) for column in array.T]

    def placeholders(self) -> Mapping[str | None, str]:
        count = len(self.task.classes)
        return dict.fromkeys(self.task.classes if count > 2 else [None], f"{1 / count:.6g}")

    def is_valid(self, predictions: Array, rows: int) -> bool:
        count = len(self.task.classes)
        shape = (rows, count) if count > 2 else (rows,)
        if predictions.dtype != np.float64 or predictions.shape != shape:
            return False
        in_range = predictions.min() >= 0 and predictions.max() <= 1
        return bool(in_range and (count <= 2 or np.allclose(predictions.sum(axis=1), 1)))

    def perfect(self, labels: Array) -> Array:
        count = len(self.task.classes)
        return labels if count <= 2 else labels[:, None] == np.arange(count)

    def implied(self, predictions: Array) -> Array:
        """The most probable class, or the first of those that tie."""
        classes: Array = predictions > 0.5 if predictions.ndim == 1 else predictions.argmax(axis=1)
        return classes.astype(np.int32)

    def deviations(self, predictions: Array) -> Array:
        chances = predictions if predictions.ndim == 1 else predictions.min(axis=1)
        with np.errstate(divide="ignore"):
            log_odds: Array = np.log(chances / (1 - chances))
        return log_odds

    def stakes(self, predictions: Array, sample: Array) -> Array:
        if predictions.ndim > 1:
            one, other = predictions.max(axis=1), predictions.min(axis=1)
        else:
            one, other = predictions, 1 - predictions
        if self.metric.is_logarithmic:
            stakes: Array = np.log(np.maximum(one, CLIP) / np.maximum(other, CLIP))
        else:
            stakes = one - other
        return np.abs(stakes, out=stakes)

    def is_noncommittal(self, answer: Array) -> bool:
        return float(answer.max() if answer.ndim else max(answer, 1 - answer)) <= UNDECIDED

    def error_size(self, predictions: Array, spread: float, score: float | None) -> float | None:
        if ((predictions == predictions.min()) | (predictions == predictions.max())).all():
            return None
        # What a calibrated model expects its own absolute error to be.
        expected = sum(float((block * (1 - block)).sum()) for block in in_blocks(predictions))
        return expected / len(predictions) * 2 / predictions.ndim


def _found_classes(labels: Cells) -> Sequence[str]:
    rows = class_lists.count_classes(labels)
    if len(rows) == 1:
        for pair in class_lists.OPPOSITES:
            if loose_key(next(iter(rows))) in pair:
                return pair
    remedy = "Declare the classes, or choose another metric."
    if not 2 <= len(rows) <= MAX_CLASSES:
        cause = f"Probabilities need 2 to {MAX_CLASSES:,} classes, but the labels have"
        raise refusal(f"{cause} {len(rows):,}.", remedy)
    if len(rows) > max(FEW_CLASSES, rows.total() / 2):
        cause = f"The labels do not look like classes: {len(rows):,} values in {rows.total():,}"
        raise refusal(f"{cause} rows.", remedy)
    return list(rows)


def _read_column(cells: Cells, report: Report, *, any_scale: bool = False) -> Array:
    values = cells.finite_numbers(report, probability=True)
    if values.min(initial=0) >= 0 and values.max(initial=0) <= 1:
        return values
    if any_scale:
        return _into_unit_range(values)
    outside = (np.abs(values - 0.5) > 0.5 + OVERSHOOT) & (np.abs(values) <= MAX_MAGNITUDE)
    cause = "{value} {row} is not a probability."
    report.flag(outside, cells, cause, "Give a number between 0 and 1, not a logit or a rank.")
    return np.clip(values, 0, 1)


def _in_same_order(scores: Array) -> Array:
    """Turn each row's scores, such as logits or votes, into probabilities in the same order."""
    if scores.min() < 0 or not scores.any(axis=1).all():
        scores = 1 + _into_unit_range(scores.ravel()).reshape(scores.shape)
    chances: Array = scores / scores.sum(axis=1, keepdims=True)
    return chances


def _into_unit_range(scores: Array) -> Array:
    """Values from 0 to 1 with exactly the order and the ties of `scores`."""
    distinct, rows = np.unique(scores, return_inverse=True)
    # A fixed curve lets the query audit see that two files differ in one row. Ranks would not.
    squashed: Array = 0.5 + np.arctan(distinct) / np.pi
    if not (np.diff(squashed) > 0).all():
        squashed = np.linspace(0, 1, len(distinct))
    return squashed[rows]
