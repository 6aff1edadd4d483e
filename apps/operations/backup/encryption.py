"""Encrypts a backup under a passphrase, with libsodium's Argon2id and its `secretstream`.

The file is `MAGIC`, a salt, the stream's header, and then messages. The first is empty, and tells a
wrong passphrase from later damage. The last is marked, so that a file that is cut short is noticed.
"""

import io
import secrets
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nacl import bindings as sodium
from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id

from emma.errors import BadInput

FAMILY = b"emma-encrypted-backup "
MAGIC = FAMILY + b"1\n"
SHORTEST_PASSPHRASE = 12

_BLOCK = 2**16
_HEADER_BYTES = sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES
_TAG_BYTES = sodium.crypto_secretstream_xchacha20poly1305_ABYTES
_FINAL = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL
_push = sodium.crypto_secretstream_xchacha20poly1305_push
_pull = sodium.crypto_secretstream_xchacha20poly1305_pull


class Damaged(BadInput):
    def __init__(self, cause: object) -> None:
        super().__init__(f"This is not a whole EMMA backup: {cause}. Nothing was restored.")


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(FAMILY)) == FAMILY


def _key(passphrase: str, salt: bytes) -> bytes:
    """Derive the key with Argon2id, using RFC 9106's second recommended passes and memory.

    The passphrase is normalised first, since keyboards differ in how they send letters such as é.
    """
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return argon2id.kdf(32, typed, salt, opslimit=3, memlimit=64 * 2**20)


class Encrypting:
    """A writable file that encrypts into `file`. The result is complete only after `finish`."""

    def __init__(self, file: IO[bytes], passphrase: str) -> None:
        self._file, self._pending, self._size = file, bytearray(), 0
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        salt = secrets.token_bytes(argon2id.SALTBYTES)
        key = _key(passphrase, salt)
        header = sodium.crypto_secretstream_xchacha20poly1305_init_push(self._state, key)
        file.write(MAGIC + salt + header + _push(self._state, b"", MAGIC))

    def tell(self) -> int:
        return self._size

    def write(self, content: bytes) -> None:
        self._pending += content
        self._size += len(content)
        while len(self._pending) >= _BLOCK:
            self._file.write(_push(self._state, bytes(self._pending[:_BLOCK])))
            del self._pending[:_BLOCK]

    def finish(self) -> None:
        self._file.write(_push(self._state, bytes(self._pending), tag=_FINAL))


class _Decrypting(io.RawIOBase):
    def __init__(self, file: IO[bytes], key: bytes) -> None:
        self._file, self._pending, self._ended = file, b"", False
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        header, first = file.read(_HEADER_BYTES), file.read(_TAG_BYTES)
        if len(first) < _TAG_BYTES:
            raise Damaged("it is cut short")
        sodium.crypto_secretstream_xchacha20poly1305_init_pull(self._state, header, key)
        try:
            _pull(self._state, first, MAGIC)
        except CryptoError:
            raise BadInput(
                "The passphrase is wrong, or the backup's first bytes are damaged. "
                "Nothing was restored."
            ) from None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (self._pending or self._ended):
            try:
                self._pending, tag = _pull(self._state, self._file.read(_BLOCK + _TAG_BYTES))
            except CryptoError:
                raise Damaged("it is cut short, or was changed") from None
            self._ended = tag == _FINAL
        block, self._pending = self._pending[: len(buffer)], self._pending[len(buffer) :]
        buffer[: len(block)] = block
        return len(block)


class BackupFile:
    """A backup on disk. Those that version 0.1.0 made are not encrypted, and need no passphrase."""

    def __init__(self, path: Path, ask: Callable[[], str]) -> None:
        self._path, self._key = path, None
        with path.open("rb") as file:
            magic, salt = file.read(len(MAGIC)), file.read(argon2id.SALTBYTES)
        if magic.startswith(FAMILY):
            if len(salt) < argon2id.SALTBYTES:
                raise Damaged("it is cut short")
            if magic != MAGIC:
                raise BadInput("This backup is in a newer format. Upgrade EMMA to restore it.")
            self._key = _key(ask(), salt)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the content, to be read once from its start. It is decrypted in memory."""
        with self._path.open("rb") as file:
            if self._key is None:
                yield file
                return
            file.seek(len(MAGIC) + argon2id.SALTBYTES)
            content = io.BufferedReader(_Decrypting(file, self._key), _BLOCK)
            yield content
            while content.read(_BLOCK):  # up to the mark on the last message
                pass
