"""The trace that a deleted benchmark leaves, so that starting again cannot dodge pre-registration.

A later benchmark logs a `StartedAgain` entry if it has the same slug, or if it has the same
operator and publishes the same inputs.
"""

import hashlib
from collections.abc import Iterator
from functools import cache, partial

from apps.audit import selectors as audit
from apps.audit.models import Entry, Log
from apps.benchmarks.downloads import Download
from apps.benchmarks.models import Benchmark, Release, Role
from apps.benchmarks.writing import record
from emma.custody.statements import SAMPLE_FILE
from emma.formats.sample import INPUTS_FILE
from emma.ledger.entries import event_type
from emma.ledger.events.corrections import BenchmarkDeleted, ReleaseDiscarded, StartedAgain


def false_starts(log_id: int) -> list[ReleaseDiscarded | StartedAgain]:
    """Return the log's events about discarded releases that had opened or had a registration."""
    types = [event_type(ReleaseDiscarded), event_type(StartedAgain)]
    events = (entry.event for entry in Entry.objects.filter(log=log_id, type__in=types))
    starts = (each for each in events if isinstance(each, ReleaseDiscarded | StartedAgain))
    return [each for each in starts if each.opened or each.registrations]


def inputs_digest(release: Release | None) -> str:
    """Hash an opened release's inputs, or else its ids. The order of the rows does not matter."""
    for name in (INPUTS_FILE, SAMPLE_FILE):
        if release and name in release.files:
            lines = Download(release, name).read().splitlines()[1:]
            rows = lines if name == INPUTS_FILE else (line.partition(b",")[0] for line in lines)
            return hashlib.sha256(b"\n".join(sorted(rows))).hexdigest()
    return ""


def last_entry(benchmark: Benchmark, inputs: str) -> BenchmarkDeleted:
    """Return the event that ends a deleted benchmark's log. Discard its releases first."""
    own = [each for each in false_starts(benchmark.log_id) if isinstance(each, ReleaseDiscarded)]
    opened, filed = any(each.opened for each in own), sum(each.registrations for each in own)
    return BenchmarkDeleted(benchmark.slug, _operators(benchmark), inputs, opened, filed)


def note_address(log: Log, benchmark: Benchmark) -> None:
    for old, deleted in _traces():
        if deleted.benchmark.casefold() == benchmark.slug.casefold():
            _note(log, old, deleted)


def note_inputs(log: Log, release: Release) -> None:
    digest = cache(partial(inputs_digest, release))
    for old, deleted in _traces():
        # Another operator's may have been private, and is none of this one's business.
        theirs = not deleted.operators or {*deleted.operators} & {*_operators(release.benchmark)}
        if theirs and deleted.inputs_digest and deleted.inputs_digest == digest():
            _note(log, old, deleted)


def _traces() -> Iterator[tuple[Log, BenchmarkDeleted]]:
    left = Log.objects.filter(benchmark=None)
    last = Entry.objects.filter(log__in=left, type=event_type(BenchmarkDeleted))
    for entry in last.select_related("log").order_by("pk"):
        deleted = entry.event
        if isinstance(deleted, BenchmarkDeleted) and (deleted.opened or deleted.registrations):
            yield entry.log, deleted


def _note(log: Log, old: Log, deleted: BenchmarkDeleted) -> None:
    root = audit.tree_head(old).root.hex()
    event = StartedAgain(old.origin, old.size, root, deleted.opened, deleted.registrations)
    if event not in false_starts(log.pk):
        record(log, event)


def _operators(benchmark: Benchmark) -> tuple[str, ...]:
    held = benchmark.insiders.filter(kind=Role.Kind.OPERATOR).exclude(user=None)
    return tuple(map(str, held.values_list("user__uid", flat=True)))
