"""Recording a custodian's answers, whichever home it has. All of it runs under the lock."""

from django.db.models import F

from apps.accounts import mail
from apps.audit.models import Log
from apps.benchmarks.models import Entrant
from apps.benchmarks.people import overseers_of
from apps.benchmarks.writing import record, record_signed
from apps.holdouts.services import decide_after_only_look
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.preregistration.selectors import stewards_of
from apps.submissions import queue
from apps.submissions.models import Attempt, Failure, Flag, Job, Status
from apps.submissions.selectors import attempts_of
from emma.custody.statements import Judgement, Signed
from emma.errors import Reason
from emma.ledger.events.attempts import AttemptFailed, AttemptRanked, PromotionFailed, may_be_final
from emma.values import to_json


def is_ranked_at_once(attempt: Attempt, judgement: Judgement) -> bool:
    """A team's first scored attempt goes on the board without being promoted.

    It needs no lock: a team's attempts are judged one at a time, and a merge waits for them.
    """
    release, scored = attempt.release, judgement.signed.statement.refusal is None
    earlier = attempts_of(release, attempt.entrant).filter(status=Status.SCORED)
    return scored and bool(release.terms.split.ranking) and not earlier.exists()


def record_judgement(log: Log, attempt: Attempt, judgement: Judgement, *, promoted: bool) -> None:
    verdict = judgement.signed.statement
    figure, refusal = verdict.figure, verdict.refusal
    _update(
        attempt,
        judged_entry=record_signed(log, judgement.signed),
        status=Status.REFUSED if refusal else Status.SCORED,
        reason=refusal.reason.value if refusal else "",
        detail=refusal.detail if refusal else "",
        score=figure.score if figure else None,
        disclosed=to_json(figure),
        scorer_version=verdict.scorer_version,
        spent_at=attempt.spent_at if verdict.spent else None,
        promoted=promoted,
        sketch=judgement.sketch,
    )
    if not may_be_final(verdict):  # a model that was picked, and then failed on appeal
        _update(attempt, is_final=False)
    if not refusal:
        attempt.release.rows.filter(entrant=attempt.entrant_id).update(looks=F("looks") + 1)
    _raise_flags(log, attempt, judgement)
    decide_after_only_look(attempt)


def record_ranking(log: Log, attempt: Attempt, signed: Signed[AttemptRanked]) -> None:
    ranking, release = signed.statement, attempt.release
    entry = record_signed(log, signed)
    if attempt.ranked_entry_id is None:
        score = ranking.figure.score if ranking.figure else None
        _update(attempt, ranked_entry=entry, ranking_score=score)
    if ranking.best is None:
        return  # an undefined score never ranks
    own = attempts_of(release, attempt.entrant)
    # Read again, since the team may have been disqualified while the custodian worked.
    best = own.select_related("entrant").get(uid=ranking.best)
    row = board.new_row(
        release,
        LeaderboardRow.Kind.BOARD,
        best,
        ranking.board,
        entry,
        looks=own.filter(status=Status.SCORED).count(),
        ranking_looks=ranking.ranking_looks,
    )
    board.replace_row(row)
    queue.enqueue(Job.Kind.COMPARE, release)


def record_failure(log: Log, job: Job) -> None:
    """The server's own fault: give back the slot or the ranking look."""
    attempt = job.attempt
    assert attempt is not None
    release, uid = str(job.release.uid), str(attempt.uid)
    if job.kind == Job.Kind.JUDGE:
        record(log, AttemptFailed(release, uid))
        detail = "The server could not score this attempt. It was not spent: send it again."
        _update(attempt, status=Status.FAILED, reason=Reason.SERVER, detail=detail, spent_at=None)
    elif attempt.ranked_entry_id is None:
        record(log, PromotionFailed(release, uid))
        _update(attempt, promoted=False)
    error = job.error or "The worker died each time that it ran this job."
    Failure.objects.create(
        release=job.release, attempt=attempt, kind=job.kind, error=error, at=log.now
    )


def _raise_flags(log: Log, attempt: Attempt, judgement: Judgement) -> None:
    release, refusal = attempt.release, judgement.signed.statement.refusal
    about = {"release": release, "attempt": attempt, "created_at": log.now}
    if refusal and refusal.reason is Reason.CONTEXT:
        Flag.objects.create(
            kind=refusal.reason, detail=refusal.detail, evidence=refusal.evidence, **about
        )
    for concern in judgement.concerns.found:
        flag = Flag.objects.create(
            kind=concern.kind,
            detail=concern.detail,
            evidence=concern.evidence,
            salt=judgement.concerns.salt,
            **about,
        )
        flag.others.set(release.benchmark.entrants.filter(uid__in=concern.teams[1:]))
        readers = overseers_of if attempt.entrant.kind == Entrant.Kind.TEAM else stewards_of
        mail.send(readers(release.benchmark), "submissions/flag.txt", {"flag": flag})


def _update(attempt: Attempt, **changes: object) -> None:
    for name, value in changes.items():
        setattr(attempt, name, value)
    attempt.save(update_fields=changes)
