"""How much a file may hold. Each limit is set above real use, and stated in docs/files.md."""

from emma.errors import TooLarge

MAX_ROWS = 5_000_000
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


def check_size(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise TooLarge(f"The file is over {MAX_UPLOAD_BYTES // 10**6:,} MB. Send it zipped.")


def unpacking_budget(size: int) -> int:
    """The bytes that a file of this size may unpack to."""
    check_size(size)
    return min(MAX_UNPACKED_BYTES, max(ANY_FILE_MAY_UNPACK_TO, MAX_EXPANSION * size))


def check_shape(rows: int, columns: int = 1, *, spare: int = 0) -> None:
    if rows > MAX_ROWS + spare:
        raise TooLarge(f"The file has more than {MAX_ROWS:,} rows.")
    if columns > MAX_COLUMNS:
        raise TooLarge(f"The file has more than {MAX_COLUMNS:,} columns.")
    if rows * columns > MAX_CELLS:
        raise TooLarge(f"The file has more than {MAX_CELLS:,} cells. Leave out unused columns.")
