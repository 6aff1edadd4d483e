"""Row weights, many columns of labels, quantiles and secondary metrics."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn import metrics as sk

from emma import Holdout
from emma.cli.commands.score import command
from emma.errors import BadInput
from emma.formats.corrected import sealed_plan
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.terms import Policy

ROWS = 2000
rng = np.random.default_rng(0)
A, B = rng.integers(0, 2, (2, ROWS))
PA, PB = 1 / (1 + np.exp(0.5 - np.array([A, B]) - rng.normal(size=(2, ROWS))))
SIZE, WEIGHTS = rng.lognormal(size=(2, ROWS))
NO_LIMITS = Policy(per_day=None, budget=None)


def as_file(**columns):
    return pl.DataFrame({"id": np.arange(ROWS), **columns}).write_csv().encode()


@pytest.fixture
def score(tmp_path):
    """Run `emma score`. Return its JSON, or the text of its refusal."""

    def run(labels, predictions, options):
        paths = tmp_path / "labels.csv", tmp_path / "predictions.csv"
        for path, columns in zip(paths, (labels, predictions), strict=True):
            path.write_bytes(as_file(**columns))
        result = CliRunner().invoke(command, [*map(str, paths), "--json", *options.split()])
        return str(result.exception) if result.exit_code else json.loads(result.stdout)

    return run


def test_weights_reach_the_ranked_and_the_secondary_metrics(score):
    options = "--metric roc_auc --weight w --also log_loss --also f1"
    found = score({"label": A, "w": WEIGHTS}, {"prediction": PA}, options)
    assert found["score"] == pytest.approx(sk.roc_auc_score(A, PA, sample_weight=WEIGHTS))
    assert {name: each["score"] for name, each in found["also"].items()} == {
        "log_loss": pytest.approx(sk.log_loss(A, PA, sample_weight=WEIGHTS)),
        "f1": pytest.approx(sk.f1_score(A, PA > 0.5, sample_weight=WEIGHTS)),
    }


@pytest.mark.parametrize(
    "options",
    [
        "--metric roc_auc --label-column has_*",
        "--metric roc_auc --label-column has_a,has_b",
        "--metric roc_auc --label-column has_a --label-column has_b",
        "--task has_a:roc_auc --task has_b:roc_auc",
    ],
)
def test_many_columns_get_a_mean_on_the_metrics_own_scale(score, options):
    files = {"has_a": A, "has_b": B}, {"has_b": PB, "has_a": PA}
    mean = sk.roc_auc_score(np.c_[A, B], np.c_[PA, PB])
    assert score(*files, options)["score"] == pytest.approx(mean)
    assert score(*files, f"{options} --mean skill")["score"] == pytest.approx(2 * mean - 1)


def test_a_later_release_keeps_the_mean_that_was_sealed():
    raw, tasks = as_file(a=A, b=B), (TaskPlan("a", "roc_auc"), TaskPlan("b", "roc_auc"))
    for plain in (False, True):
        sealed = read_labels(raw, LabelPlan(tasks, plain_mean=plain)).spec
        assert read_labels(raw, sealed_plan(sealed, LabelPlan(tasks))).spec == sealed


def test_a_forecast_has_a_column_for_each_horizon_and_quantile(score):
    labels, levels = {"day1": SIZE, "day2": 2 * SIZE}, (0.1, 0.9)
    forecast = {f"{day}_{q}": WEIGHTS * q for day in labels for q in levels}
    losses = [
        sk.mean_pinball_loss(y, WEIGHTS * q, alpha=q) for y in labels.values() for q in levels
    ]
    found = score(labels, forecast, "--metric pinball@0.9,0.1 --label-column day*")
    assert found["score"] == pytest.approx(np.mean(losses))
    one_day = {"q0.9": WEIGHTS * 0.9, "q0.10": WEIGHTS * 0.1}
    found = score({"label": SIZE}, one_day, "--metric pinball@0.1,0.9")
    assert found["score"] == pytest.approx(np.mean(losses[:2]))


def test_the_declared_positive_class_decides_the_score(score):
    words = np.array(["spam", "ham"])
    files = {"label": words[A]}, {"prediction": words[A * B]}
    assert "which of" in score(*files, "--metric f1")
    found = score(*files, "--metric f1 --classes ham,spam")
    assert found["score"] == pytest.approx(sk.f1_score(A, A * B, pos_label=0))
    assert "`spam` as the positive class" in found["labels_read_as"]


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ({"label": A + B}, "--metric precision", "one class against another"),
        ({"label": np.array(["low", "mid", "high"])[A + B]}, "--metric quadratic_kappa", "order"),
        ({"label": A}, "--metric top_k_accuracy@2", "every answer would be right"),
        ({"label": A}, "--metric mape", "MAPE cannot score"),
        ({"label": SIZE}, "--metric mae --also rmsle", "RMSLE cannot score"),
        ({"label": A}, "--metric roc_auc --also brier", "not a probability"),
        ({"label": A}, "--metric accuracy --also brier", "cannot score the answers"),
        ({"label": SIZE}, "--metric pinball@90", "below 1 after an @"),
        ({"label": SIZE}, "--metric pinball@0.1,0.9", "missing for the quantiles"),
        ({"label": SIZE, "w": -SIZE}, "--metric mae --weight w", "is negative"),
        ({"label": SIZE, "w": 0 * SIZE}, "--metric mae --weight w", "Every weight is zero"),
        ({"label": SIZE, "weight": SIZE}, "--metric mae", "--weight"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(score, labels, options, words):
    assert words in score(labels, {"prediction": 4 * PA - 3}, options)


@pytest.mark.parametrize("heavy_rows", [1, 100])
def test_rows_too_heavy_to_hide_are_refused(heavy_rows):
    with pytest.raises(BadInput, match="would give its label away"):
        Holdout(A, weights=np.where(np.arange(ROWS) < heavy_rows, 1e6, 1))


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1", "mcc"])
def test_a_heavy_row_moves_a_score_by_less_than_a_step(metric):
    """Changing weightless rows gets a probe past the audit, so the rounding must hide the row."""
    weights = np.where(np.arange(ROWS) < 320, 1.0, 1e-9)
    holdout = Holdout(A, metric, NO_LIMITS, weights=weights, seed=1)
    step = holdout.submit(A).figure.step
    assert step >= 1.4 / 80  # eighty heavy rows answer
    assert Holdout(A, metric, seed=1).submit(A).figure.step <= step / 2


def test_a_secondary_figure_is_rounded_and_only_its_own_audit_withholds_it():
    holdout = Holdout(A, "log_loss", NO_LIMITS, also=["accuracy", "brier"], seed=1)
    first = holdout.submit(PA)
    assert all(
        f.score / f.step == pytest.approx(round(f.score / f.step)) for f in first.also.values()
    )
    # Every probability moves, but only one row changes its class.
    sharper = PA**2 / (PA**2 + (1 - PA) ** 2)
    sharper[0] = 1 - sharper[0]
    second = holdout.submit(sharper)
    assert second.also["brier"]
    assert second.also["accuracy"] is None
    assert holdout.promote(2).also == holdout.standing().also == {}
    assert holdout.close()["team"].also["accuracy"].score == pytest.approx(0.69, abs=0.04)


@pytest.mark.parametrize("metric", ["f1", "precision", "recall", "mcc", "quadratic_kappa"])
def test_naming_single_rows_is_refused_even_after_a_perfect_looking_score(metric):
    holdout = Holdout(A, metric, NO_LIMITS, seed=1)
    for honest in (np.ones(ROWS), A * (np.arange(ROWS) < 60), PA > 0.5):
        assert holdout.submit(honest.astype(int)).figure
    assert holdout.submit((np.arange(ROWS) == 5).astype(int)).refusal


def test_one_changed_row_cannot_hide_among_changes_that_top_k_ignores():
    logits = np.random.default_rng(1).normal(size=(ROWS, 4))
    holdout = Holdout(A + 2 * B, "top_k_accuracy@2", NO_LIMITS, seed=1)
    assert holdout.submit(logits).figure
    logits[0] *= -1
    assert "single row" in holdout.submit(logits * 9).detail
