"""A file's cells as text, whatever form it came in."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import msgspec
import numpy as np
import polars as pl

from emma.data import Array
from emma.errors import BadInput, Problem
from emma.formats import limits, names
from emma.problems import Report, quote

BATCH_CELLS = 200_000
UNCALCULATED = "(a formula that was never calculated)"  # stands in a workbook's cell
LIST = "\0"  # starts a cell that holds a whole list, as JSON. No file of text may hold it.
SAVE_AS_UTF_8 = "Save it as UTF-8: in Excel, as “CSV UTF-8” or as a workbook."


@dataclass(frozen=True, repr=False)  # a traceback or log line must not print labels
class Table:
    frame: pl.DataFrame  # text without surrounding spaces; null where empty
    lines: Array  # each row's line in the source, or its record's number, from 1; 0 for none
    separator: str | None = None  # of delimited text
    unnamed: frozenset[str] = frozenset()  # columns whose names the file does not give
    problems: tuple[Problem, ...] = ()  # of rows that were left out as malformed
    is_unicode: bool = True  # if not, it was read as Windows-1252, and text may be garbled
    in_order: bool = False  # the file has no ids, so the column `id` follows the order of the rows
    inputs: tuple[str, ...] = ()  # columns that the file's format marks as inputs
    note: str = ""  # more on how the file was read

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, column: str) -> pl.Series:
        """Return a column, or raise `BadInput` if it holds a formula that was never calculated."""
        cells = self.frame[column]
        if self.separator:  # delimited text has no formulas
            return cells
        report = Report(self.lines)
        cause = f"The column {quote(column)} has a formula that was never calculated."
        remedy = "Open the workbook in a spreadsheet, recalculate it and save it, or write values."
        report.flag(cells == UNCALCULATED, cells, cause, remedy)
        report.raise_any()
        return cells

    def flag_garbled(self, column: str, role: str, report: Report) -> None:
        """Report text that depends on the code page: the byte E8 is è, č, и or half a kanji."""
        if not self.is_unicode:
            cells = self.frame[column]
            is_number = cells.str.contains(r"^[-+–]?\d[\d.,’\xa0]*$")
            cause = f"The {role} {{value}} is ambiguous: the file is not in UTF-8."
            garbled = cells.str.contains(r"[^\x00-\x7f]") & ~is_number
            report.flag(garbled, cells, cause, SAVE_AS_UTF_8)

    def is_row_index(self, column: str) -> bool:
        """Whether it holds the row numbers that pandas or R write beside the columns."""
        has_header = len(self.unnamed) < len(self.columns)
        leads = has_header and column in self.unnamed and column == self.columns[0]
        if not (leads or names.is_row_number(column)):
            return False
        cells = self.frame[column]
        return bool(cells.str.contains(r"^\d+$").all()) and 2 * cells.n_unique() > len(cells)

    def describe(self, id_column: str, sources: Sequence[str]) -> str:
        """The line that tells a sender how the file was read."""
        if len(sources) > 9:
            sources = [*sources[:2], f"{len(sources) - 3:,} more columns", sources[-1]]
        rows = "1 row" if len(self) == 1 else f"{len(self):,} rows"
        encoding = "" if self.is_unicode else " as Windows-1252, since the file is not in UTF-8"
        line = f"Read {rows}{encoding}: ids from {quote(id_column)}, {', '.join(sources)}."
        if self.in_order:
            line = f"Read {rows}{encoding} in order, with no ids: {', '.join(sources)}."
        return f"{line} {self.note}".strip()

    def rows(self, start: int, stop: int | None = None) -> "Table":
        lines = self.lines[start:stop]
        return replace(self, frame=self.frame.slice(start, len(lines)), lines=lines)

    def without(self, rows: pl.Series) -> "Table":
        if not rows.any():
            return self
        keep = ~rows.fill_null(False)
        return replace(self, frame=self.frame.filter(keep), lines=self.lines[keep.to_numpy()])


@contextmanager
def noting_encoding(is_unicode: bool) -> Iterator[None]:
    """Add a note to any refusal if the file is not Unicode, as garbled text may be the cause."""
    try:
        yield
    except BadInput as error:
        if is_unicode or SAVE_AS_UTF_8 in str(error):
            raise
        cause = "The file is not in UTF-8, so its text may be garbled."
        raise type(error)([*error.problems, Problem(cause, SAVE_AS_UTF_8)]) from None


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Strip spaces and stray byte-order marks, and make empty cells null."""
    text = pl.col(pl.String).str.strip_chars(" \t\n\r\u00a0\u202f\u3000\u200b\ufeff")
    return frame.with_columns(pl.when(text != "").then(text))


def list_cell(values: Sequence[object]) -> str:
    return LIST + msgspec.json.encode(values).decode()


def cell_value(cell: str) -> object:
    """The cell's text, or the list that it holds."""
    if cell.startswith(LIST):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(cell[1:])
    return cell


def numbered(frame: pl.DataFrame, separator: str | None = None) -> Table:
    return Table(frame, np.arange(1, frame.height + 1, dtype=np.int32), separator)


def frame_of(rows: Iterable[Sequence[str | None]]) -> pl.DataFrame:
    """Build a frame from rows of any length, in batches to save memory."""
    source, parts, height, width = iter(rows), [], 0, 1
    while batch := list(islice(source, max(100, min(height, BATCH_CELLS // width)))):
        height, width = height + len(batch), max(width, *map(len, batch))
        limits.check_shape(height, width, spare=limits.SPARE_LINES)
        columns = list(zip_longest(*batch)) or [(None,) * len(batch)]
        parts.append(pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns)]))
    return tidy(pl.concat(parts, how="diagonal")) if parts else pl.DataFrame()
