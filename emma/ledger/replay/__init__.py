"""Replays a log against the rules, for `emma verify` and for the co-steward's worker."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from emma.errors import Unverified, Violation
from emma.ledger import entries
from emma.ledger.entries import LogEntry
from emma.ledger.events import Statement
from emma.ledger.events.governance import BenchmarkCreated
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.replay import (  # noqa: F401  (each registers its events with `apply`)
    attempts,
    corrections,
    governance,
    registrations,
    releases,
    roles,
    standings,
)
from emma.ledger.replay.records import Forbidden, LoggedBenchmark, apply
from emma.ledger.replay.signatures import SignedEvent, check_signature
from emma.ledger.tree import Frontier


class LogState(LoggedBenchmark):
    """A benchmark's state, built from its log. An entry that breaks a rule changes nothing."""

    def __init__(self, check: Callable[[SignedEvent], None] = check_signature) -> None:
        super().__init__()
        self.tree = Frontier()
        self.time: datetime | None = None
        self._check_signature = check

    @property
    def size(self) -> int:
        return self.tree.size

    def feed(self, data: bytes) -> LogEntry:
        """Check and apply the next entry, given as its stored bytes. May raise `Violation`."""
        try:
            entry, stored_event = entries.decode_signed(data)
        except Unverified as error:
            raise Violation(self.size, str(error)) from error
        try:
            self._apply(entry, stored_event)
        except (Forbidden, OverflowError) as error:
            kind = entries.event_type(entry.event)
            raise Violation(self.size, f"{kind}: {error}.") from None
        self.tree.append(data)
        self.time = entry.time
        return entry

    def _apply(self, entry: LogEntry, stored_event: bytes) -> None:
        event = entry.event
        if entry.index != self.tree.size:
            raise Forbidden(f"it is numbered {entry.index}, so entries were dropped or moved")
        if self.time is not None and entry.time < self.time:
            raise Forbidden("it is dated before the entry that it follows")
        if self.benchmark is None and not isinstance(event, BenchmarkCreated):
            raise Forbidden("a log begins with its benchmark's creation")
        if isinstance(event, Statement):
            key = self._custodian_key(event)
            signed = SignedEvent(entry.index, key, stored_event, entry.signature or "")
            self._check_signature(signed)
        apply(event, self, entry)

    def _custodian_key(self, statement: Any) -> str:
        if isinstance(statement, ReleaseSealed):
            return statement.signing_key
        return self.release(statement.release).sealed().signing_key
