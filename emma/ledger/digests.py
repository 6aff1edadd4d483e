"""The bytes that the log's digests of predictions, labels and ids cover, alike on any machine."""

import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

from emma.data import Array, as_bytes, from_bytes

if TYPE_CHECKING:
    import polars as pl


def ids_digest(ids: "pl.Series") -> str:
    return hashlib.sha256(ids.str.join("\0").item().encode()).hexdigest()


def pack(arrays: Mapping[str, Array]) -> bytes:
    return msgspec.msgpack.encode({name: _packed(arrays[name]) for name in sorted(arrays)})


def unpack(content: bytes) -> dict[str, Array]:
    columns = msgspec.msgpack.decode(content, type=dict[str, tuple[str, list[int], bytes]])
    return {
        name: from_bytes(raw, dtype).reshape(shape) for name, (dtype, shape, raw) in columns.items()
    }


def _packed(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.newbyteorder("<").str, array.shape, as_bytes(array)
