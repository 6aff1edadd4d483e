"""Rules for the benchmark, its policy and its teams."""

from emma.errors import BadInput
from emma.ledger.entries import Entry
from emma.ledger.events.governance import (
    BenchmarkCreated,
    DeadlineSet,
    PolicyChanged,
    SlotGranted,
    TeamAdmitted,
    TeamDisqualified,
    TeamMarked,
    TeamsMerged,
)
from emma.ledger.replay.records import Account, Benchmark, Forbidden, Stage, Team
from emma.ledger.replay.rules import rule
from emma.terms import Policy


@rule
def create(state: Benchmark, event: BenchmarkCreated, entry: Entry) -> None:
    if entry.index > 0:
        raise Forbidden("the benchmark was already created")
    state.benchmark = event.benchmark


@rule
def change_policy(state: Benchmark, event: PolicyChanged, entry: Entry) -> None:
    try:
        state.policy = Policy(per_day=event.per_day, budget=event.budget)
    except BadInput as error:
        raise Forbidden(str(error).rstrip(".")) from error


@rule
def set_deadline(state: Benchmark, event: DeadlineSet, entry: Entry) -> None:
    if event.deadline is not None and event.deadline.tzinfo is None:
        raise Forbidden("the deadline has no time zone")
    state.release(event.release).deadline = event.deadline


@rule
def admit(state: Benchmark, event: TeamAdmitted, entry: Entry) -> None:
    if event.team in state.teams:
        raise Forbidden(f"team {event.team!r} was already admitted")
    state.teams[event.team] = Team(event.team, event.operator_team, event.baseline)


@rule
def mark(state: Benchmark, event: TeamMarked, entry: Entry) -> None:
    state.team(state.successor(event.team)).operator = True


@rule
def disqualify(state: Benchmark, event: TeamDisqualified, entry: Entry) -> None:
    state.team(event.team).disqualified = True


@rule
def grant(state: Benchmark, event: SlotGranted, entry: Entry) -> None:
    team = state.team(state.successor(event.team))
    state.release(event.release).accounts[team.id].grants.append(entry.time)


@rule
def merge(state: Benchmark, event: TeamsMerged, entry: Entry) -> None:
    team, into = state.team(event.team), state.team(event.into)
    if team is into or team.merged_into is not None or into.merged_into is not None:
        raise Forbidden("a merge needs two teams, neither of them merged away already")
    if team.operator != into.operator:
        outsider = into if team.operator else team
        accounts = (release.accounts.get(outsider.id) for release in state.releases.values())
        if any(account and account.attempts for account in accounts):
            raise Forbidden("an outsider's attempts cannot become those of the operator's team")
    team.merged_into = into.id
    into.operator |= team.operator  # or a merge would be a way round pre-registration
    for release in state.releases.values():
        ours, theirs = release.accounts.get(into.id), release.accounts.get(team.id)
        if release.stage is Stage.CLOSED or any(side and side.final for side in (ours, theirs)):
            continue  # test scores stay with the teams that earned them
        _absorb(release.accounts[into.id], release.accounts.pop(team.id, Account()), into.id)


def _absorb(account: Account, other: Account, team: str) -> None:
    for attempt in other.attempts:
        attempt.team = team
    account.attempts = sorted(account.attempts + other.attempts, key=lambda each: each.index)
    account.slots = sorted(account.slots + other.slots)
    account.grants += other.grants
    account.looks += other.looks
    account.ranking_looks += other.ranking_looks
    account.row = account.row or other.row
    account.merges += 1 + other.merges
    account.restated += other.restated
    account.disputed |= other.disputed
