"""The board as an export states it, and its check against the log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from emma import rules
from emma.errors import BadInput, Unverified
from emma.ledger.replay import LogState
from emma.ledger.replay.records import LoggedRelease, LoggedTeam
from emma.rules import ReleaseStage
from emma.stats.figures import Figure
from emma.values import Value

# The reserve of a release with reused rows or self-reported looks gives a validation score.
Kind = Literal["board", "test", "validation"]


class BoardRow(Value, frozen=True):
    release: str
    team: str
    name: str
    kind: Kind
    score: float | None
    interval: tuple[float, float] | None
    looks: int
    ranking_looks: int
    entry: int  # the index of the team's last AttemptRanked, or of its FinalScored
    rank: int | msgspec.UnsetType | None = msgspec.UNSET  # older exports state no ranks


def check_board(rows: Iterable[BoardRow], state: LogState) -> None:
    """Raise `Unverified` if a row differs from the log's latest result, or a team is missing."""
    shown = set()
    for row in rows:
        key = (row.release, row.team, row.kind)
        fault = "appears twice" if key in shown else _fault(row, state)
        if fault:
            raise Unverified(f"The {row.kind} row of team {row.name!r} {fault}.")
        shown.add(key)
    for release in state.releases.values():
        for team, record in release.teams.items():
            kinds = set() if state.teams[team].disqualified else _owed(release, team, record)
            if kinds and not any((release.id, team, kind) in shown for kind in kinds):
                raise Unverified(f"Team {team!r} is missing from release {release.number}'s board.")


def check_ranks(rows: Iterable[BoardRow], state: LogState) -> list[str]:
    """Check the ranks of rows that passed `check_board`.

    Return a notice for each board that could not be checked, as its metric is not installed.
    """
    boards, notes = defaultdict(list), []
    for row in rows:
        boards[row.release, row.kind].append(row)
    for (release_id, kind), board in boards.items():
        if all(row.rank is msgspec.UNSET for row in board):
            continue
        release = state.releases[release_id]
        try:
            ranks = _ranks(board, release, state)
        except BadInput:  # only the metric knows whether higher is better
            notes.append(
                f"The {kind} ranks of release {release.number} were not checked: "
                "its metric is not installed."
            )
            continue
        for row in board:
            if row.rank != (due := ranks.get(row.team)):
                raise Unverified(
                    f"The {kind} row of team {row.name!r} shows rank {row.rank or 'none'}, "
                    f"but the log gives it {due or 'none'}."
                )
    return notes


def _ranks(board: Sequence[BoardRow], release: LoggedRelease, state: LogState) -> dict[str, int]:
    seal = release.sealed()
    knows = rules.operator_knows_labels(release.custody, seal.generator)
    ranked = sorted(
        (rules.sort_key(seal.terms.spec, row.score), row.team)
        for row in board
        if row.score is not None
        and rules.has_rank(
            state.teams[row.team],
            operator_knows_labels=knows,
            disputed=release.teams[row.team].disputed,
        )
    )
    ranks = rules.shared_ranks(key for key, _ in ranked)
    return {team: rank for (_, team), rank in zip(ranked, ranks, strict=True)}


def _source(record: LoggedTeam, kind: Kind) -> tuple[int, Figure | None] | None:
    if kind != "board":
        return (record.final.index, record.final.event.figure) if record.final else None
    return (record.row.index, record.row.event.board) if record.row else None


def _fault(row: BoardRow, state: LogState) -> str | None:
    release = state.releases.get(row.release)
    record = release.teams.get(row.team) if release else None
    if release is None or record is None or (source := _source(record, row.kind)) is None:
        return "has no entry in the log"
    if row.kind not in ("board", _reserve_kind(release)):
        return f"is a {_reserve_kind(release)} score by the log"
    index, figure = source
    if row.entry != index:
        return f"cites entry {row.entry}, but the team's latest is entry {index}"
    logged = (figure.score, figure.interval) if figure else (None, None)
    if (row.score, row.interval) != logged:
        return f"shows {row.score} {row.interval}, but entry {index} says {logged[0]} {logged[1]}"
    if row.looks != record.looks:
        return f"shows {row.looks} looks, but the log has {record.looks}"
    # A look that is spent and not yet answered may be counted or not.
    answered = record.row.event.ranking_looks if record.row else 0
    if row.ranking_looks not in (answered, record.ranking_looks):
        return f"shows {row.ranking_looks} ranking looks, but the log has {record.ranking_looks}"
    return None


def _reserve_kind(release: LoggedRelease) -> Kind:
    return "validation" if release.rows_seen_before else "test"


def _owed(release: LoggedRelease, team: str, record: LoggedTeam) -> set[Kind]:
    """Return the kinds of row that this team may have. Unless empty, the board must show one."""
    if release.stage is ReleaseStage.CLOSED:
        return {_reserve_kind(release)} if record.final and record.final.event.figure else set()
    # A row that came with a merge need not be shown until the custodian has restated it.
    if record.row and record.row.event.board and record.row.event.team == team:
        return {"board", _reserve_kind(release)}
    return set()
