"""Searches and sorts a board. Each row keeps its rank, whatever the order."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from apps.accounts.models import fold
from apps.leaderboard.standings import Board, Standing, cell_of, read_figure
from emma.metrics import metric_of


class _Order(NamedTuple):
    column: str
    key: Callable[[Any, int], Any]  # from its value and the row's place; None puts the row last


# Each column's first click gives the order that a reader wants most: A to Z, or the most first.
_ORDERS = {
    "rank": _Order("unranked", lambda unranked, place: None if unranked else place),
    "team": _Order("entrant__name", lambda name, _: _plain(name)),
    "looks": _Order("looks", lambda looks, _: -looks),
    "ranking_looks": _Order("ranking_looks", lambda looks, _: -looks),
}


@dataclass(frozen=True)
class SearchResult:
    """The rows that match, in the order asked for. Only a slice of them is read in full."""

    board: Board
    places: Sequence[tuple[int, int]]  # each entrant, with its place on the board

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
    rows = board.places(column, "entrant__name") if words else board.places(column)
    keys = {
        (row[0], place): key_of(row[1], place)
        for place, row in enumerate(rows, 1)
        if not words or words in _plain(row[2])
    }
    present = [place for place, key in keys.items() if key is not None]
    present.sort(key=keys.__getitem__, reverse=sort[0] == "-")
    return SearchResult(board, present + [place for place, key in keys.items() if key is None])


def _plain(name: str) -> str:
    """Without case or accents, so that `equipe` finds `Équipe` and sorts beside it."""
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
    def best_first(column: tuple[str, str | None], sign: int, figure: Any, _: int) -> Any:
        score = cell_of(read_figure(figure), column)
        return None if score is None else sign * score

    return {
        name: _Order(str(board.parts), partial(best_first, column, sign))
        for (name, sign), column in zip(cell_signs(board).items(), board.columns, strict=True)
    }
