"""Inspect's `.eval` file, which is a zip of one JSON file for each sample."""

import copy
import io
import zipfile
import zlib

import zstandard

from emma.errors import TooLarge
from emma.formats import limits
from emma.formats.archives import ZIP
from emma.problems import refusal

MAX_SAMPLES = 200_000
_START = "_journal/start.json"
_ZSTANDARD = 93  # the zip method, which Python reads only from 3.14, and then with no bound


def is_inspect_archive(raw: bytes) -> bool:
    return raw.startswith(ZIP) and (
        _START.encode() in raw or (b"header.json" in raw and b"_epoch_1.json" in raw)
    )


def unpack_inspect_archive(raw: bytes) -> bytes:
    """The log's header and then each sample, as a series of JSON documents."""
    if raw.count(b"PK\x01\x02") > MAX_SAMPLES:
        raise TooLarge(f"The log holds more than {MAX_SAMPLES:,} samples.")
    budget = limits.unpacking_budget(len(raw))
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            members = {each.filename: each for each in archive.infolist()}  # a retry comes last
            wanted = [members.get("header.json") or members[_START]]
            wanted += [each for name, each in members.items() if name.startswith("samples/")]
            if sum(max(each.file_size, each.compress_size) for each in wanted) <= budget:
                return b"\n".join(_content(archive, each) for each in wanted)
    except (zipfile.BadZipFile, zstandard.ZstdError, zlib.error, *_TRIPS):
        raise refusal("The Inspect log is damaged or cut short.", "Send it again.") from None
    raise limits.too_large_unpacked()


_TRIPS = (KeyError, OSError, EOFError, ValueError, RuntimeError, OverflowError)


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as stream:
            return stream.read(member.file_size + 1)
    if member.compress_type != _ZSTANDARD:
        raise zipfile.BadZipFile
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC  # which is that of the unpacked bytes
    reader = zstandard.ZstdDecompressor().stream_reader(
        archive.read(packed), read_across_frames=True
    )
    content = reader.read(member.file_size + 1)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile
    return content
