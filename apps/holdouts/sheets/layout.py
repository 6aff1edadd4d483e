"""Finds a sheet's header, which may lie under a title and may take two rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import polars as pl

from apps.holdouts.sheets.columns import is_known, is_role
from apps.holdouts.sheets.dates import is_whole_date
from emma.formats.header import Row, filled
from emma.formats.layout import TOP_ROWS
from emma.formats.table import Table
from emma.problems import empty_file

_FIGURE = re.compile(r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)? ?%?")
_UNIT = re.compile(r"[(\[].*[)\]]|%|[-:]+")


def is_figure(cell: str | None) -> bool:
    return bool(cell and _FIGURE.fullmatch(cell))


def take_table(grid: Table) -> Table:
    """Return the rows under the header. Columns that it does not name are numbered."""
    grid = grid.without(grid.frame.select(pl.all_horizontal(pl.all().is_null())).to_series())
    if not len(grid):
        raise empty_file()
    top = grid.frame.head(TOP_ROWS).rows()
    rows = _header_rows(top, grid.lines.tolist())
    header = [top[place] for place in rows]
    body = grid.rows(rows.stop)
    if header:  # joined files repeat it
        body = body.without(
            pl.Series([row in header for row in body.frame.iter_rows()], dtype=pl.Boolean)
        )
    names = _joined(*header) if len(header) == 2 else header[0] if header else ()
    counts, columns, unnamed = Counter(names), {}, set()
    for place, (cells, name) in enumerate(zip_longest(body.frame, names), 1):
        if name and counts[name] > 1:
            columns[f"{name} (column {place})"] = cells
        elif name:
            columns[name] = cells
        elif cells.null_count() < len(body):
            columns[f"column {place}"] = cells
            unnamed.add(f"column {place}")
    return replace(body, frame=pl.DataFrame(columns), unnamed=frozenset(unnamed))


def _header_rows(top: Sequence[Row], lines: Sequence[int]) -> range:
    """Return the positions of the header's rows, of which there may be none, one or two.

    The main one is the row of words with the most known column names. A row beside it may be the
    header's other half.
    """
    dated = [place for place, row in enumerate(top) if any(map(is_whole_date, row))]
    above = range(dated[-1] if dated else len(top))
    worded = [place for place in above if _is_words(top[place])]
    leading = [place for place in worded if not dated or place < dated[0]]
    # Below a date, only known names make a header: the date may be the title's, or a look's.
    fitting = [place for place in worded if place in leading or _known(top[place]) > 1]
    if not fitting:
        return range(0)
    main = max(fitting, key=lambda place: (_known(top[place]), filled(top[place])))

    def adjoins(other: int) -> bool:
        return other in worded and abs(lines[other] - lines[main]) == 1

    if adjoins(main + 1) and _is_lower_half(top[main], top[main + 1]):
        return range(main, main + 2)
    if adjoins(main - 1) and _is_upper_half(top[main - 1], top[main]):
        return range(main - 1, main + 1)
    return range(main, main + 1)


def _is_words(row: Row) -> bool:
    return not any(is_figure(cell) or is_whole_date(cell) for cell in row)


def _known(row: Row) -> int:
    return len({cell for cell in row if cell and is_known(cell)})


def _is_lower_half(upper: Row, lower: Row) -> bool:
    if filled(lower) == 1 and lower[0]:  # a heading
        return False
    return any(
        cell and (not above or is_known(cell) or _UNIT.fullmatch(cell))
        for above, cell in zip(upper, lower, strict=True)
    )


def _is_upper_half(upper: Row, lower: Row) -> bool:
    """Return whether `upper` is the top half of a two-row header, and not a title above it.

    It is if its first cell is empty, or if it has a known column name and fills a gap in `lower`.
    """
    fills_a_gap = any(above and not cell for above, cell in zip(upper, lower, strict=True))
    return not upper[0] or (fills_a_gap and _known(upper) > 0)


def _joined(upper: Row, lower: Row) -> list[str | None]:
    """Join two rows of names. A merged cell is saved in the first of the columns that it spans."""
    names, span = list[str | None](), None
    for above, cell in zip(upper, lower, strict=True):
        span = above or (span if cell and not is_role(cell) else None)
        parts = [part for part in (span, cell) if part and part.strip("-:")]
        names.append(" ".join(dict.fromkeys(parts)) or None)
        span = span if cell else None
    return names
