"""How much a file may hold. Each limit is set above real use, and stated in docs/files.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from emma.errors import TooLarge

MAX_ROWS = 5_000_000
MAX_LINES = 10_000_000  # where a row takes many, as in TREC and CoNLL files
MAX_COLUMNS = 2_000
MAX_CELLS = 60_000_000
MAX_UPLOAD_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
# Real predictions pack 3 to 20 times, one-hot tables 300 times, and a bomb 1,000 times or more.
MAX_EXPANSION = 500
ANY_FILE_MAY_UNPACK_TO = 32_000_000
MAX_ARCHIVE_DEPTH = 3
MAX_ARCHIVE_FILES = 1_000
MAX_JSON_DEPTH = 16
MAX_JSON_VALUES = 25_000_000
# Room for a header, titles and comments.
SPARE_LINES = 1_000
_BYTES_A_CELL = 16  # the least that a cell of text takes in memory


_room: ContextVar[int] = ContextVar("room", default=MAX_UNPACKED_BYTES)


@contextmanager
def narrowed(size: int) -> Iterator[None]:
    """Within the block, limit a file to `size` bytes, and its rows and cells in proportion."""
    token = _room.set(min(size, room()))
    try:
        yield
    finally:
        _room.reset(token)


def room() -> int:
    return _room.get()


def most_cells() -> int:
    return min(MAX_CELLS, room() // _BYTES_A_CELL)


def check_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise TooLarge(f"The file is over {MAX_UPLOAD_BYTES // 10**6:,} MB. Send it zipped.")
    if size > room():
        raise TooLarge(f"The file is over {room() // 10**6:,} MB. Leave out unused columns.")


def unpacking_budget(size: int) -> int:
    """The bytes that a file of this size may unpack to."""
    check_size(size)
    return min(room(), max(ANY_FILE_MAY_UNPACK_TO, MAX_EXPANSION * size))


def too_large_unpacked() -> TooLarge:
    return TooLarge(
        f"The file is too large unpacked: the limit is {room() // 10**6:,} MB, "
        f"and {MAX_EXPANSION} times its packed size."
    )


def check_shape(rows: int, columns: int = 1, *, spare: int = 0) -> None:
    if rows > (most_rows := min(MAX_ROWS, most_cells() // 2)) + spare:
        raise TooLarge(f"The file has more than {most_rows:,} rows.")
    if columns > MAX_COLUMNS:
        raise TooLarge(f"The file has more than {MAX_COLUMNS:,} columns.")
    if rows * columns > most_cells():
        raise TooLarge(f"The file has more than {most_cells():,} cells. Leave out unused columns.")


def check_members(raw: bytes) -> None:
    """Raise `TooLarge` if a file of list answers has too many lines or JSON values.

    Formats such as TREC and CoNLL have a line, or a few JSON values, for each member of an answer.
    """
    if len(raw) <= (most := min(MAX_LINES, most_cells() // 2)):
        return
    if raw[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        if sum(map(raw.count, (b",", b"[", b"{"))) > most_cells():
            raise TooLarge(f"The JSON has more than {most_cells():,} values.")
    elif any(end in raw and raw.count(end) > most for end in (b"\n", b"\r")):
        raise TooLarge(f"The file has more than {most:,} lines.")
