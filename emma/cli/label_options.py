"""The options that describe a labelled file, for every command that reads one."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from emma.answers import TYPES, all_options, metric_for, options_of, secondary_metric, type_named
from emma.cli.group import EXISTING_FILE, with_options
from emma.formats.files import read_path
from emma.formats.plan import LabelPlan, TaskPlan, names_in
from emma.metrics.scorer import read_scorer
from emma.spec import SCORER, Scorer


def _scorer(_context: click.Context, _option: click.Parameter, path: Path | None) -> Scorer | None:
    return read_path(path, read_scorer) if path else None


scorer_option = click.option(
    "--scorer",
    type=EXISTING_FILE,
    callback=_scorer,
    help="A metric of your own, as a Python file. It runs in the sandbox.",
)
_OPTIONS = [
    click.option("--metric", metavar="NAME", help="Such as accuracy, roc_auc, log_loss or rmse."),
    scorer_option,
    click.option(
        "--answer",
        type=click.Choice([kind.name for kind in TYPES]),
        help="What an answer looks like, where the metric leaves it open.",
    ),
    click.option("--classes", metavar="A,B", help="The accepted classes; the positive one last."),
    click.option(
        "--open-answers", is_flag=True, help="Accept any answer; an unknown one is wrong."
    ),
    click.option("--group", metavar="COLUMN", help="Rows that stand or fall together."),
    click.option("--environment", metavar="COLUMN", help="Score each of its values apart."),
    click.option("--id-column", metavar="COLUMN", help="Where the ids are, if not in `id`."),
    click.option(
        "--label-column",
        metavar="COLUMN",
        multiple=True,
        help="Where the labels are, if not in `label`. For the mean over several columns, repeat "
        "it, or give a list or a pattern: a,b or 'day_*'.",
    ),
    click.option("--weight", metavar="COLUMN", help="Where each row's weight is."),
    click.option("--also", metavar="METRIC", multiple=True, help="A secondary metric. Repeat it."),
    click.option(
        "--mean",
        type=click.Choice(["plain", "skill"]),
        help="Whether to average the scores of several tasks or environments, or their skills.",
    ),
    click.option(
        "--task",
        "tasks",
        metavar="COLUMN:METRIC[:WEIGHT]",
        multiple=True,
        help="One of several tasks, in place of --metric. Repeat it for each.",
    ),
    *(
        click.option(
            f"--{option.name.replace('_', '-')}",
            type=click.Choice(list(option.choices)),
            help=f"{option.label}. "
            + " ".join(f"{value}: {meaning}." for value, meaning in option.choices.items()),
        )
        for option in all_options()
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
        scorer: Scorer | None,
        answer: str | None,
        classes: str | None,
        open_answers: bool,
        group: str | None,
        environment: str | None,
        id_column: str | None,
        label_column: tuple[str, ...],
        weight: str | None,
        also: tuple[str, ...],
        mean: str | None,
        tasks: tuple[str, ...],
        **others: Any,
    ) -> Any:
        given = (metric, classes, open_answers, group, environment, id_column, label_column, tasks)
        options = tuple((o.name, value) for o in all_options() if (value := others.pop(o.name)))
        if optional and not any((*given, answer, options, weight, also, mean, scorer)):
            return command(*arguments, plan=None, **others)
        declared, also = names_in(classes), tuple(metric_for(name).name for name in also)
        metric = metric or (SCORER if scorer and not tasks else None)
        if tasks and not (metric or label_column):
            plans = tuple(_task(t, declared, open_answers, options, answer, scorer) for t in tasks)
            plans = _with_secondary(plans, also)
        elif metric and not tasks:
            name = metric_for(metric, answer, scorer).name
            own = scorer if name == SCORER else None
            plans = tuple(
                TaskPlan(column, name, declared, open_answers, 1.0, options, answer, also, own)
                for column in label_column or [None]
            )
        else:
            raise click.UsageError("Give --metric or --scorer, or else one --task for each task.")
        if scorer and not any(each.scorer for each in plans):
            raise click.UsageError(
                "--scorer takes the place of --metric. Add other metrics with --also, or name it "
                "in a task, as in --task COLUMN:scorer."
            )
        plain = mean == "plain" if mean else len(label_column) > 1 or None
        plan = LabelPlan(plans, id_column, group, environment, weight=weight, plain_mean=plain)
        return command(*arguments, plan=plan, **others)

    return with_options(_OPTIONS, with_plan)


def _with_secondary(plans: tuple[TaskPlan, ...], names: tuple[str, ...]) -> tuple[TaskPlan, ...]:
    """Give each secondary metric to the tasks whose answers it can score."""
    ranked = [metric_for(plan.metric, plan.answer, plan.scorer) for plan in plans]
    own = [tuple(name for name in names if secondary_metric(each, name)) for each in ranked]
    if unused := set(names).difference(*own):
        raise click.BadParameter(f"{min(unused)} fits none of the tasks.", param_hint="--also")
    return tuple(replace(plan, also=also) for plan, also in zip(plans, own, strict=True))


def _task(
    text: str,
    classes: tuple[str, ...],
    open_answers: bool,
    options: tuple[tuple[str, str], ...],
    answer: str | None,
    scorer: Scorer | None,
) -> TaskPlan:
    """Parse one --task. It gets those other options, such as --classes, that it can take."""
    rest, _, last = text.rpartition(":")
    try:
        weight = float(last)
    except ValueError:
        rest, weight = text, 1.0
    column, _, name = rest.rpartition(":")
    if not column:
        raise click.BadParameter(f"{text!r} is not COLUMN:METRIC[:WEIGHT].", param_hint="--task")
    scorer = scorer if name == SCORER else None
    metric = metric_for(name, answer, scorer)
    kind = type_named(metric.kind)
    declared = classes if kind.takes_classes else ()
    own = tuple(pair for pair in options if pair[0] in options_of(metric))
    is_open = open_answers and kind.may_be_open
    return TaskPlan(column, metric.name, declared, is_open, weight, own, answer, scorer=scorer)
