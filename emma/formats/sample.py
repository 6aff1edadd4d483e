"""The sample file: every id, with a placeholder where each prediction goes."""

import polars as pl

from emma.formats.reader import read_table
from emma.spec import Spec, Task, TaskKind


def sample_file(spec: Spec, ids: pl.Series) -> bytes:
    columns = {"id": ids}
    for task in spec.tasks:
        for name, value in _placeholders(task, alone=len(spec.tasks) == 1).items():
            columns[name] = pl.repeat(value, len(ids), eager=True)
    return pl.DataFrame(columns).write_csv().encode()


def read_sample_ids(raw: bytes) -> pl.Series:
    return read_table(raw).frame.to_series(0).alias("id")


def _placeholders(task: Task, *, alone: bool) -> dict[str, str]:
    if task.kind is TaskKind.PROBABILITY and len(task.classes) > 2:
        bare = alone and "id" not in map(str.casefold, task.classes)  # Indonesian, say
        prefix = "" if bare else f"{task.name}:"
        return {prefix + name: f"{1 / len(task.classes):.6g}" for name in task.classes}
    value = "0.5" if task.kind is TaskKind.PROBABILITY else next(iter(task.classes), "0")
    return {"prediction" if alone else task.name: value}
