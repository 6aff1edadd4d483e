"""Writes a baseline as ONNX: one matrix in, and a number or logits out for each task."""

from onnx import TensorProto, helper, numpy_helper

from emma.data import Array
from emma.scenes.baselines.network import Network, heads


def to_onnx(network: Network) -> bytes:
    constants = [numpy_helper.from_array(network.centre, "centre")]
    nodes = [helper.make_node("Sub", ["features", "centre"], ["layer0"])]

    def dense(source: str, weights: Array, bias: Array, target: str) -> None:
        names = [f"{target}.weights", f"{target}.bias"]
        constants.extend(map(numpy_helper.from_array, (weights, bias), names))
        nodes.append(helper.make_node("Gemm", [source, *names], [target]))

    *hidden, (weights, bias) = network.layers
    for depth, layer in enumerate(hidden):
        dense(f"layer{depth}", *layer, f"dense{depth}")
        nodes.append(helper.make_node("Relu", [f"dense{depth}"], [f"layer{depth + 1}"]))
    widths = {"features": len(network.features)}
    for task, head in heads(network.spec):
        name = f"{task.name}_logits" if task.classes else task.name
        dense(f"layer{len(hidden)}", weights[:, head], bias[head], name)
        widths[name] = head.stop - head.start
    features, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])
        for name, width in widths.items()
    )
    graph = helper.make_graph(nodes, "baseline", [features], outputs, constants)
    # Fixed versions keep the file's hash, which a pre-registration may commit to, from drifting.
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    content: bytes = model.SerializeToString()
    return content
