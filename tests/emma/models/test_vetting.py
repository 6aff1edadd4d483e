import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from emma.errors import BadInput
from emma.models.child.vetting import checked_model

FUNCTION = '<domain: "{}", opset_import: ["": 17, "com.microsoft": 1]> {} (p) => (q) {{ {} }}'


def in_branch(body):
    branch = f"b () => (float[N,3] z) {{ {body} }}"
    return f"c = Constant<value = bool {{1}}>() y = If<then_branch = {branch}>(c)"


def holding(value):
    return helper.make_node("Constant", [], ["held"], value=value)


def sparse(tensor):
    return helper.make_sparse_tensor(tensor, onnx.numpy_helper.from_array(np.zeros(1, int)), [1])


def subgraph(tensor):
    return helper.make_graph([], "inner", [], [], [tensor])


HIDING_PLACES = {
    "initializer": lambda m, t: m.graph.initializer.append(t),
    "sparse initializer": lambda m, t: m.graph.sparse_initializer.append(sparse(t)),
    "attribute": lambda m, t: m.graph.node.append(holding(t)),
    "list attribute": lambda m, t: m.graph.node.append(holding([t])),
    "sparse attribute": lambda m, t: m.graph.node.append(holding(sparse(t))),
    "subgraph": lambda m, t: m.graph.node.append(holding(subgraph(t))),
    "function": lambda m, t: m.functions.add().node.append(holding(subgraph(t))),
    "function default": lambda m, t: m.functions.add().attribute_proto.add(t=t),
    "training": lambda m, t: m.training_info.add().algorithm.initializer.append(t),
}


@pytest.mark.parametrize("hide", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_external_data_is_found_wherever_it_is(hide, model):
    tensor = onnx.TensorProto(name="w", data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.bin")
    network = onnx.load_from_string(model("y = Abs(x)"))
    hide(network, tensor)
    with pytest.raises(BadInput, match=r"'weights\.bin'.*external_data=False"):
        checked_model(network.SerializeToString())


@pytest.mark.parametrize(
    ("body", "functions", "cause"),
    [
        ("y = mine.Magic(x)", "", "custom operator 'mine.Magic'"),
        ("y = com.microsoft.Gelu(x)", "", "custom operator 'com.microsoft.Gelu'"),
        ("y = ImageScaler2(x)", "", "custom operator 'ai.onnx.ImageScaler2'"),
        (in_branch("z = mine.Magic(x)"), "", "custom operator 'mine.Magic'"),
        ("y = mine.F(x)", FUNCTION.format("mine", "F", "q = com.microsoft.Gelu(p)"), "Gelu"),
        ("y = RandomUniformLike<seed = 1.0>(x)", "", "random operator RandomUniformLike"),
        (in_branch("z = Bernoulli(x)"), "", "random operator Bernoulli"),
        ("y = mine.F(x)", FUNCTION.format("mine", "F", "q = Multinomial(p)"), "Multinomial"),
        ("t = Constant<value = bool {1}>() y = Dropout(x, , t)", "", r"model\.eval"),
        ("t = IsNaN(x) y = Dropout(x, , t)", "", r"model\.eval"),
    ],
)
def test_custom_and_random_operators_are_refused(body, functions, cause, model):
    with pytest.raises(BadInput, match=cause):
        checked_model(model(body, functions=functions))


def test_a_function_cannot_lend_its_name_to_an_extension_of_the_runtime(model):
    disguise = FUNCTION.format("com.microsoft", "Gelu", "q = Abs(p)")
    network = checked_model(model("y = com.microsoft.Gelu(x)", functions=disguise))
    assert [node.op_type for node in network.graph.node] == ["Abs"]


def test_a_file_cut_anywhere_before_its_operator_sets_is_called_truncated(model):
    whole = model("y = Abs(x)")
    for length in range(whole.index(b"ai.onnx.ml") - 4):
        with pytest.raises(BadInput, match="truncated"):
            checked_model(whole[:length])


@given(st.binary(max_size=200))
def test_other_bytes_are_no_model(content):
    with pytest.raises(BadInput, match="not an ONNX model"):
        checked_model(content)
