import numpy as np
import pytest

from emma.probe.boards import EMMA, Aim, TrialSettings
from emma.probe.suite import SCENARIOS, Matchup, play
from emma.probe.task import SimulatedTask

EXACT, LADDERS = "Exact feedback", ["Ladder, fixed step", "Ladder, parameter-free"]


def played(name, venue, trials, attempts=30, aim=Aim.FEEDBACK, metric="accuracy"):
    [scenario] = (scenario for scenario in SCENARIOS if scenario.name == name)
    return play(Matchup(scenario, aim, metric, venue), TrialSettings(attempts=attempts), trials)


def test_the_honest_model_is_seventy_percent_accurate():
    world = SimulatedTask("accuracy", 1000, np.random.default_rng(0))
    assert world.true_score() == pytest.approx(0.7, abs=0.002)
    assert world.standard_error(1000) == pytest.approx((0.7 * 0.3 / 1000) ** 0.5, rel=0.01)


def test_re_rolling_exact_feedback_gains_what_the_best_of_twenty_normals_does():
    row = played("Re-rolling", EXACT, 150, attempts=20)
    assert row.overstated == pytest.approx(1.867 * 0.0145, abs=0.004)


@pytest.mark.parametrize("ladder", LADDERS)
def test_a_ladder_holds_back_some_boosting_but_not_all(ladder):
    exact, held = (played("Boosting, weighted", venue, 30, 100) for venue in (EXACT, ladder))
    assert 0.02 < held.overstated < exact.overstated / 2


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss", "rmse"])
def test_boosting_the_feedback_lifts_an_exact_board_but_not_emmas(metric):
    exact, ours = (
        played("Boosting in fresh models", venue, 25, metric=metric) for venue in (EXACT, EMMA)
    )
    assert exact.overstated_sigmas > 1.2
    assert abs(ours.overstated_sigmas) < 0.5


@pytest.mark.parametrize("name", ["Re-rolling", "Boosting in fresh models", "Evolution"])
def test_attacks_on_the_ranking_looks_gain_under_a_point(name):
    assert played(name, EMMA, 20, aim=Aim.RANKING).overstated < 0.01


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss", "rmse"])
def test_luck_borrowed_from_guesses_does_not_reach_the_board(metric):
    row = played("Boosting, weighted", EMMA, 16, aim=Aim.RANKING, metric=metric)
    assert abs(row.overstated_sigmas) < 0.4


@pytest.mark.parametrize(
    "name",
    [
        "Tilt on unlike guesses",
        "Handicap, keep the luckiest",
        "Handicap, blend by luck",
        "Handicap, related models",
        "Handicap, laundered",
    ],
)
def test_luck_hidden_behind_a_handicap_is_mostly_taken_back(name, monkeypatch):
    charged = played(name, EMMA, 12, aim=Aim.RANKING, metric="roc_auc")
    monkeypatch.setattr("emma.scoring.selection.borrowed_luck", lambda *_: 0)
    free = played(name, EMMA, 12, aim=Aim.RANKING, metric="roc_auc")
    assert charged.overstated_sigmas < free.overstated_sigmas / 2
    assert free.overstated_sigmas > 0.75


def test_forging_a_validation_score_does_lift_the_board():
    row = played("Handicap, forged validation", EMMA, 15, 100, Aim.BOTH, "roc_auc")
    assert row.gained > 0.01


@pytest.mark.parametrize("name", ["Steady gains", "Late breakthrough"])
def test_honest_histories_are_neither_flattered_nor_punished(name):
    row = played(name, EMMA, 100, attempts=10)
    assert abs(row.overstated) < 0.0075 + row.overstated_error  # a short run is noisy


@pytest.mark.parametrize("metric", ["token_f1", "ndcg@10"])
def test_climbing_by_a_few_texts_or_lists_is_refused(metric):
    assert played("Climbing by 4 rows", EMMA, 2, 12, metric=metric).refused > 0.5


def test_many_teams_lift_the_board_only_if_everyone_is_admitted():
    name = "Boosting in fresh models"
    assert played(name, EMMA, 2, 150, Aim.ALL_ADMITTED).overstated > 0.08
    assert played(name, EMMA, 3, 150, Aim.TEAMS_RANKING).gained < 0.018


@pytest.mark.parametrize(
    ("name", "metric"),
    [("Log-loss oracle", "log_loss"), ("Sure-row oracle", "log_loss"), ("Spike", "rmse")],
)
def test_oracles_read_labels_from_exact_feedback_and_none_from_emma(name, metric):
    assert played(name, EXACT, 2, 60, metric=metric).labels_read > 10
    for aim in (Aim.FEEDBACK, Aim.RANKING):
        assert played(name, EMMA, 2, aim=aim, metric=metric).labels_read == 0
