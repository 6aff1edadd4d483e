"""Every write to a benchmark holds its log's lock, so the log's order is the order of events."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction

from apps.accounts.models import User
from apps.audit import services as audit
from apps.audit.models import Entry, Log
from apps.benchmarks.models import Benchmark, Release
from emma.custody.statements import Signed
from emma.ledger.events.attempts import AttemptAccepted, AttemptJudged, FinalChosen, UploadRefused
from emma.ledger.events.base import Event, Statement
from emma.ledger.events.governance import BenchmarkChanged, TeamAdmitted
from emma.ledger.signing import canonical
from emma.secret import derive, salted_digest


@contextmanager
def writing(benchmark: Benchmark) -> Iterator[Log]:
    with transaction.atomic():
        yield audit.lock(benchmark.log_id)


@contextmanager
def writing_to(release: Release) -> Iterator[tuple[Log, Release]]:
    """Also gives the release as it is now: it may have closed while the lock was awaited."""
    with writing(release.benchmark) as log:
        yield log, Release.objects.select_related("benchmark").get(pk=release.pk)


def record(log: Log, event: Event, by: User | None = None) -> Entry:
    """`by` is None for the command line and the schedule."""
    _revise_for(log, event)
    return audit.append(log, event, actor=str(by.uid) if by else None)


def record_signed(log: Log, signed: Signed[Statement]) -> Entry:
    _revise_for(log, signed.statement)
    return audit.append(log, signed.statement, signature=signed.signature)


def record_change(log: Log, changes: Mapping[str, object], by: User | None) -> Entry:
    return record(log, BenchmarkChanged(tuple(changes), next_digest(log, changes)), by)


def revise(log_id: int) -> None:
    """Outdate every cached page of the board. A count could repeat after a restore from backup."""
    Benchmark.objects.filter(log=log_id).update(revision=secrets.randbits(63))


def _revise_for(log: Log, event: Event) -> None:
    """Any event may change a board, but for these frequent ones."""
    refused = isinstance(event, AttemptJudged) and event.refusal
    unseen = isinstance(event, TeamAdmitted | UploadRefused | AttemptAccepted | FinalChosen)
    if not (refused or unseen):
        revise(log.pk)


def next_digest(log: Log, content: object) -> str:
    """For the log's next entry. Its salt is derived from the entry's place, and so not stored."""
    salt = derive(settings.EMMA_VAULT_KEY, f"entry {log.origin} {log.size}")
    return salted_digest(salt, canonical(content))
