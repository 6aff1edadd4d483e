"""Files that go out to teams must not tell the labels, by a column or by their order."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from emma.data import Array, Dataset
from emma.errors import BadInput, Problem, TooLarge
from emma.formats import names
from emma.formats.answers import answer_hash
from emma.formats.archives import File
from emma.formats.header import Hints
from emma.formats.numbers import numbers_or_none
from emma.formats.plan import LabelPlan
from emma.formats.problems import listing, quote, refusal
from emma.formats.reader import read_file, unpack
from emma.formats.table import Table
from emma.spec import Task, TaskKind

# A column is the labels if it makes at most this share of the mistakes that a constant makes.
_MISTAKES = 0.02
# With fewer rows than this away from the commonest label, a column could match by chance.
_LEAST_EVIDENCE = 12
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
_AS_IT_IS = "To publish it as it is, shuffle its rows and add it as a download."


def merge_inputs(dataset: Dataset, plan: LabelPlan, name: str, raw: bytes) -> Dataset | None:
    """The dataset with a table's columns as its inputs, which then go out in the secret order.

    None for any other file, such as an archive of images, which can go out as it is.
    """
    files = _members(name, raw)
    if len(files) != 1:
        _check_members(dataset, files)
        return None
    try:
        table = read_file(files[0], Hints(frozenset({names.name_key(plan.id_column or "id")})))
    except BadInput as error:
        if _TABLE_SUFFIXES.isdisjoint(PurePosixPath(files[0].name.lower()).suffixes):
            return None
        raise type(error)([Problem("The inputs cannot be read."), *error.problems]) from None
    id_column = _id_column(dataset, table)
    if id_column is None:
        if len(table) == len(dataset.ids):
            raise refusal("The inputs have no column with the labelled file's ids.", "Add one.")
        return None
    if table.problems:
        raise BadInput([Problem("The inputs cannot be read."), *table.problems[:5]])
    inputs = _aligned(dataset, table.frame, id_column)
    _refuse_label_names(dataset, plan, inputs)
    if dataset.features is not None:
        raise refusal("There are both feature columns and a table of inputs.", "Choose one.")
    merged = replace(dataset, features=inputs if inputs.width else None)
    check_features(merged)
    return merged


def check_features(dataset: Dataset) -> None:
    """For inputs that will be published."""
    if dataset.features is None:
        return
    if "id" in dataset.features.columns:
        raise refusal("An input column cannot be named `id`, as the ids are.", "Rename it.")
    _refuse_copies(dataset, dataset.features)


def check_download(dataset: Dataset, raw: bytes) -> None:
    """Refuse a file, or an archive, in which a table pairs held-out ids with their labels."""
    _check_members(dataset, _members("", raw))


def _members(name: str, raw: bytes) -> list[File]:
    try:
        return [replace(file, name=file.name or name) for file in unpack(raw)]
    except BadInput as error:
        if raw.startswith(b"PK") or not isinstance(error, TooLarge):
            return []  # a zip of many images, or one that only its readers can open
        raise


def _check_members(dataset: Dataset, files: list[File]) -> None:
    for table in _tables(files):
        if id_column := _id_column(dataset, table):
            frame = table.frame.filter(table.frame[id_column].is_first_distinct())
            rows = _positions(frame[id_column], dataset.ids)
            shared = dataset.take(rows.drop_nulls().to_numpy())
            _refuse_copies(shared, frame.filter(rows.is_not_null()).drop(id_column))


def _tables(files: list[File]) -> Iterator[Table]:
    for file in files:
        try:
            yield read_file(file, Hints())
        except BadInput:
            continue


def _id_column(dataset: Dataset, table: Table) -> str | None:
    """A row number can pass for ids that are numbers, so a column's name counts first."""
    ids = dataset.ids.implode()
    found = {
        cells.name: count
        for cells in table.frame.iter_columns()
        if (count := cells.filter(cells.is_in(ids)).n_unique())
        and (names.is_id(cells.name) or 2 * count > min(len(cells), len(dataset.ids)))
    }
    exact = names.matching("id", found)
    return max(found, key=lambda n: (n in exact, found[n], names.is_id(n)), default=None)


def _positions(wanted: pl.Series, among: pl.Series) -> pl.Series:
    places = pl.int_range(len(among), eager=True)
    return wanted.replace_strict(among, places, default=None, return_dtype=pl.Int64)


def _aligned(dataset: Dataset, frame: pl.DataFrame, id_column: str) -> pl.DataFrame:
    ids = frame[id_column]
    for faulty, cause, remedy in (
        (dataset.ids.filter(~dataset.ids.is_in(ids.implode())), "lack the ids", "Add their rows."),
        (ids.filter(~ids.is_first_distinct()).unique(), "repeat the ids", _AS_IT_IS),
        (ids.filter(~ids.is_in(dataset.ids.implode()).fill_null(False)), "add the ids", _AS_IT_IS),
    ):
        if len(faulty):
            raise refusal(f"The inputs {cause} {listing(faulty, len(faulty))}.", remedy)
    return frame[_positions(dataset.ids, ids)].drop(id_column)


def _refuse_label_names(dataset: Dataset, plan: LabelPlan, inputs: pl.DataFrame) -> None:
    """Even a few labels are too many. A column of one placeholder tells none."""
    for task, labels in zip(plan.tasks, dataset.labels.values.values(), strict=True):
        for column in names.matching(task.column or "label", inputs.columns):
            if inputs[column].n_unique() > 1 or labels.min() == labels.max():
                raise _gives_away(column)


def _refuse_copies(dataset: Dataset, frame: pl.DataFrame) -> None:
    for task in dataset.spec.tasks:
        labels = dataset.labels.values[task.name]
        counts = np.unique(labels, return_counts=True)[1]
        if (mistakes := len(labels) - counts.max()) < _LEAST_EVIDENCE:
            continue
        for cells in frame.iter_columns():
            if len(labels) - _matches(task, labels, len(counts), cells) <= _MISTAKES * mistakes:
                raise _gives_away(cells.name)


def _matches(task: Task, labels: Array, distinct: int, cells: pl.Series) -> int:
    """How many labels the column gets right. Classes may be in another code, such as 0 and 1."""
    if task.kind is TaskKind.NUMBER:
        numbers = cells if cells.dtype.is_numeric() else numbers_or_none(cells.cast(pl.String))
        return 0 if numbers is None else int(np.isclose(numbers.to_numpy(), labels, 1e-6, 0).sum())
    pairs = pl.DataFrame({"cell": cells, "label": labels})
    if (values := cells.n_unique()) <= distinct + 2 and 5 * values <= len(labels):
        counts = pairs.group_by("cell", "label").len()
        return int(counts.group_by("cell").agg(pl.col("len").max())["len"].sum())
    if task.classes:
        return 0
    sample = pairs.gather_every(len(pairs) // 1000 + 1).cast({"cell": pl.String}).fill_null("")
    right = sum(answer_hash(cell, verbatim=task.verbatim) == label for cell, label in sample.rows())
    return int(right * len(pairs) // len(sample))


def _gives_away(column: str) -> BadInput:
    cause = f"The column {quote(column)} holds the labels, and teams would get it."
    return refusal(cause, "Take it out of what is published.")
