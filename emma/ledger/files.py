"""Tells exports, receipts and checkpoints apart, and reads them as people save them."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

import msgspec

from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints, export, receipts
from emma.ledger.report import Pins, Verification
from emma.ledger.verifier import verify_export
from emma.values import Value

MAX_BYTES = 16 * 2**20  # of one line of an export, or of a whole receipt

# An export that has lost its header is still an export, and a damaged one.
_EXPORT = re.compile(rb'"%b"|"event": ?\{.*"index": ?\d|"response": ?"MI' % export.FORMAT.encode())
_RECEIPT = re.compile(rb'"format"\s*:\s*"%b"' % receipts.FORMAT.encode())


class _HasCheckpoint(Value, frozen=True):
    checkpoint: str


def verify_file(file: IO[bytes], pins: Pins) -> Verification:
    """Verify an export or a receipt.

    Raises `Unverified` if a check fails, and `BadInput` if the file cannot be checked at all.
    """
    lines = _lines(file)
    first = next(lines, b"")
    if _is_export(first):
        return verify_export(chain([first], lines), pins)
    whole = _whole(first, file)
    if not _RECEIPT.search(whole):
        raise BadInput("This is neither an export of an audit log nor a receipt.")
    if pins.since:
        raise BadInput(
            "A receipt cannot show what came before it. Verify a current export instead, "
            "and give this receipt and the older file with --since."
        )
    return receipts.verify_receipt(whole, pins)


def read_checkpoint(file: IO[bytes]) -> str:
    """The signed note in a saved checkpoint, receipt or export."""
    first = next(_lines(file), b"")
    data = first if _is_export(first) else _whole(first, file)
    if _RECEIPT.search(data):
        return receipts.verify_receipt(data, Pins()).checkpoint
    try:
        if data.startswith(b"{"):
            note = msgspec.json.decode(data, type=_HasCheckpoint).checkpoint
        else:
            note = "\n".join(data.decode().strip().splitlines()) + "\n"
        checkpoints.parse(note)
    except (ValueError, RecursionError, Unverified) as error:
        raise BadInput("The older file is not a checkpoint, a receipt or an export.") from error
    return note


def _is_export(first_line: bytes) -> bool:
    return bool(_EXPORT.search(first_line[:4096])) and not _RECEIPT.search(first_line)


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    for number, line in enumerate(iter(partial(file.readline, MAX_BYTES + 1), b""), 1):
        if number == 1:
            if line.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                raise BadInput("The file was saved as UTF-16. Download it again, or save as UTF-8.")
            line = line.removeprefix(BOM_UTF8)
        if len(line) > MAX_BYTES:
            raise BadInput(f"Line {number} is longer than {MAX_BYTES >> 20} MiB.")
        if line := line.strip():
            yield line


def _whole(first_line: bytes, file: IO[bytes]) -> bytes:
    return first_line + b"\n" + file.read(MAX_BYTES)
