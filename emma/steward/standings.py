"""The board as the log proves it, for the bands."""

from dataclasses import dataclass

from emma.ledger.replay import Account, LogState, Release, Team
from emma.metrics import higher_is_better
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


def rows_of(log: LogState, release: Release, *, closed: bool) -> list[Row]:
    """Best first, and the earlier attempt first among equals."""
    found = (_row(log.teams[team], account, closed) for team, account in release.accounts.items())
    sign = -1 if higher_is_better(release.sealed().terms.spec) else 1
    return sorted(
        filter(None, found),
        key=lambda row: (sign * row.figure.score, release.attempts[row.attempt].index),
    )


def field_of(log: LogState, release: Release, *, closed: bool) -> Field:
    rows = rows_of(log, release, closed=closed)
    labelled_file = release.sealed().generator is None

    def is_ranked(team: Team) -> bool:
        return not (team.baseline or team.disqualified or (team.operator and labelled_file))

    return Field(
        tuple(row.attempt for row in rows if is_ranked(row.team)),
        sum(row.looks for row in rows),
        next((row.attempt for row in rows if row.team.baseline), None),
        max((row.entry for row in rows), default=0),
    )


def _row(team: Team, account: Account, closed: bool) -> Row | None:
    if closed:
        if (final := account.final) and final.event.figure:
            return Row(team, final.event.attempt, final.event.figure, 1, final.index)
    elif (row := account.row) and row.event.best and row.event.board:
        return Row(team, row.event.best, row.event.board, row.event.ranking_looks, row.index)
    return None
