"""One of a list of classes. Labels and predictions are both int32 indexes into the list."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from emma.answers import class_lists
from emma.answers.base import AnswerType, one_column
from emma.answers.cells import ArrayCells, Cells
from emma.answers.class_lists import FEWEST_ROWS_PER_CLASS, MOST_INFERRED_CLASSES
from emma.answers.open_answers import MATCH, OpenAnswers
from emma.data import Array
from emma.errors import BadInput
from emma.metrics import metrics_of
from emma.problems import Report, refusal
from emma.spec import MAX_CLASSES, Task


class ClassAnswers(AnswerType):
    name, title = "class", "a class"
    options = (MATCH,)
    takes_classes = may_be_open = True

    @classmethod
    def for_task(cls, task: Task) -> AnswerType:
        """Return `OpenAnswers` if the task lists no classes: both types have the name "class"."""
        return cls(task) if task.classes else OpenAnswers(task)

    def description(self) -> tuple[str, Sequence[str]]:
        return "One of", self.task.classes

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        task, metrics = self.task, metrics_of(self.task)
        # Some metrics do more than test answers for equality.
        is_strict = any(m.needs_class_order or m.needs_positive_class for m in metrics)
        needs_names = any(metric.needs_class_names for metric in metrics)
        needs_list = is_strict or any(metric.needs_class_indexes for metric in metrics)
        if task.classes:
            if task.option(MATCH.name):
                raise BadInput(f"`{MATCH.name}` is for open answers, so give no classes with it.")
            class_lists.check_classes(task, declared=True)
            return task
        if open_answers or task.option(MATCH.name):
            if is_strict or needs_names:
                raise refusal("The metric cannot score open answers.", "Declare the classes.")
            return OpenAnswers(task).declare(labels, report, open_answers=True, public=public)
        if public:
            class_lists.flag_slips(labels, report)
        class_lists.refuse_label_sets(labels, f"declare the classes, or set `{MATCH.name}` to text")
        if (public or needs_list) and (names := _listable(labels, public, is_strict)):
            classes = class_lists.in_order(names, labels, task)
            # A notebook's Holdout promises that an unknown answer is just wrong.
            task = replace(
                task,
                classes=classes,
                accepts_unknown=not public and all(m.scores_unknown for m in metrics),
            )
            class_lists.check_classes(task, declared=False)
            return task
        if needs_list:
            raise refusal(
                f"{task.metric} needs a list of the classes, and these are too many or too rare "
                "to be taken from the labels.",
                'Declare the classes, or set `score.answer = "text"`.'
                if needs_names
                else f"Declare the classes. If the metric only tests answers for equality, set "
                f"`{MATCH.name}` to value instead.",
            )
        return OpenAnswers(task).declare(labels, report, open_answers=True, public=public)

    def read_labels(self, cells: Cells, report: Report) -> Array:
        return class_lists.read_indexes(cells, self.task, report)

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        return [ArrayCells(one_column(values, role))]

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        return self.read_labels(columns[0], report)

    def placeholders(self) -> Mapping[str | None, str]:
        return {None: self.task.classes[0]}

    def is_valid(self, predictions: Array, rows: int) -> bool:
        if predictions.dtype != np.int32 or predictions.shape != (rows,):
            return False
        return bool(predictions.min() >= 0 and predictions.max() < len(self.task.classes))


def _listable(labels: Cells, public: bool, is_strict: bool) -> list[str]:
    """Return the classes in the labels, or [] if they are too few, too many or too rare to list.

    A published list that named a rare class could reveal a row's label.
    """
    most, fewest_rows = (
        (MOST_INFERRED_CLASSES, FEWEST_ROWS_PER_CLASS) if public else (MAX_CLASSES, 1)
    )
    rows = class_lists.count_classes(labels)
    if is_strict and (class_lists.are_opposites(rows) or class_lists.is_run_of_numbers(rows)):
        fewest_rows = 1  # such a list tells nothing of any one row
    return list(rows) if 2 <= len(rows) <= most and min(rows.values()) >= fewest_rows else []
