"""What passes between the runner and its child, as MessagePack."""

from enum import StrEnum

import numpy as np

from emma.data import Array
from emma.errors import Problem
from emma.models.failures import Failure
from emma.models.signature import Signature
from emma.values import Value

READY = b"R"  # the child is confined, and has not yet looked at the model


class Dtype(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    INT64 = "int64"
    BOOL = "bool"


class Numbers(Value, frozen=True):
    dtype: Dtype
    data: bytes


Cells = Numbers | list[str]


def pack(values: Array) -> Cells:
    if values.dtype.kind in "OU":
        return list(map(str, values.ravel()))
    return Numbers(Dtype(values.dtype.name), values.tobytes())


def unpack(cells: Cells) -> Array:
    if isinstance(cells, list):
        return np.array(cells, dtype=object)
    return np.frombuffer(cells.data, cells.dtype.value)


class Request(Value, frozen=True):
    model: bytes
    signature: Signature
    columns: list[Cells]
    seconds: float
    memory_bytes: int
    practice: bool


class Meaning(StrEnum):
    """What an output holds. The graph alone decides it, so it is the same for all inputs."""

    VALUES = "values"  # numbers, or class names
    POSITIONS = "positions"  # in the list of classes
    PROBABILITIES = "probabilities"
    LOGITS = "logits"
    SCORES = "scores"  # one for each class, on no known scale


class Source(Value, frozen=True):
    """The output that answers a task."""

    name: str
    meaning: Meaning
    classes: tuple[str, ...] = ()  # in the model's own order, where it names them


class Answers(Value, frozen=True, tag=True):
    outputs: list[tuple[Source, Cells]]  # in the order of the tasks
    seconds_a_row: float


class Stopped(Value, frozen=True, tag=True):
    category: Failure
    problems: tuple[Problem, ...] = ()
