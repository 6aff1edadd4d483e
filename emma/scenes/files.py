"""Scenes and predictions as CSV files."""

import polars as pl

from emma.data import Array, Dataset, Predictions
from emma.spec import Spec, TaskKind


def labelled_csv(dataset: Dataset) -> bytes:
    """The columns `id`, one for each task, `environment`, then the features."""
    spec, labels = dataset.spec, dataset.labels
    columns = [dataset.ids.alias("id")]
    columns += [_column(task.name, labels.values[task.name], task.classes) for task in spec.tasks]
    if labels.environments is not None:
        columns.append(_column("environment", labels.environments, spec.environments))
    if dataset.features is not None:
        columns += dataset.features.get_columns()
    return pl.DataFrame(columns).write_csv().encode()


def predictions_csv(spec: Spec, ids: pl.Series, predictions: Predictions) -> bytes:
    """A column for each task; a probability task with more than two classes has one a class."""
    columns = [ids.alias("id")]
    for task in spec.tasks:
        values = predictions[task.name]
        if values.ndim == 2:
            columns += [
                pl.Series(f"{task.name}_{name}", column)
                for name, column in zip(task.classes, values.T, strict=True)
            ]
        else:
            names = task.classes if task.kind is TaskKind.CLASS else ()
            columns.append(_column(task.name, values, names))
    return pl.DataFrame(columns).write_csv().encode()


def _column(name: str, values: Array, names: tuple[str, ...]) -> pl.Series:
    return pl.Series(name, names).gather(values) if names else pl.Series(name, values)
