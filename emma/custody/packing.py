"""Arrays as bytes that are the same on every machine, so that they can be hashed."""

from collections.abc import Mapping

import msgspec
import numpy as np

from emma.data import Array


def pack(arrays: Mapping[str, Array]) -> bytes:
    return msgspec.msgpack.encode({name: _packed(arrays[name]) for name in sorted(arrays)})


def unpack(content: bytes) -> dict[str, Array]:
    columns = msgspec.msgpack.decode(content, type=dict[str, tuple[str, list[int], bytes]])
    return {
        name: np.frombuffer(raw, dtype).reshape(shape)
        for name, (dtype, shape, raw) in columns.items()
    }


def _packed(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    if array.dtype.kind == "f":
        array = array + 0.0  # -0.0 is the same prediction as 0.0
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return little_endian.dtype.str, array.shape, little_endian.tobytes()
