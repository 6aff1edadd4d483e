import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from emma.answers import draft_task
from emma.errors import BadInput
from emma.metrics import get_metric, higher_is_better, score_title
from emma.metrics.base import Rows
from emma.spec import Spec, Task, TaskKind

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def repeated(function):
    """SciPy takes no weights, but a whole weight is that many copies of the row."""

    def oracle(y, p, sample_weight):
        copies = 1 if sample_weight is None else sample_weight.astype(int)
        return function(np.repeat(y, copies), np.repeat(p, copies))

    return oracle


def smape(y, p):
    return np.mean(
        [a != b and 2 * abs(a - b) / (abs(a) + abs(b)) for a, b in zip(y, p, strict=True)]
    )


CLASS_ORACLES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "macro_f1": partial(sk.f1_score, average="macro"),
    "micro_f1": partial(sk.f1_score, average="micro"),
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "quadratic_kappa": partial(sk.cohen_kappa_score, weights="quadratic", labels=range(6)),
}
BINARY_ORACLES = {
    "f1": sk.f1_score,
    "fbeta@0.5": partial(sk.fbeta_score, beta=0.5),
    "precision": sk.precision_score,
    "recall": sk.recall_score,
}
PROBABILITY_ORACLES = {
    "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "gini": lambda y, p, **weights: 2 * sk.roc_auc_score(y, p, multi_class="ovr", **weights) - 1,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "average_precision": sk.average_precision_score,
    "top_k_accuracy@1": partial(sk.top_k_accuracy_score, k=1),
    "top_k_accuracy@2": partial(sk.top_k_accuracy_score, k=2),
}
NUMBER_ORACLES = {
    "rmse": sk.root_mean_squared_error,
    "mse": sk.mean_squared_error,
    "rmsle": sk.root_mean_squared_log_error,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "median_ae": sk.median_absolute_error,
    "pinball@0.9": partial(sk.mean_pinball_loss, alpha=0.9),
    "r2": sk.r2_score,
    "smape": repeated(smape),
    "pearson": repeated(lambda y, p: stats.pearsonr(y, p).statistic),
    "spearman": repeated(lambda y, p: stats.spearmanr(y, p).statistic),
}
chances = st.sampled_from([0, -0.0, 1e-300, 0.5, 0.5 + 2**-53, 1]) | st.floats(0, 1)
numbers = st.integers(-2, 2) | st.floats(-1e6, 1e6)
# None leaves the rows unweighted. The first rows keep a weight, so that the score is defined.
weightings = st.none() | st.integers(0, 999).map(np.random.default_rng)
briefly = settings(max_examples=15)


def score(name, labels, predictions, weights=None):
    metric = get_metric(name)
    prepared = metric.prepare(np.asarray(labels))
    return metric.measure(prepared, np.asarray(predictions), Rows(weights)).score


def close_to(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9)


def assert_matches(oracles, name, labels, predictions, rng):
    weights = rng and 1.0 * rng.integers(np.arange(len(labels)) < 3, 9)
    expected = oracles[name](labels, predictions, sample_weight=weights)
    assert score(name, labels, predictions, rng and weights / 7) == close_to(expected)


@pytest.mark.parametrize("name", CLASS_ORACLES)
@briefly
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5))), weightings)
def test_class_metrics_match_scikit_learn(name, rows, rng):
    assert_matches(CLASS_ORACLES, name, *np.array([(0, 1), (1, 1), *rows], np.int32).T, rng)


@pytest.mark.parametrize("name", BINARY_ORACLES)
@briefly
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1), weightings)
def test_scores_of_the_positive_class_match_scikit_learn(name, rows, rng):
    assert_matches(BINARY_ORACLES, name, *np.array(rows, np.int32).T, rng)


@pytest.mark.parametrize("name", PROBABILITY_ORACLES)
@briefly
@given(st.lists(st.tuples(st.integers(0, 1), chances)), weightings)
def test_binary_metrics_match_scikit_learn_with_ties_and_certainty(name, rows, rng):
    labels, predictions = np.array([(0, 0.5), (1, 0.5), *rows]).T
    assert_matches(PROBABILITY_ORACLES, name, labels.astype(np.int32), predictions, rng)


@pytest.mark.parametrize("name", PROBABILITY_ORACLES)
@briefly
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.integers(1, 3))), weightings)
def test_multiclass_metrics_match_scikit_learn(name, rows, rng):
    table = np.array([(0, 1, 1, 1), (1, 1, 0, 1), (2, 0, 0, 1), *rows])
    labels, predictions = table[:, 0], table[:, 1:] / table[:, 1:].sum(axis=1, keepdims=True)
    assert_matches(PROBABILITY_ORACLES, name, labels, predictions, rng)


@pytest.mark.parametrize("name", NUMBER_ORACLES)
@briefly
@given(st.lists(st.tuples(numbers, numbers)), weightings)
def test_number_metrics_match_scikit_learn_and_scipy(name, rows, rng):
    table = np.array([(0, 0), (1, 3), *rows], float).T
    assert_matches(NUMBER_ORACLES, name, *(np.abs(table) if name == "rmsle" else table), rng)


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


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "name",  # a median moves in jumps, and two classes are always the top two
    sorted(
        {*CLASS_ORACLES, *BINARY_ORACLES, *PROBABILITY_ORACLES, *NUMBER_ORACLES}
        - {"median_ae", "top_k_accuracy@2"}
    ),
)
def test_influence_is_what_leaving_a_row_out_would_change(name, weighted):
    rng, metric = np.random.default_rng(1), get_metric(name)
    labels, predictions = {
        "class": rng.integers(0, 2 if name in BINARY_ORACLES else 3, (2, 900)),
        "probability": (rng.integers(0, 2, 900), rng.integers(1, 10, 900) / 10),
        "number": rng.uniform(1, 2, (2, 900)).cumsum(axis=0),
    }[metric.kind]
    weights = rng.uniform(0, 2, 900) if weighted else None
    whole = metric.measure(metric.prepare(labels), predictions, Rows(weights))
    others = (np.arange(900) != row for row in range(20))
    without = [
        score(name, labels[o], predictions[o], weights[o] if weighted else None) for o in others
    ]
    changes = whole.score - np.array(without)
    assert whole.influence[:20] == pytest.approx(changes, abs=0.03 * np.abs(changes).max())


@pytest.mark.parametrize("name", NUMBER_ORACLES)
def test_no_constant_beats_the_best_constant(name):
    metric, labels = get_metric(name), np.random.default_rng(2).lognormal(size=300)
    sign = 1 if metric.higher_is_better else -1
    best = sign * score(name, labels, metric.best_constant(labels, labels))
    assert all(
        sign * score(name, labels, np.full(300, c)) <= best + 2e-3 * (name == "median_ae") + 1e-4
        for c in labels[:100]
    )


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


@pytest.mark.parametrize("typed", ["MRR@10", "nDCG@10", "BLEU", "ROC_AUC", "Accuracy", "F1"])
def test_a_metric_is_found_in_any_letter_case_and_sealed_under_its_own_name(typed):
    assert draft_task("label", typed, also=[typed]) == draft_task("label", typed.lower())
