"""Rules for ranking looks, board rows, final entries and re-scoring."""

from emma.ledger.entries import Entry
from emma.ledger.events.attempts import (
    AttemptRanked,
    FinalChosen,
    FinalScored,
    PromotionFailed,
    PromotionRequested,
)
from emma.ledger.events.oversight import Rescored, RescoreRequested
from emma.ledger.replay.records import (
    Account,
    Attempt,
    Benchmark,
    Forbidden,
    Logged,
    Ranking,
    Release,
    Stage,
    Status,
)
from emma.ledger.replay.rules import rule
from emma.terms import Part


@rule
def promote(state: Benchmark, event: PromotionRequested, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.OPEN)
    attempt, account = _scored(release, event.attempt)
    seal = release.sealed()
    allowed = seal.terms.ranking_looks if seal.part_rows[Part.RANKING] else 0
    if attempt.ranking is not Ranking.NONE:
        raise Forbidden(f"attempt {attempt.id!r} was already promoted")
    if account.ranking_looks >= allowed:
        raise Forbidden(f"team {attempt.team!r} has spent its {allowed} ranking looks")
    attempt.ranking = Ranking.DUE
    release.promotions[attempt.id] = attempt
    account.ranking_looks += 1


@rule
def fail_promotion(state: Benchmark, event: PromotionFailed, entry: Entry) -> None:
    release = state.release(event.release)
    attempt, account = _scored(release, event.attempt)
    if attempt.ranking is not Ranking.DUE:
        raise Forbidden(f"attempt {attempt.id!r} awaits no ranking")
    attempt.ranking, attempt.first = Ranking.NONE, False
    del release.promotions[attempt.id]
    account.ranking_looks -= 1


@rule
def rank(state: Benchmark, event: AttemptRanked, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.OPEN, Stage.CLOSING)
    attempt, _ = _scored(release, event.attempt)
    account = _owner(state, release, attempt, event.team)
    if attempt.ranking is Ranking.DUE:
        del release.promotions[attempt.id]
    elif attempt.ranking is Ranking.DONE:
        # An old statement stays validly signed, so a merge must not let one be logged again.
        stale = account.row is not None and event.ranking_looks < account.row.event.ranking_looks
        if account.restated >= account.merges or stale:
            raise Forbidden(f"attempt {attempt.id!r} was already ranked")
        account.restated += 1
    elif attempt.first:  # the custodian ranked it before it learnt of a merge
        account.ranking_looks += 1
    else:
        raise Forbidden(f"attempt {attempt.id!r} was never promoted")
    attempt.ranking = Ranking.DONE
    account.row = Logged(entry.index, event)


@rule
def choose_final(state: Benchmark, event: FinalChosen, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.OPEN)
    attempt = _finalist(release, event.attempt)
    _owner(state, release, attempt, event.team).chosen = attempt.id


@rule
def score_final(state: Benchmark, event: FinalScored, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.CLOSING)
    attempt = _finalist(release, event.attempt)
    account = _owner(state, release, attempt, event.team)
    # A merge may bring a second choice, and an appeal may end with the chosen attempt unusable.
    chosen = release.attempts.get(account.chosen or "", attempt)
    if chosen is not attempt and not (account.merges or chosen.appeal_upheld):
        raise Forbidden(f"the team chose attempt {account.chosen!r} as its final entry")
    account.final = Logged(entry.index, event)


@rule
def request_rescore(state: Benchmark, event: RescoreRequested, entry: Entry) -> None:
    state.release(event.release)
    state.team(event.team)


@rule
def rescore(state: Benchmark, event: Rescored, entry: Entry) -> None:
    accounts, team = state.release(event.release).accounts, state.team(event.team).id
    accounts[team if team in accounts else state.successor(team)].disputed |= not event.matches


def _scored(release: Release, attempt_id: str) -> tuple[Attempt, Account]:
    attempt = release.attempt(attempt_id)
    if attempt.status is not Status.SCORED:
        raise Forbidden(f"attempt {attempt.id!r} is {attempt.status}, not scored")
    return attempt, release.accounts[attempt.team]


def _finalist(release: Release, attempt_id: str) -> Attempt:
    attempt = release.attempt(attempt_id)
    if not attempt.may_be_final:
        raise Forbidden(f"attempt {attempt.id!r} has no verdict that lets it be a final entry")
    return attempt


def _owner(state: Benchmark, release: Release, attempt: Attempt, team: str) -> Account:
    account = release.accounts[attempt.team]
    if state.successor(team) != state.successor(attempt.team):
        raise Forbidden(f"attempt {attempt.id!r} belongs to another team")
    if account.final is not None:
        raise Forbidden("the team's final entry was already scored")
    return account
