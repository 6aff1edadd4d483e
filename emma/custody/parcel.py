"""An upload on its way into custody."""

import msgspec

from emma.custody.keys import CustodyKeys, Tampered, encrypt_to
from emma.ledger.events.releases import ReleaseSealed
from emma.secret import salted_digest


class Parcel(msgspec.Struct, frozen=True):
    salt: bytes
    content: bytes  # packed predictions, or a model file
    original: bytes = b""  # the file as it was sent, for its team to fetch again

    @property
    def digest(self) -> str:
        return salted_digest(self.salt, self.content)

    def __repr__(self) -> str:
        return "Parcel(...)"


def parcel_name(release: str, attempt: str) -> str:
    return f"custody/{release}/parcels/{attempt}"


def wrap(parcel: Parcel, seal: ReleaseSealed, attempt: str) -> bytes:
    name = parcel_name(seal.release, attempt)
    return encrypt_to(seal.encryption_key, name, msgspec.msgpack.encode(parcel))


def unwrap(blob: bytes, keys: CustodyKeys, name: str) -> Parcel:
    try:
        return msgspec.msgpack.decode(keys.receive(name, blob), type=Parcel)
    except msgspec.DecodeError:
        raise Tampered(f"{name} is not an upload.") from None
