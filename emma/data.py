"""Labels and predictions, as arrays in one row order.

Each answer type says what its arrays hold. An answer of fixed size is a number or a row of numbers.
Any other is an element of an object array, made by `ragged`: text, bytes, a number, or a tuple of
those, nested at will. Both sorts can be indexed by rows and compared with `==`.
"""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from emma.spec import Spec

if TYPE_CHECKING:
    import polars as pl

Array = NDArray[Any]
Predictions = Mapping[str, Array]  # by task name

# Whole numbers below this can be counted directly. Larger ones, such as hashes, are sorted first.
LARGEST_INDEX = 1 << 20


@dataclass(frozen=True, repr=False)  # a traceback or log line must not print labels
class Labels:
    values: Mapping[str, Array]  # by task name
    groups: NDArray[np.int32] | None = None  # a code for each group of dependent rows
    environments: NDArray[np.int32] | None = None  # index into Spec.environments
    times: NDArray[np.float64] | None = None  # days since 1970, or the column's own numbers
    weights: NDArray[np.float64] | None = None  # how much each row counts
    marks: NDArray[np.int8] | None = None  # the organiser's own split: a `Part`, or `PUBLIC`

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def take(self, rows: Array) -> Labels:
        return Labels(take(self.values, rows), **take(self.structure, rows))

    @property
    def structure(self) -> dict[str, Array]:
        """The other columns that are set, such as groups and weights, by name."""
        names = "groups", "environments", "times", "weights", "marks"
        columns = {name: getattr(self, name) for name in names}
        return {name: column for name, column in columns.items() if column is not None}


@dataclass(frozen=True, repr=False)
class Dataset:
    spec: Spec
    ids: pl.Series  # unique text
    labels: Labels
    features: pl.DataFrame | None = None  # the inputs, where they are columns
    read_as: str = ""  # a line that says how its file was read, if it came from one
    label_columns: tuple[str, ...] = ()  # what that file calls them
    # On the code track: each row's files by path, as MessagePack. Its name says how they matched.
    files: pl.Series | None = None
    has_secret_inputs: bool = False  # set for the check of downloads, where uploads are run

    def take(self, rows: Array) -> Dataset:
        features = None if self.features is None else self.features[rows]
        files = None if self.files is None else self.files.gather(rows)
        ids, labels = self.ids.gather(rows), self.labels.take(rows)
        return Dataset(self.spec, ids, labels, features, files=files)


def take(columns: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    return {name: values[rows] for name, values in columns.items()}


def in_blocks(values: Array) -> list[Array]:
    """Cut the rows into views, so that arithmetic on a large table needs little memory."""
    count = values.size // 2**18 + 1
    return np.array_split(values, count) if count > 1 else [values]


def ragged(answers: Iterable[object]) -> Array:
    """An array with one answer in each element, even where the answers are tuples of one length."""
    return np.fromiter(answers, dtype=object)


def as_bytes(values: Array) -> bytes:
    """Encode answers for storage. Equal answers must give equal bytes on every machine."""
    if values.dtype == object:
        return msgspec.msgpack.encode(values.tolist())
    if values.dtype.kind == "f":
        values = values + 0.0  # -0.0 is the same prediction as 0.0
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()


def from_bytes(content: bytes | memoryview, dtype: str) -> Array:
    if np.dtype(dtype) == object:
        return ragged(map(_frozen, msgspec.msgpack.decode(content, type=list)))
    return np.frombuffer(content, dtype)


def _frozen(answer: object) -> object:
    return tuple(map(_frozen, answer)) if isinstance(answer, list) else answer


def checksum(values: Array) -> int:
    total = 0
    for block in in_blocks(values):
        total = zlib.crc32(as_bytes(block), total)
    return total


def size_in_bytes(values: Array) -> int:
    """Roughly the memory that the answers take."""
    return values.nbytes + (
        len(as_bytes(values)) + 50 * len(values) if values.dtype == object else 0
    )


def row_keys(values: Array) -> Array:
    """One number for each row, which is the same for rows that hold the same answer."""
    if values.dtype == object:
        encode = msgspec.msgpack.Encoder().encode
        digests = (hashlib.blake2b(encode(answer), digest_size=8).digest() for answer in values)
        return np.frombuffer(b"".join(digests), "<i8")
    if values.ndim == 2:
        weights = np.sqrt(np.arange(2, values.shape[1] + 2))
        return np.concatenate([(block * weights).sum(axis=1) for block in in_blocks(values)])
    return values


def is_constant(values: Array) -> bool:
    return bool((values == values[:1]).all())


def class_codes(values: Array) -> Array:
    """Small whole numbers from zero, one for each distinct answer."""
    keys = row_keys(values)
    return keys.astype(np.intp) if are_indexes(keys) else np.unique(keys, return_inverse=True)[1]


def are_indexes(keys: Array) -> bool:
    return bool(keys.dtype.kind != "f" and keys.min() >= 0 and keys.max() < LARGEST_INDEX)
