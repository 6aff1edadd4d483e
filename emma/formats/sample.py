"""The sample file: every id, with a placeholder where each prediction goes."""

import polars as pl

from emma.formats.problems import refusal
from emma.formats.spreadsheets import ESCAPED, FORMULA, escape_formula
from emma.spec import Spec, Task, TaskKind


def sample_file(spec: Spec, ids: pl.Series) -> bytes:
    columns = {"id": ids.str.replace(FORMULA, "'${1}")}
    for task in spec.tasks:
        for name, value in _placeholders(task, alone=len(spec.tasks) == 1).items():
            columns[escape_formula(name)] = pl.repeat(escape_formula(value), len(ids), eager=True)
    return pl.DataFrame(columns).write_csv().encode()


def read_sample_ids(raw: bytes) -> pl.Series:
    """The ids of a file that `sample_file` wrote."""
    try:
        ids = pl.read_csv(raw, columns=["id"], infer_schema=False)["id"]
    except pl.exceptions.PolarsError:
        raise refusal("This is not a benchmark's sample file.", "Download it again.") from None
    return ids.str.replace(ESCAPED, "${1}").rechunk()


def _placeholders(task: Task, *, alone: bool) -> dict[str, str]:
    if task.kind is TaskKind.PROBABILITY and len(task.classes) > 2:
        bare = alone and "id" not in map(str.casefold, task.classes)  # Indonesian, say
        prefix = "" if bare else f"{task.name}:"
        return {prefix + name: f"{1 / len(task.classes):.6g}" for name in task.classes}
    value = "0.5" if task.kind is TaskKind.PROBABILITY else next(iter(task.classes), "0")
    return {"prediction" if alone else task.name: value}
