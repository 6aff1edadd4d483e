import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.scoring.learning import borrowed_luck
from emma.scoring.resamples import Resamples
from emma.scoring.selection import BOARD_DRAWS, board_score
from emma.scoring.units import Units

BLOCKS = 256
RISING = [0, 10, 20, 30]  # so far apart that no order is luck


@pytest.fixture
def noise():
    """Six exactly unrelated influences, each with a standard error of one."""
    draws = np.random.default_rng(0).normal(size=(BLOCKS, 6))
    return np.linalg.qr(draws - draws.mean(axis=0))[0]


def luck(merits, *looks):
    influences = np.column_stack(looks)
    resamples = Resamples.draw(influences, Units(len(influences)), BOARD_DRAWS)
    return borrowed_luck(np.array([*merits, 100.0]), influences, resamples)[-1]


def real(noise):
    """Models whose errors correlate by 0.7, as real ones do."""
    return 0.7**0.5 * noise[:, 5:] + 0.3**0.5 * noise[:, :5]


@pytest.mark.parametrize("merits", [[0, 0, 0, 0], RISING, RISING[::-1]])
def test_a_boost_pays_for_the_most_it_could_gain_whatever_the_scores(noise, merits):
    # The length of four standard normals is 1.88 on average.
    assert luck(merits, noise[:, :4], noise[:, :4] @ [0.5, -0.5, 0.5, -0.5]) > 1.88


def test_relating_the_guesses_does_not_hide_a_boost(noise):
    assert luck(RISING, real(noise)[:, :4], noise[:, :4] @ [0.5, -0.5, 0.5, -0.5]) > 1.6


def test_refining_the_best_of_equals_gives_back_the_luck_of_that_pick(noise):
    expected_order = [-1.03, 1.03, 0.3, -0.3]
    assert luck(expected_order, noise[:, :4], noise[:, 1]) == pytest.approx(1.03, abs=0.25)


def test_a_charge_cannot_be_shed_by_sending_the_same_errors_again(noise):
    boost = noise[:, :3] @ [0.6, -0.8, 0]
    assert luck(RISING, noise[:, :3], boost, boost) > 1.6


def test_the_charge_is_in_the_units_of_the_look_that_leans(noise):
    boost = noise[:, :4] @ [0.5, -0.5, 0.5, -0.5]
    plain = luck(RISING, noise[:, :4], boost)
    assert luck(RISING, noise[:, :4] * [1, 0.01, 0.5, 1], boost / 3) == pytest.approx(plain / 3)


def test_fresh_models_and_even_ensembles_borrow_nothing(noise):
    assert luck(RISING, noise[:, :5]) == luck(RISING, real(noise)) == 0
    assert luck(RISING, noise[:, :4], noise[:, :4].sum(axis=1)) == 0


def test_refining_the_latest_or_the_best_real_model_costs_next_to_nothing(noise):
    models = real(noise)
    for merits, parent in [(RISING, 3), ([0, 30, 10, 20], 1), ([0, 30, 10, 20], 3)]:
        child = 0.8 * models[:, parent] + 0.2 * models[:, 4]
        assert luck(merits, models[:, :4], child) < 0.1


def test_a_first_look_that_was_nonsense_costs_next_to_nothing(noise):
    assert luck(RISING, noise[:, 4], real(noise)[:, :4]) < 0.1


def test_a_first_look_with_its_labels_the_wrong_way_round_costs_nothing(noise):
    models = real(noise)
    assert luck([-30, 10, 20, 30], -models[:, 0], models[:, :4]) < 0.01


def test_inverting_the_first_look_inside_a_new_model_is_not_taken_for_that_slip(noise):
    assert luck([0], noise[:, 0], noise[:, :2] @ [-0.8, 0.6]) > 0.5


@pytest.mark.parametrize("blocks", [5, 12, 50])
@pytest.mark.parametrize("looks", [5, 20])
def test_a_few_groups_do_not_make_unrelated_models_look_alike(blocks, looks):
    draws = np.random.default_rng(0).normal(size=(30, blocks, looks)) / blocks**0.5
    charges = [luck(4.0 * np.arange(looks - 1), each - each.mean(axis=0)) for each in draws]
    assert np.mean(charges) < 0.37


@pytest.mark.filterwarnings("error")
@given(st.lists(st.sampled_from([0, 1e-30, 1, 1e30]), min_size=1, max_size=6), st.integers(1, 40))
def test_the_board_stays_within_a_few_errors_below_the_best_look(sizes, blocks):
    rng = np.random.default_rng(0)
    influences = [size * rng.normal(size=blocks) for size in sizes]
    scores = [size * rng.normal() for size in sizes]
    error = np.linalg.norm(influences[np.argmax(scores)])
    board = board_score(scores, influences, Units(blocks), higher=True)
    assert max(scores) - 6 * error <= board <= max(scores)
