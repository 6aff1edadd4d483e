"""Every write to a benchmark holds its log's lock, so the log's order is the order of events."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db import transaction

from apps.accounts.models import User
from apps.audit import services as audit
from apps.audit.keys import VAULT_KEYS
from apps.audit.models import Entry, Log
from apps.benchmarks.models import Benchmark, Release
from emma import rules
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.ledger.events import Event, Statement
from emma.ledger.events.attempts import AttemptAccepted, AttemptJudged, FinalChosen, UploadRefused
from emma.ledger.events.governance import AdmissionGranted, BenchmarkChanged, TeamEntered
from emma.ledger.events.releases import RulesAdopted
from emma.ledger.signing import canonical
from emma.secret import derive, salted_digest


@contextmanager
def writing(benchmark: Benchmark) -> Iterator[Log]:
    """Start a transaction that holds the benchmark's lock, and give its log."""
    with transaction.atomic():
        yield audit.lock(benchmark.log_id)


@contextmanager
def writing_to(release: Release, read_with: Log | None = None) -> Iterator[tuple[Log, Release]]:
    """As `writing`, and also give the release as it is now, since it may have closed meanwhile.

    `read_with` is the log as it stood when the release was read. Whatever the rules depend on is
    logged, so the release is read again only if that log has grown. This also moves a release from
    an earlier version of `emma.rules` to the current one, when that is due.
    """
    with transaction.atomic():
        if read_with and audit.lock_if_unchanged(read_with):
            log = audit.with_time(read_with)
        else:
            release = _locked(release)
            log = audit.with_time(release.benchmark.log)
        if rules.should_adopt_rules(release.state.stage, release.rules_version):
            record(log, RulesAdopted(str(release.uid), rules.VERSION))
            release.rules_version = rules.VERSION
            release.save(update_fields=["rules_version"])
        yield log, release


def _locked(release: Release) -> Release:
    # After a wait, PostgreSQL reads again only the rows that it locks. It takes them in this
    # order, so the log is still the one lock that anybody waits for.
    locked = Release.objects.select_related("benchmark__log").select_for_update(
        of=("benchmark__log", "benchmark", "self"), no_key=True
    )
    try:
        return locked.get(uid=release.uid)
    except Release.DoesNotExist:
        raise BadInput(f"{release} was discarded meanwhile.") from None


def record(log: Log, event: Event, by: User | None = None) -> Entry:
    """Append an event to the log. `by` is None for the command line and the schedule."""
    return record_all(log, [event], by)[0]


def record_all(
    log: Log, items: Sequence[Event | Signed[Statement]], by: User | None = None
) -> list[Entry]:
    """Append several events or signed statements, with no more queries than one takes."""
    pairs = [
        (each.statement, each.signature) if isinstance(each, Signed) else (each, None)
        for each in items
    ]
    if any(_may_change_board(event) for event, _ in pairs):
        revise(log.pk)
    return audit.append_many(log, pairs, actor=str(by.uid) if by else None)


def record_signed(log: Log, signed: Signed[Statement]) -> Entry:
    return record_all(log, [signed])[0]


def record_change(log: Log, changes: Mapping[str, object], by: User | None) -> Entry:
    return record(log, BenchmarkChanged(tuple(changes), next_digest(log, changes)), by)


def revise(log_id: int) -> None:
    """Make every cached page of the benchmark's board out of date."""
    # Random, because a counter could repeat itself after a restore from a backup.
    Benchmark.objects.filter(log=log_id).update(revision=secrets.randbits(63))


def _may_change_board(event: Event) -> bool:
    """Return whether an event may change the board. All may, except a few frequent ones."""
    if isinstance(event, AttemptJudged):
        return event.refusal is None
    entering = TeamEntered | AdmissionGranted
    return not isinstance(event, entering | UploadRefused | AttemptAccepted | FinalChosen)


def next_digest(log: Log, content: object) -> str:
    """Hash content for the log's next entry, with a salt derived from that entry's index."""
    salt = derive(VAULT_KEYS.newest(), f"entry {log.origin} {log.size}")
    return salted_digest(salt, canonical(content))
