"""What the server asks its embedded custodian."""

from apps.audit.models import Log
from apps.benchmarks.custody import held
from apps.benchmarks.models import Release
from apps.benchmarks.writing import writing_to
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.submissions import results
from apps.submissions.models import Attempt, Job
from apps.submissions.selectors import attempts_of, ranked_attempts, verdicts
from apps.submissions.worker import Recorder, handles
from emma.custody.held import HeldRelease
from emma.custody.statements import Signed
from emma.ledger.events.attempts import AttemptAccepted, AttemptRanked


@handles(Job.Kind.JUDGE)
def judge(job: Job) -> Recorder:
    attempt, custodian = _attempt_of(job), held(job.release)
    accepted = attempt.accepted_entry.event
    assert isinstance(accepted, AttemptAccepted)
    own = attempts_of(job.release, attempt.entrant).exclude(pk=attempt.pk)
    _catch_up(custodian, job.release)
    judgement = custodian.judge(
        accepted, attempt.created_at, verdicts(own), appeal_upheld=attempt.appeal_upheld
    )
    at_once = results.is_ranked_at_once(attempt, judgement)
    ranking = _rank(attempt) if at_once else None

    def record(log: Log, release: Release) -> None:
        attempt.release = release
        results.record_judgement(log, attempt, judgement, promoted=at_once)
        if ranking:
            results.record_ranking(log, attempt, ranking)

    return record


@handles(Job.Kind.RANK)
def rank(job: Job) -> Recorder:
    attempt = _attempt_of(job)
    ranking = _rank(attempt)
    return lambda log, _: results.record_ranking(log, attempt, ranking)


@handles(Job.Kind.COMPARE)
def compare(job: Job) -> Recorder:
    # The lock waits for any writer that saw this job unstarted, and so queued no other.
    with writing_to(job.release) as (_, release):
        kinds = list(LeaderboardRow.Kind) if release.is_closed else [LeaderboardRow.Kind.BOARD]
    answers = []
    for kind in kinds:
        field = board.field_of(release, kind)
        if field.attempts:
            closed = kind == LeaderboardRow.Kind.TEST
            comparison = held(release).compare(
                field.attempts, looks=field.looks, closed=closed, baseline=field.baseline
            )
            answers.append((kind, field.attempts, comparison))

    def record(log: Log, release: Release) -> None:
        for answer in answers:
            board.record_comparison(release, *answer)

    return record


def _attempt_of(job: Job) -> Attempt:
    assert job.attempt is not None
    job.attempt.release = job.release
    return job.attempt


def _rank(attempt: Attempt) -> Signed[AttemptRanked]:
    """For an attempt that is ranked already, as after a merge, this restates the team's row."""
    uid = str(attempt.uid)
    looks = list(dict.fromkeys([*ranked_attempts(attempt.release, attempt.entrant), uid]))
    return held(attempt.release).rank(str(attempt.entrant.uid), uid, looks)


def _catch_up(custodian: HeldRelease, release: Release) -> None:
    """Show this process's monitor what has been judged since it last looked, by any worker."""
    monitor = custodian.monitor
    new = release.attempts.filter(judged_entry__gt=monitor.seen_until).exclude(sketch=b"")
    columns = "judged_entry", "entrant__uid", "uid", "sketch", "created_at"
    for position, team, uid, sketch, at in new.order_by("judged_entry").values_list(*columns):
        monitor.watch(position, str(team), str(uid), bytes(sketch), at)
