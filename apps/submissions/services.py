"""What a team does: send an attempt, and act on it once it has been judged."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied

from apps.accounts.models import User
from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.selectors import current_release
from apps.benchmarks.services.entrants import bind_members, enter
from apps.benchmarks.writing import record, writing_to
from apps.submissions import queue
from apps.submissions.models import Attempt, Job, Status
from apps.submissions.selectors import attempts_of, ranking_looks_left, verdicts
from apps.submissions.server import Accepted, ScoringServer, refuse_if_closed
from emma.errors import Reason, Refusal
from emma.ledger.events.attempts import FinalChosen, PromotionRequested, may_be_final


def send(
    user: User, benchmark: Benchmark, file: bytes, fields: Mapping[str, Any]
) -> Accepted | Refusal:
    entrant = enter(user, benchmark, fields.get("team", ""))
    return ScoringServer(current_release(benchmark)).submit(entrant, file, fields, user)


def promote(attempt: Attempt, by: User | None) -> Refusal | None:
    """Spend a ranking look on a scored attempt. Asking again is free."""
    with writing_to(attempt.release) as (log, release):
        attempt.refresh_from_db()
        if attempt.promoted:
            return None
        if refusal := refuse_if_closed(release, log.now):
            return refusal
        if attempt.status != Status.SCORED:
            return _not_eligible(attempt, "put on the board")
        if not ranking_looks_left(release, bind_members(log, attempt.entrant)):
            return Refusal(
                Reason.BUDGET,
                "Your team has no ranking look left on this release. Any attempt can still be "
                "your final entry.",
            )
        record(log, PromotionRequested(str(release.uid), str(attempt.uid)), by)
        attempt.promoted = True
        attempt.save(update_fields=["promoted"])
        queue.enqueue(Job.Kind.RANK, release, attempt)
    return None


def choose_final(attempt: Attempt, by: User | None) -> Refusal | None:
    """Pick the one attempt that is scored on the reserve. The pick can change until close."""
    with writing_to(attempt.release) as (log, release):
        attempt.refresh_from_db()
        if refusal := refuse_if_closed(release, log.now):
            return refusal
        entrant = bind_members(log, attempt.entrant)
        own = attempts_of(release, entrant)
        judged = verdicts(own.filter(pk=attempt.pk, status__in=[Status.SCORED, Status.REFUSED]))
        if not any(may_be_final(verdict) for _, verdict in judged):
            return _not_eligible(attempt, "the final entry")
        if not attempt.is_final:
            record(log, FinalChosen(str(release.uid), str(entrant.uid), str(attempt.uid)), by)
            own.filter(is_final=True).update(is_final=False)
            attempt.is_final = True
            attempt.save(update_fields=["is_final"])
    return None


def original_file(attempt: Attempt) -> bytes:
    """The file as its team sent it."""
    release = attempt.release
    if release.custody != Custody.OPERATOR:
        raise PermissionDenied("Only the co-steward can decrypt this file.")
    upload = embedded().release_store(str(release.uid)).upload(str(attempt.uid))
    return upload.content if release.takes_models else upload.original


def _not_eligible(attempt: Attempt, wish: str) -> Refusal:
    return Refusal(Reason.STATUS, f"{attempt} is {attempt.status}, so it cannot be {wish}.")
