import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma import Holdout, Policy
from emma.scoring import Ranked
from emma.scoring.learning import FORGIVEN, borrowed_luck
from emma.scoring.selection import board_score
from emma.scoring.units import Units
from emma.stats.estimates import Estimate

BLOCKS = 256
LUCK = np.array([1.0, -1.0, 1.0, -1.0])


@pytest.fixture
def noise():
    """Six exactly unrelated influences, each with a standard error of one."""
    return np.linalg.qr(np.random.default_rng(0).normal(size=(BLOCKS, 6)))[0]


def charge(surpluses, *looks, trust=1):
    return borrowed_luck(np.r_[surpluses, 0], np.column_stack(looks), trust)[-1]


def real(noise):
    """Models whose errors correlate by 0.7, as real ones do."""
    return 0.7**0.5 * noise[:, 5:] + 0.3**0.5 * noise[:, :5]


def test_leaning_on_lucky_looks_gives_back_the_weighted_luck(noise):
    assert charge(LUCK, noise[:, :4], noise[:, :4] @ LUCK / 2) == pytest.approx(2 - FORGIVEN)


def test_relating_the_looks_does_not_hide_the_lean(noise):
    surpluses = 0.3**0.5 * LUCK
    boost = noise[:, :4] @ LUCK / 2
    assert charge(surpluses, real(noise)[:, :4], boost) == pytest.approx(2 - FORGIVEN)


def test_the_same_lean_is_free_where_validation_bears_the_scores_out(noise):
    assert charge(0 * LUCK, noise[:, :4], noise[:, :4] @ LUCK / 2) == 0


def test_leaning_on_unlucky_looks_earns_no_refund(noise):
    assert charge(-LUCK, noise[:, :4], noise[:, :4] @ LUCK / 2) == 0


def test_overfitting_every_validation_score_alike_hides_nothing(noise):
    assert charge(LUCK - 8, noise[:, :4], noise[:, 0]) == pytest.approx(
        charge(LUCK, noise[:, :4], noise[:, 0])
    )
    assert charge(LUCK, noise[:, :4], noise[:, 0]) > 0.75


def test_fresh_models_and_even_ensembles_borrow_nothing(noise):
    for looks in (noise[:, :5], real(noise), np.c_[noise[:, :4], noise[:, :4].sum(axis=1)]):
        assert charge(3 * LUCK, looks) == pytest.approx(0, abs=1e-9)


def test_a_charge_cannot_be_shed_by_blending_the_look_that_bore_it(noise):
    boost = noise[:, :2] @ [0.6, -0.8]
    blend = noise[:, :2].sum(axis=1) + boost
    assert charge([2, -2, 2.8], noise[:, :2], boost, blend) > 2


def test_the_charge_is_in_the_units_of_the_look_that_leans(noise):
    boost, scales = noise[:, :4] @ LUCK / 2, np.array([1, 0.01, 0.5, 70])
    plain = charge(LUCK, noise[:, :4], boost)
    assert charge(LUCK * scales, noise[:, :4] * scales, boost / 3) == pytest.approx(plain / 3)


def test_a_wild_validation_score_costs_at_most_three_errors_for_each_unit_of_lean(noise):
    look = 0.1 * noise[:, :4] @ LUCK / 2 + 0.99**0.5 * noise[:, 4]
    assert charge(1e9 * LUCK, noise[:, :4], look) == pytest.approx(0.3)


def test_with_no_feedback_part_the_lean_itself_is_charged(noise):
    assert charge(0 * LUCK, noise[:, :4], noise[:, :4] @ LUCK / 2, trust=0) == pytest.approx(0.75)


@pytest.mark.parametrize("blocks", [5, 20, 256])
@pytest.mark.parametrize("looks", [5, 50])
@pytest.mark.parametrize("kept", [0, 0.95])
def test_honest_work_pays_little_with_few_groups_or_many_looks(blocks, looks, kept):
    rng, charges = np.random.default_rng(0), []
    for _ in range(40):
        draws = rng.normal(size=(looks, 2, blocks)) / blocks**0.5  # on the two parts
        for look in range(1, looks):
            draws[look] = kept * draws[look - 1] + (1 - kept**2) ** 0.5 * draws[look]
        ranking, feedback = draws[:, 0].T, draws[:, 1].T
        surpluses = (ranking - feedback).sum(axis=0)
        charges.append(charge(surpluses[:-1], ranking - ranking.mean(axis=0)))
    assert np.mean(charges) < 0.5


@pytest.mark.parametrize("split", [(0.25, 0.25, 0.5), (0, 0.5, 0.5)])
def test_the_board_is_never_above_the_best_look_however_good_its_validation_score(split):
    rng = np.random.default_rng(0)
    labels = rng.normal(size=2000)
    for seed in range(10):
        holdout = Holdout(labels, "rmse", Policy(None, None), split=split, seed=seed)
        errors = rng.normal(size=(3, 2000))
        files = labels + np.r_[3 * errors, [errors[0] - errors[1]]]
        looks = [holdout.promote(holdout.submit(file).attempt).score for file in files]
        assert holdout.standing().score >= min(looks)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.sampled_from([0, 1e-30, 1, 1e30]), min_size=1, max_size=6), st.integers(1, 40))
def test_the_board_stays_within_a_few_errors_below_the_best_look(sizes, blocks):
    rng = np.random.default_rng(0)
    looks = []
    for size in sizes:
        estimate = Estimate(size * rng.normal(), size, size, (-np.inf, np.inf), blocks)
        looks.append(Ranked(None, estimate, size * rng.normal(size=blocks), rng.choice(sizes)))
    best = max(looks, key=lambda look: look.estimate.score)
    board = board_score(looks, Units(blocks), higher=True, trust=1)
    assert 0 <= best.estimate.score - board <= 6 * np.linalg.norm(best.influence)
