"""Reads the column in which an organiser says which part each row belongs to."""

import numpy as np
import polars as pl

from emma.data import Array
from emma.formats import names
from emma.formats.table import Table
from emma.problems import Report
from emma.terms import PUBLIC, Part

IGNORED, UNKNOWN = -2, -1
_MARKS = {
    "public": PUBLIC,
    "publictest": PUBLIC,
    "private": Part.RESERVE,
    "privatetest": Part.RESERVE,
    "feedback": Part.FEEDBACK,
    "ranking": Part.RANKING,
    "reserve": Part.RESERVE,
    "ignored": IGNORED,
}


def marks_in(cells: pl.Series) -> Array:
    words = cells.cast(pl.String).str.to_lowercase().str.replace_all(r"[\s_-]", "")
    known = {word: int(mark) for word, mark in _MARKS.items()}
    return words.replace_strict(known, default=UNKNOWN, return_dtype=pl.Int8).to_numpy()


def usage_column(table: Table) -> str | None:
    """Return the name of Kaggle's `Usage` column (Public, Private or Ignored), if there is one."""
    for column in names.matching("usage", table.columns):
        if table.frame[column].str.contains("(?i)^(?:public|private)").any():
            return column
    return None


def read_marks(cells: pl.Series, groups: Array | None, report: Report) -> Array:
    marks = marks_in(cells)
    remedy = "Write Public, Private or Ignored, or else feedback, ranking or reserve."
    report.flag(marks == UNKNOWN, cells, "The part {row} is empty or unknown.", remedy)
    if groups is not None and (marks != UNKNOWN).all():
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        report.flag(
            marks != marks[first][group],
            cells,
            "The part {row} is not that of its group's first row.",
            "Give all the rows of a group one part, or what is learnt in one helps in another.",
        )
    return marks
