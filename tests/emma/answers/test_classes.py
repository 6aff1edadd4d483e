import itertools

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from emma import Holdout
from emma.errors import BadInput

PAIRS = [" ".join(pair) for pair in itertools.combinations("abcdef", 2)]


@pytest.mark.parametrize("repeats", [1, 12])
@pytest.mark.parametrize(
    "labels",
    [
        ["3 7", "3", "7", "1 4 5"],
        ["3 7", "1 2", "4 9"],
        ["cat;dog", "cat", "dog"],
        ["sci fi|drama", "sci fi", "drama"],
        ["1,2", "2,3", "1"],
        ["['a', 'b']", "['a']", "['b']"],
        PAIRS,
    ],
)
def test_label_sets_are_not_scored_as_one_class_unless_asked(labels, repeats, dataset_of, score_of):
    labels = labels * repeats
    with pytest.raises(BadInput, match="look like sets"):
        dataset_of(labels)
    with pytest.raises(BadInput, match="look like sets"):
        Holdout(labels)
    assert score_of(dataset_of(labels, match="text"), labels) == 1
    assert score_of(dataset_of(labels, classes=tuple(set(labels))), labels) == 1


def test_label_sets_do_not_become_the_classes_of_probabilities(dataset_of):
    with pytest.raises(BadInput, match="look like sets"):
        dataset_of(["3 7", "3", "7"] * 10, "log_loss")


@pytest.mark.parametrize(
    "labels",
    [
        ["very bad", "bad", "neutral", "good", "very good"],
        ["New York", "York", "Paris", "New Delhi"],
        ["1,000", "12,500", "3"],
        ["not spam", "spam"],
        ["C++", "C", "Go"],
    ],
)
def test_names_of_several_words_are_classes(labels, dataset_of):
    assert set(dataset_of(labels * 10).spec.tasks[0].classes) == set(labels)


def test_a_wrapped_class_is_that_class(dataset_of, score_of):
    assert score_of(dataset_of([0, 1] * 10), ["tensor(0)", "np.int64(1)"] * 10) == 1


@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
def test_auc_takes_scores_on_any_scale_and_log_loss_does_not(scale, dataset_of, score_of):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 200)
    scores = (rng.normal(size=200) + labels).round(1) * scale
    expected = roc_auc_score(labels, scores)
    assert score_of(dataset_of(labels, "roc_auc"), scores) == pytest.approx(expected, abs=1e-12)
    if scale >= 1:
        with pytest.raises(BadInput, match="not a probability"):
            score_of(dataset_of(labels, "log_loss"), scores)
