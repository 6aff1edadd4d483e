"""Labels and predictions that are already in memory: lists, NumPy, pandas or polars.

This is how `Holdout` reads, so it imports neither pandas nor polars.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emma.answers import answer_type, declare_task, draft_task
from emma.answers.base import one_column
from emma.answers.cells import ArrayCells, Cells
from emma.data import Array, Labels, Predictions
from emma.errors import BadInput
from emma.formats import limits
from emma.formats.columns import class_columns, gives_probabilities, is_first_class
from emma.formats.weights import read_weights
from emma.problems import Report
from emma.spec import SOLE_TASK, Spec, Task


def from_arrays(
    labels: Any,
    metric: str,
    classes: Sequence[object] | None = None,
    groups: Any = None,
    options: Mapping[str, str] | None = None,
    answer: str | None = None,
    weights: Any = None,
    also: Sequence[str] = (),
) -> tuple[Spec, Labels]:
    """Return the spec and the labels of a single task, from values in memory.

    Unless `classes` is given, a prediction of an unknown class counts as wrong and is not refused.
    """
    declared = () if classes is None else map(str, classes)
    draft = draft_task(
        SOLE_TASK, metric, declared, options=(options or {}).items(), answer=answer, also=also
    )
    [cells] = answer_type(draft).cells_of(labels, "labels")
    limits.check_shape(len(cells))
    report, codes = Report(), None
    task = declare_task(draft, cells, report, public=False)
    values = answer_type(task).read_labels(cells, report)
    if groups is not None:
        codes = _group_codes(ArrayCells(one_column(groups, "groups")), report)
        codes = _in_label_order(codes, groups, len(cells), pandas_index(labels), "groups")
    if weights is not None:
        read = read_weights(ArrayCells(one_column(weights, "weights")), [task], report)
        weights = _in_label_order(read, weights, len(cells), pandas_index(labels), "weights")
    report.raise_any()
    spec = Spec((task,), weighted=weights is not None)
    return spec, Labels({SOLE_TASK: values}, codes, weights=weights)


def predictions_from_array(values: Any, spec: Spec, rows: int, index: Any = None) -> Predictions:
    """Read predictions in the labels' order. The result never shares memory with `values`.

    `index` is the labels' `pandas_index`.
    """
    [task], report = spec.tasks, Report()
    answers = answer_type(task)
    columns = _in_named_order(answers.cells_of(values, "predictions"), values, task)
    read = answers.read_predictions(columns, report)
    if len(columns) == 1 and gives_probabilities(task) and _is_of_first_class(values, task):
        read = 1 - read
    read = _in_label_order(read, values, rows, index, "predictions")
    report.raise_any()
    return {task.name: read}


def pandas_index(values: Any) -> Any:
    """The index of a pandas Series or DataFrame, and None for anything else."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "get_indexer") else None


def own_index(index: Any) -> Any:
    """Return a pandas index, or None if it is the default one that only counts the rows."""
    return None if _is_default(index) else index


def _in_label_order(read: Array, given: Any, rows: int, wanted: Any, role: str) -> Array:
    """Pair rows by their pandas index where both sides have one of their own, else by position."""
    if len(read) != rows:
        raise BadInput(f"There are {len(read):,} {role} for {rows:,} labels.")
    index = pandas_index(given)
    if index is None or wanted is None or index.equals(wanted):
        return read
    is_same_set = bool(wanted.isin(index).all() and index.isin(wanted).all())
    if not is_same_set and (_is_default(index) or _is_default(wanted)):
        return read  # one side merely counts its rows, as pd.Series(model.predict(X)) does
    if not is_same_set or not (index.is_unique and wanted.is_unique):
        cause = f"The {role} have another pandas index than the labels, or one with repeats."
    elif _is_default(index):
        cause = (
            f"The labels' pandas index is shuffled, and that of the {role} counts from 0, so it "
            "is unclear whether rows pair by index or by position."
        )
    else:
        ordered: Array = read[index.get_indexer(wanted)]
        return ordered
    raise BadInput(
        f"{cause} Give them the labels' index, or pass `.to_numpy()` if they are in the same order."
    )


def _is_default(index: Any) -> bool:
    """Whether it is the RangeIndex that pandas gives to values that come with none."""
    return getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1


def _in_named_order(columns: Sequence[Cells], values: Any, task: Task) -> Sequence[Cells]:
    """Put a data frame's columns in the classes' order, if each is named after a class."""
    names = [str(name) for name in getattr(values, "columns", ())]
    found = class_columns(names, task) if len(names) == len(columns) > 1 else None
    return [columns[names.index(name)] for name in found] if found else columns


def _is_of_first_class(values: Any, task: Task) -> bool:
    """Whether a single column's name says that it is the first of two classes' probability.

    The rule is the same as for a file, but a default name from pandas or polars is ignored.
    """
    [name, *_] = getattr(values, "columns", [getattr(values, "name", None)])
    is_named = isinstance(name, str) and name not in ("", "column_0")
    return is_named and len(task.classes) == 2 and is_first_class(name, task)


def _group_codes(groups: Cells, report: Report) -> Array:
    """The codes that `labels.read_categories` gives to the same groups in a file."""
    distinct, rows = groups.texts
    report.flag(groups.texts.rows_with(""), groups, "The group {row} is empty.", "Fill it in.")
    keys = [re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", text).lower()) for text in distinct]
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    codes: Array = np.array([places[key] for key in keys], np.int32)[rows]
    return codes
