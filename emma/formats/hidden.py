"""Keeps labels out of error messages about a labelled file, which may reach a page or log."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan
from emma.formats.problems import quote

_QUOTED = re.compile(r"(?<!\S)`.*?`(?=[.,:;)]?(?:\s|$))")


def read_dataset(raw: bytes, plan: LabelPlan) -> Dataset:
    """As `read_labels`, but a refusal gives the line and the id, and never the label."""
    columns = [plan.id_column, plan.group, plan.environment, plan.time, *plan.features]
    with cells_hidden([name for name in [*columns, *(t.column for t in plan.tasks)] if name]):
        return read_labels(raw, plan, to_publish=True)


@contextmanager
def cells_hidden(names: Collection[str] = ()) -> Iterator[None]:
    """Remove quoted cells from the errors raised inside, except for these names and row ids."""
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
