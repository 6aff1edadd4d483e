"""Checks an export in one pass, with no database."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import msgspec

from emma.errors import Unverified, Violation
from emma.ledger import checkpoints, export, handovers, stamps
from emma.ledger.board import BoardRow, check_board, check_ranks
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.custodians import check_cosignatures, check_custodians
from emma.ledger.replay import LogState
from emma.ledger.replay.signatures import on_all_cores
from emma.ledger.report import Pins, Verification, open_checkpoint
from emma.ledger.signing import signed_by
from emma.rules import AttemptStatus

T = TypeVar("T")


@dataclass(slots=True)
class _Prefix:
    """The log as it stood at an earlier size."""

    checkpoint: Checkpoint
    last_time: datetime | None
    next_time: datetime | None = None


class _Lines:
    def __init__(self, lines: Iterable[bytes]) -> None:
        self.remaining: Iterator[bytes] = iter(lines)
        self.records: list[bytes] = []

    def take(self, what: str) -> bytes:
        if (line := next(self.remaining, None)) is None:
            raise Unverified(f"The export is cut short: {what} is missing.")
        return line

    def record(self, kind: type[T], what: str) -> T:
        self.records.append(self.take(what))
        try:
            return msgspec.json.decode(self.records[-1], type=kind)
        except (ValueError, RecursionError) as error:
            raise Unverified(f"The export has something else for {what}: {error}.") from error


def verify_export(source: Iterable[bytes], pins: Pins) -> Verification:
    """Verify an export, given its lines without endings. Raise `Unverified` at any fault."""
    lines = _Lines(source)
    header = lines.record(export.Header, "its header")
    checkpoint, report = open_checkpoint(
        "export", header.checkpoint, header.key, header.handovers, pins
    )
    stamped = [lines.record(export.ExportedStamp, "a time stamp") for _ in range(header.stamps)]
    older = [_older(note, header, checkpoint) for note in pins.since]
    cosigned = {note: checkpoints.verified(note, header.key) for note in header.cosigned}

    sizes = {each.size for each in (checkpoint, *older, *cosigned.values())}
    state, prefixes = _replay(lines, checkpoint, sizes | {stamp.size for stamp in stamped})
    _require_prefix(prefixes, checkpoint, "its own checkpoint")
    if header.handovers != tuple(state.handovers):
        raise Unverified("The export's header and its entries tell of different log keys.")
    for old in older:
        _require_prefix(prefixes, old, "the older checkpoint")
        report.extends.append(old.size)
    for each in cosigned.values():
        _require_prefix(prefixes, each, "the co-signed checkpoint")

    rows = [lines.record(BoardRow, "a board row") for _ in range(header.rows)]
    check_board(rows, state)
    report.notices += check_ranks(rows, state)
    signed = export.signed_part(lines.records)
    trailer = lines.record(export.Trailer, "its closing signature")
    if not signed_by(checkpoints.public_key(header.key), signed, trailer.signature):
        raise Unverified("The export's header, stamps or board were changed after it was signed.")
    if next(lines.remaining, None) is not None:
        raise Unverified("The export goes on after its closing signature.")

    check_custodians(state, pins, report)
    check_cosignatures(cosigned, pins, report)
    if report.cosigned and header.handovers and report.cosigned <= header.handovers[-1].index:
        report.notices.append("The co-steward has not confirmed the log's new key.")
    _check_stamps(stamped, prefixes, pins, report)
    report.counts = _counts(state) | {"rows": len(rows), "stamps": len(stamped)}
    return report


def _older(note: str, header: export.Header, current: Checkpoint) -> Checkpoint:
    old = checkpoints.parse(note)
    if old.origin != current.origin:
        raise Unverified(f"The older checkpoint is of {old.origin}, not {current.origin}.")
    return handovers.verified(note, header.handovers, header.key)


def _replay(
    lines: _Lines, checkpoint: Checkpoint, sizes: set[int]
) -> tuple[LogState, dict[int, _Prefix]]:
    prefixes = {}
    with on_all_cores() as check:
        state = LogState(check)
        for size in range(checkpoint.size + 1):
            if wanted := size in sizes:
                prefix = Checkpoint(checkpoint.origin, size, state.tree.root())
                prefixes[size] = _Prefix(prefix, state.time)
            if size < checkpoint.size:
                entry = state.feed(lines.take("an entry"))
                if wanted:
                    prefixes[size].next_time = entry.time
    return state, prefixes


def _prefix(prefixes: dict[int, _Prefix], size: int, what: str) -> _Prefix:
    if size not in prefixes:
        raise Unverified(f"The export has fewer entries than the {size} of {what}.")
    return prefixes[size]


def _require_prefix(prefixes: dict[int, _Prefix], checkpoint: Checkpoint, what: str) -> None:
    if _prefix(prefixes, checkpoint.size, what).checkpoint != checkpoint:
        raise Unverified(
            f"The export's first {checkpoint.size} entries are not those of {what}: "
            "the log was changed."
        )


def _check_stamps(
    stamped: list[export.ExportedStamp],
    prefixes: dict[int, _Prefix],
    pins: Pins,
    report: Verification,
) -> None:
    faults = []
    for stamp in stamped:
        prefix = _prefix(prefixes, stamp.size, "a time stamp")
        time = stamps.stamped_at(prefix.checkpoint, stamp.response)
        if prefix.last_time and prefix.last_time - time > stamps.TOLERANCE:
            raise Violation(stamp.size - 1, f"it is dated after its time stamp of {time}.")
        if prefix.next_time and time - prefix.next_time > stamps.TOLERANCE:
            raise Violation(stamp.size, f"it is back-dated: it was not in the log at {time}.")
        try:
            stamps.stamped_at(prefix.checkpoint, stamp.response, pins.stamp_roots)
        except Unverified as error:  # it proves nothing, like a stamp that was left out
            faults.append(error)
            continue
        if stamp.size >= report.stamped:
            report.stamped, report.stamped_at = stamp.size, time
    if faults and len(faults) == len(stamped):
        raise faults[0]
    if faults:
        report.notices.append(f"Time stamps that do not count: {len(faults):,}. {faults[0]}")
    if pins.stamp_roots and not stamped:
        raise Unverified("A time-stamp authority was pinned, but the export has no stamp.")
    if stamped and not pins.stamp_roots:
        report.notices.append("The stamps' signatures were not checked: no authority was pinned.")


def _counts(state: LogState) -> dict[str, int]:
    """Count releases, teams, pre-registrations, extra slots, and attempts by status.

    Extra slots and refunded attempts are allowed, but readers should see how many there were.
    """
    releases = state.releases.values()
    outcomes = Counter(each.status for release in releases for each in release.attempts.values())
    return {
        "releases": len(releases),
        "teams": len(state.teams),
        "registrations": len(state.registrations),
        "grants": sum(len(each.grants) for release in releases for each in release.teams.values()),
        **{status.value: outcomes[status] for status in AttemptStatus},
    }
