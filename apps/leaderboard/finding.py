"""Searches and sorts a board. Each row keeps its rank, whatever the order."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from apps.accounts.models import fold
from apps.leaderboard.standings import Board, Standing, cell_of, read_figure
from emma.metrics import metric_of


class _Order(NamedTuple):
    column: str
    key: Callable[[Any, int | None], Any]  # from its value and the rank; None puts the row last


_NAME = "entrant__name"

# Each column's first click gives the order that a reader wants most: A to Z, or the most first.
_ORDERS = {
    "rank": _Order("unranked", lambda _, rank: rank),
    "team": _Order(_NAME, lambda name, _: _plain(name)),
    "looks": _Order("looks", lambda looks, _: -looks),
    "ranking_looks": _Order("ranking_looks", lambda looks, _: -looks),
}


@dataclass(frozen=True)
class SearchResult:
    """The rows that match, in the order asked for. Only a slice of them is read in full."""

    board: Board
    places: Sequence[tuple[int, int | None]]  # each entrant, with its rank

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, span: slice) -> list[Standing]:
        return self.board.standings_at(dict(self.places[span]))


def find(board: Board, query: Mapping[str, Any]) -> Board | SearchResult:
    """Filter the board by the team name in `q`, and order it by `sort` (reversed by a minus)."""
    words, sort = _plain(query.get("q", "").strip()), query.get("sort") or "rank"
    if not words and sort == "rank":
        return board
    column, key_of = (_ORDERS | _cell_orders(board)).get(sort.removeprefix("-"), _ORDERS["rank"])
    rows = _named_places(board, column) if words or column == _NAME else board.places(column)
    keys = {
        (row[0], row[1]): key_of(row[2], row[1])
        for row in rows
        if not words or words in _plain(row[-1])
    }
    present = [place for place, key in keys.items() if key is not None]
    present.sort(key=keys.__getitem__, reverse=sort[0] == "-")
    return SearchResult(board, present + [place for place, key in keys.items() if key is None])


def named(board: Board, names: Sequence[str]) -> list[Standing | None]:
    """Find each team's row by its whole name: as typed, or else without case and accents."""
    rows = _named_places(board, _NAME)

    def row_of(name: str) -> Standing | None:
        plain = _plain(name)
        exact = (row for row in rows if row[-1] == name)
        found = next(chain(exact, (row for row in rows if _plain(row[-1]) == plain)), None)
        return next(iter(board.standings_at({found[0]: found[1]})), None) if found else None

    return [row_of(name) if name else None for name in names]


def _named_places(board: Board, column: str) -> list[tuple[Any, ...]]:
    """As `Board.places` for one column, with the name that the board shows as the last value."""
    rows = board.places(*dict.fromkeys([column, _NAME]))
    if names := board.names_at_close:
        return [(*row[:-1], names.get(row[0], row[-1])) for row in rows]
    return rows


def _plain(name: str) -> str:
    """Strip a name's case and accents, so that `equipe` finds `Équipe` and sorts beside it."""
    folded = fold(name)
    if folded.isascii():
        return folded
    return "".join(c for c in unicodedata.normalize("NFD", folded) if not unicodedata.combining(c))


def cell_signs(board: Board) -> dict[str, int]:
    """For each breakdown column's `sort` name: -1 where higher is better, else 1."""
    tasks = board.release.terms.spec.tasks if board.columns else ()
    higher = {task.name: metric_of(task).higher_is_better for task in tasks}
    return {f"part{i}": -1 if higher[task] else 1 for i, (task, _) in enumerate(board.columns, 1)}


def _cell_orders(board: Board) -> dict[str, _Order]:
    def best_first(column: tuple[str, str | None], sign: int, figure: Any, _: object) -> Any:
        score = cell_of(read_figure(figure), column)
        return None if score is None else sign * score

    return {
        name: _Order(str(board.parts), partial(best_first, column, sign))
        for (name, sign), column in zip(cell_signs(board).items(), board.columns, strict=True)
    }
