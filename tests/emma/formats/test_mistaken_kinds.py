"""Inputs that are well formed, and would give a wrong score or give labels away."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from emma.errors import BadInput
from emma.formats.arrays import from_arrays, predictions_from_array
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions


def as_csv(column, values):
    return "\n".join([f"id,{column}", *(f"r{i},{v}" for i, v in enumerate(values))]).encode()


def from_file(labels, metric, predictions):
    dataset = read_labels(as_csv("label", labels), LabelPlan((TaskPlan(None, metric),)))
    return read_predictions(as_csv("prediction", predictions), dataset.spec, dataset.ids)


def from_memory(labels, metric, predictions):
    return predictions_from_array(predictions, from_arrays(labels, metric)[0], len(labels))


@pytest.mark.parametrize(
    "classes",
    [["Zebra", "apple", "mango"], ["1", "2", "10"], [1, 2, 10], ["9", "10", "other"], ["B", "a"]],
)
def test_unnamed_columns_of_probabilities_are_in_scikit_learns_order(classes):
    rng = np.random.default_rng(0)
    truth, given = rng.choice(classes, 60), rng.dirichlet(np.ones(len(classes)), 60)
    _, labels = from_arrays(truth, "log_loss")
    ours = -np.log(given[np.arange(60), labels.values["label"]]).mean()
    assert ours == pytest.approx(log_loss(truth, given))


@pytest.mark.parametrize("read", [from_file, from_memory])
@pytest.mark.parametrize(
    ("labels", "predictions", "cause"),
    [
        ([0, 1, 1], [0.2, 0.9, 1.0], "fractions, such as `0.2`"),
        ([True, False, True], [0.7, 0.1, 0.6], "fractions"),
        ([1, 3, 5], [1.4, 2.9, 4.2], "fractions"),
        (["cat", "dog", "cat"], [0, 1, 0], "numbers"),
    ],
)
def test_probabilities_or_codes_in_place_of_classes_are_refused(read, labels, predictions, cause):
    with pytest.raises(BadInput, match=f"Most predictions are {cause}"):
        read(labels, "accuracy", predictions)


@pytest.mark.parametrize("read", [from_file, from_memory])
@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        ([0.5, 1, 2], [0.5, 0.25, 0.1]),
        ([True, False, True], [1, 0, 0]),
        ([1, 2, 3], [1, 2.5, 3]),
        (["cat", "dog", "7"], [1, 2, 7]),
        (["cat", "dog", "cat"], [0, 0, 0]),
    ],
)
def test_answers_that_are_merely_wrong_are_taken(read, labels, predictions):
    assert len(read(labels, "accuracy", predictions)["label"]) == 3


@pytest.mark.parametrize("read", [from_file, from_memory])
def test_measurements_do_not_become_a_public_list_of_classes(read):
    with pytest.raises(BadInput, match="50 values in 50 rows") as refused:
        read(np.arange(50) + 0.125, "roc_auc", [0.5] * 50)
    assert ".125" not in str(refused.value)


def test_many_classes_of_several_rows_each_need_no_declaring():
    spec, _ = from_arrays(np.arange(150) % 50, "log_loss")
    assert len(spec.tasks[0].classes) == 50
