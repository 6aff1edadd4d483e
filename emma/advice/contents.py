"""Opens a file that is to be published, and gives every table, text and file name in it.

The reader of predictions looks for one table and skips the rest. This skips nothing: whatever it
cannot open is reported as `Unread`.
"""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
import polars as pl

from emma.errors import BadInput
from emma.formats import limits, native
from emma.formats.archives import GZIP, ZIP, File
from emma.formats.header import Hints
from emma.formats.layout import find_table
from emma.formats.reader import read_file
from emma.formats.table import Table, numbered

MOST_MEMBERS = 1_000_000
MOST_TABLES = 500
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
# An archive may hold a text for each row. Past its first few, files of so few lines are not read
# as tables, but are checked together as a column of its listing.
_SHORT_TEXT_LINES, _SHORT_TEXTS_READ = 10, 20
_SIDECAR_BYTES = 2_000
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    GZIP: gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# zipfile and tarfile report a damaged file as whichever of these they trip over.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, OSError, EOFError)
_DAMAGED_HEADER = (ValueError, RuntimeError, OverflowError)
# Images, sound and video are what teams predict from, so only their names are checked.
_MEDIA = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}(?:WEBP|WAVE|AVI )"
    rb"|OggS\0|fLaC[\0\x80]|ID3[\2-\4]|\xff[\xfb\xf3\xf2]|\0.{3}ftyp|\x1aE\xdf\xa3",
    re.DOTALL,
)
# macOS adds one of these for each file that it packs, to hold the file's attributes.
_APPLE_DOUBLE = b"\0\5\x16\7"

_COMMENT_MARK = r"^[ \t]*(?:#+|//|%)[ \t]*"

_Member = tuple[str, Callable[[], IO[bytes]]]


@dataclass(frozen=True, repr=False)
class Content:
    """A table, a text, or both if the table was read from text."""

    path: str
    table: pl.DataFrame  # empty if there is none
    text: str = ""


@dataclass(frozen=True, repr=False)
class Listing:
    """An archive's files in their stored order, with the text of those that are short."""

    path: str
    paths: pl.Series
    texts: pl.Series
    digests: frozenset[bytes]  # of the files' contents, if they were asked for


@dataclass(frozen=True)
class Unread:
    path: str
    why: str


FilePart = Content | Listing | Unread


def digest_of(raw: bytes) -> bytes:
    return hashlib.sha256(raw).digest()


def contents(raw: bytes, *, keeps_lists: bool = False, digests: bool = False) -> Iterator[FilePart]:
    """Yield every table, text, archive listing and unreadable part of a file.

    Each part's `path` is its place in an archive, and is empty for the file itself.
    """
    opener = _Opener(limits.unpacking_budget(len(raw)), Hints(keeps_lists=keeps_lists), digests)
    return opener.parts("", raw, 0)


def plain_table(raw: bytes) -> Table | None:
    """The table, if the file is delimited text in UTF-8."""
    with suppress(BadInput):
        if _text(raw) and (table := read_file(File("", raw, len(raw)), Hints())).separator:
            return table
    return None


class _PastLimit(Exception):
    pass


@dataclass
class _Opener:
    bytes_left: int
    hints: Hints
    takes_digests: bool
    members_left: int = MOST_MEMBERS
    tables_left: int = MOST_TABLES

    def parts(self, path: str, raw: bytes, depth: int) -> Iterator[FilePart]:
        try:
            yield from self._open(path, raw, depth)
        except _PastLimit as error:
            yield Unread(path, str(error))
        except (*_DAMAGE, *_DAMAGED_HEADER):
            yield Unread(path, "it is damaged, too large, or protected by a password")

    def _open(self, path: str, raw: bytes, depth: int) -> Iterator[FilePart]:
        if depth > 2 * limits.MAX_ARCHIVE_DEPTH:  # a .tar.gz counts twice
            raise _PastLimit("its archives are nested too deep")
        if unpack := next((f for mark, f in _COMPRESSED.items() if raw.startswith(mark)), None):
            yield from self.parts(path, self._read(unpack(io.BytesIO(raw))), depth + 1)
        elif raw.startswith(ZIP):
            yield from self._open_zip(path, raw, depth)
        elif raw[257:262] == b"ustar":
            with tarfile.open(fileobj=io.BytesIO(raw), mode="r:") as tar:
                members = ((m.name + "/" * m.isdir(), partial(_extract, tar, m)) for m in tar)
                yield from self._members(path, members, depth)
        elif raw.strip() and not _MEDIA.match(raw):
            yield from self._document(path, raw)

    def _open_zip(self, path: str, raw: bytes, depth: int) -> Iterator[FilePart]:
        if raw.count(b"PK\1\2") > self.members_left:  # before zipfile lists them all in memory
            raise _PastLimit(f"it holds more than {MOST_MEMBERS:,} files")
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                yield from self._sheets(path, raw)
                return
            files = archive.infolist()
            # zipfile cannot limit how much memory the other methods unpack to.
            if any(
                f.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for f in files
            ):
                raise _PastLimit("it is packed by a method other than deflate")
            members = ((each.filename, partial(archive.open, each)) for each in files)
            yield from self._members(path, members, depth)

    def _members(self, path: str, members: Iterator[_Member], depth: int) -> Iterator[FilePart]:
        paths, texts, digests, short = [], [], set(), 0
        for stored, open_member in members:
            self.members_left -= 1
            if self.members_left < 0:
                raise _PastLimit(f"it holds more than {MOST_MEMBERS:,} files")
            with open_member() as stream:
                head = stream.read(16)
                if head.startswith(_APPLE_DOUBLE):
                    continue
                is_media = _MEDIA.match(head)
                raw = b"" if is_media and not self.takes_digests else head + self._read(stream)
            if self.takes_digests and raw:
                digests.add(digest_of(raw))
            raw = b"" if is_media else raw
            name, text = stored.encode(errors="replace").decode().replace("\\", "/"), _text(raw)
            is_short = not name.lower().endswith(TABLE_SUFFIXES) and _has_few_lines(text)
            paths.append(name)
            texts.append(text.strip() or None if is_short or len(raw) <= _SIDECAR_BYTES else None)
            short += is_short
            if raw and (not is_short or short <= _SHORT_TEXTS_READ):
                yield from self.parts(f"{path}/{name}", raw, depth + 1)
        listed = pl.Series(paths, dtype=pl.String), pl.Series(texts, dtype=pl.String)
        yield _listing(path, *listed, frozenset(digests))

    def _read(self, stream: IO[bytes]) -> bytes:
        content = io.BytesIO()
        while chunk := stream.read(1 << 20):
            self.bytes_left -= content.write(chunk)
            if self.bytes_left < 0:
                raise _PastLimit("it is too large unpacked")
        return content.getvalue()

    def _count_table(self) -> None:
        self.tables_left -= 1
        if self.tables_left < 0:
            raise _PastLimit(f"only the first {MOST_TABLES} tables and long texts are read")

    def _sheets(self, path: str, raw: bytes) -> Iterator[Content]:
        self._count_table()
        for grid in native.read_frames("xlsx", raw, self.bytes_left):
            table = grid
            with suppress(BadInput):
                table = find_table(numbered(grid), Hints()).frame
            yield Content(path, table)

    def _document(self, path: str, raw: bytes) -> Iterator[FilePart]:
        text = _text(raw)
        if not text and b"\0" in raw and not raw.startswith((b"PAR1", b"\xff\xfe", b"\xfe\xff")):
            yield Unread(path, "it is no table, text, image or archive that EMMA reads")
            return
        self._count_table()
        table = self._table(path, raw)
        if table is not None and (text or (table.frame.width > 1 and not table.problems)):
            yield Content(path, table.frame, text)
        elif text:
            yield Content(path, pl.DataFrame(), text)
        else:
            yield Unread(path, "it cannot be read as a table")
        for skipped in _skipped(text or _other_text(raw), table):
            rest = self._table(path, skipped.encode())
            yield Content(path, pl.DataFrame() if rest is None else rest.frame, skipped)

    def _table(self, path: str, raw: bytes) -> Table | None:
        with suppress(BadInput):
            return read_file(File(path, raw, self.bytes_left), self.hints)
        return None


def _skipped(text: str, table: Table | None) -> Iterator[str]:
    """Yield what the table reader skips: the comments, then all the lines that are not rows."""
    has_gaps = table is not None and table.separator and text.count("\n") > len(table) + 1
    if not (has_gaps or pl.Series([text]).str.contains(f"(?m){_COMMENT_MARK}").item()):
        return
    lines = pl.Series([text]).str.split("\n").explode()
    comments = lines.filter(lines.str.contains(_COMMENT_MARK))
    unread = comments
    if table is not None and table.separator:
        unread = lines.filter(~np.isin(np.arange(1, len(lines) + 1), table.lines))
    joined = (c.str.replace(_COMMENT_MARK, "").str.join("\n").item() for c in (comments, unread))
    yield from filter(str.strip, dict.fromkeys(joined))


def _listing(path: str, paths: pl.Series, texts: pl.Series, digests: frozenset[bytes]) -> Listing:
    """Build an archive's `Listing`. Only empty folders are listed: the rest show in other paths."""
    parents = paths.str.extract(r"^(.*/)[^/]+/?$")
    listed = ~paths.is_in(parents.drop_nulls().implode())
    return Listing(path, paths.filter(listed).str.strip_suffix("/"), texts.filter(listed), digests)


def _other_text(raw: bytes) -> str:
    """Text that is not UTF-8, as far as it can be read."""
    encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "cp1252"
    return "" if raw.startswith(b"PAR1") else raw.decode(encoding, "replace")


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    """Open a tar member. Anything but a regular file, such as a link, reads as empty."""
    return (tar.extractfile(member) if member.isfile() else None) or io.BytesIO()


def _has_few_lines(text: str) -> bool:
    is_json = text.lstrip().startswith(("[", "{"))
    return bool(text) and not is_json and max(map(text.count, "\n\r")) < _SHORT_TEXT_LINES


def _text(raw: bytes) -> str:
    """Empty unless the bytes are UTF-8 text."""
    try:
        return "" if b"\0" in raw else raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return ""
