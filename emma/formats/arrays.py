"""Labels and predictions that are already in memory: lists, NumPy, pandas or polars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from emma.data import Array, Labels, Predictions
from emma.errors import BadInput
from emma.formats import limits
from emma.formats.answers import class_finder, flag_other_kind, flag_unknown, read_answers
from emma.formats.columns import class_columns
from emma.formats.labels import read_categories
from emma.formats.numbers import Cells, read_distribution, read_numbers, read_probabilities
from emma.formats.plan import FEW_CLASSES, TaskPlan, make_task, positive_last
from emma.formats.problems import Report
from emma.formats.table import tidy
from emma.metrics import get_metric
from emma.spec import SOLE_TASK, Numerals, Spec, Task, TaskKind

_NUMERIC = "biuf"
_EXACT = 2**53  # a float holds every whole number below this
_LOOKUP_SIZE = 4 * limits.MAX_CLASSES


def from_arrays(
    labels: Any, metric: str, classes: Sequence[object] | None = None, groups: Any = None
) -> tuple[Spec, Labels]:
    """Unless classes are declared, a class task's answers are open: an unknown one is wrong."""
    array, kind = _vector(_array(labels), "labels"), get_metric(metric).kind
    limits.check_shape(len(array))
    declared = () if classes is None else tuple(map(str, classes))
    plan = TaskPlan(None, metric, declared, open_answers=kind is TaskKind.CLASS and not declared)
    report, codes = Report(), None
    cells = _text(np.unique(array) if array.dtype.kind in _NUMERIC else array)
    if kind is TaskKind.PROBABILITY and FEW_CLASSES < len(cells) < len(array):
        cells = _text(array)  # slower, but now each class's rows count
    task = make_task(SOLE_TASK, plan, cells, report)
    if not declared and isinstance(array[0], str):  # scikit-learn puts "10" before "2"
        task = replace(task, classes=positive_last(sorted(task.classes)))
    values = _values(array, task, report)
    if groups is not None:
        codes, _ = read_categories(_text(_vector(_array(groups), "groups")), "group", report)
        _check_length(codes, len(array), "groups")
    report.raise_any()
    return Spec((task,)), Labels({SOLE_TASK: values}, codes)


def predictions_from_array(values: Any, spec: Spec, rows: int) -> Predictions:
    """The result never shares memory with `values`, which its owner may go on to change."""
    [task], array, report = spec.tasks, _array(values), Report()
    _check_length(array, rows, "predictions")
    if task.kind is TaskKind.PROBABILITY:
        result = _probabilities(_in_class_order(array, values, task), task, report)
    else:
        result = _values(_vector(array, "predictions"), task, report)
        if task.numerals is not Numerals.ANY:
            cells = pl.Series(array.astype(float)) if array.dtype.kind in _NUMERIC else _text(array)
            flag_other_kind(cells, task, report)
    report.raise_any()
    return {task.name: result}


def _array(values: Any) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
            array = np.asarray(values, dtype=object)  # or NumPy would turn a NaN into "nan"
    except (ValueError, TypeError):
        raise BadInput("The values do not form an array: their rows differ in length.") from None
    if array.ndim == 0 or array.size == 0:
        raise BadInput("Give a list or an array, with one value for each row.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _vector(array: Array, role: str) -> Array:
    if array.ndim != 1:
        raise BadInput(f"The {role} need one value for each row, not the shape {array.shape}.")
    return array


def _check_length(array: Array, rows: int, role: str) -> None:
    if len(array) != rows:
        raise BadInput(f"There are {len(array):,} {role} for {rows:,} labels.")


def _text(array: Array) -> pl.Series:
    if array.dtype.kind in "biu" or array.dtype in (np.float32, np.float64):
        series = pl.Series(array)
        return (series.fill_nan(None) if array.dtype.kind == "f" else series).cast(pl.String)
    return tidy(pl.Series(list(map(_cell, array.tolist())), dtype=pl.String).to_frame("cell"))[
        "cell"
    ]


def _cell(value: object) -> str | None:
    if isinstance(value, str | bytes):
        return value if isinstance(value, str) else value.decode(errors="replace")
    return None if (text := str(value)) in ("None", "nan", "<NA>", "NaT") else text


def _cells(array: Array) -> Cells:
    return array if array.dtype.kind in _NUMERIC else _text(array)


def _values(array: Array, task: Task, report: Report) -> Array:
    if task.kind is TaskKind.NUMBER:
        return read_numbers(_cells(array), None, report)
    if array.dtype.kind in _NUMERIC:
        low, high = array.min().item(), array.max().item()
        if low > -_EXACT and high < _EXACT:
            whole = array.astype(np.int64)
            if array.dtype.kind != "f" or (whole == array).all():
                if not task.classes:
                    return whole  # a whole number is its own hash
                if high - low < _LOOKUP_SIZE:
                    return _class_codes(whole, int(low), int(high), task, report)
    return read_answers(_text(array), task, report)


def _class_codes(whole: Array, low: int, high: int, task: Task, report: Report) -> Array:
    find = class_finder(task.classes)
    codes: Array = np.array([find(str(n)) for n in range(low, high + 1)], dtype=np.int32)[
        whole - low
    ]
    flag_unknown(codes, whole, task.classes, report)
    return codes


def _in_class_order(array: Array, values: Any, task: Task) -> Array:
    """A data frame's columns go by name, where they are named after the classes."""
    columns = [str(name) for name in getattr(values, "columns", ())]
    if array.ndim == 2 and (found := class_columns(columns, task)):
        return array.take([columns.index(name) for name in found], axis=1)
    return array


def _probabilities(array: Array, task: Task, report: Report) -> Array:
    count = len(task.classes)
    if array.ndim == 1 and count == 2:
        return read_probabilities(_cells(array), report)
    if array.shape[1:] != (count,):
        raise BadInput(f"Give each of {count} classes a probability, not the shape {array.shape}.")
    return read_distribution([_cells(column) for column in array.T], report)
