"""Finds the table in a grid: its header, below any title, and its rows, among any comments."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from emma.formats import names
from emma.formats.problems import Report, quote, refusal
from emma.formats.table import Table

Row = Sequence[str | None]
TOP_ROWS = 50
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_CONFLICT = ("<<<<<<<", "=======", ">>>>>>>")


@dataclass(frozen=True)
class Hints:
    """What the caller expects to find, which tells a header from a row of data."""

    columns: frozenset[str] = frozenset()  # as `names.name_key` gives them
    ids: pl.Series | None = None

    def knows(self, cell: str) -> bool:
        return names.is_value(cell) or names.name_key(cell) in self.columns

    def is_header(self, row: Row) -> bool:
        cells = [cell for cell in row if cell][:20]
        known = [cell for cell in cells if names.is_id(cell) or self.knows(cell)]
        return len(set(known)) > 1 and any(map(self.knows, known))


def find_table(grid: Table, hints: Hints) -> Table:
    top = grid.frame.head(TOP_ROWS).rows()
    start = _first_row(top, hints) if top else None
    if start is None and len(grid) > TOP_ROWS:
        grid = _data_rows(grid, ())
        top = grid.frame.head(TOP_ROWS).rows()
        start = _first_row(top, hints)
    if start is None:
        raise refusal("The file is empty.", "Send one row for each id.")
    first, below = top[start], [row for row in top[start + 1 :] if _filled(row) > 1]
    if not hints.is_header(first) and _is_data(grid.after(start), first, below, hints):
        return _name_columns(_data_rows(grid.after(start), ()), ())
    body = _data_rows(grid.after(start + 1), first)
    header = list(first[: _width(first)])
    if header[0]:
        header[0] = header[0].removeprefix("#").strip()  # as numpy.savetxt writes it
    if _has_row_names(grid, header, below):
        header.insert(0, None)
    return _name_columns(_without_long_rows(body, len(header)), header, int(grid.lines[start]))


def _filled(row: Row) -> int:
    return len(row) - row.count(None)


def _width(row: Row) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _is_comment(row: Row) -> bool:
    cell = row[0] or ""
    return cell.startswith("#") and (cell.startswith(("# ", "##")) or _filled(row) == 1)


def _is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell))


def _first_row(top: Sequence[Row], hints: Hints) -> int | None:
    """Where the table starts, be that with a header or with data."""
    content = [i for i, row in enumerate(top) if _filled(row) and not _is_comment(row)]
    for i in [*content, *range(len(top))]:
        if hints.is_header(top[i]):
            return i
    if not content:
        return None
    width = Counter(_width(top[i]) for i in reversed(content)).most_common(1)[0][0]
    wide = [i for i in content if _width(top[i]) >= min(width, max(2, width - 1))]
    for i in wide[1:]:  # a title may be as wide as the table, but then a gap parts them
        if not _filled(top[i - 1]) and _heads_numbers_or_is_named(top[i], top[i + 1 :], hints):
            return i
    return wide[0]


def _heads_numbers_or_is_named(row: Row, below: Sequence[Row], hints: Hints) -> bool:
    if not below or any(map(_is_number, row)):
        return False
    named = any(cell and len(cell) > 1 and (names.is_id(cell) or hints.knows(cell)) for cell in row)
    return named or any(map(_is_number, below[0]))


def _is_data(grid: Table, first: Row, below: Sequence[Row], hints: Hints) -> bool:
    """Whether the first row is like the rest, so that the file has no header."""
    if not below:
        return any(map(_is_number, first))
    if first[0] is None and below[0][0] is not None:  # over a pandas index
        return False
    if hints.ids is not None:
        for place, cell in enumerate(first[:3]):
            if cell and any(row[place] and row[place] in hints.ids for row in below[:2]):
                once = (grid.frame.to_series(place) == cell).sum() == 1
                if once and cell in hints.ids:
                    return True
    if first[0] and (names.is_id(first[0]) or hints.knows(first[0])):
        return False
    cells = [(place, cell) for place, cell in enumerate(first) if cell]
    if [cell for _, cell in cells[-2:]] == [str(len(cells) - n) for n in (2, 1)]:
        ids = grid.frame.to_series(0)  # pandas names columns 0, 1; as data, that id is unique
        if len(cells) > 2 or (ids == first[0]).sum() > 1 or not _is_number(below[0][0]):
            return False
    if any(not _is_number(c) and all(_is_number(row[i]) for row in below) for i, c in cells):
        return False
    if len(cells) > 2 and [c for _, c in cells[1:]] == [str(n) for n in range(len(cells) - 1)]:
        return False  # a column for each of the classes 0, 1, 2
    return any(_is_number(c) or (grid.frame.to_series(i) == c).sum() > 1 for i, c in cells[:20])


def _has_row_names(grid: Table, header: Row, below: Sequence[Row]) -> bool:
    """R's write.table leaves them out of the header. With commas, 0,9 would look the same."""
    if not below or grid.separator is None or any(_width(r) != len(header) + 1 for r in below):
        return False
    return grid.separator != "," or not all((r[len(header)] or "").isdigit() for r in below)


def _data_rows(grid: Table, header: Row) -> Table:
    """Leave out empty rows, comments, and the header where joined files repeat it."""
    lead, rest = pl.nth(0), [pl.nth(place) for place in range(1, grid.frame.width)]
    alone = pl.all_horizontal(pl.lit(True), *(cell.is_null() for cell in rest))
    comment = lead.str.starts_with("# ") | lead.str.starts_with("##")
    skipped = comment | (alone & (lead.is_null() | lead.str.starts_with("#")))
    if _filled(header) > 1:
        repeats = [pl.nth(place) == cell for place, cell in enumerate(header) if cell][:3]
        if not all(_is_number(cell) for cell in header if cell):
            skipped |= pl.all_horizontal(repeats)
    marker = alone & pl.any_horizontal(lead.str.starts_with(mark) for mark in _CONFLICT)
    found = grid.frame.select(skipped=skipped, marker=marker)
    report = Report(grid.lines)
    report.flag(
        found["marker"],
        grid.frame.to_series(0),
        "{value} is a merge conflict marker.",
        "Resolve the conflict, and keep one version of the rows.",
    )
    return replace(grid, problems=tuple(report.problems)).without(
        found["skipped"] | found["marker"]
    )


def _without_long_rows(body: Table, width: int) -> Table:
    beyond = [column for column in body.frame[:, width:] if column.null_count() < len(body)]
    if body.separator is None or not beyond:
        return body
    long = beyond[0].is_not_null()
    report = Report(body.lines, problems=list(body.problems))
    report.flag(
        long,
        beyond[0],
        f"The row has more cells than the header's {width}: {{value}} is left over.",
        f"Put quotes around a cell that holds {quote(body.separator)}, or name every column.",
    )
    if long.any():
        report.raise_any()
    return body


def _name_columns(body: Table, header: Row, line: int | None = None) -> Table:
    columns: dict[str, pl.Series] = {}
    unnamed = set()
    for place, column in enumerate(body.frame):
        name = header[place] if place < len(header) else None
        if not name or re.fullmatch(r"Unnamed: \d+", name):
            if column.null_count() == len(body):
                continue
            name = f"column {place + 1}"
            unnamed.add(name)
        if name in columns and not column.equals(columns[name]):
            raise refusal(f"Two columns are named {quote(name)}.", "Remove or rename one.", line)
        columns[name] = column
    return replace(body, frame=pl.DataFrame(columns), unnamed=frozenset(unnamed))
