"""A whole log as JSON Lines: a header, stamps, the entries as stored, board rows, a signature."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import islice
from typing import Annotated, Literal

import msgspec

from emma.ledger import checkpoints
from emma.ledger.board import BoardRow
from emma.ledger.handovers import Handovers
from emma.ledger.signing import SigningKey
from emma.values import Value

FORMAT: Literal["emma-export"] = "emma-export"

_Count = Annotated[int, msgspec.Meta(ge=0)]
_LINES_A_CHUNK = 1000


class Header(Value, frozen=True):
    format: Literal["emma-export"]
    version: Literal[1]
    key: str
    checkpoint: str  # its size is the number of entries
    cosigned: tuple[str, ...]  # each co-steward's latest checkpoint
    stamps: _Count
    rows: _Count
    handovers: Handovers = ()  # which lead from the log's first key to `key`


class ExportedStamp(Value, frozen=True):
    size: _Count
    response: bytes


class Trailer(Value, frozen=True):
    signature: str


def signed_part(lines: Iterable[bytes]) -> dict[str, str]:
    """Return the digest that the trailer signs. It omits entries: the checkpoint covers them."""
    return {FORMAT: sha256(_joined(lines)).hexdigest()}


def write(
    key: SigningKey,
    note: str,
    entries: Iterable[bytes],
    rows: Sequence[BoardRow] = (),
    cosigned: Sequence[str] = (),
    stamps: Sequence[ExportedStamp] = (),
    handovers: Handovers = (),
) -> Iterator[bytes]:
    """Yield the export in chunks of whole lines. `note` is the signed checkpoint of `entries`."""
    log_key = checkpoints.verifier_key(checkpoints.parse(note).origin, key.public)
    header = Header(FORMAT, 1, log_key, note, tuple(cosigned), len(stamps), len(rows), handovers)
    before = [msgspec.json.encode(record) for record in (header, *stamps)]
    after = [msgspec.json.encode(row) for row in rows]
    yield _joined(before)
    remaining = iter(entries)
    while chunk := _joined(islice(remaining, _LINES_A_CHUNK)):
        yield chunk
    trailer = Trailer(key.sign(signed_part(before + after)))
    yield _joined([*after, msgspec.json.encode(trailer)])


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([*lines, b""])
