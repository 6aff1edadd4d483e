"""From a labelled file to a Dataset, for the first release and for each later one."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from apps.benchmarks.models import Benchmark
from emma.advice.inputs import merge_inputs
from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.formats import LabelPlan, TaskPlan, read_labels
from emma.formats.problems import quote
from emma.spec import SOLE_TASK, Task, TaskKind
from emma.terms import Track
from emma.values import from_json

_QUOTED = re.compile(r"(?<!\S)`.*?`(?=[.,:;)]?(?:\s|$))")


def read_dataset(raw: bytes, plan: LabelPlan) -> Dataset:
    """As `read_labels`, for a page: a refusal gives the line and the id, and never the label."""
    columns = [plan.id_column, plan.group, plan.environment, plan.time, *plan.features]
    with cells_hidden([name for name in [*columns, *(t.column for t in plan.tasks)] if name]):
        return read_labels(raw, plan)


def read_new_rows(benchmark: Benchmark, raw: bytes) -> Dataset:
    """Rows for the next release, with the columns and the classes of the last sealed one."""
    sealed = benchmark.releases.filter(sealed__isnull=False).first()
    if sealed is None:
        raise BadInput("This benchmark has no sealed release to take its tasks from.")
    tasks = sealed.terms.spec.tasks
    if benchmark.label_plan:
        plan = from_json(benchmark.label_plan, LabelPlan)
        columns = [task.column for task in plan.tasks]
    else:
        environment = "environment" if sealed.terms.spec.environments else None
        plan = LabelPlan((), environment=environment)
        columns = [None if task.name == SOLE_TASK else task.name for task in tasks]
    return read_dataset(raw, replace(plan, tasks=tuple(map(_as_sealed, tasks, columns))))


def with_inputs(
    dataset: Dataset, plan: LabelPlan, track: Track, name: str, raw: bytes
) -> tuple[Dataset, dict[str, bytes]]:
    """A table of inputs joins the dataset. Any other file is returned as a download."""
    if track is Track.MODELS:
        raise BadInput("A benchmark that takes models publishes no inputs. Name feature columns.")
    merged = merge_inputs(dataset, plan, name, raw)
    return (dataset, {name: raw}) if merged is None else (merged, {})


@contextmanager
def cells_hidden(names: Collection[str] = ()) -> Iterator[None]:
    """Take what the reader quotes out of its refusals, except these names and each row's id."""
    try:
        yield
    except BadInput as error:
        raise type(error)([_hidden(problem, names) for problem in error.problems]) from None


def _hidden(problem: Problem, names: Collection[str]) -> Problem:
    shown = {quote(name) for name in names}

    def hide(found: re.Match[str]) -> str:
        is_id = found.string.endswith("id ", 0, found.start())
        return found[0] if is_id or found[0] in shown else "(hidden)"

    return replace(problem, cause=_QUOTED.sub(hide, problem.cause))


def _as_sealed(task: Task, column: str | None) -> TaskPlan:
    is_open = task.kind is TaskKind.CLASS and not task.classes
    return TaskPlan(column, task.metric, task.classes, is_open, task.weight)
