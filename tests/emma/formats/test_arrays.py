import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from emma import Holdout
from emma.formats.arrays import from_arrays, predictions_from_array
from emma.formats.labels import read_categories
from emma.problems import Report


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


def test_groups_are_numbered_as_in_a_file():
    groups = ["North", "north.", "10", "9", "Ｅast", "east", "9.0", "é"]
    expected, _ = read_categories(pl.Series(groups), "group", Report())
    assert from_arrays(range(8), "mae", groups=groups)[1].groups.tolist() == expected.tolist()


TRUTH = pd.Series(np.random.default_rng(0).integers(0, 3, 300))
NAMED = TRUTH.rename(index="row-{}".format)


def shuffled(values, seed=0):
    return values.sample(frac=1, random_state=seed)


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        (TRUTH, shuffled(TRUTH)),
        (NAMED, shuffled(NAMED)),
        (NAMED, shuffled(NAMED).to_frame()),
        (shuffled(TRUTH, 1), shuffled(TRUTH, 2)),
        (NAMED, TRUTH),
        (TRUTH, NAMED),
        (shuffled(TRUTH), shuffled(TRUTH).to_numpy()),
        (shuffled(TRUTH).to_list(), shuffled(TRUTH)),
    ],
)
def test_rows_pair_by_their_pandas_index(labels, predictions):
    assert Holdout(labels).submit(predictions).score == 1


def test_probabilities_and_groups_follow_the_index_too():
    chances = shuffled(pd.get_dummies(NAMED)[[2, 0, 1]].astype(float))
    assert Holdout(NAMED, "brier").submit(chances).score == 0
    assert from_arrays(NAMED, "mae", groups=shuffled(NAMED))[1].groups.tolist() == NAMED.to_list()


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        (shuffled(TRUTH), TRUTH),
        (NAMED, NAMED.rename(index=str.upper)),
        (TRUTH.set_axis(list("abc") * 100), TRUTH.set_axis(list("bca") * 100)),
    ],
)
def test_indexes_that_cannot_be_paired_are_refused(labels, predictions, refusal):
    assert "pandas index" in refusal(Holdout(labels).submit, predictions)


def test_a_holdout_runs_on_numpy_alone():
    code = """
import sys
sys.modules.update(polars=None, scipy=None, pandas=None)
from emma import Holdout
labels = ["cat", "dog"] * 50
assert Holdout(labels, groups=list(range(50)) * 2).submit(labels).score == 1
assert Holdout(labels, "roc_auc").submit([[0.9, 0.1], [0.2, 0.8]] * 50).score == 1
assert Holdout(range(100), "mae").submit(range(100)).score == 0
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_column_named_after_the_first_class_is_that_classes_probability(refusal):
    labels, ham = ["ham", "spam"], [0.75, 0.0]
    for values in pd.Series(ham, name="ham"), pd.DataFrame({"ham": ham}), pl.Series("p_ham", ham):
        assert predict(values, labels, "brier").tolist() == [0.25, 1]
    for values in pd.DataFrame(ham), pl.DataFrame(np.array(ham)), pd.Series(ham, name="spam"):
        assert predict(values, labels, "brier").tolist() == ham
    assert "either class" in refusal(predict, pd.Series(ham, name="not_spam"), labels, "brier")
