"""Describes a file's columns without quoting any value, and suggests a use for each."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum

import polars as pl

from emma.answers import metrics_for
from emma.answers.class_lists import FEWEST_ROWS_PER_CLASS
from emma.formats import names
from emma.formats.files import cells_hidden
from emma.formats.labels import read_labelled_table
from emma.formats.numbers import numbers_or_none
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.reader import read_table
from emma.problems import refusal
from emma.values import Value

_FEW = 20
_GROUP = re.compile(r"(\w+ )?groups?( id)?|(patient|subject|speaker|participant)( id)?")
_ENVIRONMENT = re.compile(r"env|environment")


class Kind(StrEnum):
    TEXT = "Text"
    CODES = "Whole numbers, like classes"
    WHOLE = "Whole numbers"
    NUMBERS = "Numbers"


class Column(Value, frozen=True):
    name: str
    kind: Kind
    distinct: int
    empty: int
    is_input: bool = False  # the file's own format says so, as CoNLL does of its tokens


def describe(raw: bytes, answer: str = "") -> tuple[int, tuple[Column, ...]]:
    """Return the file's number of rows, and a description of each column."""
    with cells_hidden():
        table = read_labelled_table(raw, _any_task(answer))[0] if answer else read_table(raw)
    own_file = "If it is your field's own kind of file, say what an answer looks like."
    if len(table.columns) < 2:
        raise refusal("The file has only one column.", f"It needs ids and labels. {own_file}")
    columns = tuple(_describe(cells, cells.name in table.inputs) for cells in table.frame)
    if not any(names.is_id(each.name) or _could_be_ids(each, len(table)) for each in columns):
        raise refusal(
            "The file has no ids.", f"Add a column `id` that is different in each row. {own_file}"
        )
    return len(table), columns


def guess_plan(rows: int, columns: Sequence[Column], answer: str = "") -> LabelPlan:
    """Suggest which column is which.

    An input could reveal the label, so only columns that the file's format marks as inputs are
    suggested as inputs.
    """
    free = [column for column in columns if not column.is_input]

    def take(*tests: Callable[[Column], object], last: bool = False) -> Column | None:
        for test in tests:
            if found := [column for column in free if test(column)]:
                return free.pop(free.index(found[-1 if last else 0]))
        return None

    def named(pattern: re.Pattern[str]) -> str | None:
        column = take(lambda c: pattern.fullmatch(names.name_key(c.name)) and not c.empty)
        return column.name if column else None

    label = take(
        lambda c: names.name_key(c.name) == "label",
        lambda c: names.is_surely_label(c.name),
        lambda c: names.is_label(c.name),
    )
    ids = _propose_ids(rows, free)
    take(lambda c: c is ids)
    usage = take(is_usage)
    group, environment = named(_GROUP), named(_ENVIRONMENT)
    label = label or take(lambda c: True, last=True) or columns[-1]
    metric = "accuracy" if label.kind in (Kind.TEXT, Kind.CODES) else "rmse"
    task = TaskPlan(
        label.name, metrics_for(answer)[0].name if answer else metric, answer=answer or None
    )
    inputs = tuple(column.name for column in columns if column.is_input)
    id_column, split = (column.name if column else None for column in (ids, usage))
    return LabelPlan((task,), id_column, group, environment, features=inputs, split=split)


def is_usage(column: Column) -> bool:
    """Whether it looks like the column of a Kaggle solution file that holds the split."""
    is_named = names.name_key(column.name) == "usage"
    return is_named and column.kind is Kind.TEXT and column.distinct in (2, 3)


def _any_task(answer: str) -> LabelPlan:
    return LabelPlan((TaskPlan(None, metrics_for(answer)[0].name, answer=answer),))


def _propose_ids(rows: int, columns: Sequence[Column]) -> Column | None:
    """Return the column that holds the ids, or None if in doubt, since ids are made public."""
    named = names.matching("id", (column.name for column in columns))
    if len(named) == 1:
        return next(column for column in columns if column.name in named)
    fitting = [column for column in columns if _could_be_ids(column, rows)]
    by_name = [c for c in fitting if names.is_id(c.name) and not names.is_row_number(c.name)]
    if len(by_name) == 1:
        return by_name[0]
    return columns[0] if fitting == [columns[0]] or len(columns) == 1 else None


def _could_be_ids(column: Column, rows: int) -> bool:
    """Return whether a column could hold ids: mostly distinct values, and no fractions.

    A few repeats do not rule it out. They are mistakes, which are reported when the file is read.
    """
    return 2 * column.distinct > rows and column.kind is not Kind.NUMBERS


def _describe(cells: pl.Series, is_input: bool) -> Column:
    filled = cells.drop_nulls()
    return Column(cells.name, _kind(filled), filled.n_unique(), cells.null_count(), is_input)


def _kind(cells: pl.Series) -> Kind:
    numbers = numbers_or_none(cells) if len(cells) else None
    if numbers is None:
        return Kind.TEXT
    if (numbers != numbers.round()).any():
        return Kind.NUMBERS
    counts, values = numbers.unique_counts().to_numpy(), numbers.to_numpy()
    numbered = values.min() in (0, 1) and values.max() - values.min() + 1 == len(counts)
    # Classes are about equally common; counts and ages tail off.
    even = counts.min() >= max(FEWEST_ROWS_PER_CLASS, counts.max() / _FEW)
    return Kind.CODES if len(counts) <= _FEW or (numbered and even) else Kind.WHOLE
