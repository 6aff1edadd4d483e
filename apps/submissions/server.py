"""The one way in for an upload."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Max, Q
from django.utils import timezone
from msgspec.structs import replace

from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.custody import embedded, files
from apps.benchmarks.models import Custody, Entrant, Release, Stage
from apps.benchmarks.services.entrants import bind_members
from apps.benchmarks.writing import record, writing, writing_to
from apps.submissions import queue
from apps.submissions.forms import DetailsForm
from apps.submissions.models import Attempt, Job
from apps.submissions.selectors import attempts_of, spending
from apps.submissions.validation import SubmissionValidator, Valid
from emma.custody.storage import Upload, encrypt_upload, upload_path
from emma.errors import Reason, Refusal
from emma.guard import AntiOverfit
from emma.ledger.events.attempts import AttemptAccepted, Origin, UploadRefused
from emma.ledger.signing import canonical
from emma.secret import derive, new_secret, salted_digest


@dataclass(frozen=True)
class Accepted:
    attempt: Attempt
    is_repeat: bool = False  # the team had sent the same values before, so this one was free


class ScoringServer:
    """Validates an upload, holds it to the caps, logs it and hands it to the custodian.

    The query audit and the scoring follow in custody, where the predictions are.
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        self._validator = SubmissionValidator(release)

    def check(self, file: bytes) -> Refusal | None:
        """The free format check."""
        found = refuse_if_closed(self._release, timezone.now()) or self._validator.schema(file)
        return found if isinstance(found, Refusal) else None

    def submit(
        self, entrant: Entrant, file: bytes, fields: Mapping[str, Any], sender: User | None
    ) -> Accepted | Refusal:
        release = self._release
        # A closed release still reads the file, so that a retry finds the attempt that counted.
        closed = refuse_if_closed(release, timezone.now())
        valid = (
            closed if closed and not release.opened_at else self._validator.validate(file, fields)
        )
        if isinstance(valid, Refusal):
            with writing(release.benchmark) as log:
                return self._refuse(log, entrant, closed or valid, sender)

        # The file is stored before the lock is taken, and so before the log says that it exists.
        fetchable = release.custody == Custody.OPERATOR and not release.takes_models
        upload = Upload(new_secret(), valid.content, file if fetchable else b"")
        attempt = Attempt(
            uid=uuid.uuid4(),
            sender=sender,
            digest=upload.digest,
            salt=upload.salt,
            fingerprint=valid.fingerprint,
            **valid.details,
        )
        name = upload_path(str(release.uid), str(attempt.uid))
        files.write(name, encrypt_upload(upload, release.seal, str(attempt.uid)))
        cited = str(fields.get("pre_registration_id") or "")
        try:
            with writing_to(release) as (log, attempt.release):
                attempt.entrant = bind_members(log, entrant)
                outcome = self._admit(log, attempt, valid, cited)
                if isinstance(outcome, Refusal):
                    outcome = self._refuse(log, attempt.entrant, outcome, sender)
        finally:
            if attempt.pk is None:
                default_storage.delete(name)
        return outcome

    def carry_over(self, earlier: Attempt, cited: str, sender: User) -> Accepted | Refusal:
        """Admit a model of a past release as an upload is admitted, without reading it."""
        uploaded = earlier.accepted_entry.event
        assert isinstance(uploaded, AttemptAccepted)
        origin = uploaded.carried_from or Origin(uploaded.release, uploaded.attempt)
        details = {name: getattr(earlier, name) for name in DetailsForm.base_fields}
        attempt = Attempt(
            uid=uuid.uuid4(),
            sender=sender,
            digest=earlier.digest,
            salt=earlier.salt,
            fingerprint=earlier.fingerprint,
            **details,
        )
        with writing_to(self._release) as (log, release):
            attempt.release, attempt.entrant = release, bind_members(log, earlier.entrant)
            valid = Valid(b"", earlier.fingerprint, details)
            outcome = self._admit(log, attempt, valid, cited, origin)
            if isinstance(outcome, Refusal):
                return self._refuse(log, attempt.entrant, outcome, sender)
            if attempt.pk and release.custody == Custody.OPERATOR:
                embedded().release_store(str(release.uid)).link(str(attempt.uid), origin)
        return outcome

    def _admit(
        self, log: Log, attempt: Attempt, valid: Valid, cited: str, origin: Origin | None = None
    ) -> Accepted | Refusal:
        release, entrant = attempt.release, attempt.entrant
        same = Q(fingerprint=valid.fingerprint, spent_at__isnull=False)
        past = attempts_of(release, entrant).aggregate(
            last=Max("number", default=0), repeat=Max("pk", filter=same)
        )
        last, repeat = past["last"], past["repeat"]
        if repeat:
            return Accepted(Attempt.objects.get(pk=repeat), is_repeat=True)
        if refusal := refuse_if_closed(release, log.now):
            return refusal
        registration = self._validator.pre_registration(entrant, cited, valid)
        if isinstance(registration, Refusal):
            return registration
        spent, granted = spending(release, entrant)
        guard = AntiOverfit(release.terms.spec, release.policy)
        if refusal := guard.check(spent=spent, now=log.now, granted=granted):
            return refusal

        event = AttemptAccepted(
            release=str(release.uid),
            team=str(entrant.uid),
            attempt=str(attempt.uid),
            digest=attempt.digest,
            provenance_digest=salted_digest(provenance_salt(attempt), canonical(valid.details)),
            registration=str(registration.uid) if registration else None,
            carried_from=origin,
        )
        attempt.accepted_entry = record(log, event, attempt.sender)
        attempt.number, attempt.registration = last + 1, registration
        attempt.created_at = attempt.spent_at = log.now
        attempt.save()
        queue.enqueue(Job.Kind.JUDGE, release, attempt)
        return Accepted(attempt)

    def _refuse(self, log: Log, entrant: Entrant, refusal: Refusal, by: User | None) -> Refusal:
        record(log, UploadRefused(str(self._release.uid), str(entrant.uid), refusal.reason), by)
        return replace(refusal, detail=f"{refusal.detail} No attempt was spent.")


def refuse_if_closed(release: Release, now: datetime) -> Refusal | None:
    if release.stage in (Stage.DRAFT, Stage.SEALED, Stage.OPENING):
        return Refusal(Reason.CLOSED, "This release has not opened yet.")
    if release.stage != Stage.OPEN or (release.deadline and now > release.deadline):
        return Refusal(Reason.CLOSED, "This release has closed.")
    return None


def provenance_salt(attempt: Attempt) -> bytes:
    return derive(bytes(attempt.salt), "provenance")
