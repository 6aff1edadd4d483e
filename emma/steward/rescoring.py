"""Re-scores rows from the steward's own copies, against what the public board shows."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import count
from secrets import SystemRandom

from emma import rules
from emma.custody.rescoring import Claim, ShownRow, rescore
from emma.custody.statements import Signed
from emma.errors import BadInput, Unverified
from emma.ledger.events.oversight import Rescored
from emma.ledger.replay.records import LoggedRelease
from emma.rules import ReleaseStage
from emma.steward.actions import own_release
from emma.steward.messages import Answer, Stated
from emma.steward.steward import Steward
from emma.values import Value

_PAGE = 1000


class _Row(ShownRow, frozen=True):
    team_id: str = ""


class _Page(Value, frozen=True):
    results: list[_Row]
    next: str | None


def requested(steward: Steward) -> Iterator[Answer]:
    """Re-score the rows that the log asks for, in the first release that has any."""
    for release in steward.own_releases():
        if _asked(steward, release, {}):
            board = _public_board(steward, release)
            return _answers(steward, release, _asked(steward, release, board))
    return iter(())


def check_board(steward: Steward, number: int | None = None) -> list[Rescored]:
    """Re-score the operator's teams, and a sample of the others drawn on this machine."""
    with steward.locked():
        release = _latest_opened(steward) if number is None else own_release(steward, number)
        board = _public_board(steward, release)
        claims = {
            team: claim
            for team in release.teams
            if (claim := _claim(steward, release, team, board))
        }
        kinds = {team: steward.log.teams[team].kind for team in claims}
        chosen = [claims[team] for team in rules.rescoring_round(kinds, (), SystemRandom())]
        results = list(_rescore(steward, release, chosen))
        steward.deliver_all([Stated(signed) for signed in results])
        for team in board:
            state = release.teams.get(steward.log.owner(release, team))
            if not (state and (state.row or state.final)):
                raise Unverified(f"The board shows a row that you never signed, for team {team}.")
    return [signed.statement for signed in results]


def _latest_opened(steward: Steward) -> LoggedRelease:
    if opened := [each for each in steward.own_releases() if each.stage >= ReleaseStage.OPEN]:
        return opened[-1]
    raise BadInput("No release of yours has opened, so there is no board to check.")


def _public_board(steward: Steward, release: LoggedRelease) -> dict[str, ShownRow]:
    """Read the public board. Retry if a team changed meanwhile, as paging may miss its row."""
    while True:
        before = [astuple(team) for team in steward.log.teams.values()]
        board = _read_board(steward, release)
        steward.follower.sync()
        if before == [astuple(team) for team in steward.log.teams.values()][: len(before)]:
            return board


def _read_board(steward: Steward, release: LoggedRelease) -> dict[str, ShownRow]:
    board: dict[str, ShownRow] = {}
    for number in count(1):
        query = f"release={release.number}&page={number}&page_size={_PAGE}"
        page = steward.remote.public_page(f"leaderboard/?{query}", _Page)
        board |= {row.team_id: ShownRow(row.score, row.interval, row.ship) for row in page.results}
        if not page.next or number * _PAGE > len(steward.log.teams):
            break
    return board


def _asked(steward: Steward, release: LoggedRelease, board: dict[str, ShownRow]) -> list[Claim]:
    asked = [team for each, team in steward.log.rescores if each == release.id]
    teams = dict.fromkeys(steward.log.owner(release, team) for team in asked)
    return [claim for team in teams if (claim := _claim(steward, release, team, board))]


def _claim(
    steward: Steward, release: LoggedRelease, team: str, board: dict[str, ShownRow]
) -> Claim | None:
    log, state, shown = steward.log, release.teams.get(team), board.get(team, ShownRow())
    if state and release.stage is ReleaseStage.CLOSED and (final := state.final):
        upload = log.accepted[release.id, final.event.attempt].event
        return Claim(team, shown, final.index, final.event, [upload])
    if state and release.stage is not ReleaseStage.CLOSED and (row := state.row):
        ranked = steward.ranked(release, team)
        uploads = [log.accepted[release.id, each].event for each in ranked]
        looks = row.event.ranking_looks
        restating = state.merges and (row.event.team != team or looks < len(ranked))
        if len(uploads) >= looks and not restating:
            return Claim(team, shown, row.index, row.event, uploads[:looks])
    return None


def _answers(steward: Steward, release: LoggedRelease, claims: list[Claim]) -> Iterator[Answer]:
    """Yield the result of re-scoring each claim.

    For a model or code, an earlier result is reused where it still applies: the output may vary, so
    each new run would reveal more about the labels.
    """
    earlier, afresh = steward.records.releases[release.id].rescored, []
    for claim in claims:
        before = earlier.get(claim.entry) if release.sealed().terms.track.runs_uploads else None
        if before and (claim.shown == claim.due or not before.statement.matches):
            yield Stated(before)
        else:
            afresh.append(claim)
    if afresh:
        yield from map(Stated, _rescore(steward, release, afresh))


def _rescore(
    steward: Steward, release: LoggedRelease, claims: list[Claim]
) -> Iterator[Signed[Rescored]]:
    for signed in rescore(steward.custodian, release.sealed(), claims):
        steward.records.keep_signed(signed)
        yield signed
