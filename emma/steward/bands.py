"""Rebuilds the board from the co-steward's copy of the log, to compute its bands of ties."""

from dataclasses import dataclass

from emma import rules
from emma.ledger.replay import LogState
from emma.ledger.replay.records import LoggedRelease, LoggedTeam
from emma.rules import TeamKind, TeamProfile
from emma.stats.figures import Figure
from emma.values import Value


class BoardToCompare(Value, frozen=True):
    attempts: tuple[str, ...]  # of the ranked rows, best first
    looks: int
    baseline: str | None
    last_entry: int  # a row that is written again loses its band, even if it has not moved


@dataclass(frozen=True)
class _BoardRow:
    team: TeamProfile
    attempt: str
    figure: Figure
    looks: int
    entry: int
    disputed: bool


def _rows_of(log: LogState, release: LoggedRelease, *, closed: bool) -> list[_BoardRow]:
    """Return the board's rows, best first, with the earlier attempt first on a tie."""
    found = (_row(log.teams[team], state, closed) for team, state in release.teams.items())
    spec = release.sealed().terms.spec
    return sorted(
        filter(None, found),
        key=lambda row: (
            rules.sort_key(spec, row.figure.score),
            release.attempts[row.attempt].index,
        ),
    )


def board_to_compare(log: LogState, release: LoggedRelease, *, closed: bool) -> BoardToCompare:
    rows = _rows_of(log, release, closed=closed)
    knows = rules.operator_knows_labels(release.custody, release.sealed().generator)
    return BoardToCompare(
        tuple(
            row.attempt
            for row in rows
            if rules.has_rank(row.team, operator_knows_labels=knows, disputed=row.disputed)
        ),
        sum(row.looks for row in rows),
        next((row.attempt for row in rows if row.team.kind is TeamKind.BASELINE), None),
        max((row.entry for row in rows), default=0),
    )


def _row(team: TeamProfile, state: LoggedTeam, closed: bool) -> _BoardRow | None:
    if closed:
        if (final := state.final) and final.event.figure:
            return _BoardRow(
                team, final.event.attempt, final.event.figure, 1, final.index, state.disputed
            )
    elif (row := state.row) and row.event.best and row.event.board:
        return _BoardRow(
            team,
            row.event.best,
            row.event.board,
            row.event.ranking_looks,
            row.index,
            state.disputed,
        )
    return None
