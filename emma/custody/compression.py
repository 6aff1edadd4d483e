"""Compresses uploads a piece at a time, so that a large one is never in memory twice."""

import io
from collections import deque
from collections.abc import Iterable, Iterator

import zstandard

from emma.custody.keys import Tampered

MOST_BYTES = 2 * 10**9  # more than any upload that the reader's limits let through
_PART_BYTES = 2**25  # from this size on, glibc always gives freed memory back to the system


class Draining:
    """A copy of compressed bytes that can be read once, and frees its memory as it is read."""

    def __init__(self, frame: bytes) -> None:
        starts = range(0, len(frame), _PART_BYTES)
        self._parts = deque(io.BytesIO(frame[start : start + _PART_BYTES]) for start in starts)

    def read(self, size: int) -> bytes:
        while self._parts:
            if piece := self._parts[0].read(size):
                return piece
            self._parts.popleft()
        return b""


def compress(pieces: Iterable[bytes], most: int = MOST_BYTES) -> bytes:
    """Return a Zstandard frame, or nothing if it would take more than `most` bytes."""
    frame, compressor = io.BytesIO(), zstandard.ZstdCompressor(level=1).compressobj()
    for piece in pieces:
        frame.write(compressor.compress(piece))
        if frame.tell() > most:
            return b""
    frame.write(compressor.flush())
    return frame.getvalue() if frame.tell() <= most else b""


def pieces_of(frame: bytes | Draining) -> Iterator[bytes]:
    """Decompress a Zstandard frame, a piece at a time.

    Raise `Tampered` if it is invalid or too large: a co-steward cannot trust what the server sends.
    """
    size = 0
    try:
        for piece in zstandard.ZstdDecompressor().read_to_iter(frame):  # type: ignore[arg-type]
            if (size := size + len(piece)) > MOST_BYTES:
                raise Tampered("An upload is larger than any that EMMA takes.")
            yield piece
    except zstandard.ZstdError:
        raise Tampered("An upload cannot be decompressed.") from None


def decompress(frame: bytes | Draining) -> bytes:
    content = io.BytesIO()
    content.writelines(pieces_of(frame))
    return content.getvalue()
