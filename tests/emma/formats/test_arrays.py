import numpy as np
import pandas as pd
import polars as pl
import pytest

from emma.formats.arrays import from_arrays, predictions_from_array


def predict(values, labels, metric, classes=None):
    spec, _ = from_arrays(labels, metric, classes)
    return predictions_from_array(values, spec, len(labels))["label"]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize("values", [[1, 1, 0], [1.0, 1.0, 0.0], [True, True, False], list("110")])
@pytest.mark.parametrize("classes", [None, [1, 0]])
def test_any_container_and_spelling_matches_the_labels(container, values, classes):
    spec, labels = from_arrays(container([1, 0, 0]), "accuracy", classes)
    predictions = predictions_from_array(container(values), spec, 3)
    assert (predictions["label"] == labels.values["label"]).tolist() == [True, False, True]


def test_an_unknown_class_is_wrong_unless_classes_were_declared(refusal):
    pets = ["cat", "dog"]
    _, labels = from_arrays(pets, "accuracy")
    right = predict(["CAT", "fox"], pets, "accuracy") == labels.values["label"]
    assert right.tolist() == [True, False]
    assert "`fox` in row 2" in refusal(predict, ["cat", "fox"], pets, "accuracy", pets)
    assert "`2` in row 1" in refusal(predict, np.array([2, 0]), [0, 1], "accuracy", [0, 1])


def test_probabilities_are_a_vector_a_matrix_or_named_columns():
    assert predict([[0.75, 0.25], [0, 1]], [0, 1], "brier").tolist() == [0.25, 1]
    frame = pd.DataFrame({"c": [0.5] * 3, "a": 0.125, "b": 0.375})
    assert predict(frame, list("abc"), "log_loss")[0].tolist() == [0.125, 0.375, 0.5]


@pytest.mark.parametrize(
    ("values", "metric", "words"),
    [
        ([1], "mae", "1 predictions for 2 labels"),
        ([1, np.nan], "mae", "NaN"),
        ([1, 1e300], "mae", "overflow"),
        ([1, None], "accuracy", "empty"),
        (["a", float("nan")], "accuracy", "empty"),
        ([1, np.nan], "accuracy", "empty"),
        ([0.5, 2], "brier", "not a probability"),
        ([[1, 0], [1]], "brier", "differ in length"),
        ([[1, 0], [0, 1]], "accuracy", "shape (2, 2)"),
        ({"a": 1}, "mae", "list or an array"),
    ],
)
def test_bad_values_are_refused(values, metric, words, refusal):
    assert words in refusal(predict, values, [0, 1], metric)


@pytest.mark.parametrize(("metric", "dtype"), [("accuracy", int), ("brier", float), ("mae", float)])
def test_changing_an_array_later_changes_nothing(metric, dtype):
    values = np.array([0, 1], dtype)
    predictions = predict(values, [0, 1], metric)
    _, labels = from_arrays(values, metric)
    values[0] = 1
    assert predictions[0] == labels.values["label"][0] == 0


def test_groups_become_codes(refusal):
    assert from_arrays([0, 1, 1], "mae", groups=["b", "a", "b"])[1].groups.tolist() == [1, 0, 1]
    assert "2 groups for 3" in refusal(from_arrays, [0, 1, 1], "mae", None, [1, 2])
