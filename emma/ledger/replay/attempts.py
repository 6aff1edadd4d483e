"""Replays attempts: their acceptance, their one outcome, and appeals."""

from emma import rules
from emma.ledger.entries import LogEntry
from emma.ledger.events.attempts import AttemptAccepted, AttemptFailed, AttemptJudged, may_be_final
from emma.ledger.events.oversight import AppealDecided, AppealFiled
from emma.ledger.replay.records import (
    Forbidden,
    LoggedAttempt,
    LoggedBenchmark,
    LoggedRelease,
    apply,
    forbid,
)
from emma.rules import AttemptStatus, ReleaseStage, TeamKind


@apply.register
def accept(event: AttemptAccepted, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    team = state.team_state(release, event.team)
    stage = state.release_state(release)
    if event.late:
        shares_rows = state.has_live_reused_rows()
        forbid(rules.refuse_late_attempt(stage, team, entry.time, shares_rows=shares_rows))
    else:
        forbid(rules.refuse_attempt(stage, team, entry.time, event.received_at))
        if release.superseded_by is not None:
            raise Forbidden(f"release {release.id!r} was superseded")
        release.logged_late += release.deadline is not None and entry.time > release.deadline
    if event.attempt in release.attempts:
        raise Forbidden(f"attempt {event.attempt!r} was already accepted")
    _check_registration(state, event)
    _check_origin(state, release, event)

    attempt = LoggedAttempt(
        event.attempt,
        late=event.late,
        index=entry.index,
        sender=event.team,
        team=event.team,
        digest=event.digest,
        registration=event.registration,
    )
    release.attempts[attempt.id] = release.pending[attempt.id] = attempt
    team.accept(attempt, entry.time)


@apply.register
def judge(event: AttemptJudged, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    attempt = _pending(release, event.attempt)
    if event.digest != attempt.digest:
        raise Forbidden("the predictions that were judged are not those that were accepted")
    if not event.spent and (event.refusal is None or event.figure is not None):
        raise Forbidden("a scored attempt is always spent")
    if release.teams[attempt.team].final is not None and not attempt.late:
        raise Forbidden("the team's final entry was already scored")

    attempt.has_predictions = may_be_final(event)
    attempt.score = event.figure.score if event.figure else None
    outcome = AttemptStatus.REFUSED if event.refusal else AttemptStatus.SCORED
    _settle(state, release, attempt, outcome, spent=event.spent)


@apply.register
def fail(event: AttemptFailed, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    _settle(state, release, _pending(release, event.attempt), AttemptStatus.FAILED, spent=False)


@apply.register
def file_appeal(event: AppealFiled, state: LoggedBenchmark, entry: LogEntry) -> None:
    attempt = state.release(event.release).attempt(event.attempt)
    if attempt.status is not AttemptStatus.REFUSED or attempt.appeal_open:
        raise Forbidden("only a refused attempt with no open appeal can be appealed")
    attempt.appeal_open = True


@apply.register
def decide_appeal(event: AppealDecided, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    attempt = release.attempt(event.attempt)
    if not attempt.appeal_open:
        raise Forbidden(f"attempt {attempt.id!r} has no open appeal")
    state.require_not_removed(entry.actor)
    if event.upheld:
        team = release.teams[attempt.team]
        forbid(rules.refuse_upheld_appeal(state.release_state(release), team, attempt, entry.time))
        attempt.appeal_upheld = True
        release.pending[attempt.id] = attempt
        team.accept(attempt, entry.time)
    attempt.appeal_open = False


def _pending(release: LoggedRelease, attempt_id: str) -> LoggedAttempt:
    attempt = release.attempt(attempt_id)
    if attempt.status is not AttemptStatus.PENDING:
        raise Forbidden(f"attempt {attempt.id!r} already has an outcome")
    return attempt


def _settle(
    state: LoggedBenchmark,
    release: LoggedRelease,
    attempt: LoggedAttempt,
    outcome: AttemptStatus,
    *,
    spent: bool,
) -> None:
    team = release.teams[attempt.team]
    promoted = rules.holds_ranking_look(state.release_state(release), team, attempt, outcome)
    team.settle(attempt, outcome, spent=spent, promoted=promoted)
    del release.pending[attempt.id]
    if promoted:
        release.to_rank[attempt.id] = attempt


def _check_registration(state: LoggedBenchmark, event: AttemptAccepted) -> None:
    required = state.team(event.team).kind is TeamKind.OPERATOR
    if event.registration is None:
        if required:
            raise Forbidden("an attempt by the operator's team needs a registration")
        return
    registration = state.registration(event.registration)
    filed = registration.filed
    if filed.release != event.release or state.successor(filed.team) != event.team:
        raise Forbidden("the registration belongs to another team or release")
    if required and not state.pre_registered(registration):
        raise Forbidden("the registration was withdrawn, or not signed off before the opening")


def _check_origin(state: LoggedBenchmark, release: LoggedRelease, event: AttemptAccepted) -> None:
    if event.carried_from is None:
        return
    earlier = state.release(event.carried_from.release)
    origin = earlier.attempt(event.carried_from.attempt)
    earlier.require(ReleaseStage.CLOSED)
    track = release.sealed().terms.track
    if not track.runs_uploads or earlier.sealed().terms.track is not track:
        raise Forbidden("only a model can be carried over")
    if (state.successor(origin.team), origin.digest) != (event.team, event.digest):
        raise Forbidden("the model that is carried over is not one that this team uploaded")
