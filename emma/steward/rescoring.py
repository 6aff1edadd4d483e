"""Re-scores rows from the steward's own copies, against what the public board shows."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import count

from emma.custody.rescoring import Claim, Shown, draw_sample, rescore
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.ledger.errors import Unverified
from emma.ledger.events.oversight import Rescored
from emma.ledger.replay import Release, Stage
from emma.steward.actions import own_release
from emma.steward.messages import Answer, Stated
from emma.steward.steward import Steward
from emma.terms import Track
from emma.values import Value

_PAGE = 1000


class _Row(Shown, frozen=True):
    team_id: str = ""


class _Page(Value, frozen=True):
    results: list[_Row]
    next: str | None


def requested(steward: Steward) -> Iterator[Answer]:
    """Answers to the log's requests, one release at a time. It syncs before it returns."""
    for release in steward.own_releases():
        if _asked(steward, release, {}):
            board = _public_board(steward, release)
            return _answers(steward, release, _asked(steward, release, board))
    return iter(())


def check_board(steward: Steward, number: int | None = None) -> list[Rescored]:
    """Every team of the operator's, and a sample of the rest that the server does not draw."""
    with steward.turn():
        release = _latest_opened(steward) if number is None else own_release(steward, number)
        board = _public_board(steward, release)
        claims = [
            each for team in release.accounts if (each := _claim(steward, release, team, board))
        ]
        teams = steward.log.teams
        chosen = [claim for claim in claims if teams[claim.team].operator]
        chosen += draw_sample([claim for claim in claims if not teams[claim.team].operator])
        results = list(_rescore(steward, release, chosen))
        steward.deliver_all([Stated(signed) for signed in results])
        for team in board:
            account = release.accounts.get(_holder(steward, release, team))
            if not (account and (account.row or account.final)):
                raise Unverified(f"The board shows a row that you never signed, for team {team}.")
    return [signed.statement for signed in results]


def _latest_opened(steward: Steward) -> Release:
    if opened := [each for each in steward.own_releases() if each.stage >= Stage.OPEN]:
        return opened[-1]
    raise BadInput("No release of yours has opened, so there is no board to check.")


def _public_board(steward: Steward, release: Release) -> dict[str, Shown]:
    """Rows that move between pages would pass for missing, so it reads until none has moved."""
    while True:
        before = [astuple(team) for team in steward.log.teams.values()]
        board = _read_board(steward, release)
        steward.witness.sync()
        if before == [astuple(team) for team in steward.log.teams.values()][: len(before)]:
            return board


def _read_board(steward: Steward, release: Release) -> dict[str, Shown]:
    board: dict[str, Shown] = {}
    for number in count(1):
        query = f"release={release.number}&page={number}&page_size={_PAGE}"
        page = steward.remote.public_page(f"leaderboard/?{query}", _Page)
        board |= {row.team_id: Shown(row.score, row.interval, row.ship) for row in page.results}
        if not page.next or number * _PAGE > len(steward.log.teams):
            break
    return board


def _asked(steward: Steward, release: Release, board: dict[str, Shown]) -> list[Claim]:
    asked = [team for each, team in steward.log.rescores if each == release.id]
    teams = dict.fromkeys(_holder(steward, release, team) for team in asked)
    return [claim for team in teams if (claim := _claim(steward, release, team, board))]


def _holder(steward: Steward, release: Release, team: str) -> str:
    """A merge after close leaves test scores with the teams that earned them."""
    return team if team in release.accounts else steward.log.successor(team)


def _claim(steward: Steward, release: Release, team: str, board: dict[str, Shown]) -> Claim | None:
    log, account, shown = steward.log, release.accounts.get(team), board.get(team, Shown())
    if account and release.stage is Stage.CLOSED and (final := account.final):
        upload = log.accepted[release.id, final.event.attempt].event
        return Claim(team, shown, final.index, final.event, [upload])
    if account and release.stage is not Stage.CLOSED and (row := account.row):
        ranked = steward.ranked(release, team)
        uploads = [log.accepted[release.id, each].event for each in ranked]
        looks = row.event.ranking_looks
        restating = account.merges and (row.event.team != team or looks < len(ranked))
        if len(uploads) >= looks and not restating:
            return Claim(team, shown, row.index, row.event, uploads[:looks])
    return None


def _answers(steward: Steward, release: Release, claims: list[Claim]) -> Iterator[Answer]:
    """A model may answer differently each time, so each run that the log asks for is a look."""
    earlier, afresh = steward.memory.records[release.id].rescored, []
    for claim in claims:
        before = earlier.get(claim.entry) if release.sealed().terms.track is Track.MODELS else None
        if before and (claim.shown == claim.due or not before.statement.matches):
            yield Stated(before)
        else:
            afresh.append(claim)
    if afresh:
        yield from map(Stated, _rescore(steward, release, afresh))


def _rescore(steward: Steward, release: Release, claims: list[Claim]) -> Iterator[Signed[Rescored]]:
    for signed in rescore(steward.custodian, release.sealed(), claims):
        steward.memory.say(signed)
        yield signed
