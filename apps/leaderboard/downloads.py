"""A board's rows for programs and spreadsheets."""

from collections.abc import Iterable, Sequence
from uuid import UUID

import msgspec
from django.http import HttpResponse

from apps.leaderboard.models import score_kind
from apps.leaderboard.notes import corrected_scores, extra_slots, merged_names
from apps.leaderboard.spreadsheet import attachment, csv_of_columns
from apps.leaderboard.standings import Board, Kind, Standing, cell_of
from emma.stats.figures import Cell, SecondaryScore, secondary_scores


class Record(msgspec.Struct, gc=False):
    """One row of the board in a download. `api.RowSerializer` describes its fields."""

    rank: int | None
    team: str
    score: float | None
    interval: tuple[float, float] | None
    looks: int
    ranking_looks: int
    kind: str
    band: int | None
    badges: tuple[str, ...]
    team_id: UUID
    disqualified_for: str | None
    ship: bool | None
    breakdown: tuple[Cell, ...]
    breakdown_kind: str
    predictions_hash: str
    entry_hash: str
    also: tuple[SecondaryScore, ...]
    corrected_score: float | None
    merged_with: tuple[str, ...]
    extra_slots: int


def records(board: Board, rows: Iterable[Standing]) -> list[Record]:
    kind, parts, rows = _kind(board), _breakdown_kind(board), list(rows)
    corrected, merged, slots = _adjustments(board, rows)
    return [
        Record(
            row.rank,
            row.team,
            row.figure.score if row.figure else None,
            row.figure.interval if row.figure else None,
            row.looks,
            row.ranking_looks,
            kind,
            row.band,
            row.badges,
            row.team_id,
            row.disqualified_for or None,
            row.ship,
            row.parts.breakdown if row.parts else (),
            parts,
            row.predictions_hash,
            row.entry_hash,
            secondary_scores(row.figure),
            corrected.get(row.entrant),
            merged.get(row.entrant, ()),
            slots.get(row.entrant, 0),
        )
        for row in rows
    ]


def as_json(board: Board) -> HttpResponse:
    release = board.release
    whole = {
        "benchmark": release.benchmark.slug,
        "release": release.number,
        "release_hash": release.seal.commitment if release.sealed else None,
        "results": records(board, board[:]),
    }
    return attachment(_filename(board, "json"), msgspec.json.encode(whole), "application/json")


def as_csv(board: Board) -> HttpResponse:
    columns = csv_columns(board, board[:])
    return csv_of_columns(_filename(board, "csv"), *zip(*columns, strict=True))


def csv_columns(board: Board, rows: Sequence[Standing]) -> list[tuple[str, Sequence[object]]]:
    columns: list[tuple[str, Sequence[object]]] = [
        ("rank", [row.rank for row in rows]),
        ("team", [row.team for row in rows]),
        ("score", [row.figure and row.figure.score for row in rows]),
        ("low", [row.figure and row.figure.interval[0] for row in rows]),
        ("high", [row.figure and row.figure.interval[1] for row in rows]),
        ("looks", [row.looks for row in rows]),
        ("ranking_looks", [row.ranking_looks for row in rows]),
        ("kind", [_kind(board)] * len(rows)),
        ("band", [row.band for row in rows]),
        ("badges", [" ".join(row.badges) for row in rows]),
        ("team_id", msgspec.to_builtins([row.team_id for row in rows])),
        ("predictions_hash", [row.predictions_hash for row in rows]),
        ("entry_hash", [row.entry_hash for row in rows]),
    ]
    for part in board.columns:
        name = " ".join(filter(None, (_breakdown_kind(board), *part)))
        columns.append((name, [cell_of(row.parts, part) for row in rows]))
    also = [{each.metric: each.score for each in secondary_scores(row.figure)} for row in rows]
    for name in dict.fromkeys(name for scores in also for name in scores):
        columns.append((name, [scores.get(name) for scores in also]))
    corrected, merged, slots = _adjustments(board, rows)
    return [
        *columns,
        ("corrected_score", [corrected.get(row.entrant) for row in rows]),
        ("merged_with", ["; ".join(merged.get(row.entrant, ())) for row in rows]),
        ("extra_slots", [slots.get(row.entrant, 0) for row in rows]),
    ]


def _adjustments(
    board: Board, rows: Sequence[Standing]
) -> tuple[dict[int, float], dict[int, tuple[str, ...]], dict[int, int]]:
    """Return three maps by team: scores corrected after close, merged teams' names, extra slots."""
    release, teams = board.release, [row.entrant for row in rows]
    figures = corrected_scores(release, teams) if board.kind == Kind.TEST else ()
    corrected = {team: figure.score for team, figure in figures if figure}
    return corrected, merged_names(release, rows), extra_slots(release)


def _kind(board: Board) -> str:
    return score_kind(board.release, board.kind)


def _breakdown_kind(board: Board) -> str:
    return _kind(board) if board.kind == Kind.TEST else "validation"


def _filename(board: Board, ending: str) -> str:
    return f"{board.release.benchmark.slug}-{board.release.number}-{_kind(board)}.{ending}"
