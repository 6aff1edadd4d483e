"""How to read a labelled file: which column is which, and what each task asks for."""

import csv
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from emma.answers import answer_type, declare_task, draft_task
from emma.answers.cells import Cells
from emma.errors import BadInput
from emma.formats import names
from emma.problems import Report
from emma.spec import SOLE_TASK, Scorer, Spec, Task
from emma.values import Value

MOST_TASKS = 1_000


class TaskPlan(Value, frozen=True):
    column: str | None  # None: the column that is named like a label
    metric: str
    classes: tuple[str, ...] = ()
    open_answers: bool = False
    weight: float = 1.0
    options: tuple[tuple[str, str], ...] = ()  # as in Task
    answer: str | None = None  # the name of its answer type, where the metric leaves that open
    also: tuple[str, ...] = ()  # its secondary metrics
    scorer: Scorer | None = None  # if `metric` is SCORER

    def draft(self, name: str = SOLE_TASK) -> Task:
        details = self.classes, self.weight, self.options, self.answer, self.also, self.scorer
        return draft_task(name, self.metric, *details)


class LabelPlan(Value, frozen=True):
    tasks: tuple[TaskPlan, ...]
    id_column: str | None = None
    group: str | None = None
    environment: str | None = None
    time: str | None = None
    features: tuple[str, ...] = ()
    weight: str | None = None  # the column of the rows' weights
    plain_mean: bool | None = None  # as in Spec. None leaves it to `takes_plain_mean`.
    split: str | None = None  # the column of the parts. None takes Kaggle's `Usage`, and "" none.


def names_in(typed: str | None) -> tuple[str, ...]:
    """Read a list of classes or columns such as `a, b`. A name with a comma is in quotes."""
    rows = csv.reader([" ".join((typed or "").splitlines())], skipinitialspace=True)
    return tuple(name.strip() for name in next(rows))


def with_columns_spelt_out(plan: LabelPlan, columns: Sequence[str]) -> LabelPlan:
    """Give a task to each column that a list such as `a,b`, or a pattern such as `day_*`, names."""
    others = [plan.id_column, plan.group, plan.environment, plan.time, plan.weight, *plan.features]
    taken = {"id", *(names.name_key(name) for name in (*others, plan.split) if name)}
    free = [column for column in columns if names.name_key(column) not in taken]
    tasks = []
    for task in plan.tasks:
        if not task.column or names.matching(task.column, columns):
            tasks.append(task)
            continue
        for part in map(str.strip, task.column.split(",")):
            found = [c for c in free if "*" in part and fnmatchcase(c.casefold(), part.casefold())]
            tasks += [replace(task, column=column) for column in found or [part or task.column]]
    if len(tasks) > MOST_TASKS:
        raise BadInput(f"There are {len(tasks):,} columns of labels. The most is {MOST_TASKS:,}.")
    is_one_choice = len(plan.tasks) == 1 < len(tasks) and plan.plain_mean is None
    return replace(plan, tasks=tuple(tasks), plain_mean=is_one_choice or plan.plain_mean)


def takes_plain_mean(plan: LabelPlan, spec: Spec) -> bool:
    """Whether the score is the plain mean of the tasks' scores, and not the mean of their skills.

    Unless the plan says which, it is a plain mean if the scores are sure to be on one scale.
    """
    is_shared = len({(task.kind, task.metric) for task in spec.tasks}) == 1
    if plan.plain_mean and not is_shared:
        raise BadInput("A plain mean needs the same metric for every task.")
    if plan.plain_mean is None:
        return is_shared and len(spec.tasks) > 1 and not answer_type(spec.tasks[0]).has_own_unit
    return plan.plain_mean and spec.is_aggregate


def make_task(name: str, plan: TaskPlan, labels: Cells, report: Report) -> Task:
    return declare_task(plan.draft(name), labels, report, open_answers=plan.open_answers)


def plan_for(task: Task, column: str | None) -> TaskPlan:
    """The plan by which new rows are scored as those of a sealed task are."""
    answers = answer_type(task)
    options = answers.sealed_options()
    also = tuple(each.metric for each in task.also)
    details = task.classes, answers.is_open, task.weight, options, task.kind, also, task.scorer
    return TaskPlan(column, task.metric, *details)
