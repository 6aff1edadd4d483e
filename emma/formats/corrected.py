"""Reads a labelled file for a release whose tasks are sealed already."""

from msgspec.structs import replace

from emma.data import Dataset
from emma.errors import BadInput
from emma.formats import names
from emma.formats.files import read_dataset
from emma.formats.plan import LabelPlan, TaskPlan, plan_for
from emma.spec import SOLE_TASK, Spec


def sealed_plan(spec: Spec, first: LabelPlan | None) -> LabelPlan:
    """Return a plan for reading a new file as the sealed tasks, with the `first` plan's columns."""
    columns = [None if task.name == SOLE_TASK else task.name for task in spec.tasks]
    if first is None:
        environment = "environment" if spec.environments else None
        first = LabelPlan((), environment=environment, weight="weight" if spec.weighted else None)
    elif len(first.tasks) == len(spec.tasks):  # or else one of its names stood for several columns
        columns = [task.column for task in first.tasks]
    tasks = tuple(map(plan_for, spec.tasks, columns))
    return replace(first, tasks=tasks, plain_mean=spec.plain_mean)


def read_corrected(raw: bytes, plan: LabelPlan) -> Dataset:
    """Only ids and labels are taken from a corrected file, so it may lack the other columns."""
    try:
        dataset = read_dataset(raw, plan)
    except BadInput as error:
        try:
            dataset = read_dataset(raw, LabelPlan(plan.tasks, plan.id_column, split=""))
        except BadInput:
            raise error from None
    named = {task.column for task in plan.tasks}
    for column in dataset.label_columns:
        if names.is_prediction(column) and column not in named:
            raise BadInput(
                f"This file's answers are in “{column}”, so it looks like a file of predictions. "
                "If they are the labels, call the column `label`."
            )
    return dataset


def read_for_spec(
    raw: bytes, spec: Spec, id_column: str | None = None, label_column: str | None = None
) -> Dataset:
    """Read a corrected file where the first file's plan was not kept, as by a co-steward."""
    columns = [task.name for task in spec.tasks] if len(spec.tasks) > 1 else [label_column]
    first = LabelPlan(tuple(TaskPlan(column, "") for column in columns), id_column)
    return read_corrected(raw, sealed_plan(spec, first))
