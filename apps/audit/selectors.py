"""Reads of the log. Each stops at `log.size`, so it is consistent while entries are appended."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, cast

from django.db import transaction
from django.db.models import Max

from apps.audit.keys import LOG_KEYS
from apps.audit.models import Entry, Log
from emma.errors import BadInput
from emma.ledger import checkpoints, receipts, tree
from emma.ledger import export as export_format
from emma.ledger.board import BoardRow
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.digests import Opening
from emma.ledger.entries import event_type
from emma.ledger.events.governance import LogKeyReplaced
from emma.ledger.handovers import Handovers
from emma.ledger.signing import SigningKey
from emma.values import to_json

_PAGE = 5000


def log_key(log: Log) -> str:
    return checkpoints.verifier_key(log.origin, signing_key(log).public)


def handovers(log: Log) -> Handovers:
    if not log.key_number:
        return ()
    found = log.entries.filter(type=event_type(LogKeyReplaced), index__lt=log.size)
    return tuple(cast(LogKeyReplaced, entry.event) for entry in found.order_by("index"))


def tree_head(log: Log, size: int | None = None) -> Checkpoint:
    """The log's size and root, now or at an earlier size."""
    size = _size(log, size)
    if size == log.size:
        return Checkpoint(log.origin, size, tree.Frontier(size, bytes(log.frontier)).root())
    return Checkpoint(log.origin, size, tree.root_at(size, _reader(log)))


def checkpoint(log: Log, size: int | None = None) -> str:
    """A signed note, with the co-steward's signature if there is one for that size."""
    head = tree_head(log, size)
    lines = log.cosignatures.filter(size=head.size).order_by("pk").values_list("line", flat=True)
    return checkpoints.sign(head, signing_key(log)) + "".join(lines)


def inclusion_proof(log: Log, index: int, size: int | None = None) -> list[bytes]:
    size = _size(log, size)
    if not 0 <= index < size:
        raise BadInput(f"A log of {size} entries has no entry {index}.")
    return tree.inclusion_proof(index, size, _reader(log))


def entries(log: Log, start: int = 0, limit: int = _PAGE) -> list[bytes]:
    """The stored bytes of up to `limit` entries, from index `start`."""
    page = log.entries.filter(index__gte=start, index__lt=min(start + limit, log.size))
    return list(map(bytes, page.order_by("index").values_list("data", flat=True)))


def all_entries(log: Log) -> Iterator[bytes]:
    """Yield every entry, with one query for each page so that no cursor stays open."""
    for start in range(0, log.size, _PAGE):
        yield from entries(log, start, _PAGE)


def receipt(entry: Entry, openings: Sequence[Opening] | None = None) -> Any:
    log = Log.objects.get(pk=entry.log_id)
    proof = inclusion_proof(log, entry.index)
    return to_json(
        receipts.issue(
            signing_key(log),
            checkpoint(log),
            bytes(entry.data),
            proof,
            openings or (),
            handovers(log),
        )
    )


def export(log: Log, board_rows: Callable[[], Iterable[BoardRow]]) -> Iterator[bytes]:
    """Yield the log's export in chunks of lines. `board_rows` reads the boards, maybe twice."""
    log, rows = _with_board(log.pk, board_rows)
    latest = log.cosignatures.filter(size__lte=log.size).values("key").annotate(last=Max("size"))
    cosigned = [checkpoint(log, size) for size in sorted({each["last"] for each in latest})]
    stamps = [
        export_format.ExportedStamp(stamp.size, bytes(stamp.response))
        for stamp in log.stamps.filter(size__lte=log.size).order_by("size")
    ]
    return export_format.write(
        signing_key(log), checkpoint(log), all_entries(log), rows, cosigned, stamps, handovers(log)
    )


def _with_board(
    log_id: int, board_rows: Callable[[], Iterable[BoardRow]]
) -> tuple[Log, list[BoardRow]]:
    """Read the log's head and the boards as of one moment.

    A board changes only with a new entry, so the lock is taken only if one arrived during the read.
    """
    log, rows = Log.objects.get(pk=log_id), list(board_rows())
    if Log.objects.filter(pk=log_id, size=log.size).exists():
        return log, rows
    with transaction.atomic():
        return Log.objects.select_for_update(no_key=True).get(pk=log_id), list(board_rows())


def signing_key(log: Log) -> SigningKey:
    return SigningKey(LOG_KEYS.all()[log.key_number])


def _size(log: Log, size: int | None) -> int:
    if size is not None and not 0 <= size <= log.size:
        raise BadInput(f"The log has {log.size} entries, not {size}.")
    return log.size if size is None else size


def _reader(log: Log) -> tree.ReadHashes:
    def read(indexes: Collection[int]) -> dict[int, bytes]:
        stored = log.entries.filter(index__in=indexes).values_list("index", "hashes")
        return {index: bytes(hashes) for index, hashes in stored}

    return read
