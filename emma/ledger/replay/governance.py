"""Replays the benchmark, its policy and its teams."""

from emma import rules
from emma.errors import BadInput
from emma.ledger.entries import LogEntry
from emma.ledger.events.governance import (
    AdmissionGranted,
    BenchmarkCreated,
    DeadlineSet,
    LogKeyReplaced,
    PolicyChanged,
    SlotGranted,
    TeamDisqualified,
    TeamEntered,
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
from emma.rules import AttemptStatus, ReleaseStage, TeamKind, TeamProfile
from emma.terms import Policy


@apply.register
def create(event: BenchmarkCreated, state: LoggedBenchmark, entry: LogEntry) -> None:
    if entry.index > 0:
        raise Forbidden("the benchmark was already created")
    state.benchmark = event.benchmark


@apply.register
def replace_key(event: LogKeyReplaced, state: LoggedBenchmark, entry: LogEntry) -> None:
    """Record a change of the log's key. `handovers.keys_of` checks the signatures separately."""
    if event.index != entry.index:
        raise Forbidden(f"it was signed for entry {event.index}")
    state.handovers.append(event)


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
def enter(event: TeamEntered, state: LoggedBenchmark, entry: LogEntry) -> None:
    if event.team in state.teams:
        raise Forbidden(f"team {event.team!r} has entered already")
    kind = TeamKind.OPERATOR if event.operator_team else TeamKind.TEAM
    kind = TeamKind.BASELINE if event.baseline else kind
    state.teams[event.team] = TeamProfile(event.team, kind, admitted=not event.waiting)


@apply.register
def admit(event: AdmissionGranted, state: LoggedBenchmark, entry: LogEntry) -> None:
    team = state.team(event.team)
    forbid(rules.refuse_admission(team, [each.stage for each in state.releases.values()]))
    ranked = _ranked_on_admission(event, state)
    if ranked != ([(event.release, event.attempt)] if event.release or event.attempt else []):
        raise Forbidden("admission ranks the team's best attempt so far, and no other")
    team.admitted = True
    for release_id, attempt_id in ranked:
        release = state.releases[release_id]
        attempt = release.to_rank[attempt_id] = release.attempts[attempt_id]
        release.teams[event.team].set_promoted(attempt, True)


def _ranked_on_admission(event: AdmissionGranted, state: LoggedBenchmark) -> list[tuple[str, str]]:
    ranked = []
    for release in state.releases.values():
        if own := release.teams.get(event.team):
            try:
                best = rules.ranked_on_admission(state.release_state(release), own)
            except BadInput:  # only the metric knows which score is best, and it is not installed
                named = own.attempts.get(event.attempt or "")
                best = named.id if named and named.status is AttemptStatus.SCORED else None
            ranked += [(release.id, best)] if best else []
    return ranked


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
    if theirs.team.name in release.to_correct:
        release.to_correct[into] = release.to_correct.pop(theirs.team.name)
    attempts = [release.attempts[each] for each in (*ours.attempts, *theirs.attempts)]
    for attempt in attempts:
        attempt.team = into
    ours.set_attempts(sorted(attempts, key=lambda attempt: attempt.index))
    ours.grants += theirs.grants
    ours.row = ours.row or theirs.row
    ours.merges += 1 + theirs.merges
    ours.restated += theirs.restated
    ours.disputed |= theirs.disputed
