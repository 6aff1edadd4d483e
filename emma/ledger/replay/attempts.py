"""Rules for attempts: who may make one, its one outcome, and appeals."""

from datetime import datetime

from emma.guard.cap import WINDOW, allowance
from emma.ledger.entries import Entry
from emma.ledger.events.attempts import AttemptAccepted, AttemptFailed, AttemptJudged, may_be_final
from emma.ledger.events.oversight import AppealDecided, AppealFiled
from emma.ledger.replay.records import (
    Account,
    Attempt,
    Benchmark,
    Forbidden,
    Ranking,
    Release,
    Stage,
    Status,
    Team,
)
from emma.ledger.replay.rules import rule
from emma.terms import Part, Policy, Track


@rule
def accept(state: Benchmark, event: AttemptAccepted, entry: Entry) -> None:
    release, team = state.release(event.release), state.team(event.team)
    release.require(Stage.OPEN)
    if release.superseded_by is not None:
        raise Forbidden(f"release {release.id!r} was superseded")
    if release.deadline is not None and entry.time > release.deadline:
        raise Forbidden("the deadline had passed")
    if team.disqualified or team.merged_into is not None:
        raise Forbidden(f"team {team.id!r} was disqualified or merged into another")
    if event.attempt in release.attempts:
        raise Forbidden(f"attempt {event.attempt!r} was already accepted")
    _check_registration(state, team, event)
    _check_origin(state, release, event)
    account = release.accounts[team.id]
    _check_allowance(state.policy, account, team, entry.time)

    attempt = Attempt(
        event.attempt, entry.index, team.id, team.id, event.digest, event.registration
    )
    release.attempts[attempt.id] = release.pending[attempt.id] = attempt
    account.attempts.append(attempt)
    account.hold(attempt, entry.time)


@rule
def judge(state: Benchmark, event: AttemptJudged, entry: Entry) -> None:
    release = state.release(event.release)
    attempt = _pending(release, event.attempt)
    account = release.accounts[attempt.team]
    if event.digest != attempt.digest:
        raise Forbidden("the predictions that were judged are not those that were accepted")
    if not event.spent and (event.refusal is None or event.figure is not None):
        raise Forbidden("a scored attempt is always spent")
    if account.final is not None:
        raise Forbidden("the team's final entry was already scored")

    del release.pending[attempt.id]
    attempt.may_be_final = may_be_final(event)
    if not event.spent:
        account.refund(attempt)
    if event.refusal is not None:
        attempt.status = Status.REFUSED
        return
    attempt.status, attempt.figure = Status.SCORED, event.figure
    attempt.first = attempt.sender not in release.scored_senders
    release.scored_senders.add(attempt.sender)
    account.looks += 1
    if account.looks == 1 and release.sealed().part_rows[Part.RANKING]:
        attempt.ranking = Ranking.DUE
        release.promotions[attempt.id] = attempt
        account.ranking_looks += 1


@rule
def fail(state: Benchmark, event: AttemptFailed, entry: Entry) -> None:
    release = state.release(event.release)
    attempt = _pending(release, event.attempt)
    del release.pending[attempt.id]
    attempt.status = Status.FAILED
    release.accounts[attempt.team].refund(attempt)


@rule
def file_appeal(state: Benchmark, event: AppealFiled, entry: Entry) -> None:
    attempt = state.release(event.release).attempt(event.attempt)
    if attempt.status is not Status.REFUSED or attempt.appeal_open:
        raise Forbidden("only a refused attempt with no open appeal can be appealed")
    attempt.appeal_open = True


@rule
def decide_appeal(state: Benchmark, event: AppealDecided, entry: Entry) -> None:
    release = state.release(event.release)
    attempt = release.attempt(event.attempt)
    if not attempt.appeal_open:
        raise Forbidden(f"attempt {attempt.id!r} has no open appeal")
    state.require_not_removed(entry.actor)
    if event.upheld:
        release.require(Stage.OPEN, Stage.CLOSING)
        account = release.accounts[attempt.team]
        if attempt.slot is None:
            budget_alone = Policy(per_day=None, budget=state.policy.budget)
            _check_allowance(budget_alone, account, state.team(attempt.team), entry.time)
        attempt.status, attempt.appeal_upheld = Status.PENDING, True
        release.pending[attempt.id] = attempt
        account.hold(attempt, entry.time)
    attempt.appeal_open = False


def _pending(release: Release, attempt_id: str) -> Attempt:
    attempt = release.attempt(attempt_id)
    if attempt.status is not Status.PENDING:
        raise Forbidden(f"attempt {attempt.id!r} already has an outcome")
    return attempt


def _check_registration(state: Benchmark, team: Team, event: AttemptAccepted) -> None:
    required = team.operator and not team.baseline
    if event.registration is None:
        if required:
            raise Forbidden("an attempt by the operator's team needs a registration")
        return
    registration = state.registration(event.registration)
    filed = registration.filed
    if filed.release != event.release or state.successor(filed.team) != team.id:
        raise Forbidden("the registration belongs to another team or release")
    if required and not state.pre_registered(registration):
        raise Forbidden("the registration was withdrawn, or not signed off before unseal")


def _check_origin(state: Benchmark, release: Release, event: AttemptAccepted) -> None:
    if event.carried_from is None:
        return
    earlier = state.release(event.carried_from.release)
    origin = earlier.attempt(event.carried_from.attempt)
    earlier.require(Stage.CLOSED)
    if any(each.sealed().terms.track is not Track.MODELS for each in (earlier, release)):
        raise Forbidden("only a model can be carried over")
    if (state.successor(origin.team), origin.digest) != (event.team, event.digest):
        raise Forbidden("the model that is carried over is not one that this team uploaded")


def _check_allowance(policy: Policy, account: Account, team: Team, now: datetime) -> None:
    slots, per_day, budget = account.slots, policy.per_day, policy.budget
    # `allowance` reads a team's whole history, so it is asked only where a limit is in reach.
    day_full = per_day is not None and len(slots) >= per_day and slots[-per_day] + WINDOW > now
    budget_full = budget is not None and len(slots) >= budget
    if (day_full or budget_full) and (
        refusal := allowance(policy, slots, now, account.grants).refusal()
    ):
        limit = "daily cap" if refusal.retry_at else "budget"
        raise Forbidden(f"team {team.id!r} is over its {limit}")
