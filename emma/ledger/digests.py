"""Turns predictions, labels and ids into the bytes that the log hashes, alike on any machine."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import msgspec

from emma.data import Array, as_bytes, from_bytes
from emma.spec import Spec
from emma.values import Value

if TYPE_CHECKING:
    import polars as pl

_PIECE_BYTES = 2**22
_IN_PLACE_BYTES = 2**26  # below this, a copy pays for itself by being aligned


class Parsing(Value, frozen=True):
    """The tasks and ids by which a predictions file was parsed before it was hashed."""

    spec: Spec
    ids_digest: str


class Opening(Value, frozen=True):
    """The salt and content behind a digest in an entry. The content may be left out."""

    field: str
    salt: bytes
    content: bytes | None = None
    parsing: Parsing | None = None


def ids_digest(ids: "pl.Series") -> str:
    return hashlib.sha256(ids.str.join("\0").item().encode()).hexdigest()


def pack(arrays: Mapping[str, Array]) -> bytes:
    return msgspec.msgpack.encode({name: _packed(arrays[name]) for name in sorted(arrays)})


def pack_in_pieces(arrays: Mapping[str, Array]) -> Iterator[bytes]:
    """Yield the bytes of `pack`. One large array of numbers is never copied whole."""
    (name, array), *others = arrays.items()
    if others or array.dtype == object or array.nbytes <= _PIECE_BYTES:
        yield pack(arrays)
        return
    dtype, _, _ = _packed(array[:0])
    length = msgspec.Raw(b"\xc6" + array.nbytes.to_bytes(4, "big"))  # MessagePack's "bin 32"
    yield msgspec.msgpack.encode({name: (dtype, array.shape, length)})
    rows = max(_PIECE_BYTES // array[0].nbytes, 1)
    yield from (as_bytes(array[start : start + rows]) for start in range(0, len(array), rows))


def unpack(content: bytes) -> dict[str, Array]:
    """Read the arrays that `pack` wrote. Large arrays of numbers share memory with `content`."""
    columns = msgspec.msgpack.decode(content, type=dict[str, tuple[str, list[int], memoryview]])
    return {
        name: from_bytes(raw if len(raw) > _IN_PLACE_BYTES else bytes(raw), dtype).reshape(shape)
        for name, (dtype, shape, raw) in columns.items()
    }


def _packed(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.newbyteorder("<").str, array.shape, as_bytes(array)
