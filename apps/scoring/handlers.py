"""What the server asks its embedded custodian."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TypeAlias

from apps.audit.models import Log
from apps.benchmarks.custody import embedded, held
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.writing import writing_to
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.leaderboard.standings import Board
from apps.scoring import results
from apps.stewardship.closing import final_entries, record_closing
from apps.stewardship.rescoring import record_rescore, unanswered
from apps.submissions.models import Attempt, Job
from apps.submissions.selectors import attempts_of, ranked_attempts, verdicts
from emma.custody.held import HeldRelease
from emma.custody.rescoring import Claim, Shown, rescore
from emma.custody.statements import Signed
from emma.ledger.events.attempts import AttemptAccepted, AttemptRanked, FinalScored
from emma.ledger.events.releases import ReleaseClosed

# A handler asks the custodian, holding no lock, and returns the step that records the answer.
Recorder: TypeAlias = Callable[[Log, Release], None]

# Told how many final entries are scored, and of how many, if the job runs in this thread.
progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("progress", default=None)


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


def rank(job: Job) -> Recorder:
    attempt = _attempt_of(job)
    ranking = _rank(attempt)
    return lambda log, _: results.record_ranking(log, attempt, ranking)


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


def score_reserve(job: Job) -> Recorder:
    custodian, entries, finals = held(job.release), final_entries(job.release), []
    for team, attempt in entries.items():
        finals.append(custodian.score_final(team, attempt))
        if tell := progress.get():
            tell(len(finals), len(entries))
    closed = custodian.sign(ReleaseClosed(str(job.release.uid), len(finals)))
    return lambda log, release: record_closing(log, release, finals, closed)


def rescore_row(job: Job) -> Recorder:
    with writing_to(job.release) as (_, release):
        assert job.entrant is not None
        if (claim := _claim(release, job.entrant)) is None:
            unanswered(
                release, job.entrant
            ).delete()  # its row is gone, so there is nothing to check
            return lambda *_: None
    [signed] = rescore(embedded(), release.seal, [claim])
    return lambda log, release: record_rescore(log, release, signed)


def _claim(release: Release, entrant: Entrant) -> Claim | None:
    if (row := Board(release).rows.filter(entrant=entrant).first()) is None:
        return None
    statement = row.entry.event
    assert isinstance(statement, AttemptRanked | FinalScored)
    own = attempts_of(release, entrant)
    if isinstance(statement, FinalScored):
        attempts = own.filter(uid=statement.attempt)
    else:
        attempts = own.exclude(ranked_entry=None).order_by("ranked_entry")
    events = (each.accepted_entry.event for each in attempts.select_related("accepted_entry"))
    uploads = [event for event in events if isinstance(event, AttemptAccepted)]
    signed = statement.figure if isinstance(statement, FinalScored) else statement.board
    # A row holds its score twice. Whichever copy has moved is the one to report.
    due, figure = signed.score if signed else None, row.figure
    copies = (figure.score if figure else None, row.score)
    score = next((each for each in copies if each != due), due)
    shown = Shown(score, figure.interval if figure else None, row.ship)
    return Claim(str(entrant.uid), shown, row.entry.index, statement, uploads)


HANDLERS: Mapping[str, Callable[[Job], Recorder]] = {
    Job.Kind.JUDGE: judge,
    Job.Kind.RANK: rank,
    Job.Kind.COMPARE: compare,
    Job.Kind.CLOSE: score_reserve,
    Job.Kind.RESCORE: rescore_row,
}
