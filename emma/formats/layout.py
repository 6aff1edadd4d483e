"""Takes the table out of a grid, and leaves titles, comments, units and totals behind."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from emma.formats import names
from emma.formats.header import Hints, Row, filled, first_row, is_data, is_number, width
from emma.formats.numbers import numbers_or_none
from emma.formats.table import Table
from emma.problems import Report, empty_file, quote, refusal

TOP_ROWS = 50
_CONFLICT = ("<<<<<<<", "=======", ">>>>>>>")
_RULE = re.compile(r":?-[-+]+:?")
_TOTAL = re.compile(r"(grand )?totals?|sum|mean|average")


def find_table(grid: Table, hints: Hints) -> Table:
    if hints.layout and grid.frame.width:
        return hints.layout(grid)
    top = grid.frame.head(TOP_ROWS).rows()
    if (start := first_row(top, hints)) is None and grid.frame.width:
        grid = _data_rows(grid, (), hints)
        top = grid.frame.head(TOP_ROWS).rows()
        start = first_row(top, hints)
    if start is None:
        raise empty_file()
    first, below = top[start], [row for row in top[start + 1 :] if filled(row) > 1]
    if is_data(grid.frame.slice(start), first, below, hints):
        return _name_columns(_data_rows(grid.rows(start), (), hints), ())
    next_two = top[start + 1 : start + 3]
    body = grid.rows(start + 1 + (_has_units(next_two) or _has_rule(next_two)))
    body = _without_total(_data_rows(body, first, hints), hints)
    header = list(first[: width(first)])
    if header[0]:
        header[0] = header[0].removeprefix("# ")
    if _has_row_names(grid, header, below):
        header.insert(0, None)
    _refuse_long_rows(body, len(header))
    return _name_columns(body, header, int(grid.lines[start]))


def _has_units(rows: Sequence[Row]) -> bool:
    """Return whether a row of units follows the header: no id, and words above numbers."""
    if len(rows) < 2 or rows[0][0] or not rows[1][0] or any(map(is_number, rows[0])):
        return False
    return any(unit and is_number(cell) for unit, cell in zip(*rows, strict=True))


def _has_rule(rows: Sequence[Row]) -> bool:
    """Return whether a row of dashes follows the header, as in a Markdown table."""
    return bool(rows) and all(_RULE.fullmatch(cell) for cell in rows[0] if cell)


def _has_row_names(grid: Table, header: Row, below: Sequence[Row]) -> bool:
    """Detect R's row names, which have no header. Never with commas, where `0,9` looks alike."""
    if not below or grid.separator is None or any(width(r) != len(header) + 1 for r in below):
        return False
    return grid.separator != "," and all((row[0] or "").isdigit() for row in below)


def _data_rows(grid: Table, header: Row, hints: Hints) -> Table:
    """Leave out empty rows, comments, and the header where joined files repeat it."""
    lead = grid.frame.to_series(0)
    # Most first cells sort after "#", and the least of them is found far sooner than a prefix.
    is_marked = str(lead.min()) < "$" and lead.str.starts_with("#").any()
    repeats = bool(header and header[0]) and (lead == header[0]).any()
    if not (is_marked or repeats or any(cells.has_nulls() for cells in islice(grid.frame, 2))):
        return grid
    first, rest = pl.nth(0), [pl.nth(place) for place in range(1, grid.frame.width)]
    alone = pl.all_horizontal(pl.lit(True), *(cell.is_null() for cell in rest))
    skipped = alone & (first.is_null() | first.str.starts_with("#"))
    if is_marked and (not header or names.is_id((header[0] or "id").removeprefix("#"))):
        skipped |= _comments(lead, hints)
    if filled(header) > 1 and not all(is_number(cell) for cell in header if cell):
        skipped |= pl.all_horizontal(pl.nth(i) == cell for i, cell in enumerate(header) if cell)
    marker = alone & pl.any_horizontal(first.str.starts_with(mark) for mark in _CONFLICT)
    found = grid.frame.select(marker=marker, skipped=skipped | marker)
    report = Report(grid.lines)
    remedy = "Resolve the conflict, and keep one version of the rows."
    report.flag(found["marker"], lead, "{value} is a merge conflict marker.", remedy)
    return replace(grid, problems=tuple(report.problems)).without(found["skipped"])


def _comments(lead: pl.Series, hints: Hints) -> pl.Series:
    """Mark the rows that are comments, bearing in mind that an id may start with #."""
    if hints.ids is not None:
        return lead.str.starts_with("#") & ~lead.is_in(hints.ids.implode())
    return lead.str.starts_with("# ") | lead.str.starts_with("##")


def _without_total(body: Table, hints: Hints) -> Table:
    """Drop a last row that is called a total and holds only its columns' sums or means."""
    if len(body) < 3:
        return body
    name, *cells = body.frame.row(-1)
    if not _TOTAL.fullmatch(names.name_key(name or "")) or hints.is_wanted_id(name):
        return body
    for place, cell in enumerate(cells, 1):
        if cell is not None:
            if (column := numbers_or_none(body.frame.to_series(place))) is None:
                return body
            total = float(column[:-1].sum())
            if not any(
                math.isclose(column[-1], total / n, rel_tol=0.01) for n in (1, len(body) - 1)
            ):
                return body
    return body.rows(0, -1)


def _refuse_long_rows(body: Table, columns: int) -> None:
    spare = islice(body.frame, columns, None)
    beyond = [cells for cells in spare if cells.null_count() < len(body)]
    if beyond and body.separator:
        report = Report(body.lines, problems=list(body.problems))
        report.flag(
            beyond[0].is_not_null(),
            beyond[0],
            f"The row has more cells than the header's {columns}: {{value}} is left over.",
            f"Put quotes around a cell that holds {quote(body.separator)}, or name every column.",
        )
        report.raise_any()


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
