"""Reads predictions. This is also the free format check: it never sees a label."""

from collections.abc import Sequence
from pathlib import PurePosixPath

import polars as pl

from emma.data import Array, Predictions
from emma.formats import code_pages, names
from emma.formats.answers import flag_other_kind, read_answers
from emma.formats.archives import File
from emma.formats.columns import class_columns, sole_column, task_column
from emma.formats.header import Hints
from emma.formats.ids import align, find_id_column
from emma.formats.numbers import read_distribution, read_numbers, read_probabilities
from emma.formats.problems import Report, listing, quote, refusal
from emma.formats.reader import read_file, read_only_file, unpack
from emma.formats.table import Table
from emma.spec import Spec, Task, TaskKind


def read_predictions(raw: bytes, spec: Spec, ids: pl.Series) -> Predictions:
    """One array for each task, in the order of `ids`."""
    hints = Hints(frozenset(names.name_key(task.name) for task in spec.tasks), ids)
    files = unpack(raw)
    if len(files) < 2 or len(spec.tasks) == 1:
        return _from_table(read_only_file(files, hints), spec.tasks, ids)
    report = Report()
    predictions: dict[str, Array] = {}
    for task in spec.tasks:
        with report.collecting(f"Task {quote(task.name)}: "):
            predictions |= _from_table(read_file(_file_of(task, files), hints), [task], ids)
    report.raise_any()
    return predictions


def _file_of(task: Task, files: Sequence[File]) -> File:
    def is_named(file: File) -> bool:
        path = PurePosixPath(file.name.replace("\\", "/").removesuffix(".gz"))
        return bool(names.matching(task.name, [path.stem, path.parent.name]))

    matches = [file for file in files if is_named(file)]
    if len(matches) != 1:
        cause = f"The archive has {len(matches) or 'no'} files for it."
        raise refusal(cause, f"Include one, named like {quote(task.name + '.csv')}.")
    return matches[0]


def _from_table(table: Table, tasks: Sequence[Task], ids: pl.Series) -> dict[str, Array]:
    with code_pages.blaming_code_page(table.in_code_page):
        return _aligned(table, tasks, ids)


def _aligned(table: Table, tasks: Sequence[Task], ids: pl.Series) -> dict[str, Array]:
    id_column = find_id_column(table, ids)
    report = Report(table.lines, table.frame[id_column], list(table.problems))
    order = align(table.frame[id_column], ids, report)
    columns = [name for name in table.columns if name != id_column]
    values = {}
    for task in tasks:
        with report.collecting(f"Task {quote(task.name)}: " if len(tasks) > 1 else ""):
            values[task.name] = _read_task(table, columns, task, report, alone=len(tasks) == 1)
    report.raise_any()
    return {name: array[order] for name, array in values.items()}


def _read_task(
    table: Table, columns: Sequence[str], task: Task, report: Report, *, alone: bool
) -> Array:
    found = {}
    if task.kind is TaskKind.PROBABILITY:
        found = class_columns([c for c in columns if c not in table.unnamed], task, alone=alone)
        if len(found) > 1 or len(task.classes) > 2:
            return _read_classes(table, found, task, report)
    if alone:
        column = sole_column(table, columns, task)
    else:
        column = next(iter(found.values()), None) or task_column(columns, task)
    cells = table.frame[column]
    if task.kind is TaskKind.CLASS:
        if task.has_open_answers:
            code_pages.flag_unverified(table, column, "answer", report)
        flag_other_kind(cells, task, report)
        return read_answers(cells, task, report)
    if task.kind is TaskKind.NUMBER:
        return read_numbers(cells, table.separator, report)
    if table.in_code_page and not (found or column.isascii() or task.classes[0].isascii()):
        # It could name the first class, whose probability is the opposite of the one wanted.
        raise refusal(f"The column {quote(column)} {code_pages.AMBIGUOUS}", code_pages.REMEDY)
    if found.get(0) != column:
        return read_probabilities(cells, report)
    if column[-1].isdigit():  # pandas calls any column that has no name 0
        raise refusal(
            f"The column {quote(column)} is ambiguous: it could be either class's probability.",
            f"Give that of {quote(task.classes[1])}, in a column named `prediction`.",
        )
    return 1 - read_probabilities(cells, report)


def _read_classes(table: Table, found: dict[int, str], task: Task, report: Report) -> Array:
    if missing := [name for place, name in enumerate(task.classes) if place not in found]:
        raise refusal(
            f"Columns are missing for the classes {listing(missing, len(missing), shown=12)}.",
            "Give each class's probability in a column named after it.",
        )
    return read_distribution([table.frame[found[place]] for place in sorted(found)], report)
