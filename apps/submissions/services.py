"""What a team does: send an attempt, and put it on the board or pick it as the final entry."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied

from apps.accounts.models import User
from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Benchmark, Custody, Release
from apps.benchmarks.selectors import release_numbered
from apps.benchmarks.services.entrants import bind_members
from apps.benchmarks.writing import record, writing_to
from apps.submissions import queue
from apps.submissions.forms import is_ticked
from apps.submissions.lost import note_lost
from apps.submissions.models import Attempt, Job, Status
from apps.submissions.selectors import attempts_of
from apps.submissions.server import Accepted, ScoringServer
from apps.submissions.states import team_state
from apps.submissions.validation import File
from emma import rules
from emma.custody.storage import LostUpload
from emma.errors import BadInput, Refusal
from emma.ledger.events.attempts import FinalChosen, PromotionRequested


def send(
    user: User,
    benchmark: Benchmark,
    file: File,
    fields: Mapping[str, Any],
    received_at: datetime | None = None,
) -> Accepted | Refusal:
    """Upload a file for the user's team, to the release that `addressed` gives.

    The benchmark must come from `get_benchmark`, which reads its log in the same query.
    """
    server = ScoringServer(addressed(benchmark, fields), read_with=benchmark.log)
    return server.submit(None, file, fields, user, received_at)


def addressed(benchmark: Benchmark, fields: Mapping[str, Any]) -> Release:
    """Return the release that an upload is for: the current one, unless it is sent as late."""
    return release_numbered(benchmark, fields.get("release") if is_ticked(fields, "late") else None)


def promote(attempt: Attempt, by: User | None) -> Refusal | None:
    """Spend a ranking look on an attempt. A pending one is ranked as soon as it is scored.

    Asking again is free.
    """
    with writing_to(attempt.release) as (log, release):
        attempt.refresh_from_db()
        if attempt.promoted:
            return None
        state, uid = team_state(release, bind_members(log, attempt.entrant)), str(attempt.uid)
        if refusal := rules.refuse_promotion(release.state, state, state.attempts[uid], log.now):
            return refusal
        record(log, PromotionRequested(str(release.uid), uid), by)
        attempt.promoted = True
        attempt.save(update_fields=["promoted"])
        if attempt.status == Status.SCORED:
            queue.enqueue(Job.Kind.RANK, release, attempt)
    return None


def choose_final(attempt: Attempt, by: User | None) -> Refusal | None:
    """Pick the one attempt that is scored on the reserve. The pick can change until the deadline.

    Asking again is free.
    """
    with writing_to(attempt.release) as (log, release):
        attempt.refresh_from_db()
        if attempt.is_final:
            return None
        entrant, uid = bind_members(log, attempt.entrant), str(attempt.uid)
        state = team_state(release, entrant)
        if refusal := rules.refuse_pick(release.state, state, state.attempts[uid], log.now):
            return refusal
        record(log, FinalChosen(str(release.uid), str(entrant.uid), uid), by)
        attempts_of(release, entrant).filter(is_final=True).update(is_final=False)
        attempt.is_final = True
        attempt.save(update_fields=["is_final"])
    return None


def original_file(attempt: Attempt) -> bytes:
    """The file as its team sent it."""
    release = attempt.release
    if release.custody != Custody.OPERATOR:
        raise PermissionDenied("Only the co-steward can decrypt this file.")
    if not attempt.has_original:
        raise PermissionDenied("This file was too large to keep. Only its predictions were kept.")
    try:
        upload = embedded().release_store(str(release.uid)).upload(str(attempt.uid))
    except LostUpload as error:
        with writing_to(release):
            note_lost(release, [error.attempt])
        raise BadInput("This upload is lost or damaged. Send it again on its page.") from None
    return upload.content if release.takes_models else upload.original
