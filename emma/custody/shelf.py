"""One release's encrypted files."""

import msgspec

from emma.custody.keys import CustodyKeys
from emma.custody.parcel import Parcel, parcel_name, unwrap
from emma.custody.store import Store
from emma.ledger.events.attempts import Origin


class Shelf:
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

    def link(self, attempt: str, origin: Origin) -> None:
        """Let an earlier upload stand for an attempt. Only the custodian can write the link."""
        self.put(f"links/{attempt}", msgspec.msgpack.encode(origin))

    def parcel(self, attempt: str) -> Parcel:
        try:
            return self._uploaded(Origin(self._release, attempt))
        except FileNotFoundError:
            return self._uploaded(msgspec.msgpack.decode(self.get(f"links/{attempt}"), type=Origin))

    def _uploaded(self, origin: Origin) -> Parcel:
        name = parcel_name(origin.release, origin.attempt)
        return unwrap(self._store.read(name), self.keys, name)

    def _path(self, name: str) -> str:
        return f"custody/{self._release}/{name}"
