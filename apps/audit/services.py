"""Writes to the log. Each belongs in the transaction of the change that it records."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction

from apps.audit import clock, selectors
from apps.audit.keys import LOG_KEYS
from apps.audit.models import Entry, Log
from apps.sql import update
from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints, entries, handovers
from emma.ledger.events import Event
from emma.ledger.signing import SigningKey
from emma.ledger.tree import Frontier


def create_log(origin: str) -> Log:
    """Create a log. `origin` is its name in checkpoints, such as `bench.example.org/digits`."""
    checkpoints.check_origin(origin)
    return Log.objects.create(origin=origin, key_number=len(LOG_KEYS.all()) - 1)


def lock(log_id: int) -> Log:
    """Wait for the benchmark's other writers, and return its log, ready to be appended to."""
    _require_transaction()
    # no_key lets other transactions go on adding rows that merely refer to the log.
    return with_time(Log.objects.select_for_update(no_key=True).get(pk=log_id))


def lock_if_unchanged(log: Log) -> bool:
    """Take the lock, unless entries have been added since this copy of the log was read."""
    _require_transaction()
    return _move_head(log, log.size, bytes(log.frontier), log.last_time)


def _move_head(log: Log, size: int, frontier: bytes, last_time: datetime | None) -> bool:
    """Write the log's head, which locks its row. Return False if `log` is out of date."""
    changed = update(
        "UPDATE audit_log SET size = %s, frontier = %s, last_time = %s "
        "WHERE id = %s AND frontier = %s",
        size,
        frontier,
        last_time,
        log.pk,
        log.frontier,
    )
    if changed:
        log.size, log.frontier, log.last_time = size, frontier, last_time
    return changed > 0


def with_time(log: Log) -> Log:
    """Set `.now` on a log that has just been locked. It never runs back, even if the clock does."""
    now = clock.checked_now()
    log.now = max(now, log.last_time or now)
    return log


def append(
    log: Log, event: Event, *, actor: str | None = None, signature: str | None = None
) -> Entry:
    return append_many(log, [(event, signature)], actor=actor)[0]


def append_many(
    log: Log, events: Iterable[tuple[Event, str | None]], *, actor: str | None = None
) -> list[Entry]:
    """Append events, each with its custodian's signature or None, to a log from `lock`."""
    _require_transaction()
    events = list(events)
    if not events:
        return []
    frontier, rows = Frontier(log.size, bytes(log.frontier)), []
    for event, signature in events:
        index, kind = frontier.size, entries.event_type(event)
        data = entries.encode(
            entries.LogEntry(entries.VERSION, index, log.now, event, actor, signature)
        )
        hashes = frontier.append(data)
        rows.append(Entry(log=log, index=index, time=log.now, type=kind, data=data, hashes=hashes))
    if not _move_head(log, frontier.size, frontier.packed(), log.now):
        # This transaction appended through another copy of the Log, or rolled back a savepoint.
        log.refresh_from_db()
        log.now = max(log.now, log.last_time or log.now)
        return append_many(log, events, actor=actor)
    return Entry.objects.bulk_create(rows, batch_size=2000)


def hand_over(log: Log) -> None:
    """Switch a log from `lock` to the newest key, with an entry that its old key signs."""
    keys = LOG_KEYS.all()
    if log.key_number < len(keys) - 1:
        old, new = selectors.signing_key(log), SigningKey(keys[-1])
        append(log, handovers.sign(log.origin, log.size, old, new.public))
        log.key_number = len(keys) - 1
        log.save(update_fields=["key_number"])


def cosign(log: Log, note: str, key: str) -> None:
    """Keep the signature that the co-steward with this public key put on a checkpoint."""
    try:
        claimed = checkpoints.parse(note)
    except Unverified as error:
        raise BadInput(str(error)) from error
    if claimed != selectors.tree_head(Log.objects.get(pk=log.pk), claimed.size):
        raise BadInput("The checkpoint is not one of this log.")
    if not (line := checkpoints.cosignature(note, key)):
        raise BadInput("The checkpoint is not signed with the co-steward's key.")
    public = checkpoints.public_key(key)
    log.cosignatures.get_or_create(size=claimed.size, key=public, defaults={"line": line})


def _require_transaction() -> None:
    if not transaction.get_connection().in_atomic_block:
        raise transaction.TransactionManagementError("The log is written inside a transaction.")
