"""Accepts uploads. The page, the API and the demo all submit through `ScoringServer`."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.utils import timezone
from msgspec.structs import replace

from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Custody, Entrant, Release
from apps.benchmarks.people import entrants_in
from apps.benchmarks.reused_rows import is_in_live_use
from apps.benchmarks.services.entrants import bind_members, enter, enter_and_bind
from apps.benchmarks.writing import record, record_all, writing, writing_to
from apps.submissions import limits, lost, queue, states, uploads
from apps.submissions.decisions import record_decision
from apps.submissions.forms import AttemptDetailsForm, is_ticked
from apps.submissions.models import Arrival, Attempt, Job
from apps.submissions.validation import (
    Checked,
    Content,
    File,
    SubmissionValidator,
    Valid,
    as_stream,
)
from emma import rules
from emma.errors import Reason, Refusal
from emma.ledger.events import Event
from emma.ledger.events.attempts import AttemptAccepted, Origin, UploadRefused
from emma.ledger.signing import canonical
from emma.secret import derive, salted_digest


@dataclass(frozen=True)
class Accepted:
    attempt: Attempt
    is_repeat: bool = False  # the team had sent the same values before, so this one was free
    read_as: str = ""  # the line that says how this upload was read


class ScoringServer:
    """Validates an upload, holds it to the caps, logs it and hands it to the custodian.

    The query audit and the scoring follow in custody, where the predictions are. `read_with` is
    passed on to `writing_to`.
    """

    def __init__(self, release: Release, read_with: Log | None = None) -> None:
        self._release, self._read_with = release, read_with
        self._validator = SubmissionValidator(release)

    def check(
        self, file: File, fields: Mapping[str, Any], sender: User | None = None
    ) -> Checked | Refusal:
        """The free format check."""
        closed = _refuse_at_door(self._release, fields, timezone.now())
        return closed or self._validator.schema(as_stream(file), fields, sender)

    def submit(
        self,
        entrant: Entrant | None,
        file: File,
        fields: Mapping[str, Any],
        sender: User | None,
        received_at: datetime | None = None,
    ) -> Accepted | Refusal:
        """Accept or refuse an upload. With no `entrant`, it is for the sender's team.

        It meets the deadline if its last byte did, however long the file then takes to read. That
        byte came at `received_at`, which by default is now. After close it is scored only if its
        field `late` asks for that, so that no script mistakes a late score for one that counts.
        """
        release, received_at = self._release, received_at or timezone.now()
        file, closed = as_stream(file), _refuse_at_door(release, fields, received_at)
        if closed and not release.opened_at:
            return self._refuse_unread(entrant, fields, closed, sender)
        with _close_held_off(release, received_at):
            # A closed release still reads the file, so that a retry finds the attempt that counted.
            valid = self._validator.validate(file, fields, sender, is_late=bool(closed))
            if isinstance(valid, Refusal):
                return self._refuse_unread(entrant, fields, closed or valid, sender)

            attempt = _new_attempt(valid, sender, late=is_ticked(fields, "late"))
            # The file is stored before the lock is taken, and so before the log says it exists.
            name = uploads.store(release, attempt, valid.content, file)
            try:
                outcome = self._accept(entrant, attempt, valid, fields, received_at)
            finally:
                if attempt.pk is None:
                    default_storage.delete(name)
        if isinstance(outcome, Accepted) and outcome.is_repeat:
            lost.restore(outcome.attempt, valid.content, file, sender)  # in case it is needed
        return outcome

    def carry_over(self, earlier: Attempt, cited: str, sender: User) -> Accepted | Refusal:
        """Accept a past release's model by the same rules as an upload, without reading it."""
        uploaded = earlier.accepted_entry.event
        assert isinstance(uploaded, AttemptAccepted)
        origin = uploaded.carried_from or Origin(uploaded.release, uploaded.attempt)
        details = {name: getattr(earlier, name) for name in AttemptDetailsForm.base_fields}
        unread = Content(b"", 0, earlier.fingerprint, bytes(earlier.salt), earlier.digest)
        valid = Valid(unread, details)
        attempt = _new_attempt(valid, sender, late=False)
        fields = {"pre_registration_id": cited}
        with writing_to(self._release) as (log, release):
            outcome = self._accept(earlier.entrant, attempt, valid, fields, log.now, origin)
            if attempt.pk and release.custody == Custody.OPERATOR:
                embedded().release_store(str(release.uid)).link(str(attempt.uid), origin)
        return outcome

    def _accept(
        self,
        entrant: Entrant | None,
        attempt: Attempt,
        valid: Valid,
        fields: Mapping[str, Any],
        received_at: datetime,
        origin: Origin | None = None,
    ) -> Accepted | Refusal:
        """Under the lock: apply the rules, log the outcome, and queue the attempt for scoring."""
        with writing_to(self._release, self._read_with) as (log, release):
            sender, entering = attempt.sender, list[Event]()
            if entrant:
                entrant = bind_members(log, entrant)
            else:
                assert sender is not None
                team_name = fields.get("team", "")
                entrant, entering = enter_and_bind(log, sender, release, team_name)
            is_new = bool(entering) and entrant.entered_at == log.now  # so it has no attempts
            earlier = [] if is_new else states.sent_by(release, entrant)

            alike = (row for row in earlier if row.spent_at and row.late == attempt.late)
            same = (row for row in alike if row.fingerprint == attempt.fingerprint)
            if repeated := next(same, None):
                record_all(log, entering, sender)
                counted = release.attempts.get(pk=repeated.id)
                if release.benchmark.kind.records_decisions:
                    record_decision(log, counted, valid.details["note"], sender)
                return Accepted(counted, is_repeat=True, read_as=valid.read_as)

            cited = str(fields.get("pre_registration_id") or "")
            refusal = _refuse_by_rules(release, entrant, earlier, log.now, received_at, attempt)
            refusal = refusal or limits.refuse_over_quota(
                release, entrant, earlier, attempt.stored_bytes, log.now
            )
            registration = refusal or self._validator.pre_registration(entrant, cited, valid)
            if isinstance(registration, Refusal):
                record_all(log, entering, sender)
                return self._refuse(log, entrant, registration, sender)

            is_overdue = release.deadline is not None and log.now > release.deadline
            event = AttemptAccepted(
                release=str(release.uid),
                team=str(entrant.uid),
                attempt=str(attempt.uid),
                digest=attempt.digest,
                provenance_digest=salted_digest(provenance_salt(attempt), canonical(valid.details)),
                registration=str(registration.uid) if registration else None,
                carried_from=origin,
                received_at=received_at if is_overdue and not attempt.late else None,
                late=attempt.late,
            )
            attempt.accepted_entry = record_all(log, [*entering, event], sender)[-1]
            attempt.release, attempt.entrant = release, entrant
            if sender and release.benchmark.kind.has_one_team:
                attempt.sent_as = entrants_in(sender, release.benchmark).order_by("pk").first()
            attempt.number, attempt.registration = len(earlier) + 1, registration
            attempt.created_at = attempt.spent_at = log.now
            attempt.save()
            queue.enqueue(Job.Kind.JUDGE, release, attempt)
        return Accepted(attempt, read_as=valid.read_as)

    def _refuse_unread(
        self, entrant: Entrant | None, fields: Mapping[str, Any], refusal: Refusal, by: User | None
    ) -> Refusal:
        """Refuse an upload that is invalid, or that the release is not open for.

        Unlike `_accept`, this does not bind the members to the team.
        """
        benchmark = self._release.benchmark
        if entrant is None:
            assert by is not None
            # Or a script could fill the log with new teams, long after the release has closed.
            if refusal.reason is Reason.CLOSED and not entrants_in(by, benchmark).exists():
                return _nothing_spent(refusal)
            entrant = enter(by, benchmark, fields.get("team", ""))
        if limits.is_past_logging(self._release, entrant, refusal.reason):
            return _nothing_spent(refusal)  # so that a flood takes no lock that others wait for
        with writing(benchmark) as log:
            return self._refuse(log, entrant, refusal, by)

    def _refuse(self, log: Log, entrant: Entrant, refusal: Refusal, by: User | None) -> Refusal:
        if limits.count_refusal(self._release, entrant, refusal.reason):
            record(log, UploadRefused(str(self._release.uid), str(entrant.uid), refusal.reason), by)
        return _nothing_spent(refusal)


def _new_attempt(valid: Valid, sender: User | None, *, late: bool) -> Attempt:
    """An unsaved attempt. It gets its release, team and number once it is accepted."""
    return Attempt(
        uid=uuid.uuid4(),
        sender=sender,
        late=late,
        salt=valid.content.salt,
        digest=valid.content.digest,
        fingerprint=valid.content.fingerprint,
        read_as=valid.read_as,
        **valid.details,
    )


def _nothing_spent(refusal: Refusal) -> Refusal:
    return replace(refusal, detail=f"{refusal.detail} No attempt was spent.")


def _refuse_at_door(release: Release, fields: Mapping[str, Any], now: datetime) -> Refusal | None:
    if is_ticked(fields, "late"):
        return states.why_not_late(release)
    return rules.refuse_if_closed(release.state, now)


def _refuse_by_rules(
    release: Release,
    entrant: Entrant,
    earlier: Sequence[states.Sent],
    now: datetime,
    received_at: datetime,
    attempt: Attempt,
) -> Refusal | None:
    state = states.state_for_limits(entrant, earlier)
    if attempt.late:
        state.grants = states.granted(release, entrant)
        shares_rows = is_in_live_use(release)
        return rules.refuse_late_attempt(release.state, state, now, shares_rows=shares_rows)
    if not rules.refuse_attempt(release.state, state, now, received_at):
        return None
    state.grants = states.granted(release, entrant)  # they only add room, so they are seldom read
    return rules.refuse_attempt(release.state, state, now, received_at)


@contextmanager
def _close_held_off(release: Release, received_at: datetime) -> Iterator[None]:
    """Keep the release from closing while an upload that just made the deadline is read."""
    if not (release.deadline and received_at <= release.deadline < received_at + rules.GRACE):
        yield
        return
    arrival = Arrival.objects.create(release=release, received_at=received_at)
    try:
        yield
    finally:
        arrival.delete()


def provenance_salt(attempt: Attempt) -> bytes:
    return derive(bytes(attempt.salt), "provenance")
