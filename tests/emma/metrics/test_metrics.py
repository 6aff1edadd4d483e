import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from emma.errors import BadInput
from emma.metrics import get_metric, higher_is_better, metric_names, score_title
from emma.metrics.base import Rows
from emma.spec import Spec, Task, TaskKind

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLASS_ORACLES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "macro_f1": lambda y, p: sk.f1_score(y, p, average="macro"),
}
PROBABILITY_ORACLES = {
    "roc_auc": lambda y, p: sk.roc_auc_score(y, p, multi_class="ovr"),
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
}
NUMBER_ORACLES = {
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
    "smape": lambda y, p: np.mean(
        [0 if a == b else 2 * abs(a - b) / (abs(a) + abs(b)) for a, b in zip(y, p, strict=True)]
    ),
}
chances = st.sampled_from([0, -0.0, 1e-300, 0.5, 0.5 + 2**-53, 1]) | st.floats(0, 1)
numbers = st.integers(-2, 2) | st.floats(-1e6, 1e6)


def score(name, labels, predictions):
    metric = get_metric(name)
    return metric.measure(metric.prepare(np.asarray(labels)), np.asarray(predictions)).score


def close_to(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("name", CLASS_ORACLES)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1))
def test_class_metrics_match_scikit_learn(name, rows):
    labels, predictions = np.array(rows, np.int32).T
    assert score(name, labels, predictions) == close_to(CLASS_ORACLES[name](labels, predictions))


@pytest.mark.parametrize("name", PROBABILITY_ORACLES)
@given(st.lists(st.tuples(st.integers(0, 1), chances)))
def test_binary_metrics_match_scikit_learn_with_ties_and_certainty(name, rows):
    labels, predictions = np.array([(0, 0.5), (1, 0.5), *rows]).T
    labels = labels.astype(np.int32)
    expected = PROBABILITY_ORACLES[name](labels, predictions)
    assert score(name, labels, predictions) == close_to(expected)


@pytest.mark.parametrize("name", PROBABILITY_ORACLES)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.integers(1, 3))))
def test_multiclass_metrics_match_scikit_learn(name, rows):
    table = np.array([(0, 1, 1, 1), (1, 1, 0, 1), (2, 0, 0, 1), *rows])
    labels, predictions = table[:, 0], table[:, 1:] / table[:, 1:].sum(axis=1, keepdims=True)
    expected = PROBABILITY_ORACLES[name](labels, predictions)
    assert score(name, labels, predictions) == close_to(expected)


@pytest.mark.parametrize("name", NUMBER_ORACLES)
@given(st.lists(st.tuples(numbers, numbers)))
def test_number_metrics_match_an_independent_formula(name, rows):
    labels, predictions = np.array([(0, 0), (1, 3), *rows], float).T
    assert score(name, labels, predictions) == close_to(NUMBER_ORACLES[name](labels, predictions))


def test_auc_orders_predictions_that_differ_only_in_their_last_bits():
    rng = np.random.default_rng(0)
    labels, predictions = rng.integers(0, 2, 5000), 0.5 + rng.integers(0, 99, 5000) * 2.0**-53
    assert score("roc_auc", labels, predictions) == close_to(sk.roc_auc_score(labels, predictions))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("accuracy", 3 / 5), ("balanced_accuracy", 7 / 12), ("macro_f1", (4 / 5 + 2 / 3) / 2)],
)
def test_an_unknown_answer_is_simply_wrong(name, expected):
    assert score(name, [0, 0, 0, 1, 1], [0, 0, -1, 1, -1]) == close_to(expected)
    a, b = -(2**62), 2**63 - 1
    assert score(name, [a, a, a, b, b], [a, a, 7, b, -1]) == close_to(expected)


@pytest.mark.parametrize("name", metric_names())
def test_influence_is_what_leaving_a_row_out_would_change(name):
    rng, metric = np.random.default_rng(1), get_metric(name)
    labels, predictions = {
        "class": (rng.integers(0, 3, 600), rng.integers(0, 3, 600)),
        "probability": (rng.integers(0, 2, 600), rng.integers(1, 10, 600) / 10),
        "number": (rng.normal(size=600), rng.normal(size=600)),
    }[metric.kind]
    whole = metric.measure(metric.prepare(labels), predictions)
    without = [score(name, np.delete(labels, i), np.delete(predictions, i)) for i in range(20)]
    changes = whole.score - np.array(without)
    assert whole.influence[:20] == pytest.approx(changes, abs=0.03 * np.abs(changes).max())


@pytest.mark.parametrize("name", ["rmse", "mae", "r2", "smape"])
def test_no_constant_beats_the_best_constant(name):
    metric, labels = get_metric(name), np.random.default_rng(2).lognormal(size=300)
    sign = 1 if metric.higher_is_better else -1
    best = sign * score(name, labels, metric.best_constant(labels, labels))
    assert all(sign * score(name, labels, np.full(300, c)) <= best + 1e-4 for c in labels)


def test_an_unknown_metric_names_the_known_ones():
    with pytest.raises(BadInput, match=r"no metric `auc`.*roc_auc"):
        get_metric("auc")


def test_an_aggregate_is_a_skill_whatever_its_metrics():
    tasks = (Task("label", TaskKind.NUMBER, "rmse"),)
    plain, aggregate = Spec(tasks), Spec(tasks, ("a", "b"))
    assert (score_title(plain), higher_is_better(plain)) == ("RMSE", False)
    assert (score_title(aggregate), higher_is_better(aggregate)) == ("Mean skill", True)


def test_the_scorer_imports_nothing_heavy():
    code = "import sys, emma.scoring; sys.exit(bool({'scipy', 'polars'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("name", "oracle"),
    [("mae", sk.mean_absolute_error), ("rmse", sk.root_mean_squared_error), ("r2", sk.r2_score)],
)
def test_weights_multiply_the_statistics(name, oracle):
    labels, predictions, weights = np.random.default_rng(3).lognormal(size=(3, 400))
    metric = get_metric(name)
    found = metric.measure(metric.prepare(labels), predictions, Rows(weights))
    assert found.score == close_to(oracle(labels, predictions, sample_weight=weights))
    weights[0] *= 1.0001
    change = oracle(labels, predictions, sample_weight=weights) - found.score
    assert found.influence[0] == pytest.approx(change * 10_000, rel=1e-3)
