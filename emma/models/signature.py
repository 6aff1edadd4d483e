"""Describes the features that a model is given and the tasks that it answers. This is public."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from emma.data import Array, Dataset
from emma.errors import BadInput
from emma.secret import random_words
from emma.spec import Spec
from emma.values import Value

if TYPE_CHECKING:
    import polars as pl

SIGNATURE_FILE = "signature.json"
_MISSING_EVERY = 7


class FeatureType(StrEnum):
    NUMBER = "number"
    INTEGER = "integer"
    BOOLEAN = "boolean"
    TEXT = "text"


class Feature(Value, frozen=True):
    name: str
    type: FeatureType
    may_be_missing: bool = False  # a missing number arrives as NaN, and missing text as ""


class Signature(Value, frozen=True):
    features: tuple[Feature, ...]
    spec: Spec
    files: str = ""  # where code is given files: which part of a file's path names its row


def signature_of(dataset: Dataset) -> Signature:
    columns = [] if dataset.features is None else dataset.features.get_columns()
    files = "" if dataset.files is None else dataset.files.name
    if not (columns or files):
        raise BadInput(
            "A benchmark that takes models or code needs inputs to run them on: at least one "
            "feature column or, for code, a folder of files."
        )
    return Signature(tuple(map(_describe, columns)), dataset.spec, files)


def _describe(column: pl.Series) -> Feature:
    dtype = column.dtype
    missing = column.has_nulls() or (dtype.is_float() and column.is_nan().any())
    if not dtype.is_numeric() and dtype.to_python() is not bool:
        kind = FeatureType.TEXT
    elif missing:  # only a float can hold NaN
        kind = FeatureType.NUMBER
    elif not dtype.is_numeric():
        kind = FeatureType.BOOLEAN
    elif dtype.is_integer():
        kind = FeatureType.INTEGER
    else:
        kind = FeatureType.NUMBER
    return Feature(column.name, kind, missing)


def practice_batch(signature: Signature, rows: int = 64) -> pl.DataFrame:
    """Return made-up rows of the right types, which show only that a model runs."""
    import polars as pl  # here, since the child process starts quicker without it

    columns = []
    for index, feature in enumerate(signature.features):
        words = random_words(b"practice", str(index), rows)
        column = pl.Series(feature.name, _made_up(feature.type, words))
        if feature.may_be_missing:
            column = column.scatter(range(index % _MISSING_EVERY, rows, _MISSING_EVERY), None)
        columns.append(column)
    return pl.DataFrame(columns)


def _made_up(kind: FeatureType, words: Array) -> Array | list[str]:
    match kind:
        case FeatureType.NUMBER:  # positive, so that a logarithm or a root is defined
            return np.asarray((words % 999 + 1) / 1000)
        case FeatureType.INTEGER:
            return np.asarray(words % 2 + 1, np.int64)
        case FeatureType.BOOLEAN:
            return (words % 2).astype(bool)
        case FeatureType.TEXT:
            return [f"example {word % 10}" for word in words]
