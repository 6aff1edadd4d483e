"""A board's rows for programs and spreadsheets."""

from collections.abc import Iterable
from typing import Any

import msgspec
from django.http import HttpResponse

from apps.leaderboard.spreadsheet import attachment, csv_response
from apps.leaderboard.standings import Board, Kind, Standing

_CSV_HEADER = [
    "rank",
    "team",
    "score",
    "low",
    "high",
    "looks",
    "ranking_looks",
    "kind",
    "band",
    "badges",
    "team_id",
    "predictions_hash",
    "entry_hash",
]


def records(board: Board, rows: Iterable[Standing]) -> list[dict[str, Any]]:
    """As `api.RowSerializer` describes them."""
    kind, parts = _kind(board), _breakdown_kind(board)
    return [
        {
            "rank": row.rank,
            "team": row.team,
            "score": row.figure.score if row.figure else None,
            "interval": row.figure.interval if row.figure else None,
            "looks": row.looks,
            "ranking_looks": row.ranking_looks,
            "kind": kind,
            "band": row.band,
            "badges": row.badges,
            "team_id": row.team_id,
            "disqualified_for": row.disqualified_for or None,
            "ship": row.ship,
            "breakdown": row.breakdown,
            "breakdown_kind": parts,
            "predictions_hash": row.predictions_hash,
            "entry_hash": row.entry_hash,
        }
        for row in rows
    ]


def as_json(board: Board) -> HttpResponse:
    release = board.release
    whole = {
        "benchmark": release.benchmark.slug,
        "release": release.number,
        "release_hash": release.seal.commitment if release.sealed else None,
        "results": records(board, board),
    }
    return attachment(_filename(board, "json"), msgspec.json.encode(whole), "application/json")


def as_csv(board: Board) -> HttpResponse:
    kind, columns = _kind(board), board.columns
    parts = [" ".join(filter(None, (_breakdown_kind(board), *column))) for column in columns]
    rows = (
        (
            row.rank,
            row.team,
            *((row.figure.score, *row.figure.interval) if row.figure else (None, None, None)),
            row.looks,
            row.ranking_looks,
            kind,
            row.band,
            " ".join(row.badges),
            row.team_id,
            row.predictions_hash,
            row.entry_hash,
            *[row.cell(*column) for column in columns],
        )
        for row in board
    )
    return csv_response(_filename(board, "csv"), _CSV_HEADER + parts, rows)


def _kind(board: Board) -> str:
    return board.release.reserve_kind if board.kind == Kind.TEST else board.kind.value


def _breakdown_kind(board: Board) -> str:
    return _kind(board) if board.kind == Kind.TEST else "validation"


def _filename(board: Board, ending: str) -> str:
    return f"{board.release.benchmark.slug}-{board.release.number}-{_kind(board)}.{ending}"
