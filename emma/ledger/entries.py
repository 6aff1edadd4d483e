"""An entry of the log: an event with its position, its time and who caused it."""

from datetime import datetime
from functools import reduce
from operator import or_
from typing import Annotated, Any

import msgspec

from emma.errors import Unverified
from emma.ledger.events import (
    Event,
    Statement,
    attempts,
    corrections,
    governance,
    oversight,
    registrations,
    releases,
)
from emma.ledger.signing import canonical
from emma.values import Value

VERSION = 1

EVENTS: tuple[type[Event], ...] = tuple(
    kind
    for module in (attempts, corrections, governance, oversight, registrations, releases)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Event) and kind.__module__ == module.__name__
)


class LogEntry(Value, frozen=True):
    version: int
    index: int
    time: datetime
    event: Event
    actor: str | None = None
    signature: str | None = None  # the custodian's, on a Statement


class _Envelope(Value, frozen=True):
    version: int
    index: int
    time: Annotated[datetime, msgspec.Meta(tz=True)]
    event: msgspec.Raw
    actor: str | None = None
    signature: str | None = None


_envelopes = msgspec.json.Decoder(_Envelope)
_events: msgspec.json.Decoder[Any] = msgspec.json.Decoder(reduce(or_, EVENTS))


def event_type(event: Event | type[Event]) -> str:
    return str(event.__struct_config__.tag)


def encode(entry: LogEntry) -> bytes:
    """Return the bytes to store and hash, after checking that they can be read back."""
    if isinstance(entry.event, Statement) != (entry.signature is not None):
        raise ValueError(f"{event_type(entry.event)}: statements are signed, and nothing else is.")
    data = canonical(entry)
    decode(data)
    return data


def decode(data: bytes) -> LogEntry:
    return decode_signed(data)[0]


def decode_signed(data: bytes) -> tuple[LogEntry, bytes]:
    """The entry, and its event as stored: the bytes that a custodian's signature covers."""
    try:
        outer = _envelopes.decode(data)
        if outer.version != VERSION:
            raise Unverified(f"The entry has format {outer.version}; this EMMA reads {VERSION}.")
        event = _events.decode(outer.event)
    except (ValueError, RecursionError) as error:
        raise Unverified(f"The entry cannot be read: {error}.") from error
    entry = LogEntry(outer.version, outer.index, outer.time, event, outer.actor, outer.signature)
    return entry, bytes(outer.event)
