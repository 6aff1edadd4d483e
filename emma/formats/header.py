"""Finds where a table starts among titles and comments, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from emma.answers.base import AnswerType
from emma.formats import names
from emma.formats.table import Table

Row = Sequence[str | None]
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Hints:
    """What the caller expects to find, which tells a header from a row of data."""

    columns: frozenset[str] = frozenset()  # as `names.name_key` gives them
    ids: pl.Series | None = None
    keeps_lists: bool = False  # a list stays in one cell, and is not spread over columns
    takes_lines: bool = False  # this field and the next two come from the answer type
    takes_samples: bool = False
    choices: Sequence[str] | None = None
    layout: Callable[[Table], Table] | None = None  # finds the header, in a table that has no ids

    def for_answers(self, types: Sequence[AnswerType]) -> "Hints":
        first, *others = types
        hints = replace(self, keeps_lists=all(each.takes_lists for each in types))
        if others:
            return hints
        lines, samples = first.takes_lines, first.takes_samples
        return replace(hints, takes_lines=lines, takes_samples=samples, choices=first.choices)

    def is_value(self, cell: str) -> bool:
        if self.takes_lines and names.is_reference(cell):
            return True
        return names.is_value(cell) or (names.name_key(cell) or cell) in self.columns

    def is_name(self, cell: str | None) -> bool:
        return bool(cell and (names.is_id(cell) or self.is_value(cell)))

    def is_header(self, row: Row) -> bool:
        known = {cell for cell in row[:50] if cell and self.is_name(cell)}
        return len(known) > 1 and any(map(self.is_value, known))

    def is_wanted_id(self, cell: str | None) -> bool:
        return cell is not None and self.ids is not None and bool((self.ids == cell).any())


def filled(row: Row) -> int:
    return len(row) - row.count(None)


def width(row: Row) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell))


def first_row(top: Sequence[Row], hints: Hints) -> int | None:
    """Return the index of the table's first row, which may be a header or data."""
    later = (i for i, row in enumerate(top) if filled(row) and not _is_comment(row))
    if (first := next(later, None)) is None or hints.is_header(top[first]):
        return first
    content = [first, *later]
    for i in [*content, *range(content[0])]:  # numpy.savetxt writes the header as a comment
        if not any(map(is_number, top[i])) and hints.is_header(top[i]):
            return i
    usual = Counter(width(top[i]) for i in reversed(content)).most_common(1)[0][0]
    wide = [i for i in content if width(top[i]) >= min(usual, max(2, usual - 1))]
    # A title may be as wide as the table, but then an empty row separates the two.
    starts = [i for i in wide if i == wide[0] or not filled(top[i - 1])]
    for i in starts if len(starts) > 1 else ():
        if any(hints.is_wanted_id(row[0]) for row in top[i : i + 2]):
            return i
    return next((i for i in starts if _heads(top[i], top[i + 1 : i + 2], hints)), wide[0])


def _is_comment(row: Row) -> bool:
    cell = row[0] or ""
    return cell.startswith("#") and (cell.startswith(("# ", "##")) or filled(row) == 1)


def _heads(row: Row, below: Sequence[Row], hints: Hints) -> bool:
    if not below or not filled(below[0]):
        return False
    if (row[0] or "").casefold() == "id":
        return True
    if any(map(is_number, row)):
        return False
    return any(hints.is_name(c) for c in row if c and len(c) > 1) or any(map(is_number, below[0]))


def is_data(frame: pl.DataFrame, first: Row, below: Sequence[Row], hints: Hints) -> bool:
    """Return whether the first row is like the rest, so that the file has no header."""
    if hints.is_header(first) or (hints.is_name(first[0]) and not hints.is_wanted_id(first[0])):
        return False
    if not below:
        return any(map(is_number, first)) or hints.is_wanted_id(first[0])
    if first[0] is None and below[0][0] is not None:  # over a pandas index
        return False

    def recurs(place: int) -> bool:
        return bool((frame.to_series(place) == first[place]).sum() > 1)

    for place, cell in enumerate(first[:2]):
        distinct = len({row[place] for row in below}) == len(below)
        if distinct and hints.is_wanted_id(cell) and hints.is_wanted_id(below[0][place]):
            return not recurs(place)
    cells = {place: cell for place, cell in enumerate(first[:50]) if cell}
    if any(not is_number(c) and all(is_number(row[i]) for row in below) for i, c in cells.items()):
        return False
    if _counts_up(list(cells.values()), below):
        return False
    return any(is_number(cell) or recurs(place) for place, cell in cells.items())


def _counts_up(cells: list[str], below: Sequence[Row]) -> bool:
    """Return whether a row is the header 0, 1, 2..., as pandas or class numbers give."""
    counter = [str(n) for n in range(len(cells))]
    if len(cells) > 2:
        return counter[:-1] == cells[1:] or counter == cells
    lead = [row[0] for row in below]
    return cells == counter and ("0" in lead or not all(map(is_number, lead)))
