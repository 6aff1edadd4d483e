"""Matches a model's inputs to the features: one matrix of them all, or an input for each."""

import re
from dataclasses import dataclass
from math import prod

import numpy as np
import onnx

from emma.data import Array
from emma.errors import BadInput, Problem
from emma.models.signature import Feature, FeatureType

_WHOLE = {FeatureType.INTEGER, FeatureType.BOOLEAN}
_HOLDS = {  # by NumPy's kind of the input: the features that it takes without loss
    "f": {FeatureType.NUMBER, *_WHOLE},
    "i": _WHOLE,
    "u": _WHOLE,
    "b": {FeatureType.BOOLEAN},
    "O": {FeatureType.TEXT},
}


@dataclass(frozen=True)
class Input:
    """One input of the model, and the feature columns that fill it."""

    name: str
    columns: list[int]
    dtype: np.dtype
    row_shape: tuple[int, ...]
    batch: int | None  # the fixed number of rows; 0 if any will do, None if it has no such axis

    def table(self, columns: list[Array]) -> Array:
        chosen = [columns[index] for index in self.columns]
        table = np.stack([each.astype(self.dtype) for each in chosen], axis=1)
        if self.dtype.kind in "iu" and not np.array_equal(table.T, chosen):
            raise BadInput(f"The input {self.name!r} is too narrow for its values. Use int64.")
        return table.reshape(-1, *self.row_shape)


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Return the inputs that a caller must supply, which leaves out the weights."""
    weights = {tensor.name for tensor in graph.initializer}
    return [each for each in graph.input if each.name not in weights]


def match_inputs(graph: onnx.GraphProto, features: tuple[Feature, ...]) -> list[Input]:
    declared = fed_inputs(graph)
    if not declared:
        raise BadInput("The model has no input.")
    matched, problems = [], list[Problem]()
    for each in declared:
        try:
            columns = _columns(each, features, alone=len(declared) == 1)
            dtype = _dtype(each, [features[index] for index in columns])
            matched.append(Input(each.name, columns, dtype, *_layout(each, len(columns))))
        except BadInput as error:
            problems += error.problems
    if len({each.batch for each in matched}) > 1:
        problems.append(Problem("The model's inputs differ in their number of rows."))
    if problems:
        raise BadInput(problems)
    return matched


def _columns(value: onnx.ValueInfoProto, features: tuple[Feature, ...], alone: bool) -> list[int]:
    """Return the positions of the features that fill an input: all, or the one of its name."""
    name = value.name
    named = [index for index, each in enumerate(features) if each.name == name] or [
        index for index, each in enumerate(features) if _as_exported(each.name) == name
    ]
    if alone and (not named or prod(_dimensions(value)[1:]) != 1):
        return list(range(len(features)))
    if len(named) != 1:
        known = ", ".join(each.name for each in features[:8]) + (", …" if features[8:] else "")
        raise BadInput(
            f"The input {name!r} is named after {'several features' if named else 'no feature'}. "
            f"Give the model one matrix of all features, or name each input after one of: {known}."
        )
    return named


def _as_exported(name: str) -> str:
    """Return a column's name as skl2onnx rewrites it, which is as an identifier."""
    return re.sub(r"^(?=[0-9])|[^\w+]", "_", name)


def _dtype(value: onnx.ValueInfoProto, features: list[Feature]) -> np.dtype:
    element = value.type.tensor_type.elem_type
    if element not in onnx.helper.get_all_tensor_dtypes():
        raise BadInput(f"The input {value.name!r} is not a tensor.")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
    for feature in features:
        if feature.type not in _HOLDS.get(dtype.kind, ()):
            held = "text" if dtype.kind == "O" else dtype.name
            raise BadInput(
                f"The input {value.name!r} takes {held}, but the feature {feature.name!r} is of "
                f"type {feature.type}. Export with example rows of the signature's types."
            )
    return dtype


def _dimensions(value: onnx.ValueInfoProto) -> list[int]:
    """Return the input's shape, with zero for an axis of any size."""
    return [max(each.dim_value, 0) for each in value.type.tensor_type.shape.dim]


def _layout(value: onnx.ValueInfoProto, width: int) -> tuple[tuple[int, ...], int | None]:
    """Return the shape of one row of the input, and its batch size as in `Input.batch`."""
    batch, *rest = _dimensions(value) or [0, 0]
    if rest == [0]:
        return (width,), batch
    if prod(rest) == width:
        return tuple(rest), batch
    if not rest and batch == width:
        return (width,), None
    shape = ", ".join(str(size or "any") for size in [batch, *rest])
    raise BadInput(
        f"The input {value.name!r} has the shape [{shape}], and it needs [rows, {width}]. "
        "Train on the signature's features, in its order, without the id or the labels."
    )
