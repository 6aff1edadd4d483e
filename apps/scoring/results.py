"""Records a custodian's answers in the log and the database. Callers hold the log's lock."""

from collections.abc import Collection
from typing import Any

from django.db.models import F

from apps.accounts import mail
from apps.audit.models import Entry, Log
from apps.benchmarks.models import Admission, Entrant
from apps.benchmarks.people import overseers_of
from apps.benchmarks.writing import record, record_all, record_signed
from apps.holdouts.services import decide_after_only_look
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.preregistration.selectors import stewards_of
from apps.submissions import queue, states
from apps.submissions.lost import note_lost
from apps.submissions.models import Attempt, Failure, Flag, Job, Status
from apps.submissions.selectors import attempts_of
from emma import rules
from emma.custody.statements import Judgement, Signed
from emma.errors import Reason
from emma.ledger.events.attempts import AttemptFailed, AttemptRanked, PromotionFailed, may_be_final
from emma.values import to_json


def outcome_of(judgement: Judgement) -> rules.AttemptStatus:
    return (
        rules.AttemptStatus.REFUSED
        if judgement.signed.statement.refusal
        else rules.AttemptStatus.SCORED
    )


def record_judgement(
    log: Log,
    attempt: Attempt,
    judgement: Judgement,
    ranking: Signed[AttemptRanked] | None = None,
    state: rules.TeamState | None = None,
) -> None:
    """Record a verdict and, if the attempt turns out to hold a ranking look, its `ranking` too.

    Where a ranking is due and none is given, the custodian is asked for one. Give the team's
    `state` only if nothing has been logged since it was read.
    """
    release, verdict, outcome = attempt.release, judgement.signed.statement, outcome_of(judgement)
    figure, refusal, state = verdict.figure, verdict.refusal, state or _state_now(attempt)
    promoted = rules.holds_ranking_look(
        release.state, state, state.attempts[str(attempt.uid)], outcome
    )
    ranking = ranking if promoted else None
    entries = record_all(log, [judgement.signed, *filter(None, [ranking])])
    changes = {
        "judged_entry": entries[0],
        "status": Status(outcome),
        "reason": refusal.reason.value if refusal else "",
        "detail": refusal.detail if refusal else "",
        "score": figure.score if figure else None,
        "disclosed": to_json(figure),
        "scorer_version": verdict.scorer_version,
        "spent_at": attempt.spent_at if verdict.spent else None,
        "promoted": promoted,
        "is_final": state.pick == str(attempt.uid) and may_be_final(verdict),
        "sketch": judgement.sketch,
    }
    _update(attempt, **changes, **(_ranked(ranking.statement, entries[1]) if ranking else {}))
    if ranking and ranking.statement.best:
        _replace_row(attempt, ranking.statement, entries[1], looks=state.looks + 1)
    elif not (refusal or attempt.late):
        release.rows.filter(entrant=attempt.entrant_id).update(looks=F("looks") + 1)
    if promoted and not ranking:
        queue.enqueue(Job.Kind.RANK, release, attempt)
    _raise_flags(log, attempt, judgement)
    decide_after_only_look(attempt)


def record_ranking(log: Log, attempt: Attempt, signed: Signed[AttemptRanked]) -> None:
    """Record an attempt's ranking score, and the row that the custodian gives its team."""
    ranking, entry = signed.statement, record_signed(log, signed)
    if attempt.ranked_entry_id is None:  # after a merge, the row is restated for a ranked one
        _update(attempt, **_ranked(ranking, entry))
    if ranking.best:  # an undefined score never ranks
        _replace_row(attempt, ranking, entry, looks=_state_now(attempt).looks)


def _state_now(attempt: Attempt) -> rules.TeamState:
    """Read the team again: while the custodian worked, it or the operator may have acted."""
    entrant = attempt.entrant
    columns = "entrant__kind", "entrant__disqualified_for", "entrant__admission"
    rows = states.attempt_rows(attempt.release, entrant, *columns)
    entrant.kind, entrant.disqualified_for, entrant.admission = rows[0][-3:]
    return states.state_from(entrant, rows)


def _ranked(ranking: AttemptRanked, entry: Entry) -> dict[str, Any]:
    score = ranking.figure.score if ranking.figure else None
    return {"ranked_entry": entry, "ranking_score": score}


def _replace_row(attempt: Attempt, ranking: AttemptRanked, entry: Entry, *, looks: int) -> None:
    release, best = attempt.release, attempt
    if ranking.best and ranking.best != str(attempt.uid):
        own = attempts_of(release, attempt.entrant).select_related("entrant")
        best = own.get(uid=ranking.best)
    row = board.new_row(
        release,
        LeaderboardRow.Kind.BOARD,
        best,
        ranking.board,
        entry,
        looks=looks,
        ranking_looks=ranking.ranking_looks,
    )
    board.replace_row(row)
    queue.enqueue(Job.Kind.COMPARE, release)


def record_failure(log: Log, job: Job, lost: str = "") -> None:
    """Give up on a job, through no fault of the team. It gets its slot and ranking look back.

    `lost` is the id of the attempt whose upload the job could not read, if that is the cause.
    """
    attempt = job.attempt
    assert attempt is not None
    release, uid = str(job.release.uid), str(attempt.uid)
    detail = "The server could not score this attempt. It was not spent: send it again."
    # An upload that was never judged is simply sent as a new attempt.
    if lost and (
        needed := job.release.attempts.filter(uid=lost).exclude(judged_entry=None).first()
    ):
        note_lost(job.release, [lost])
        detail = (
            f"The stored upload of attempt {needed.number} is lost, and the query audit needs it. "
            "Send that file again on its page, and then this one. This attempt was not spent."
        )
    if job.kind == Job.Kind.JUDGE:
        record(log, AttemptFailed(release, uid))
        _update(
            attempt,
            status=Status.FAILED,
            reason=Reason.SERVER,
            detail=detail,
            spent_at=None,
            promoted=False,
        )
        if attempt.judged_entry_id is None:  # it has no predictions to score on the reserve
            _update(attempt, is_final=False)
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
    is_known = attempt.entrant.admission in Admission.checked()
    for concern in judgement.concerns.found:
        flag = Flag.objects.create(
            kind=concern.kind,
            detail=concern.detail,
            evidence=concern.evidence,
            salt=judgement.concerns.salt,
            **about,
        )
        flag.others.set(release.benchmark.entrants.filter(uid__in=concern.teams[1:]))
        if _supersede(flag, concern.attempts):
            continue  # its readers have heard of this group
        if concern.kind in Flag.OF_NEW_TEAMS and (is_known or not attempt.entrant.is_admitted):
            continue  # it is no cause for alarm, or is a sign in the queue for admission
        readers = overseers_of if attempt.entrant.kind == Entrant.Kind.TEAM else stewards_of
        mail.send(readers(release.benchmark), "submissions/flag.txt", {"flag": flag})


def _supersede(flag: Flag, attempts: Collection[str]) -> int:
    """Mark the open flags of this kind on `attempts` as superseded, and return their number.

    So a group that grows has one open flag, as when a class all send the starter file. Flags on the
    operator's team have other readers, so they neither supersede nor are superseded.
    """
    if flag.attempt.entrant.kind != Entrant.Kind.TEAM:
        return 0
    earlier = flag.release.flags.filter(kind=flag.kind, attempt__uid__in=attempts, resolved_at=None)
    return earlier.filter(attempt__entrant__kind=Entrant.Kind.TEAM).update(is_superseded=True)


def _update(attempt: Attempt, **changes: object) -> None:
    for name, value in changes.items():
        setattr(attempt, name, value)
    attempt.save(update_fields=changes)
