import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.scoring.learning import borrowed_luck
from emma.scoring.selection import board_score
from emma.scoring.units import Units

BLOCKS = 256
LUCK = np.array([1.0, -1.0, 1.0, -1.0])


@pytest.fixture
def noise():
    """Six exactly unrelated influences, each with a standard error of one."""
    return np.linalg.qr(np.random.default_rng(0).normal(size=(BLOCKS, 6)))[0]


def last_looks_luck(merits, guesses, look, baseline=None):
    return borrowed_luck(np.r_[merits, 20], np.c_[guesses, look], baseline)[-1]


@pytest.mark.parametrize(("weights", "gain"), [(LUCK / 2, 2), (LUCK.clip(0) / 2, 1)])
def test_leaning_on_lucky_guesses_gives_back_the_weighted_luck(noise, weights, gain):
    look = noise[:, :4] @ weights + noise[:, 4]
    assert last_looks_luck(7 + LUCK, noise[:, :4], look) == pytest.approx(gain)


def test_a_real_model_among_the_guesses_does_not_hide_them(noise):
    look = noise[:, :4] @ LUCK / 2 + noise[:, 4]
    assert last_looks_luck(np.r_[LUCK, 15], noise[:, :5], look) == pytest.approx(2)


def test_what_guesses_share_with_a_constant_does_not_hide_them(noise):
    guesses, look = noise[:, :4] + noise[:, 5:], noise[:, :4] @ LUCK / 2 + noise[:, 5]
    assert last_looks_luck(LUCK, guesses, look, noise[:, 5]) == pytest.approx(2)


def test_leaning_on_unlucky_guesses_earns_no_refund(noise):
    assert last_looks_luck(LUCK, noise[:, :4], noise[:, :4] @ -LUCK) == 0


def test_honest_work_borrows_nothing(noise):
    members = noise[:, :4]
    fresh, ensemble = noise[:, 4], members @ [0.6, 0.4, 0.6, 0.4]
    assert last_looks_luck(LUCK, members, fresh) == last_looks_luck(LUCK, members, ensemble) == 0
    related = members + noise[:, 4:5]
    assert last_looks_luck(LUCK, related, related[:, 0]) == 0
    mended = members @ [0.5, 0.5, 0.5, -0.5]  # the fourth had its labels flipped
    assert last_looks_luck([4, 4, 4, -4], members, mended) == 0


@pytest.mark.filterwarnings("error")
@given(st.lists(st.sampled_from([0, 1e-30, 1, 1e30]), min_size=1, max_size=6), st.integers(1, 9))
def test_the_board_stays_within_a_few_errors_below_the_best_look(sizes, blocks):
    rng = np.random.default_rng(0)
    influences = [size * rng.normal(size=blocks) for size in sizes]
    scores = [size * rng.normal() for size in sizes]
    error = np.linalg.norm(influences[np.argmax(scores)])
    board = board_score(scores, influences, None, Units(blocks), higher=True)
    assert max(scores) - 6 * error <= board <= max(scores)
