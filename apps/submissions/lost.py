"""An upload that storage has lost or damaged: telling its team, and taking the file again."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.models import Release
from apps.benchmarks.people import members_of, overseers_of
from apps.benchmarks.writing import record, writing_to
from apps.submissions import queue, uploads
from apps.submissions.integrity import Expected
from apps.submissions.models import Attempt, Job
from apps.submissions.validation import Checked, Content, SubmissionValidator
from emma.custody.storage import upload_path
from emma.errors import Reason, Refusal
from emma.ledger.events.attempts import UploadRestored
from emma.ledger.events.releases import ReleaseClosed

_ANOTHER_FILE = Refusal(
    Reason.SCHEMA,
    "This is not the file of that attempt: it does not match the hash in the log. Send the same "
    "predictions or the same model. Nothing was changed.",
)


def note_lost(release: Release, attempts: Iterable[str]) -> None:
    """Mark these attempts as lost, and ask each team for its file, once. Call under the lock."""
    for attempt in release.attempts.filter(uid__in=attempts, is_lost=False):
        attempt.is_lost = True
        attempt.save(update_fields=["is_lost"])
        readers = [*members_of(attempt.entrant), *overseers_of(release.benchmark)]
        mail.send(readers, "submissions/lost.txt", {"attempt": attempt})


def send_again(
    attempt: Attempt, file: IO[bytes], fields: Mapping[str, Any], by: User | None
) -> Refusal | None:
    """Accept a new copy of an attempt's file, at any stage. It spends no attempt."""
    release = attempt.release
    if release.takes_models:
        checked: Checked | Refusal = Checked([file.read()])
    else:
        checked = SubmissionValidator(release).schema(file, fields)
    if isinstance(checked, Refusal):
        return checked
    return restore(attempt, Content.of(checked), file, by)


def restore(attempt: Attempt, content: Content, file: IO[bytes], by: User | None) -> Refusal | None:
    """Store an upload again if the stored one is lost or damaged. Refuse a different file."""
    if not content.is_logged_as(attempt.digest, bytes(attempt.salt)):
        return _ANOTHER_FILE
    if attempt.is_lost or not (attempt.stored_hash and _is_whole(attempt)):
        # Under the lock, so that the file and its hash come from the same request.
        with writing_to(attempt.release) as (log, release):
            uploads.store(release, attempt, content, file)
            attempt.save(update_fields=uploads.STORED_FIELDS)
            _note_restored(log, release, attempt, by)
    return None


def notice_restored_files() -> None:
    """Find lost uploads that the host has put back, as from a backup, and mark them restored."""
    lost = Attempt.objects.filter(is_lost=True).select_related("release")
    for attempt in lost.exclude(stored_hash="", release__custody="steward"):
        if _is_whole(attempt):
            with writing_to(attempt.release) as (log, release):
                _note_restored(log, release, attempt, None)


def lost_finals(release: Release) -> tuple[str, ...]:
    """Return the ids of the final entries that had no score at close, as their files were lost."""
    closings = (each.event for each in release.benchmark.log.entries.filter(type="release.closed"))
    own = (e for e in closings if isinstance(e, ReleaseClosed) and e.release == str(release.uid))
    return next((closed.lost for closed in own), ())


def _is_whole(attempt: Attempt) -> bool:
    name = upload_path(str(attempt.release.uid), str(attempt.uid))
    return Expected(attempt.stored_hash, attempt.release.custody).is_stored(name)


def _note_restored(log: Log, release: Release, attempt: Attempt, by: User | None) -> None:
    attempt.is_lost = False
    if release.attempts.filter(pk=attempt.pk, is_lost=True).update(is_lost=False):
        record(log, UploadRestored(str(release.uid), str(attempt.uid)), by)
        if release.is_closed:
            queue.enqueue(Job.Kind.CLOSE, release, attempt)
