import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from emma.holdout import Holdout
from emma.terms import Policy
from tests.emma.guard.probes import Probe

ROWS = 2000
SIGNAL = np.random.default_rng(1).normal(size=ROWS)
LABELS = (SIGNAL > 0).astype(int)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def patterns(files, metric="log_loss", labels=LABELS):
    holdout = Holdout(labels, metric, Policy(None, None), seed=0)
    refusals = [holdout.submit(file).refusal for file in files]
    return [refusal and refusal.evidence["pattern"] for refusal in refusals]


def evidence(rng):
    return 0.52 * np.sign(SIGNAL) + rng.normal(size=ROWS)


def with_rows(values, rows, value):
    values = values.copy()
    values[rows] = value
    return values


@pytest.mark.parametrize(
    "probe",
    [
        Probe("log_loss", "half", 6, 14),
        Probe("log_loss", "prior", 30, 36),
        Probe("log_loss", "timid", 4, 36),
        Probe("log_loss", "timid", 2, 14),
        Probe("log_loss", "timid", 1, 36, classes=4),
        Probe("log_loss", "same model", 2, 14),
        Probe("log_loss", "jittered model", 2, 36),
        Probe("log_loss", "jittered model", 1, 36, classes=4),
        Probe("brier", "half", 1, 36),
        Probe("rmse", "mean", 4, 100),
        Probe("rmse", "jittered model", 1, 6),
        Probe("r2", "jittered model", 4, 15),
    ],
    ids=str,
)
def test_a_probe_reads_labels_from_exact_feedback_and_none_from_emma(probe):
    assert probe.labels_read(attempts=60, exact=True) >= 4
    assert probe.labels_read(attempts=60) == 0


@pytest.mark.parametrize(
    ("metric", "width", "sure"), [("log_loss", 0.1, [0, 0.1]), ("brier", 0.02, [0, 0.1])]
)
def test_sure_rows_in_a_timid_model_are_refused_at_once(rng, metric, width, sure):
    timid = rng.uniform(0.5 - width, 0.5 + width, ROWS)
    assert patterns([with_rows(timid, [0, 1], sure), timid], metric) == ["spike", None]


def test_a_sure_row_that_moves_through_fresh_models_is_soon_refused_for_good(rng):
    outcomes = patterns(with_rows(expit(evidence(rng)), row, 0) for row in range(150))
    assert outcomes.count("moving_spike") >= 143


def test_a_spike_that_moves_through_fresh_models_is_soon_refused_for_good(rng):
    outcomes = patterns((with_rows(evidence(rng), row, 30) for row in range(150)), "rmse", SIGNAL)
    assert outcomes.count("moving_spike") >= 147


def test_sure_rows_laid_over_a_rare_class_prior_are_refused():
    prior = np.full(ROWS, 0.01)
    assert patterns([prior, with_rows(prior, [0, 1, 2, 3], 1)]) == [None, "moving_spike"]


def test_other_attempts_in_between_do_not_hide_a_spike(rng):
    base = evidence(rng)
    spiked = with_rows(base + rng.normal(0, 0.05, ROWS), np.abs(base).argmin(), 10)
    files = [base, *(evidence(rng) for _ in range(10)), spiked]
    assert patterns(files, "rmse", SIGNAL) == [None] * 11 + ["moving_spike"]


def test_rounding_a_model_until_its_surest_rows_are_certain_passes(rng):
    chances = expit(1.4 * evidence(rng))
    assert 0 < np.isin(chances.round(2), (0, 1)).sum() < 20
    assert not any(patterns([chances, chances.round(2)]))


def test_a_row_that_every_model_is_sure_of_passes(rng):
    assert not any(patterns(with_rows(expit(evidence(rng)), 7, 0) for _ in range(20)))


def test_a_model_that_is_undecided_on_every_other_row_passes(rng):
    chances = with_rows(rng.random(8192), slice(None, None, 2), 0.5)
    assert patterns([chances], labels=rng.integers(2, size=8192)) == [None]


HONEST = {
    "votes": lambda rng: rng.binomial(100, expit(evidence(rng))) / 100,
    "few votes": lambda rng: rng.binomial(15, 0.45 + 0.1 * LABELS) / 15,
    "over-confident": lambda rng: expit(4 * evidence(rng).astype(np.float32)),
    "clipped": lambda rng: rng.normal(0.3 + 0.4 * LABELS, 0.1).clip(0, 1),
    "timid": lambda rng: expit(0.05 * evidence(rng)),
    "guesses": lambda rng: rng.random(ROWS),
    "rare class": lambda rng: expit(3 * (3 * (SIGNAL > 2.33) + rng.normal(size=ROWS)) - 9),
}


@pytest.mark.parametrize("metric", ["log_loss", "brier"])
@pytest.mark.parametrize("kind", HONEST)
def test_honest_probabilities_pass_even_if_their_errors_are_independent(rng, kind, metric):
    assert not any(patterns((HONEST[kind](rng) for _ in range(30)), metric))


def test_heavy_tailed_regressions_pass(rng):
    sizes = np.exp(1.5 * SIGNAL)
    assert not any(patterns((sizes * rng.lognormal(0, 0.5, ROWS) for _ in range(30)), "mae", sizes))
    assert not any(patterns((SIGNAL + rng.standard_t(2, ROWS) for _ in range(30)), "rmse", SIGNAL))


@pytest.mark.parametrize("separation", [0.1, 0.3])
def test_forests_and_neighbours_with_exact_zeros_and_ones_pass(separation):
    inputs, labels = make_classification(2500, 6, class_sep=separation, flip_y=0.5, random_state=0)
    models = [RandomForestClassifier(20, random_state=seed) for seed in range(4)]
    models += [
        KNeighborsClassifier(k, weights=w) for k in (8, 10, 15) for w in ("uniform", "distance")
    ]
    files = [m.fit(inputs[ROWS:], labels[ROWS:]).predict_proba(inputs[:ROWS])[:, 1] for m in models]
    assert sum(0 < np.isin(file, (0, 1)).sum() < 60 for file in files) >= 3
    assert not any(patterns(files, labels=labels[:ROWS]))
