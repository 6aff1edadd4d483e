import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from emma.guard import AntiOverfit, PastAttempt
from emma.spec import Spec, Task, TaskKind
from emma.stats.figures import Cell, Figure

KINDS = {"accuracy": TaskKind.CLASS, "macro_f1": TaskKind.CLASS, "rmse": TaskKind.NUMBER}
KINDS["balanced_accuracy"] = TaskKind.CLASS
KINDS |= dict.fromkeys(["roc_auc", "log_loss"], TaskKind.PROBABILITY)


class Team:
    """Sends bundles to the audit, and is told the same score for each that passes."""

    def __init__(self, **scores_by_metric):
        tasks = tuple(Task(name, KINDS[name], name, ("a", "b")) for name in scores_by_metric)
        self.names = list(scores_by_metric)
        self.check = partial(AntiOverfit.check_predictions, Spec(tasks))
        cells = tuple(Cell(name, None, score) for name, score in scores_by_metric.items())
        self.figure = Figure(cells[0].score, (0, 1), 0.02, 0.01, cells if cells[1:] else ())
        self.history = []

    def send(self, *columns):
        bundle = dict(zip(self.names, columns, strict=True))
        refusal = self.check(bundle, self.history)
        figure = None if refusal else self.figure
        number = len(self.history) + 1
        self.history.append(PastAttempt(number, lambda: bundle, figure, bool(refusal)))
        return refusal and refusal.evidence["pattern"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def flipped(rng, values, count):
    values = values.copy()
    rows = rng.choice(len(values), count, replace=False)
    values[rows] = 1 - values[rows]
    return values


def model(rng, metric, rows=2000):
    return rng.integers(2, size=rows) if KINDS[metric] == TaskKind.CLASS else rng.random(rows)


SCORES = {"accuracy": 0.7, "macro_f1": 0.7, "roc_auc": 0.76, "log_loss": 0.58, "rmse": 0.3}


@pytest.mark.parametrize("metric", SCORES)
def test_a_one_row_change_of_any_earlier_attempt_is_refused_at_once(rng, metric):
    team, first = Team(**{metric: SCORES[metric]}), model(rng, metric)
    assert not team.send(first)
    assert not any(team.send(model(rng, metric)) for _ in range(30))
    assert team.send(flipped(rng, first, 1)) == "one_row"


@pytest.mark.parametrize("metric", SCORES)
@pytest.mark.parametrize("rows", [4, 30])
@pytest.mark.parametrize("wanders", [False, True])
def test_nine_tenths_of_a_climb_is_refused(rng, metric, rows, wanders):
    team, base = Team(**{metric: SCORES[metric]}), model(rng, metric)
    team.send(base)
    refused = 0
    for _ in range(150):
        step = flipped(rng, base, rows)
        refused += bool(team.send(step))
        base = step if wanders else base
    assert refused >= 135


def test_a_climb_is_refused_where_steps_are_counted_on_a_sample(rng):
    team, base = Team(accuracy=0.7), model(rng, "accuracy", 100_000)
    outcomes = [team.send(flipped(rng, base, 500)) for _ in range(13)]
    assert outcomes == [None] * 11 + ["small_steps"] * 2


def test_a_climb_on_several_classes_probabilities_is_refused(rng):
    team, base = Team(log_loss=0.8), rng.dirichlet([1, 1, 1], 2000)
    assert not any(team.send(rng.dirichlet([1, 1, 1], 2000)) for _ in range(3))
    steps = [
        np.vstack([base[:i], base[i : i + 20, ::-1], base[i + 20 :]]) for i in range(0, 300, 20)
    ]
    assert [team.send(step) for step in steps][-4:] == ["small_steps"] * 4


def test_a_change_of_rounding_passes_but_not_again_and_again(rng):
    team, base = Team(log_loss=0.58), model(rng, "log_loss")
    outcomes = [team.send(base + rng.uniform(0, 5e-11, 2000)) for _ in range(6)]
    assert outcomes == [None] * 4 + ["near_duplicates"] * 2


def test_jitter_does_not_hide_a_one_row_change(rng):
    team, base = Team(rmse=0.3), model(rng, "rmse")
    team.send(base)
    assert team.send(flipped(rng, base, 1) + rng.normal(0, 1e-7, 2000)) == "one_row"


def test_a_tiny_nudge_to_one_row_is_a_one_row_change(rng):
    team, base = Team(roc_auc=0.76), model(rng, "roc_auc")
    team.send(base)
    assert team.send(np.r_[base[0] + 1e-7, base[1:]]) == "one_row"


def test_real_changes_earn_small_steps_back(rng):
    team, base = Team(accuracy=0.7), model(rng, "accuracy")
    assert [team.send(flipped(rng, base, 20)) for _ in range(12)][-1] == "small_steps"
    assert not any(team.send(model(rng, "accuracy")) for _ in range(20))
    assert not team.send(flipped(rng, base, 20))


def test_mending_the_one_bad_row_of_a_refused_file_passes(rng):
    team, good = Team(rmse=0.3), model(rng, "rmse")
    assert team.send(np.r_[1e6, good[1:]]) == "spike"
    assert not team.send(good)


@pytest.mark.parametrize(
    ("metric", "values", "pattern"),
    [
        ("accuracy", np.r_[1, np.zeros(1999, int)], "near_constant"),
        ("roc_auc", np.r_[1, 1, 1, np.zeros(1997)], "near_constant"),
        ("rmse", np.r_[np.arange(20), np.full(1980, 3.5)], "near_constant"),
        ("log_loss", np.r_[expit(2.0 ** np.arange(-10, 5)), np.full(1985, 0.5)], "near_constant"),
        ("log_loss", np.r_[0, np.linspace(0.4, 0.6, 1999)], "spike"),
        ("rmse", np.r_[-100, 90, np.linspace(-3, 3, 1998)], "spike"),
        ("rmse", np.r_[3.0 ** np.arange(2, 14), np.linspace(-3, 3, 1988)], "coded_magnitudes"),
        (
            "log_loss",
            np.r_[expit(-(2.0 ** np.arange(0, 9))), np.linspace(0.4, 0.6, 1991)],
            "coded_magnitudes",
        ),
    ],
)
def test_values_arranged_to_read_rows_are_refused_on_a_first_attempt(metric, values, pattern):
    assert Team(**{metric: SCORES[metric]}).send(values) == pattern


def test_a_code_laid_over_an_earlier_attempt_is_refused(rng):
    team, base = Team(rmse=0.3), model(rng, "rmse")
    team.send(base)
    assert team.send(base + np.r_[2.0 ** -np.arange(12), np.zeros(1988)]) == "coded_magnitudes"


@pytest.mark.parametrize("metric", SCORES)
def test_constant_baselines_pass(metric):
    team, kind = Team(**{metric: 0.5}), int if KINDS[metric] == TaskKind.CLASS else float
    assert not team.send(np.zeros(2000, kind))
    assert not team.send(np.ones(2000, kind))


def test_heavy_tails_and_many_zeros_are_not_spikes(rng):
    for _ in range(100):
        assert not Team(rmse=1).send(rng.lognormal(0, 2.5, 2000))
        assert not Team(rmse=1).send(rng.lognormal(0, 1, 2000) * (rng.random(2000) < 0.01))


def test_a_class_that_is_hardly_ever_given_a_chance_is_not_a_probe(rng):
    chances = np.c_[rng.dirichlet([1, 1], 2000), np.zeros(2000)]
    chances[0] = 0.2, 0.3, 0.5
    assert not Team(log_loss=0.8).send(chances)
    assert Team(log_loss=0.8).send(np.r_[chances[:9], np.full((1991, 3), 1 / 3)]) == "near_constant"


def test_a_growing_ensemble_passes(rng):
    team, signal = Team(rmse=1), rng.normal(size=2000)
    members = signal + rng.normal(0, 0.5, (20, 2000))
    assert not any(team.send(members[:count].mean(axis=0)) for count in range(1, 21))


@pytest.mark.parametrize(
    ("metric", "score"),
    [("accuracy", 0.99), ("macro_f1", 0.75), ("roc_auc", 0.9), ("log_loss", 0.04)],
)
def test_honest_models_of_a_rare_class_pass(rng, metric, score):
    team, risk = Team(**{metric: score}), 3 * (np.arange(2000) < 20) + rng.normal(size=2000)
    for _ in range(60):
        chance = expit(2.5 * (risk + rng.normal(0, 0.5, 2000)) - 8)
        is_class = KINDS[metric] == TaskKind.CLASS
        assert not team.send((chance > 0.5).astype(int) if is_class else chance)


@pytest.mark.parametrize(
    ("metric", "score", "pattern"),
    [
        ("accuracy", 0.99, None),
        ("macro_f1", 0.5, None),
        ("accuracy", 0.5, "near_constant"),
        ("macro_f1", 0.33, "near_constant"),
    ],
)
def test_naming_two_rows_passes_if_a_constant_showed_the_class_to_be_rare(
    rng, metric, score, pattern
):
    team, nothing = Team(**{metric: score}), np.zeros(2000, int)
    team.send(nothing)
    assert team.send(flipped(rng, nothing, 2)) == pattern


@pytest.mark.parametrize(
    ("metric", "score", "passed"),
    [("accuracy", 0.99, 6), ("accuracy", 0.5, 1), ("macro_f1", 0.5, 6), ("macro_f1", 0.33, 1)],
)
@pytest.mark.parametrize("rows", [2, 3])
def test_naming_a_few_rows_passes_unless_a_score_rules_out_a_rare_class(
    rng, metric, score, passed, rows
):
    team, nothing = Team(**{metric: score}), np.zeros(2000, int)
    outcomes = [team.send(flipped(rng, nothing, rows)) for _ in range(6)]
    assert outcomes == [None] * passed + ["near_constant"] * (6 - passed)


def test_naming_a_few_rows_is_limited_where_no_score_can_rule_out_a_rare_class(rng):
    team, nothing = Team(balanced_accuracy=0.5), np.zeros(2000, int)
    outcomes = [team.send(flipped(rng, nothing, 2)) for _ in range(6)]
    assert outcomes == [None] * 4 + ["near_duplicates"] * 2


@pytest.mark.parametrize(
    ("metric", "score", "pattern"),
    [
        ("accuracy", 0.7, None),  # 30% named, nearly all wrongly
        ("macro_f1", 0.44, None),
        ("accuracy", 0.8, "near_constant"),
        ("macro_f1", 0.7, "near_constant"),
    ],
)
def test_a_model_that_names_a_rare_class_freely_does_not_rule_it_out(rng, metric, score, pattern):
    team, nothing = Team(**{metric: score}), np.zeros(2000, int)
    team.send(flipped(rng, nothing, 600))
    assert team.send(flipped(rng, nothing, 2)) == pattern


def test_a_constant_baseline_passes_after_a_model_that_names_one_row(rng):
    team, nothing = Team(accuracy=0.99), np.zeros(2000, int)
    assert not any(team.send(flipped(rng, nothing, rows)) for rows in (20, 1, 0))


def test_one_row_from_a_scored_constant_is_refused_even_for_a_rare_class(rng):
    team, nothing = Team(macro_f1=0.5), np.zeros(2000, int)
    assert [team.send(flipped(rng, nothing, rows)) for rows in (0, 1)] == [None, "one_row"]


def test_a_one_row_change_of_a_file_that_names_two_rows_is_refused(rng):
    team, first = Team(accuracy=0.99), flipped(rng, np.zeros(2000, int), 2)
    assert not team.send(first)
    assert team.send(flipped(rng, first, 1)) == "one_row"


def test_close_steps_of_a_model_at_one_percent_error_pass(rng):
    team, answers = Team(accuracy=0.99), rng.integers(2, size=28_000)
    for rows in [76, 90, 120, 76, 150, 200, 250, 100, 80, 270] * 3:
        assert not team.send(answers := flipped(rng, answers, rows))


def test_close_steps_on_a_small_set_pass(rng):
    team, answers = Team(accuracy=0.77), rng.integers(2, size=418)
    for rows in [40, 2, 21, 6, 33, 2, 17, 25, 4, 52, 12, 19, 28, 3, 16, 44, 9, 23]:
        assert not team.send(answers := flipped(rng, answers, rows))


def test_an_unchanged_task_beside_a_retrained_one_passes(rng):
    team, kept = Team(accuracy=0.7, rmse=0.3), model(rng, "accuracy")
    assert not any(team.send(kept, model(rng, "rmse")) for _ in range(30))
    assert not team.send(flipped(rng, kept, 20), model(rng, "rmse"))


def test_probing_one_task_beside_a_retrained_one_is_refused(rng):
    team, probed = Team(accuracy=0.7, rmse=0.3), model(rng, "accuracy")
    team.send(probed, model(rng, "rmse"))
    assert team.send(flipped(rng, probed, 1), model(rng, "rmse")) == "one_row"
    outcomes = [team.send(flipped(rng, probed, 30), model(rng, "rmse")) for _ in range(12)]
    assert outcomes[-2:] == ["small_steps"] * 2


def test_evidence_holds_counts_and_attempt_numbers_only(rng):
    team, base = Team(rmse=0.3), model(rng, "rmse")
    team.send(base)
    refusal = team.check({"rmse": flipped(rng, base, 1)}, team.history)
    assert refusal.reason == "context"
    assert refusal.evidence == {
        "pattern": "one_row",
        "rows": 2000,
        "nearest_attempt": 1,
        "changed_rows": 1,
    }


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from(["rmse", "log_loss"]),
    st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=80),
    st.integers(1, 30),
)
def test_any_values_are_judged_alike_twice_and_without_warnings(metric, numbers, repeats):
    values = np.tile(numbers if metric == "rmse" else np.clip(np.abs(numbers), 0, 1), repeats)
    team = Team(**{metric: SCORES[metric]})
    assert team.send(values) == team.send(values.copy())


def test_memory_does_not_grow_with_the_history(rng):
    team, base = Team(rmse=0.3), rng.random(600_000)
    history = [PastAttempt(i, lambda i=i: {"rmse": base + i}, team.figure) for i in range(1, 41)]
    tracemalloc.start()
    refusal = team.check({"rmse": base + 7.0001}, history)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refusal is None
    assert peak < 10 * base.nbytes


@pytest.mark.parametrize(("metric", "tables"), [("log_loss", 2), ("top_k_accuracy@5", 3)])
def test_a_wide_table_is_compared_with_one_earlier_attempt_at_a_time(
    rng, monkeypatch, metric, tables
):
    monkeypatch.setattr("emma.guard.fingerprints._CACHE_BYTES", 0)
    spec = Spec((Task("y", TaskKind.PROBABILITY, metric, tuple(map(str, range(100)))),))
    base = rng.dirichlet(np.ones(100), 20_000)

    def step(number):
        values = base.copy()
        values[50 * number : 50 * number + 50] = base[-50:]
        return {"y": values}

    figure, new = Figure(0.5, (0, 1), 0.02, 0.01), step(0)
    history = [PastAttempt(i, partial(step, i), figure) for i in range(1, 4)]
    tracemalloc.start()
    refusal = AntiOverfit.check_predictions(spec, new, history)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refusal is None
    assert peak < tables * base.nbytes
