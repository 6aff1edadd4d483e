"""The backup's format: a tar of a manifest, tables and files, and last their digest.

Only one member's header is ever in memory, however many there are.
"""

import hashlib
import io
import re
import tarfile
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Annotated, Any, Literal

import msgspec

from apps.operations.backup.encryption import BackupFile, Damaged, Encrypting
from emma.errors import BadInput

VERSION = 1
MANIFEST, DIGEST = "manifest.json", "sha256"
TABLES, FILES = "tables/", "files/"

_BLOCK = 2**20
_NAME = re.compile(rf"{MANIFEST}|{DIGEST}|(?:tables|files)(?:/(?!\.\.?(?:/|$))[^/\\\x00-\x1f]+)+")
_Key = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}(,[0-9a-f]{64})*\Z")]  # oldest first


class _Heading(msgspec.Struct, frozen=True):
    format: Literal["emma-backup"]
    version: int


class Keys(msgspec.Struct, frozen=True):
    secret: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]+\Z")]
    log: _Key
    vault: _Key


class Manifest(_Heading, frozen=True):
    release: str  # of EMMA
    made_at: datetime
    migrations: list[tuple[str, str]]  # the schema that the tables are in
    keys: Keys


class _Hashed(io.RawIOBase):
    """A member's content, which is added to the digest as it is read."""

    def __init__(self, member: tarfile.TarInfo, content: IO[bytes], digest: Any) -> None:
        self._content, self._digest = content, digest
        digest.update(msgspec.json.encode([member.name, member.size]))

    def read(self, size: int = -1, /) -> bytes:
        block = self._content.read(size)
        self._digest.update(block)
        return block


class Writer:
    def __init__(self, file: IO[bytes], manifest: Manifest, passphrase: str) -> None:
        encrypted: Any = Encrypting(file, passphrase)  # it has all that writing a tar needs
        self._file = encrypted
        self._tar: Any = tarfile.TarFile(fileobj=encrypted, mode="w", copybufsize=_BLOCK)
        self._digest, self._time = hashlib.sha256(), int(manifest.made_at.timestamp())
        self.add_bytes(MANIFEST, msgspec.json.encode(manifest))

    def add(self, name: str, size: int, content: IO[bytes]) -> None:
        if not _NAME.fullmatch(name):
            raise BadInput(f"The storage holds {name!r}, which is not EMMA's. Move it elsewhere.")
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = size, 0o600, self._time
        self._tar.addfile(member, _Hashed(member, content, self._digest))
        self._tar.members.clear()

    def add_bytes(self, name: str, content: bytes) -> None:
        self.add(name, len(content), io.BytesIO(content))

    def finish(self) -> None:
        self.add_bytes(DIGEST, self._digest.hexdigest().encode())
        self._tar.close()
        self._file.finish()


def check(backup: BackupFile) -> Manifest:
    """Check the whole backup against its digest, and return its manifest."""
    digest, manifest, is_whole = hashlib.sha256(), None, False
    try:
        for member, content in members(backup):
            if manifest and member.name == DIGEST:
                if content.read(_BLOCK) != digest.hexdigest().encode():
                    raise Damaged("its content does not match its digest")
                is_whole = True
            hashed = _Hashed(member, content, digest)
            manifest = manifest or _manifest(hashed.read(_BLOCK))
            while hashed.read(_BLOCK):
                pass
    except (tarfile.TarError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        if isinstance(error, BadInput):
            raise
        raise Damaged(error) from error
    if not (manifest and is_whole):
        raise Damaged("it is cut short")
    return manifest


def members(backup: BackupFile) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Yield the backup's members up to the digest, which does not cover anything after it."""
    with backup.open() as file, tarfile.open(fileobj=file, mode="r|", bufsize=2**16) as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            plain = member.isreg() and not member.issparse() and member.size >= 0
            if not (plain and _NAME.fullmatch(member.name)):
                raise Damaged(f"it holds {member.name[:100]!r}, which no backup does")
            content = tar.extractfile(member)
            assert content is not None
            yield member, content
            if member.name == DIGEST:
                return


def _manifest(content: bytes) -> Manifest:
    if msgspec.json.decode(content, type=_Heading).version > VERSION:
        raise BadInput("This backup is in a newer format. Upgrade EMMA to restore it.")
    return msgspec.json.decode(content, type=Manifest)
