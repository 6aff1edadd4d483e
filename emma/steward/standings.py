"""The board as the log proves it, for the bands."""

from dataclasses import dataclass

from emma import rules
from emma.ledger.replay import LogState
from emma.ledger.replay.records import LoggedRelease, LoggedTeam
from emma.rules import Team, TeamKind
from emma.stats.figures import Figure
from emma.values import Value


class Field(Value, frozen=True):
    attempts: tuple[str, ...]  # behind the ranked rows, top first
    looks: int
    baseline: str | None
    last_entry: int  # a row that is written again loses its band, even if it has not moved


@dataclass(frozen=True)
class Row:
    team: Team
    attempt: str
    figure: Figure
    looks: int
    entry: int


def rows_of(log: LogState, release: LoggedRelease, *, closed: bool) -> list[Row]:
    """Best first, and the earlier attempt first among equals."""
    found = (_row(log.teams[team], state, closed) for team, state in release.teams.items())
    spec = release.sealed().terms.spec
    return sorted(
        filter(None, found),
        key=lambda row: (
            rules.sort_key(spec, row.figure.score),
            release.attempts[row.attempt].index,
        ),
    )


def field_of(log: LogState, release: LoggedRelease, *, closed: bool) -> Field:
    rows = rows_of(log, release, closed=closed)
    knows = rules.operator_knows_labels(release.custody, release.sealed().generator)
    return Field(
        tuple(row.attempt for row in rows if rules.has_rank(row.team, operator_knows_labels=knows)),
        sum(row.looks for row in rows),
        next((row.attempt for row in rows if row.team.kind is TeamKind.BASELINE), None),
        max((row.entry for row in rows), default=0),
    )


def _row(team: Team, state: LoggedTeam, closed: bool) -> Row | None:
    if closed:
        if (final := state.final) and final.event.figure:
            return Row(team, final.event.attempt, final.event.figure, 1, final.index)
    elif (row := state.row) and row.event.best and row.event.board:
        return Row(team, row.event.best, row.event.board, row.event.ranking_looks, row.index)
    return None
