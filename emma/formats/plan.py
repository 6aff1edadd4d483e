"""How to read a labelled file: which column is which, and what each task asks for."""

from emma.answers import answer_type, declare_task, draft_task
from emma.answers.cells import Cells
from emma.problems import Report
from emma.spec import SOLE_TASK, Task
from emma.values import Value


class TaskPlan(Value, frozen=True):
    column: str | None  # None: the column that is named like a label
    metric: str
    classes: tuple[str, ...] = ()
    open_answers: bool = False
    weight: float = 1.0
    options: tuple[tuple[str, str], ...] = ()  # as in Task
    answer: str | None = None  # the name of its answer type, where the metric leaves that open

    def draft(self, name: str = SOLE_TASK) -> Task:
        return draft_task(name, self.metric, self.classes, self.weight, self.options, self.answer)


class LabelPlan(Value, frozen=True):
    tasks: tuple[TaskPlan, ...]
    id_column: str | None = None
    group: str | None = None
    environment: str | None = None
    time: str | None = None
    features: tuple[str, ...] = ()


def make_task(name: str, plan: TaskPlan, labels: Cells, report: Report) -> Task:
    return declare_task(plan.draft(name), labels, report, open_answers=plan.open_answers)


def plan_for(task: Task, column: str | None) -> TaskPlan:
    """The plan by which new rows are scored as those of a sealed task are."""
    answers = answer_type(task)
    options = answers.sealed_options()
    return TaskPlan(
        column, task.metric, task.classes, answers.is_open, task.weight, options, task.kind
    )
