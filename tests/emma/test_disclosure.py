from dataclasses import replace

import numpy as np
import pytest

from emma.data import Labels
from emma.disclosure import disclose, grid_step, rounding_floor
from emma.scoring import evaluate
from emma.spec import Spec, Task, TaskKind
from emma.stats.estimates import Estimate

ACCURACY = Spec((Task("label", TaskKind.CLASS, "accuracy"),))


def accuracy(hits, rows=500):
    labels = Labels({"label": np.ones(rows, int)})
    return evaluate(ACCURACY, labels, {"label": np.arange(rows) < hits})


def test_steps_come_from_the_1_2_5_grid():
    assert [grid_step(x) for x in (0.0013, 0.0015, 0.033, 0.08, 700)] == [
        0.001,
        0.002,
        0.05,
        0.1,
        500,
    ]


def test_a_score_is_rounded_to_about_a_third_of_its_standard_error():
    figure = disclose(accuracy(351), 0.001)
    assert (figure.score, figure.step, figure.interval) == (0.7, 0.005, (0.66, 0.74))


@pytest.mark.parametrize("rows", [100, 500, 2500])
def test_the_whole_figure_cannot_count_the_rows_of_a_nearly_perfect_score(rows):
    floor = rounding_floor(rows)
    figures = {disclose(accuracy(rows - misses, rows), floor) for misses in range(60)}
    assert len(figures) <= 36


def test_the_interval_and_error_are_no_finer_a_channel_than_the_score():
    base = Estimate(0.7, 0.015, 0.03, (0, 1), 900)
    shifts = np.linspace(0, 0.005, 100)  # one step
    by_score = {disclose(replace(base, score=0.7 + s), 0.001) for s in shifts}
    by_margin = {disclose(replace(base, margin=0.03 + s), 0.001) for s in shifts}
    by_error = {disclose(replace(base, standard_error=0.015 + s), 0.001) for s in shifts}
    assert (len(by_score), len(by_margin), len(by_error)) == (2, 2, 1)


def test_the_sign_of_zero_tells_nothing():
    figure = disclose(Estimate(-1e-9, 0.03, 0.06, (-np.inf, 1), 900), 0.001)
    assert str(figure.score) == "0.0"


@pytest.mark.parametrize("metric", ["rmse", "mae"])
@pytest.mark.parametrize("part", ["score", "step", "standard_error"])
def test_a_spike_aimed_at_the_rounding_reads_no_label(metric, part):
    """The attacker knows the code and all other labels, and asks whether one is above zero."""
    rng, spec = np.random.default_rng(0), Spec((Task("label", TaskKind.NUMBER, metric),))
    others, floor = rng.normal(size=499), rounding_floor(500, has_own_unit=True)

    def answer(label, spike, key):
        labels = Labels({"label": np.append(others, label)})
        exact = evaluate(spec, labels, {"label": np.append(others, spike)})
        return getattr(disclose(exact, floor, key), part), exact.score

    low, high = 1e6, 5e6
    for _ in range(40):  # where the figure tips over under the attacker's own key
        middle = (low + high) / 2
        same = answer(0, middle, b"")[0] == answer(0, 1e6, b"")[0]
        low, high = (middle, high) if same else (low, middle)
    labels = rng.normal(size=400)
    disclosed, exact = np.array([answer(label, low, b"secret") for label in labels]).T
    assert np.mean((exact < answer(0, low, b"")[1]) == (labels > 0)) == 1
    assert np.mean((disclosed < disclosed.mean()) == (labels > 0)) == pytest.approx(0.5, abs=0.08)


def test_small_cells_get_no_breakdown_and_others_are_rounded():
    places = np.repeat([0, 1, 2], [999, 20, 200])
    groups = np.where(places == 2, np.arange(1219) % 3, 3 + np.arange(1219))
    labels = Labels({"label": np.arange(1219) % 2}, groups, places)
    spec = Spec(ACCURACY.tasks, ("large", "few rows", "few groups"))
    exact = evaluate(spec, labels, {"label": np.arange(1219) % 2 * (np.arange(1219) > 405)})
    assert len(exact.breakdown) == 3
    assert [(c.environment, c.score) for c in disclose(exact, 0.001).breakdown] == [
        ("large", 0.795)
    ]
    assert [c.environment for c in disclose(exact, None).breakdown] == ["large"]


def test_after_close_a_figure_is_rounded_only_for_display():
    assert disclose(accuracy(351, 499), None).score == 0.7034
