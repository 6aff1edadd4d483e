"""Replays the benchmark, its policy and its teams."""

from emma import rules
from emma.errors import BadInput
from emma.ledger.entries import LogEntry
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
from emma.ledger.replay.records import (
    Forbidden,
    LoggedBenchmark,
    LoggedRelease,
    LoggedTeam,
    apply,
    forbid,
)
from emma.rules import ReleaseStage, TeamKind, TeamProfile
from emma.terms import Policy


@apply.register
def create(event: BenchmarkCreated, state: LoggedBenchmark, entry: LogEntry) -> None:
    if entry.index > 0:
        raise Forbidden("the benchmark was already created")
    state.benchmark = event.benchmark


@apply.register
def change_policy(event: PolicyChanged, state: LoggedBenchmark, entry: LogEntry) -> None:
    try:
        state.policy = Policy(per_day=event.per_day, budget=event.budget)
    except BadInput as error:
        raise Forbidden(str(error).rstrip(".")) from error


@apply.register
def set_deadline(event: DeadlineSet, state: LoggedBenchmark, entry: LogEntry) -> None:
    if event.deadline is not None and event.deadline.tzinfo is None:
        raise Forbidden("the deadline has no time zone")
    state.release(event.release).deadline = event.deadline


@apply.register
def admit(event: TeamAdmitted, state: LoggedBenchmark, entry: LogEntry) -> None:
    if event.team in state.teams:
        raise Forbidden(f"team {event.team!r} was already admitted")
    kind = TeamKind.OPERATOR if event.operator_team else TeamKind.TEAM
    state.teams[event.team] = TeamProfile(event.team, TeamKind.BASELINE if event.baseline else kind)


@apply.register
def mark(event: TeamMarked, state: LoggedBenchmark, entry: LogEntry) -> None:
    team = state.team(state.successor(event.team))
    if team.kind is TeamKind.TEAM:
        team.kind = TeamKind.OPERATOR


@apply.register
def disqualify(event: TeamDisqualified, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.team(event.team).disqualified = True


@apply.register
def grant(event: SlotGranted, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    state.team_state(release, state.successor(event.team)).grants.append(entry.time)


@apply.register
def merge(event: TeamsMerged, state: LoggedBenchmark, entry: LogEntry) -> None:
    team, into = state.team(event.team), state.team(event.into)
    releases = [
        (
            release.stage,
            release.teams.get(event.team) or LoggedTeam(team),
            release.teams.get(event.into) or LoggedTeam(into),
        )
        for release in state.releases.values()
    ]
    forbid(rules.refuse_merge(team, into, releases))
    team.merged_into = event.into
    if team.kind is TeamKind.OPERATOR:  # or a merge would be a way round pre-registration
        into.kind = team.kind
    for release in state.releases.values():
        if (
            release.stage is not ReleaseStage.CLOSED
        ):  # test scores stay with the teams that earned them
            theirs = release.teams.pop(event.team, None) or LoggedTeam(team)
            _absorb(release, theirs, state.team_state(release, event.into), event.into)


def _absorb(release: LoggedRelease, theirs: LoggedTeam, ours: LoggedTeam, into: str) -> None:
    ours.pick = rules.merged_pick(theirs, ours)
    attempts = [release.attempts[each] for each in (*ours.attempts, *theirs.attempts)]
    for attempt in attempts:
        attempt.team = into
    ours.set_attempts(sorted(attempts, key=lambda attempt: attempt.index))
    ours.grants += theirs.grants
    ours.row = ours.row or theirs.row
    ours.merges += 1 + theirs.merges
    ours.restated += theirs.restated
    ours.disputed |= theirs.disputed
