"""The options that describe a labelled file, for every command that reads one."""

import csv
import functools
from collections.abc import Callable
from typing import Any

import click

from emma.formats.plan import LabelPlan, TaskPlan
from emma.metrics import get_metric
from emma.spec import TaskKind

_OPTIONS = [
    click.option("--metric", metavar="NAME", help="Such as accuracy, roc_auc, log_loss or rmse."),
    click.option("--classes", metavar="A,B", help="The accepted classes; the positive one last."),
    click.option(
        "--open-answers", is_flag=True, help="Accept any answer; an unknown one is wrong."
    ),
    click.option("--group", metavar="COLUMN", help="Rows that stand or fall together."),
    click.option("--environment", metavar="COLUMN", help="Score each of its values apart."),
    click.option("--id-column", metavar="COLUMN", help="Where the ids are, if not in `id`."),
    click.option(
        "--label-column", metavar="COLUMN", help="Where the labels are, if not in `label`."
    ),
    click.option(
        "--task",
        "tasks",
        metavar="COLUMN:METRIC[:WEIGHT]",
        multiple=True,
        help="One of several tasks, in place of --metric. Repeat it for each.",
    ),
]


def label_options(command: Callable[..., Any], *, optional: bool = False) -> Callable[..., Any]:
    """Adds the options, and hands the command a `plan: LabelPlan` in their place.

    If they are `optional` and none is given, the plan is None.
    """

    @functools.wraps(command)
    def with_plan(
        *arguments: Any,
        metric: str | None,
        classes: str | None,
        open_answers: bool,
        group: str | None,
        environment: str | None,
        id_column: str | None,
        label_column: str | None,
        tasks: tuple[str, ...],
        **others: Any,
    ) -> Any:
        given = (metric, classes, open_answers, group, environment, id_column, label_column, tasks)
        if optional and not any(given):
            return command(*arguments, plan=None, **others)
        declared = tuple(next(csv.reader([" ".join(classes.splitlines())]))) if classes else ()
        if tasks and not (metric or label_column):
            plans = tuple(_task(text, declared, open_answers) for text in tasks)
        elif metric and not tasks:
            plans = (TaskPlan(label_column, get_metric(metric).name, declared, open_answers),)
        else:
            raise click.UsageError("Give --metric, or else one --task for each task.")
        return command(*arguments, plan=LabelPlan(plans, id_column, group, environment), **others)

    decorated: Callable[..., Any] = with_plan
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _task(text: str, classes: tuple[str, ...], open_answers: bool) -> TaskPlan:
    """--classes and --open-answers apply to each task that can take them."""
    rest, _, last = text.rpartition(":")
    try:
        weight = float(last)
    except ValueError:
        rest, weight = text, 1.0
    column, _, name = rest.rpartition(":")
    if not column:
        raise click.BadParameter(f"{text!r} is not COLUMN:METRIC[:WEIGHT].", param_hint="--task")
    metric = get_metric(name)
    declared = () if metric.kind is TaskKind.NUMBER else classes
    is_open = open_answers and metric.kind is TaskKind.CLASS
    return TaskPlan(column, metric.name, declared, is_open, weight)
