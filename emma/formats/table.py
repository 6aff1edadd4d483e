"""A file's cells as text, whatever form it came in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from emma.data import Array
from emma.errors import Problem
from emma.formats import limits

BATCH_CELLS = 200_000


@dataclass(frozen=True, repr=False)  # a traceback or log line must not print labels
class Table:
    frame: pl.DataFrame  # text without surrounding spaces; null where empty
    lines: Array  # each row's line in the source, or its record's number, from 1
    separator: str | None = None  # of delimited text
    unnamed: frozenset[str] = frozenset()  # columns whose names the file does not give
    problems: tuple[Problem, ...] = ()  # of rows that were left out as malformed
    in_code_page: bool = False  # not Unicode, so any text beyond ASCII may be garbled

    @property
    def columns(self) -> list[str]:
        return self.frame.columns

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int | None = None) -> "Table":
        lines = self.lines[start:stop]
        return replace(self, frame=self.frame.slice(start, len(lines)), lines=lines)

    def without(self, rows: pl.Series) -> "Table":
        if not rows.any():
            return self
        keep = ~rows.fill_null(False)
        return replace(self, frame=self.frame.filter(keep), lines=self.lines[keep.to_numpy()])


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Strip spaces and stray byte-order marks, and make empty cells null."""
    text = pl.all().str.strip_chars(" \t\n\r\u00a0\u202f\u3000\u200b\ufeff")
    return frame.select(pl.when(text != "").then(text))


def numbered(frame: pl.DataFrame, separator: str | None = None) -> Table:
    return Table(frame, np.arange(1, frame.height + 1, dtype=np.int32), separator)


def frame_of(rows: Iterable[Sequence[str | None]]) -> pl.DataFrame:
    """Rows of any length as columns named by position, never all held as Python objects."""
    source, parts, height, width = iter(rows), [], 0, 1
    while batch := list(islice(source, max(100, min(height, BATCH_CELLS // width)))):
        height, width = height + len(batch), max(width, *map(len, batch))
        limits.check_shape(height, width, spare=limits.SPARE_LINES)
        columns = list(zip_longest(*batch)) or [(None,) * len(batch)]
        parts.append(pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns)]))
    return tidy(pl.concat(parts, how="diagonal")) if parts else pl.DataFrame()
