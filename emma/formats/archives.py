"""Unpacks zip and gzip archives, with one limit on the total size and number of files."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from emma.errors import BadInput, TooLarge
from emma.formats import limits
from emma.problems import quote, refusal

ZIP, GZIP = (b"PK\x03\x04", b"PK\x05\x06"), b"\x1f\x8b"
_LISTED = b"PK\x01\x02"  # starts each entry of a zip's list of files
CHUNK = 1 << 20
KEPT_WHILE_MEASURING = 16 * CHUNK
# zipfile reports a damaged header as whichever of these it trips over.
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, RuntimeError)
_NOT_DATA = {".py", ".ipynb", ".md", ".r", ".sh", ".log", ".yaml", ".yml", ".toml", ".ini"}
_NOT_DATA |= {".pdf", ".png", ".jpg", ".html", ".db", ".pkl", ".pt", ".onnx"}
_NOTES = {"readme", "license", "metadata", "requirements", "config", "notes", "description"}


@dataclass(frozen=True, repr=False)
class File:
    name: str  # empty unless it came out of a zip
    content: bytes
    budget: int  # the bytes that it may still unpack to, if its form is packed itself
    is_workbook: bool = False


@dataclass
class Unpacker:
    budget: int
    files_left: int = limits.MAX_ARCHIVE_FILES

    def files(self, raw: bytes, name: str = "", depth: int = 0) -> Iterator[File]:
        """Yield the files in an archive, or `raw` itself if it is not one."""
        if not raw.startswith((*ZIP, GZIP)):
            yield File(name, raw, self.budget)
            return
        if depth == limits.MAX_ARCHIVE_DEPTH:
            raise TooLarge(f"Archives are nested more than {depth} deep. Zip the file once.")
        budget = self.budget
        with damage_refused():
            members = [(name, self._gunzip(raw))] if raw.startswith(GZIP) else self._unzip(raw)
        if members is None:
            yield File(name, raw, budget, is_workbook=True)
            return
        for inner_name, content in members:
            yield from self.files(content, inner_name, depth + 1)

    def _spend(self, size: int) -> None:
        self.budget -= size
        if self.budget < 0:
            raise limits.too_large_unpacked()

    def _gunzip(self, raw: bytes) -> bytes:
        # The size that gzip declares wraps at 4 GB and may lie, so measure before keeping much.
        size, packed, kept = 0, io.BytesIO(raw), []
        with gzip.GzipFile(fileobj=packed) as stream:
            while chunk := stream.read(CHUNK):
                self._spend(len(chunk))
                size += len(chunk)
                if size > limits.unpacking_budget(min(packed.tell(), limits.MAX_UPLOAD_BYTES)):
                    raise limits.too_large_unpacked()  # a bomb shows in its first part
                if size <= KEPT_WHILE_MEASURING:
                    kept.append(chunk)
            if size <= KEPT_WHILE_MEASURING:
                return b"".join(kept)
            stream.rewind()
            return stream.read(size)

    def _unzip(self, raw: bytes) -> list[tuple[str, bytes]] | None:
        """Return the zip's files, or None if it is an xlsx workbook."""
        self.files_left -= raw.count(_LISTED)  # before zipfile lists them all in memory
        if self.files_left < 0:
            raise TooLarge(f"The archive holds more than {limits.MAX_ARCHIVE_FILES:,} files.")
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                self._spend(sum(member.file_size for member in archive.infolist()))
                return None
            members = _data_files(archive.infolist())
            self._spend(sum(member.file_size for member in members))
            return [(member.filename, extract(archive, member)) for member in members]


def chunks_of_only_file(file: IO[bytes], budget: int) -> Iterator[bytes]:
    """Yield a file in chunks, unpacked if it is a gzip or a zip of one file."""
    start = file.read(4)
    file.seek(0)
    with damage_refused():
        stream: IO[bytes] | gzip.GzipFile = file
        if start.startswith(GZIP):
            stream = gzip.GzipFile(fileobj=file, mode="rb")
        elif start.startswith(ZIP):
            listed = sum(chunk.count(_LISTED) for chunk in iter(lambda: file.read(CHUNK), b""))
            if listed > limits.MAX_ARCHIVE_FILES:
                return
            archive = zipfile.ZipFile(file)
            if len(members := _data_files(archive.infolist())) != 1:
                return
            stream = _open(archive, members[0])
        while chunk := stream.read(CHUNK):
            if (budget := budget - len(chunk)) < 0:
                raise limits.too_large_unpacked()
            yield chunk


class _Unsupported(zipfile.BadZipFile):
    pass


@contextmanager
def damage_refused() -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (*_DAMAGE, OverflowError) as error:
        cause = error if isinstance(error, _Unsupported) else "is damaged or cut short"
        raise refusal(f"The archive {cause}.", "Make a plain zip or gzip file again.") from None


def extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with _open(archive, member) as stream:
        return stream.read(member.file_size + 1)


def _open(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise _Unsupported("has a password")
    # zipfile bounds only what deflate gives, and only when it is told how much to read.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _Unsupported(f"packs {quote(member.filename)} by a method other than deflate")
    return archive.open(member)


def _data_files(members: list[zipfile.ZipInfo]) -> list[zipfile.ZipInfo]:
    def path(member: zipfile.ZipInfo) -> PurePosixPath:
        return PurePosixPath(member.filename.lower().replace("\\", "/"))

    def is_hidden(name: str) -> bool:
        return name.startswith((".", "__", "~$")) and name != ".."

    files = [
        m for m in members if not m.filename.endswith(("/", "\\")) and not is_hidden(path(m).name)
    ]
    # Nothing is written to disk, so a folder's name does no harm.
    visible = [m for m in files if not any(map(is_hidden, path(m).parts))] or files
    data = [m for m in visible if path(m).suffix not in _NOT_DATA and path(m).stem not in _NOTES]
    return data or visible
