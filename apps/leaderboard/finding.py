"""Searching and sorting a board. A row keeps its rank wherever it lands."""

from collections.abc import Callable, Mapping
from typing import Any

from apps.accounts.models import fold
from apps.leaderboard.standings import Board, Standing
from emma.metrics import get_metric

# Each column's first click gives the order that a reader wants most: A to Z, or the most first.
_KEYS: dict[str, Callable[[Standing], Any]] = {
    "rank": lambda row: row.rank,
    "team": lambda row: fold(row.team),
    "looks": lambda row: -row.looks,
    "ranking_looks": lambda row: -row.ranking_looks,
}


def find(board: Board, query: Mapping[str, Any]) -> Board | list[Standing]:
    """`q` is part of a team's name. `sort` is a column, with a minus sign to reverse it."""
    words, sort = fold(query.get("q", "").strip()), query.get("sort") or "rank"
    if not words and sort == "rank":
        return board
    rows = [row for row in board if not words or words in fold(row.team)]
    key = (_KEYS | _cell_keys(board)).get(sort.removeprefix("-"), _KEYS["rank"])
    present = sorted((r for r in rows if key(r) is not None), key=key, reverse=sort[0] == "-")
    return present + [row for row in rows if key(row) is None]


def cell_signs(board: Board) -> dict[str, int]:
    """By the name that sorts a breakdown column: -1 where higher is better, else 1."""
    tasks = board.release.terms.spec.tasks if board.columns else ()
    higher = {task.name: get_metric(task.metric).higher_is_better for task in tasks}
    return {f"part{i}": -1 if higher[task] else 1 for i, (task, _) in enumerate(board.columns, 1)}


def _cell_keys(board: Board) -> dict[str, Callable[[Standing], Any]]:
    def best_first(column: tuple[str, str | None], sign: int) -> Callable[[Standing], Any]:
        return lambda row: None if (score := row.cell(*column)) is None else sign * score

    signs = cell_signs(board).items()
    return {
        name: best_first(column, sign)
        for (name, sign), column in zip(signs, board.columns, strict=True)
    }
