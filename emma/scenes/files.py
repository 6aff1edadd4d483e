"""Writes scenes and predictions as CSV files, and reads scenes back."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from emma.answers import answer_type
from emma.data import Array, Dataset, Labels, Predictions
from emma.errors import BadInput
from emma.formats.numbers import FileCells, read_numbers
from emma.formats.reader import read_table
from emma.problems import Report, listing
from emma.spec import Spec, Task


def labelled_csv(dataset: Dataset) -> bytes:
    """Write a CSV with `id`, a column for each task, `environment`, and the features."""
    spec, labels = dataset.spec, dataset.labels
    columns = [dataset.ids.alias("id")]
    columns += [_column(task.name, labels.values[task.name], task.classes) for task in spec.tasks]
    if labels.environments is not None:
        columns.append(_column("environment", labels.environments, spec.environments))
    if dataset.features is not None:
        columns += dataset.features.get_columns()
    return pl.DataFrame(columns).write_csv().encode()


def predictions_csv(spec: Spec, ids: pl.Series, predictions: Predictions) -> bytes:
    """Write a column for each task, or for each class where there are many probabilities."""
    columns = [ids.alias("id")]
    for task in spec.tasks:
        values = predictions[task.name]
        if values.ndim == 2:
            columns += [
                pl.Series(f"{task.name}:{name}", column)
                for name, column in zip(task.classes, values.T, strict=True)
            ]
        else:
            names = () if answer_type(task).graded else task.classes
            columns.append(_column(task.name, values, names))
    return pl.DataFrame(columns).write_csv().encode()


def read_scenes(raw: bytes, features: Sequence[str], tasks: tuple[Task, ...] = ()) -> Dataset:
    """Read the ids, the numeric features and the tasks' labels. Other columns are ignored."""
    table = read_table(raw)
    wanted = ["id", *(task.name for task in tasks), *features]
    if absent := [name for name in wanted if name not in table.columns]:
        raise BadInput(f"These columns are missing: {listing(absent, len(absent))}.")
    cells, separator = table.frame, table.separator
    report, labels, inputs = Report(table.lines, cells["id"]), {}, {}
    for task in tasks:
        with report.collecting(f"{task.name}: "):
            column = FileCells(cells[task.name], separator)
            labels[task.name] = answer_type(task).read_labels(column, report)
    for name in features:
        with report.collecting(f"{name}: "):
            inputs[name] = read_numbers(cells[name], separator, report)
    report.raise_any()
    return Dataset(Spec(tasks), cells["id"], Labels(labels), pl.DataFrame(inputs).cast(pl.Float32))


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None


def _column(name: str, values: Array, names: tuple[str, ...]) -> pl.Series:
    return pl.Series(name, names).gather(values) if names else pl.Series(name, values)
