"""The sample file, with a placeholder where each id's prediction goes, and the inputs' file."""

import polars as pl

from emma.answers import answer_type
from emma.formats.spreadsheets import ESCAPED, FORMULA, escape_formula
from emma.problems import refusal
from emma.spec import Spec, Task

INPUTS_FILE = "inputs.csv"


def input_files(spec: Spec, ids: pl.Series, features: pl.DataFrame) -> dict[str, bytes]:
    """A table of inputs as teams, or their code, are given it."""
    files = {INPUTS_FILE: ids.alias("id").to_frame().hstack(features).write_csv().encode()}
    if spec.keeps_order:
        files |= answer_type(spec.tasks[0]).input_files(features.to_dict(as_series=False))
    return files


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
    values = answer_type(task).placeholders()
    # `id` is a class where the classes are languages, as it stands for Indonesian.
    bare = alone and "id" not in (name.casefold() for name in values if name)
    whole, prefix = "prediction" if alone else task.name, "" if bare else f"{task.name}:"
    return {whole if name is None else prefix + name: value for name, value in values.items()}
