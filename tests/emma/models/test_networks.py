"""Graphs of the shapes that PyTorch's exporter writes, and the mistakes that it lets through."""

import numpy as np
import onnx
import polars as pl
import pytest
from scipy.special import expit, softmax

from emma.errors import BadInput, TooLarge
from emma.models import FeatureType, Signature, check_model, practice_batch
from emma.models.packing import read_model
from emma.spec import Spec, Task, TaskKind

pytestmark = pytest.mark.usefixtures("in_process")

SUM = "w = Constant<value = float[3,1] {1, 1, 1}>() s = Gemm(x, w) "
SAME = "w = Constant<value = float[3,3] {1, 0, 0, 0, 1, 0, 0, 0, 1}>() s = Gemm(x, w) "
BUILT_IN_BATCH = "n = Constant<value = int64[2] {8, -1}>() r = Reshape(x, n) "


@pytest.mark.parametrize("batch", ["N", "1", "8", "500"])
@pytest.mark.parametrize("last", ["Identity", "Softmax", "LogSoftmax"])
def test_logits_and_probabilities_give_the_same_answer(batch, last, model, signature, rows):
    network = model(SAME + f"y = {last}(s)", f"float[{batch},3] x", f"float[{batch},3] y")
    shares = check_model(network, signature("probability", "zyx"), rows)["label"]
    np.testing.assert_allclose(shares, softmax(rows.to_numpy(), axis=1), atol=1e-6)
    chosen = check_model(network, signature("class", "zyx"), rows)["label"]
    assert chosen.tolist() == rows.to_numpy().argmax(axis=1).tolist()


@pytest.mark.parametrize("last", ["Identity", "Sigmoid"])
def test_one_output_speaks_of_the_positive_class(last, model, signature, rows):
    network, logits = model(SUM + f"y = {last}(s)"), rows.to_numpy().sum(axis=1)
    shares = check_model(network, signature("probability", "01"), rows)["label"]
    np.testing.assert_allclose(shares, expit(logits), atol=1e-6)
    assert (check_model(network, signature("class", "01"), rows)["label"] == (logits > 0)).all()


def test_logits_that_look_like_probabilities_are_still_logits(model, signature):
    rows = pl.DataFrame({"a": [0.2], "b": [0.3], "c": [0.5]})
    shares = check_model(model(SAME + "y = Identity(s)"), signature("probability", "xyz"), rows)
    np.testing.assert_allclose(shares["label"], softmax(rows.to_numpy()), atol=1e-6)


def test_a_linear_mix_of_probabilities_is_not_taken_for_logits(model, signature, rows):
    network = model("p = Softmax(x) " + SAME.replace("(x,", "(p,") + "y = Identity(s)")
    shares = check_model(network, signature("probability", "xyz"), rows)["label"]
    np.testing.assert_allclose(shares, softmax(rows.to_numpy(), axis=1), atol=1e-6)


def test_an_unclear_output_is_refused_until_it_is_named(model, signature, rows):
    wanted = signature("probability", "01")
    with pytest.raises(BadInput, match=r"a probability or a logit.*'_logits'"):
        check_model(model(SUM + "y = Abs(s)"), wanted, rows)
    named = model(SUM + "y_logits = Abs(s)", outputs="float[N,1] y_logits")
    expected = expit(abs(rows.to_numpy().sum(axis=1)))
    np.testing.assert_allclose(check_model(named, wanted, rows)["label"], expected, atol=1e-6)


def test_argmax_counts_positions_even_where_classes_are_numbers(model, signature, rows):
    network = model("y = ArgMax<axis = 1>(x)", outputs="int64[N,1] y")
    chosen = check_model(network, signature("class", "123"), rows)["label"]
    assert chosen.tolist() == rows.to_numpy().argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        (BUILT_IN_BATCH + "y = ReduceMean<axes = [1]>(r)", "float[8,3] x"),
        ("y = ReduceMean(x)", "double[3] x"),
        ("y = ReduceMean<axes = [1, 2]>(x)", "float[N,1,3] x"),
        ("y = Mean(c, a, b)", "float[N] c, float[N] a, float[N] b"),
        ("f = Constant<value = bool {0}>() d = Dropout(x, , f) y = mine.Mean(d)", "float[N,3] x"),
    ],
)
def test_inputs_of_any_usual_shape_get_their_row(body, inputs, model, signature, rows):
    function = '<domain: "mine", opset_import: ["": 17]> Mean (p) => (q) '
    network = model(body, inputs, functions=function + "{ q = ReduceMean<axes = [1]>(p) }")
    predicted = check_model(network, signature(), rows)["label"]
    np.testing.assert_allclose(predicted, rows.to_numpy().mean(axis=1), atol=1e-6)


@pytest.mark.parametrize(
    ("body", "inputs", "outputs", "cause"),
    [
        ("y = Abs(x)", "float[N,4] x", "float[N] y", r"shape \[any, 4\].*\[rows, 3\]"),
        ("y = Abs(x)", "int64[N,3] x", "int64[N] y", "takes int64, but the feature 'a'"),
        ("y = Add(a, z)", "float[N] a, float[N] z", "float[N] y", "'z' is named after no feature"),
        ("y = Abs(x)", "float[N,3] x", "float[N,3] y", "3 values a row"),
        ("y = Abs(a) z = Neg(a)", "float[N,1] a", "float[N] y, float[N] z", "several outputs"),
        ("m = ReduceMean(a) y = Sub(a, m)", "float[N,1] a", "float[N] y", "the other rows"),
        ("y = SequenceConstruct(x)", "float[N,3] x", "float[N] y", "'y' is not a tensor"),
        ("y = Abs(nothing)", "float[N,3] x", "float[N] y", "could not run.*nothing"),
    ],
)
def test_a_mismatch_is_named(body, inputs, outputs, cause, model, signature, rows):
    with pytest.raises(BadInput, match=cause):
        check_model(model(body, inputs, outputs), signature(), rows)


def test_an_integer_never_wraps_around_to_fit_an_input(model, signature):
    rows = pl.DataFrame({"count": [1, 300]})
    with pytest.raises(BadInput, match="too narrow"):
        check_model(model("y = Abs(x)", "int8[N,1] x"), signature(features=rows), rows)


def test_tasks_go_by_name_and_every_mismatch_is_told_at_once(model, signature, rows):
    tasks = tuple(Task(name, TaskKind.NUMBER, "mae") for name in ("size", "size_2"))
    wanted = Signature(signature().features, Spec(tasks))
    named = model(
        "size = Abs(a) size_2 = Neg(b)", "float[N] a, float[N] b", "float size_2, float size"
    )
    predicted = check_model(named, wanted, rows)
    np.testing.assert_allclose(predicted["size"], abs(rows["a"]), atol=1e-6)
    np.testing.assert_allclose(predicted["size_2"], -rows["b"], atol=1e-6)
    with pytest.raises(BadInput, match=r"(?s)\[rows, 3\].*'size'.*'size_2'"):
        check_model(model("y = Abs(x)", "float[N,9] x"), wanted, rows)


def test_a_model_too_slow_for_the_held_out_set_is_refused_for_free(model, signature, rows):
    with pytest.raises(TooLarge, match="would need about"):
        check_model(model(SUM + "y = Abs(s)"), signature(), rows, held_out_rows=10**9)


def test_the_practice_batch_has_the_types_and_gaps_but_no_value_of_the_real_rows(signature):
    real = pl.DataFrame(
        {"n": [7.25, None], "i": [70, 80], "gap": [70, None], "b": [True, False], "t": ["x", None]}
    )
    wanted = signature(features=real)
    number, integer, boolean, text = FeatureType
    assert [each.type for each in wanted.features] == [number, integer, number, boolean, text]
    batch = practice_batch(wanted, 20)
    assert signature(features=batch) == wanted
    assert not {7.25, 70, 80, "x"} & {value for row in batch.rows() for value in row}


@pytest.mark.parametrize(("location", "is_packed"), [("m.onnx.data", True), ("notes", False)])
def test_only_the_exporters_own_weights_file_is_packed(
    location, is_packed, model, signature, rows, tmp_path
):
    network = onnx.load_from_string(model("y = Gemm(x, w)"))
    network.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((3, 1), "f4"), "w"))
    path = tmp_path / "m.onnx"
    onnx.save(network, path, save_as_external_data=True, location=location, size_threshold=0)
    (tmp_path / "m.onnx.data").touch()
    if is_packed:
        predicted = check_model(read_model(path), signature(), rows)["label"]
        np.testing.assert_allclose(predicted, rows.to_numpy().sum(axis=1), atol=1e-6)
    else:
        assert read_model(path) == path.read_bytes()
