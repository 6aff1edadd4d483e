"""How a custodian's files are named, encoded and encrypted.

The names in this module's paths are bound into each file's encryption, so they can never change.
"""

import errno
from typing import Protocol

import msgspec

from emma.custody.compression import Draining, decompress, pieces_of
from emma.custody.keys import CustodyKeys, Tampered, encrypt_to
from emma.ledger.events.attempts import Origin
from emma.ledger.events.releases import ReleaseSealed
from emma.secret import salted_digest


class Store(Protocol):
    """A place that keeps files by name. A write happens wholly or not at all, and may repeat."""

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: bytes) -> None: ...


class LostUpload(Tampered):
    """An attempt's upload is missing from storage or damaged. Its team can send it again."""

    def __init__(self, attempt: str) -> None:
        super().__init__(f"The upload of attempt {attempt} is missing or damaged.")
        self.attempt = attempt


class Upload(msgspec.Struct, frozen=True):
    """What a team sent for one attempt, in the form that the custodian stores."""

    salt: bytes
    content: bytes  # the predictions, from `packing.pack`, or a model file
    original: bytes = b""  # the file as it was sent, for its team to fetch again
    is_compressed: bool = False  # `content` and `original`; `ReleaseStore.upload` undoes it

    @property
    def digest(self) -> str:
        """The hash that the log records for this upload."""
        return salted_digest(
            self.salt, pieces_of(self.content) if self.is_compressed else self.content
        )

    def __repr__(self) -> str:
        return "Upload(...)"


def upload_path(release: str, attempt: str) -> str:
    return f"custody/{release}/parcels/{attempt}"


def encrypt_upload(upload: Upload, seal: ReleaseSealed, attempt: str, key: str = "") -> bytes:
    """Encrypt an upload to the release's custodian. `key` is one that replaced the sealed key."""
    path = upload_path(seal.release, attempt)
    return encrypt_to(key or seal.encryption_key, path, msgspec.msgpack.encode(upload))


def labels_folder(seal: ReleaseSealed) -> str:
    """Return the folder for this seal's labels and results. Each correction has its own."""
    return f"corrected/{seal.correction}/" if seal.correction else ""


class ReleaseStore:
    """Reads and writes the encrypted files of one release."""

    def __init__(self, release: str, keys: CustodyKeys, store: Store) -> None:
        self.keys = keys
        self._release = release
        self._store = store

    def put(self, name: str, content: bytes) -> None:
        self._store.write(self._path(name), self.encrypt(name, content))

    def get(self, name: str) -> bytes:
        return self.decrypt(name, self._store.read(self._path(name)))

    def encrypt(self, name: str, content: bytes) -> bytes:
        return self.keys.encrypt(self._path(name), content)

    def decrypt(self, name: str, blob: bytes) -> bytes:
        return self.keys.decrypt(self._path(name), blob)

    def encrypt_again(self, name: str, blob: bytes) -> bytes | None:
        return self.keys.encrypt_again(self._path(name), blob)

    def link(self, attempt: str, origin: Origin) -> None:
        """Record that an attempt reuses an earlier upload. Only the custodian can write this."""
        self.put(f"links/{attempt}", msgspec.msgpack.encode(origin))

    def upload(self, attempt: str) -> Upload:
        """Return the attempt's own upload, or the earlier one that it is linked to."""
        try:
            return self._own_or_linked(attempt)
        except (FileNotFoundError, Tampered):
            pass
        try:
            self.get("vault")
        except FileNotFoundError:  # as when a disk is not mounted
            raise OSError(errno.EIO, "The release's whole storage is missing.") from None
        raise LostUpload(attempt)

    def _own_or_linked(self, attempt: str) -> Upload:
        try:
            return self._decrypt_upload(Origin(self._release, attempt))
        except FileNotFoundError:
            origin = msgspec.msgpack.decode(self.get(f"links/{attempt}"), type=Origin)
            return self._decrypt_upload(origin)

    def _decrypt_upload(self, origin: Origin) -> Upload:
        path = upload_path(origin.release, origin.attempt)
        try:
            upload = msgspec.msgpack.decode(
                self.keys.receive(path, self._store.read(path)), type=Upload
            )
        except msgspec.DecodeError:
            raise Tampered(f"{path} is not an upload.") from None
        if not upload.is_compressed:
            return upload
        salt, content, original = upload.salt, Draining(upload.content), upload.original
        del upload  # or a large one would be in memory both packed and unpacked
        return Upload(salt, decompress(content), decompress(original))

    def _path(self, name: str) -> str:
        return f"custody/{self._release}/{name}"
