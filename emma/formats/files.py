"""Reads files for the commands and the pages, and writes the message when one is refused.

A refusal names the file. For a file that is to be sealed it shows no label, since it may end up in
a page or a CI log.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from emma.data import Dataset
from emma.errors import BadInput, BadScorer, Problem
from emma.formats import limits
from emma.formats.folders import zip_folder
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan
from emma.formats.predictions import PredictionFile, read_prediction_file
from emma.formats.references import zip_references
from emma.problems import quote

T = TypeVar("T")
_QUOTED = re.compile(r"(?<!\S)`.*?`(?=[.,:;)]?(?:\s|$))")


def read_path(path: Path, read: Callable[[bytes], T], references: Sequence[Path] = ()) -> T:
    """Hands the file's bytes to `read`, and names the file in any refusal.

    A labelled file may come with further files of `references`. A folder is zipped.
    """
    try:
        if path.is_dir():
            return read(zip_folder(path))
        limits.check_size(sum(each.stat().st_size for each in (path, *references)))
        return read(zip_references([each.read_bytes() for each in (path, *references)]))
    except BadScorer:
        raise
    except BadInput as error:
        raise type(error)([Problem(f"{path} cannot be used."), *error.problems]) from None


def file_name(path: Path) -> str:
    """The name for what `read_path` reads from this path."""
    return f"{path.resolve().name}.zip" if path.is_dir() else path.name


def read_predictions_for(dataset: Dataset, path: Path, column: str = "") -> PredictionFile:
    """Read predictions for a dataset. A refusal adds how the labels were read, a possible cause."""
    spec, ids = dataset.spec, dataset.ids
    try:
        return read_path(path, lambda raw: read_prediction_file(raw, spec, ids, column))
    except BadInput as error:
        labels = [Problem(f"Labels: {dataset.read_as}")] if dataset.read_as else []
        raise type(error)([*error.problems, *labels]) from None


def read_dataset(raw: bytes, plan: LabelPlan) -> Dataset:
    """As `read_labels`, but a refusal gives the line and the id, and never the label."""
    columns = [plan.id_column, plan.group, plan.environment, plan.time, plan.weight, *plan.features]
    columns.append(plan.split)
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
