import math

import pytest

from emma.stats.luck import expected_luck, false_win_chance, optimism_bound


def test_forty_tries_at_five_percent_give_a_false_win_87_times_in_100():
    assert false_win_chance(0.05, 40) == pytest.approx(0.871, abs=5e-4)


def test_the_bound_for_forty_looks_is_2_7_standard_errors():
    assert optimism_bound(1, 40) == pytest.approx(2.7, abs=0.02)


def test_the_best_of_twenty_on_a_thousand_rows_reads_two_to_three_points_high():
    assert 0.02 < expected_luck(math.sqrt(0.7 * 0.3 / 1000), 20) < 0.03


@pytest.mark.parametrize(
    ("looks", "maximum"),
    [(0, 0), (1, 0), (2, 1 / math.sqrt(math.pi)), (10, 1.53875), (1000, 3.24144)],
)
def test_luck_is_the_expected_maximum_of_normals_and_under_the_bound(looks, maximum):
    assert expected_luck(2, looks) == pytest.approx(2 * maximum, abs=1e-4)
    assert expected_luck(2, looks) <= optimism_bound(2, looks)
