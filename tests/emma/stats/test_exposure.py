import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.stats.exposure import Exposure, accuracy_error, error_on


def exposure(higher=True, rows=1000, **counts):
    return Exposure(0.7, 0.02, higher, rows, 1000, **counts)


def test_one_look_at_unused_rows_has_no_optimism():
    assert (exposure().likely_optimism, exposure().most_optimism) == (0, 0)


@pytest.mark.parametrize(("looks", "maximum"), [(2, 1), (3, 1.5)])
def test_optimism_is_the_closed_form_of_the_expected_maximum(looks, maximum):
    luck = 0.02 * maximum / math.sqrt(math.pi)
    assert exposure(looks=looks).corrected == pytest.approx(0.7 - luck)
    assert exposure(higher=False, looks=looks).corrected == pytest.approx(0.7 + luck)
    assert exposure(looks=looks).most_optimism == pytest.approx(
        0.02 * math.sqrt(2 * math.log(looks))
    )


def test_choosing_on_the_whole_set_flatters_its_reserve_as_much_as_simulated():
    halves = np.random.default_rng(0).binomial(500, 0.7, (4000, 40, 2)) / 500
    winners = halves[np.arange(4000), halves.sum(axis=2).argmax(axis=1)]
    reserve = Exposure(0.7, math.sqrt(0.21 / 500), True, 500, 1000, earlier=39)
    assert reserve.likely_optimism == pytest.approx(winners[:, 0].mean() - 0.7, abs=0.001)


def test_fresh_rows_match_the_textbook_sample_size_for_a_proportion():
    # ±3 points at 50% takes 1,068 rows, and ±1 point takes 9,604.
    poll = Exposure(0.5, math.sqrt(0.25 / 400), True, 400, 400)
    assert poll.fresh_rows(0.06) == 1068
    assert poll.fresh_rows(-0.02) in (9604, 9605)


def test_no_gap_cannot_be_settled_and_a_huge_one_still_takes_some_rows():
    assert [exposure().fresh_rows(gap) for gap in (0, 1e-300, 1e30)] == [None, None, 30]


@given(st.floats(1e-3, 0.3))
def test_the_interval_on_the_fresh_rows_is_just_narrow_enough(gap):
    rows = exposure().fresh_rows(gap)
    assert 3.92 * error_on(rows, 0.02, 1000) <= gap * (1 + 1e-9)
    assert 3.92 * error_on(rows - 1, 0.02, 1000) > gap * (1 - 1e-9)


def test_an_accuracys_error_is_binomial_and_never_zero():
    assert accuracy_error(0.7, 10_000) == pytest.approx(math.sqrt(0.21 / 10_000), rel=1e-3)
    assert accuracy_error(1.0, 100) > 0.01
