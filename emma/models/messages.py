"""The request that the runner sends to its child process, and the replies, as MessagePack."""

from enum import StrEnum

import numpy as np

from emma.data import Array
from emma.errors import Problem
from emma.models.signature import Signature
from emma.sandbox import FailureKind
from emma.values import Value

READY = b"R"  # the child is confined, and has not yet looked at the model


class Dtype(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    INT64 = "int64"
    BOOL = "bool"


class NumberCells(Value, frozen=True):
    dtype: Dtype
    data: bytes


Cells = NumberCells | list[str]


def pack(values: Array) -> Cells:
    """Turn an array of numbers or text into a value that MessagePack can carry."""
    if values.dtype.kind in "OU":
        return list(map(str, values.ravel()))
    return NumberCells(Dtype(values.dtype.name), values.tobytes())


def unpack(cells: Cells) -> Array:
    if isinstance(cells, list):
        return np.array(cells, dtype=object)
    return np.frombuffer(cells.data, cells.dtype.value)


class RunRequest(Value, frozen=True):
    model: bytes
    signature: Signature
    columns: list[Cells]
    seconds: float
    memory_bytes: int
    practice: bool


class Meaning(StrEnum):
    """What a model's output holds. It is read from the graph, so inputs cannot change it."""

    VALUES = "values"  # numbers, or class names
    POSITIONS = "positions"  # in the list of classes
    PROBABILITIES = "probabilities"
    LOGITS = "logits"
    SCORES = "scores"  # one for each class, on no known scale


class TaskOutput(Value, frozen=True):
    """The output of the model that answers one task."""

    name: str
    meaning: Meaning
    classes: tuple[str, ...] = ()  # in the model's own order, where it names them


class ModelOutputs(Value, frozen=True, tag=True):
    """The reply to a run that finished."""

    outputs: list[tuple[TaskOutput, Cells]]  # in the order of the tasks
    seconds_a_row: float


class RunStopped(Value, frozen=True, tag=True):
    """The reply to a run that failed. Only a practice run may list its problems."""

    category: FailureKind
    problems: tuple[Problem, ...] = ()
