"""A page of the board, laid out for its template."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import Any

from django.contrib.humanize.templatetags.humanize import ordinal
from django.core.paginator import Page, Paginator
from django.http import QueryDict
from msgspec.structs import replace

from apps.benchmarks.templatetags.figures import ABSENT, signed
from apps.leaderboard.finding import cell_signs, find
from apps.leaderboard.notes import notes_on
from apps.leaderboard.standings import Board, Standing, cell_of
from apps.leaderboard.summary import Summary
from emma.metrics import metric_of
from emma.stats.figures import MOST_DECIMALS, Figure, digits

PAGE_SIZE = 25
_MOST_CELL_DECIMALS = 4


@dataclass(frozen=True)
class ColumnHeading:
    label: str
    link: str  # the query that a click leads to
    order: str  # for aria-sort; empty unless the page is sorted by this column


@dataclass(frozen=True)
class Bar:
    """A score and the ends of its interval, in percent of the page's range."""

    low: str
    score: str
    high: str


@dataclass(frozen=True)
class TableRow:
    row: Standing
    starts_band: bool
    bar: Bar | None
    cells: Sequence[str]
    tied_for: str | None  # such as "1st"
    notes: Sequence[str]


@dataclass(frozen=True)
class Move:
    """A team's place on the board before close, and its place by test score."""

    before: Standing | None
    after: Standing

    @property
    def places(self) -> int | None:
        """The number of places gained, which is negative if places were lost."""
        if self.before and self.before.rank and self.after.rank:
            return self.before.rank - self.after.rank
        return None

    @property
    def change(self) -> str:
        if not (self.before and self.before.figure and self.after.figure):
            return ABSENT
        change = self.after.figure.score - self.before.figure.score
        return signed(change, self.before.figure)


def page_of(board: Board, query: QueryDict) -> "Page[Standing]":
    return Paginator(find(board, query), PAGE_SIZE).get_page(query.get("page"))


def lay_out(board: Board, query: QueryDict) -> dict[str, Any]:
    page = page_of(board, query)
    rows = list(page)
    cells = [_column([cell_of(row.parts, column) for row in rows]) for column in board.columns]
    figures = [row.figure for row in rows]
    in_order = query.get("sort", "rank") == "rank"
    starts = [in_order and i > 0 and row.band != rows[i - 1].band for i, row in enumerate(rows)]
    by_row = [[column[i] for column in cells] for i in range(len(rows))]
    paged: object = page.paginator.object_list
    is_top = page.number == 1 and paged is board
    summary, notes = Summary(board, rows if is_top else ()), notes_on(board.release, rows)
    places = list(map(summary.tied_for, rows))
    ordinals = {place: ordinal(place) for place in set(places) if place}  # slow, so once for each
    ties = (ordinals[place] if place else None for place in places)
    noted = (notes.get(row.entrant, ()) for row in rows)
    lines = list(map(TableRow, rows, starts, bars(figures), by_row, ties, noted))
    use_same_digits([*rows, *summary.top])
    headings = {
        "rank": _heading(query, "rank", 1, "Rank"),
        "team": _heading(query, "team", 1, "Team"),
        "looks": _heading(query, "looks", -1, "Looks"),
        "ranking_looks": _heading(query, "ranking_looks", -1, "Ranking looks"),
        "cells": _cell_headings(board, query),
    }
    return {"page": page, "lines": lines, "headings": headings, "summary": summary}


def _heading(query: QueryDict, name: str, sign: int, label: str) -> ColumnHeading:
    """Make a heading that sorts. `sign` is -1 if its first click puts the largest first."""
    sort, link = query.get("sort") or "rank", query.copy()
    link.pop("page", None)
    link["sort"] = f"-{name}" if sort == name else name
    direction = {name: sign, f"-{name}": -sign}.get(sort, 0)
    return ColumnHeading(label, link.urlencode(), ("", "ascending", "descending")[direction])


def _cell_headings(board: Board, query: QueryDict) -> dict[str, list[ColumnHeading]]:
    """Return a sortable heading for each environment, grouped by task name and metric."""
    tasks = board.release.terms.spec.tasks
    titles = {task.name: metric_of(task).title for task in tasks}
    headings: dict[str, list[ColumnHeading]] = {}
    for (name, sign), (task, place) in zip(cell_signs(board).items(), board.columns, strict=True):
        group = f"{task}: {titles[task]}" if len(tasks) > 1 else titles[task]
        headings.setdefault(group, []).append(_heading(query, name, sign, place or "all rows"))
    return headings


def use_same_digits(rows: Iterable[Standing]) -> None:
    """Print a column's scores with as many decimals as its finest one, so that they line up."""
    figures = [(row, row.figure) for row in rows if row.figure]
    finest = max(min((figure.step for _, figure in figures), default=1), 10.0**-MOST_DECIMALS)
    for row, figure in figures:
        row.figure = replace(figure, step=min(figure.step, finest))


def _column(scores: Sequence[float | None]) -> list[str]:
    """Format a column of breakdown scores with as many decimals as their values need.

    The step that they were rounded to is secret, so it cannot set the decimals.
    """
    places = [Decimal(repr(value)).normalize().as_tuple().exponent for value in scores if value]
    largest = max((abs(value) for value in scores if value), default=1)
    finest = min(10.0**-_MOST_CELL_DECIMALS, largest / 100)
    step = max(10.0 ** int(min(places, default=0)), finest)
    return [ABSENT if value is None else digits(value, step) for value in scores]


def bars(figures: Sequence[Figure | None]) -> list[Bar | None]:
    if not (known := [figure for figure in figures if figure]):
        return [None] * len(figures)
    # One wild score must not squeeze the others into a dot, so it is drawn at the edge.
    middle = median(figure.score for figure in known)
    reach = 15 * median(figure.interval[1] - figure.interval[0] for figure in known)
    low = max(min(figure.interval[0] for figure in known), middle - reach)
    high = min(max(figure.interval[1] for figure in known), middle + reach)

    def place(value: float) -> str:
        share = (value - low) / (high - low) if high > low else 0.5
        return f"{3 + 94 * min(max(share, 0), 1):.1f}%"

    return [
        Bar(place(f.interval[0]), place(f.score), place(f.interval[1])) if f else None
        for f in figures
    ]
