"""Parses a model, and refuses one that reads other files, has custom operators or is random."""

from collections.abc import Iterator
from typing import Any, TypeVar

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]

from emma.errors import BadInput, Problem

Part = TypeVar("Part")

_STANDARD_DOMAINS = {"": "", "ai.onnx": "", "ai.onnx.ml": "ai.onnx.ml"}
# Part of onnxruntime itself. scikit-learn's text vectorisers cannot be exported without it.
_TOKENIZER = ("com.microsoft", "Tokenizer")
_RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


def checked_model(content: bytes) -> onnx.ModelProto:
    """Return the parsed model, or raise `BadInput` with every reason to refuse it."""
    model = parse(content)
    problems = _external_data(model)
    if model.functions and not problems:
        # Otherwise a function could lend its name to one of the runtime's own extensions.
        model = onnx.inliner.inline_local_functions(model, convert_version=True)
    local = {(each.domain, each.name) for each in model.functions} if problems else set()
    fixed = constants(model)
    for node in parts(model, onnx.NodeProto):
        if (node.domain, node.op_type) not in local and (problem := _vet(node, fixed)):
            problems.append(problem)
    if problems:
        raise BadInput(list(dict.fromkeys(problems)))
    return model


def parts(model: onnx.ModelProto, kind: type[Part]) -> Iterator[Part]:
    """Yield every message of one type in the model. Reflection ensures that none is missed."""
    pending: list[Any] = [model]
    while pending:
        part = pending.pop()
        if isinstance(part, kind):
            yield part
        if not isinstance(part, onnx.TensorProto):  # listing its fields would copy the weights
            for field, value in part.ListFields():
                if field.message_type:
                    pending.extend([value] if isinstance(value, Message) else value)


def constants(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    """Return the model's weights and constant tensors by name."""
    found: dict[str, onnx.TensorProto] = {}
    for graph in parts(model, onnx.GraphProto):
        found |= {tensor.name: tensor for tensor in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
                found |= dict.fromkeys(node.output, node.attribute[0].t)
    return found


def external_locations(model: onnx.ModelProto) -> set[str]:
    """Return the names of the other files in which the model keeps tensors."""
    locations = set()
    for tensor in parts(model, onnx.TensorProto):
        if tensor.external_data or tensor.data_location != onnx.TensorProto.DEFAULT:
            named = {entry.value for entry in tensor.external_data if entry.key == "location"}
            locations |= named or {""}
    return locations


def parse(content: bytes) -> onnx.ModelProto:
    model = onnx.ModelProto()
    try:
        model.ParseFromString(content)
    except DecodeError:
        model.Clear()
    if not (model.graph.output and model.opset_import):
        cause = "The file is truncated, or is not an ONNX model."
        remedy = "Export it again with torch.onnx.export or skl2onnx.to_onnx, and send all of it."
        raise BadInput([Problem(cause, remedy)])
    model.DiscardUnknownFields()  # the runtime must see nothing that was not checked
    return model


def _external_data(model: onnx.ModelProto) -> list[Problem]:
    return [
        Problem(
            f"The model keeps external data in another file, {location!r}.",
            "Put the weights in the model: pass external_data=False to torch.onnx.export, "
            "or run onnx.save(onnx.load('model.onnx'), 'whole.onnx').",
        )
        for location in sorted(external_locations(model), key=str)
    ]


def _vet(node: onnx.NodeProto, fixed: dict[str, onnx.TensorProto]) -> Problem | None:
    domain = _STANDARD_DOMAINS.get(node.domain)
    standard = domain is not None and onnx.defs.has(node.op_type, domain)
    if not standard and (node.domain, node.op_type) != _TOKENIZER:
        name = f"{node.domain or 'ai.onnx'}.{node.op_type}"
        return Problem(
            f"The model uses the custom operator {name!r}.",
            "Use only the operators of ai.onnx and ai.onnx.ml.",
        )
    if node.op_type in _RANDOM:
        return Problem(
            f"The model uses the random operator {node.op_type}, so its score cannot be replayed.",
            "Export it without sampling.",
        )
    if node.op_type == "Dropout" and len(node.input) > 2 and node.input[2]:
        if not _is_false(fixed.get(node.input[2])):
            return Problem(
                "The model drops values at random, as in training.",
                "Call model.eval() before exporting it.",
            )
        del node.input[2:]  # so it is off even if another value shares that name
    return None


def _is_false(tensor: onnx.TensorProto | None) -> bool:
    return tensor is not None and not any(tensor.raw_data) and not any(tensor.int32_data)
