"""Every write to a benchmark holds its log's lock, so the log's order is the order of events."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.audit import services as audit
from apps.audit.models import Entry, Log
from apps.benchmarks.models import Benchmark, Release
from apps.queries import prepared
from emma.custody.statements import Signed
from emma.ledger.events.base import Event, Statement
from emma.ledger.events.governance import BenchmarkChanged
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
        yield log, _afresh(release.pk)[0]


@prepared
def _afresh(pk: int) -> QuerySet[Release]:
    return Release.objects.select_related("benchmark").filter(pk=pk)


def record(log: Log, event: Event, by: User | None = None) -> Entry:
    """`by` is None for the command line and the schedule."""
    return audit.append(log, event, actor=str(by.uid) if by else None)


def record_signed(log: Log, signed: Signed[Statement]) -> Entry:
    return audit.append(log, signed.statement, signature=signed.signature)


def record_change(log: Log, changes: Mapping[str, object], by: User | None) -> Entry:
    return record(log, BenchmarkChanged(tuple(changes), next_digest(log, changes)), by)


def next_digest(log: Log, content: object) -> str:
    """For the log's next entry. Its salt is derived from the entry's place, and so not stored."""
    salt = derive(settings.EMMA_VAULT_KEY, f"entry {log.origin} {log.size}")
    return salted_digest(salt, canonical(content))
