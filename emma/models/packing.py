"""Helps a model's author to make the single ONNX file that is submitted.

These functions parse a model in the calling process, so a server must never use them on an upload.
"""

from collections.abc import Mapping
from pathlib import Path

from emma.errors import BadInput
from emma.models.runner import require_runtime


def read_model(path: Path) -> bytes:
    """Return the model's bytes, including any weights that PyTorch wrote to a `.data` file."""
    content, weights = path.read_bytes(), path.with_name(f"{path.name}.data")
    if not weights.is_file():
        return content
    require_runtime()
    import onnx  # here, since it is optional

    from emma.models.child.vetting import external_locations, parse

    model = parse(content)
    if external_locations(model) != {weights.name}:  # no other file may be read and then sent
        return content
    try:
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
    except (ValueError, onnx.checker.ValidationError) as error:
        raise BadInput(f"{weights} does not hold this model's weights: {error}") from None
    whole: bytes = model.SerializeToString()
    return whole


def combine(models: Mapping[str, bytes]) -> bytes:
    """Join one model for each task, keyed by task name, into one model with shared inputs."""
    require_runtime()
    import onnx  # here, since it is optional

    from emma.models.child.inputs import fed_inputs
    from emma.models.child.vetting import checked_model

    parts = {task: checked_model(content) for task, content in models.items()}
    versions: dict[str, int] = {}
    for part in parts.values():
        for opset in part.opset_import:
            versions[opset.domain] = max(opset.version, versions.get(opset.domain, 0))
    graph = onnx.GraphProto(name="combined")
    shared: dict[str, onnx.ValueInfoProto] = {}
    for task, part in parts.items():
        if any(each.domain == "" and each.version < versions[""] for each in part.opset_import):
            part = onnx.version_converter.convert_version(part, versions[""])
        own = onnx.compose.add_prefix_graph(part.graph, f"{task}/")
        for value in fed_inputs(part.graph):
            if shared.setdefault(value.name, value).type != value.type:
                raise BadInput(
                    f"The models differ in the type or shape of the input {value.name!r}. "
                    "Export them all with the same example rows."
                )
            graph.node.append(
                onnx.helper.make_node("Identity", [value.name], [f"{task}/{value.name}"])
            )
        graph.node.extend(own.node)
        graph.initializer.extend(own.initializer)
        graph.output.extend(own.output)
    graph.input.extend(shared.values())
    content: bytes = onnx.helper.make_model(
        graph,
        opset_imports=[onnx.helper.make_opsetid(*pair) for pair in versions.items()],
        ir_version=max(part.ir_version for part in parts.values()),
    ).SerializeToString()
    return content
