import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from emma.data import Labels
from emma.disclosure import disclose
from emma.metrics import get_metric
from emma.scoring import corrected_best, evaluate
from emma.spec import Spec, Task, TaskKind

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/coverage.py"))


def spec_of(metric):
    kind = get_metric(metric).kind
    return Spec((Task("label", kind, metric, () if kind == TaskKind.NUMBER else ("0", "1")),))


def estimate(metric, labels, predictions, groups=None):
    held_out = Labels({"label": np.asarray(labels)}, groups)
    return evaluate(spec_of(metric), held_out, {"label": np.asarray(predictions)})


def test_a_thousand_rows_at_70_percent_have_a_standard_error_of_1_4_points():
    result = estimate("accuracy", np.ones(1000, int), np.arange(1000) < 700)
    assert result.standard_error == pytest.approx(0.0145, abs=1e-4)
    assert result.interval == pytest.approx((0.6709, 0.7276), abs=1e-4)  # Wilson's


@pytest.mark.parametrize("world", ["2,000 rows", "30 groups"])
def test_intervals_cover_the_true_score(world):
    metrics = [
        "accuracy",
        "macro_f1",
        "mcc",
        "roc_auc",
        "log_loss",
        "rmse",
        "median_ae",
        "aggregate",
    ]
    covered = SIMULATION["coverage"](SIMULATION["WORLDS"][world], metrics, 300, 200_000)
    shares = np.array(list(covered.values()))
    assert shares.mean(axis=0) == pytest.approx([0.95, 0.95], abs=0.02)
    assert shares == pytest.approx(np.full(shares.shape, 0.95), abs=0.045)  # 300 trials are noisy


def test_groups_widen_the_standard_error_of_hans(shared):
    folder = shared / "data/hans_bert_seeds"
    rows = pl.read_csv(folder / "labels.csv").join(
        pl.read_csv(folder / "predictions/001_bert-base_seed1.csv"), on="id"
    )
    labels, predictions = (
        rows[name].to_numpy() == "entailment" for name in ("label", "prediction")
    )
    groups = np.unique(rows["subcase"], return_inverse=True)[1]
    by_row, by_group = (estimate("accuracy", labels, predictions, g) for g in (None, groups))
    assert by_row.score == pytest.approx(0.6055)
    assert by_row.standard_error == pytest.approx(0.003, abs=0.0005)
    assert by_group.standard_error == pytest.approx(0.077, abs=0.004)


@pytest.mark.parametrize(
    ("metric", "labels", "predictions"),
    [
        ("roc_auc", [1, 1], [0.2, 0.9]),
        ("roc_auc", [0, 1], [0.2, np.nan]),
        ("r2", [0.1, 0.1, 0.1], [1.0, 2.0, 3.0]),
        ("rmse", [0.0, 1.0], [1e200, 1.0]),
        ("accuracy", [], []),
    ],
)
def test_an_undefined_score_is_none(metric, labels, predictions):
    assert estimate(metric, labels, predictions) is None


@pytest.mark.parametrize("metric", SIMULATION["METRICS"])
@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.booleans(), st.floats(0, 1), st.integers(0, 3)), min_size=1), st.data()
)
def test_every_interval_holds_its_score_and_stays_in_range(metric, rows, data):
    labels, predictions, groups = np.array(rows).T
    kind, (least, most) = get_metric(metric).kind, get_metric(metric).bounds
    if kind == TaskKind.NUMBER:
        predictions = predictions * data.draw(st.sampled_from([1, -1e100]))
    else:
        labels = labels.astype(int)
        predictions = predictions.round().astype(int) if kind == TaskKind.CLASS else predictions
    groups = data.draw(st.sampled_from([None, groups.astype(int)]))
    if exact := estimate(metric, labels, predictions, groups):
        for figure in (exact, disclose(exact, 0.002), disclose(exact, None)):
            assert least <= figure.interval[0] <= figure.score <= figure.interval[1] <= most
            assert np.isfinite([*figure.interval, figure.standard_error]).all()


def test_a_perfect_score_is_not_taken_for_certainty():
    labels = (np.arange(1000) < 10).astype(int)
    assert estimate("accuracy", labels, labels).interval == pytest.approx((0.9962, 1), abs=1e-4)
    for metric in ("balanced_accuracy", "macro_f1", "roc_auc"):
        assert estimate(metric, labels, labels).interval[0] < 0.94  # only ten rows are positive


@pytest.mark.parametrize("metric", ["balanced_accuracy", "macro_f1"])
def test_answers_that_each_occur_once_have_the_error_of_accuracy(metric):
    labels = np.arange(400) + 2**40
    predictions = np.where(np.arange(400) % 2, labels, 0)
    assert estimate(metric, labels, predictions).standard_error == pytest.approx(0.025, rel=0.01)


def test_an_aggregate_is_the_weighted_mean_of_skills():
    rng = np.random.default_rng(0)
    kinds, sizes, places = rng.integers(0, 3, 600), rng.normal(size=600), np.arange(600) % 2
    guesses = {"kind": np.where(rng.random(600) < 0.6, kinds, 0), "size": sizes * 0.5}
    tasks = (
        Task("kind", TaskKind.CLASS, "accuracy", ("a", "b", "c"), weight=3),
        Task("size", TaskKind.NUMBER, "rmse"),
    )
    labels = Labels({"kind": kinds, "size": sizes}, environments=places)
    expected = 0
    for rows in (places == 0, places == 1):
        accuracy = sk.accuracy_score(kinds[rows], guesses["kind"][rows])
        error = sk.root_mean_squared_error(sizes[rows], guesses["size"][rows])
        chance = np.bincount(kinds[rows]).max() / 300
        expected += (3 * (accuracy - chance) / (1 - chance) + 1 - error / sizes[rows].std()) / 8
    spec = Spec(tasks, ("calm", "rough"))
    result = evaluate(spec, labels, guesses)
    assert result.score == pytest.approx(expected)
    last = result.breakdown[-1]
    assert (last.task, last.environment, last.score) == ("size", "rough", pytest.approx(error))
    assert evaluate(spec, labels, labels.values).score == pytest.approx(1)


def test_a_cell_where_a_constant_is_perfect_is_left_out_of_the_aggregate():
    spec = Spec(spec_of("accuracy").tasks, ("mixed", "uniform"))
    labels = Labels({"label": np.array([0, 0, 1, 1, 1, 1])}, environments=np.arange(6) // 4)
    assert evaluate(spec, labels, {"label": np.array([0, 0, 1, 0, 0, 0])}).score == 0.5


def test_the_best_of_twenty_reads_two_to_three_points_high_until_corrected():
    rng, spec = np.random.default_rng(0), spec_of("accuracy")
    labels = Labels({"label": np.ones(1000, int)})
    histories = (rng.random((80, 20, 1000)) < 0.7).astype(int)
    corrected = [corrected_best(spec, labels, [{"label": p} for p in h]) for h in histories]
    assert 0.72 < histories.mean(axis=2).max(axis=1).mean() < 0.73
    assert np.mean(corrected) == pytest.approx(0.7, abs=0.004)
