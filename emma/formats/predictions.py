"""Reads predictions. This is also the free format check: it never sees a label."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

import numpy as np
import polars as pl

from emma.answers import answer_type
from emma.answers.spelling import class_finder
from emma.data import Predictions
from emma.formats import blocks, limits, names
from emma.formats.archives import File
from emma.formats.columns import choose_columns, gives_probabilities, is_first_class, unclear
from emma.formats.header import Hints
from emma.formats.ids import align, find_id_column, may_have_ids
from emma.formats.numbers import FileCells, numbers_or_none
from emma.formats.order import check_length
from emma.formats.reader import read_file, read_only_file, read_own_format, unpack
from emma.formats.table import Table, noting_encoding
from emma.problems import Report, listing, quote, refusal
from emma.spec import Spec, Task

# What a row may take in a file: an evaluation log's prompts, or a list such as a deep ranking.
_ROW_BYTES, _LIST_BYTES, _CELL_BYTES = 32_000, 256_000, 32


@dataclass(frozen=True, repr=False)
class PredictionFile:
    predictions: Predictions  # one array for each task, in the order of the ids
    read_as: str  # a line for the sender: the rows, the columns, and whose probability they give


def read_predictions(raw: bytes, spec: Spec, ids: pl.Series, column: str = "") -> Predictions:
    return read_prediction_file(raw, spec, ids, column).predictions


def read_prediction_file(
    file: bytes | IO[bytes], spec: Spec, ids: pl.Series, column: str = ""
) -> PredictionFile:
    """Read and check predictions for `ids`. `column` is the one that the sender chose, if any."""
    if column and len(spec.tasks) > 1:
        raise refusal("With several tasks, no one column can be chosen.", "Name each as its task.")
    asked = frozenset(map(names.name_key, [column, *(task.name for task in spec.tasks)]))
    hints = Hints(asked, ids).for_answers(list(map(answer_type, spec.tasks)))
    stream = io.BytesIO(file) if isinstance(file, bytes) else file
    if _is_wide(spec, ids):
        tables = blocks.read_blocks(stream, hints)
        if first := next(tables, None):
            return _from_blocks(first, tables, spec, ids, column)
    limits.check_size(stream.seek(0, io.SEEK_END))
    stream.seek(0)
    files = unpack(stream.read())
    if len(files) < 2 or len(spec.tasks) == 1:
        table = read_own_format(files, answer_type(spec.tasks[0]), ids)
        return _from_table(table or read_only_file(files, hints), spec, spec.tasks, ids, column)
    report, parts = Report(), []
    for task in spec.tasks:
        with report.collecting(f"Task {quote(task.name)}: "):
            table = read_file(_file_of(task, files), hints)
            own = names.matching(task.name, table.columns)
            named = "" if names.matching("prediction", table.columns) else "".join(own[:1])
            parts.append(_from_table(table, spec, [task], ids, named))
    report.raise_any()
    lines = (f"Task {quote(name)}: {part.read_as}" for part in parts for name in part.predictions)
    values = {name: array for part in parts for name, array in part.predictions.items()}
    return PredictionFile(values, " ".join(lines))


def room_for(spec: Spec, rows: int) -> int:
    """The bytes that a file of predictions for this many rows may hold, once it is unpacked."""
    answers = [answer_type(task) for task in spec.tasks]
    each = _LIST_BYTES if any(each.takes_lists for each in answers) else _ROW_BYTES
    each += _CELL_BYTES * sum(len(answer.columns) or 1 for answer in answers)
    return limits.ANY_FILE_MAY_UNPACK_TO + each * (rows + spec.ignored_rows)


def _is_wide(spec: Spec, ids: pl.Series) -> bool:
    """Whether the predictions are a large table of class probabilities, to be read in blocks.

    That is safe because how a row of probabilities is parsed never depends on the other rows.
    """
    widths = [len(task.classes) if gives_probabilities(task) else 0 for task in spec.tasks]
    return min(widths) > 2 and sum(widths) * len(ids) > 2 * blocks.BLOCK_CELLS


def _file_of(task: Task, files: Sequence[File]) -> File:
    def is_named(file: File) -> bool:
        path = PurePosixPath(file.name.replace("\\", "/").removesuffix(".gz"))
        return bool(names.matching(task.name, [path.stem, path.parent.name]))

    matches = [file for file in files if is_named(file)]
    if len(matches) != 1:
        cause = f"The archive has {len(matches) or 'no'} files for it."
        raise refusal(cause, f"Include one, named like {quote(task.name + '.csv')}.")
    return matches[0]


def _from_table(
    table: Table, spec: Spec, tasks: Sequence[Task], ids: pl.Series, named: str
) -> PredictionFile:
    if spec.keeps_order and not may_have_ids(table, ids):
        check_length(len(table), ids, "row")
        table = replace(table, frame=table.frame.with_columns(id=ids), in_order=True)
    with noting_encoding(table.is_unicode):
        id_column = find_id_column(table, ids, named or "prediction")
        rows = len(table)
        if spec.ignored_rows and rows > len(ids):
            unknown = ~table.frame[id_column].is_in(ids.implode())
            table = table.without(unknown) if unknown.sum() <= spec.ignored_rows else table
        given = table.cells(id_column)
        report = Report(table.lines, given, list(table.problems))
        order = align(given, ids, report)
        values, sources = _read_tasks(table, id_column, tasks, named, report)
    read_as = table.describe(id_column, sources) + _left_out(rows - len(table))
    return PredictionFile({name: array[order] for name, array in values.items()}, read_as)


def _from_blocks(
    first: Table, rest: Iterator[Table], spec: Spec, ids: pl.Series, named: str
) -> PredictionFile:
    """As `_from_table`, but it stops at the first block whose values have a problem."""
    id_column = find_id_column(first, ids, named or "prediction")
    values = {task.name: np.empty((len(ids), len(task.classes))) for task in spec.tasks}
    given, lines, start, ignored = [], [], 0, 0
    for table in chain([first], rest):
        unknown = ~table.frame[id_column].is_in(ids.implode())
        if ignored + unknown.sum() <= spec.ignored_rows:
            table, ignored = table.without(unknown), ignored + int(unknown.sum())
        given.append(pl.Series(table.cells(id_column).to_list(), dtype=pl.String))  # a copy
        lines.append(table.lines)
        report = Report(table.lines, given[-1], list(table.problems))
        with noting_encoding(table.is_unicode):
            block, sources = _read_tasks(table, id_column, spec.tasks, named, report)
        for name, array in block.items():  # rows past the last have ids that `align` refuses
            values[name][start : start + len(array)] = array[: max(len(ids) - start, 0)]
        start += len(table)
    whole = replace(first, frame=pl.concat(given).to_frame(id_column), lines=np.concatenate(lines))
    report = Report(whole.lines, whole.frame[id_column])
    order = align(whole.frame[id_column], ids, report)
    report.raise_any()
    for array in values.values():
        for strip in np.array_split(array, 32, axis=1):  # in place, with no second copy
            strip[:] = strip[order]
    return PredictionFile(values, whole.describe(id_column, sources) + _left_out(ignored))


def _left_out(rows: int) -> str:
    return f" {rows:,} more are not scored." if rows else ""


def _read_tasks(
    table: Table, id_column: str, tasks: Sequence[Task], named: str, report: Report
) -> tuple[Predictions, list[str]]:
    """The predictions in the file's order, and a phrase for each task that says their source."""
    alone = len(tasks) == 1
    others = [name for name in table.columns if name != id_column]
    others = [name for name in others if name == named or not table.is_row_index(name)]
    if not alone:
        _refuse_labels_beside_predictions(others, tasks)
    values, sources = {}, []
    for task in tasks:
        with report.collecting("" if alone else f"Task {quote(task.name)}: "):
            columns = choose_columns(others, task, named=named, alone=alone)
            source = f"{'predictions' if alone else quote(task.name)} from "
            source += listing(columns, len(columns))
            is_reversed = False
            if gives_probabilities(task) and len(columns) == 1:
                if alone and not named:
                    _refuse_class_beside_probability(table, columns[0], others, task)
                is_reversed = _is_first_class(table, columns[0], task)
                source += f" as the probability of {quote(task.classes[not is_reversed])}"
            elif gives_probabilities(task):
                source += f" as the probabilities of {listing(task.classes, len(task.classes))}"
            if not task.classes:  # with classes, garbled text is caught as an unknown class
                table.flag_garbled(columns[0], "answer", report)
            cells = [FileCells(table.cells(name), table.separator) for name in columns]
            array = answer_type(task).read_predictions(cells, report)
            values[task.name] = 1 - array if is_reversed else array
            sources.append(source)
    report.raise_any()
    return values, sources


def _is_first_class(table: Table, column: str, task: Task) -> bool:
    if column in table.unnamed:
        return False
    if not (table.is_unicode or column.isascii() or task.classes[0].isascii()):
        raise refusal(f"The column {quote(column)} could be a garbled name of either class.")
    return is_first_class(column, task)


def _refuse_class_beside_probability(
    table: Table, column: str, columns: Sequence[str], task: Task
) -> None:
    """Refuse if `column` seems to hold predicted classes, and another column probabilities.

    Many tools write the predicted class as `prediction`, and its probability beside it.
    """
    if len(columns) == 1 or len(distinct := table.frame[column].drop_nulls().unique()) > 2:
        return
    if all(
        max(class_finder(each)(v) for each in (task.classes, ("0", "1"))) >= 0 for v in distinct
    ):
        for name in columns:
            numbers = numbers_or_none(table.frame[name])
            if numbers is not None and (numbers != numbers.round()).any():
                raise unclear(columns)


def _refuse_labels_beside_predictions(columns: Sequence[str], tasks: Sequence[Task]) -> None:
    """Refuse a column such as `toxic_pred`, since the task's column `toxic` may then be labels."""
    own = {names.name_key(task.name) for task in tasks}
    for column in columns:
        task = names.predicted_name(column)
        if task in own and names.name_key(column) not in own:
            raise refusal(
                f"It is unclear whether {quote(column)} or {quote(task)} holds the predictions.",
                "Keep one column for each task, named as in the sample file.",
            )
