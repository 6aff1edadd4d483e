import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.data import Labels
from emma.errors import BadInput
from emma.spec import Spec, Task, TaskKind
from emma.stats.split import draw_split
from emma.terms import Part, SplitPlan

SHARES = np.array([0.25, 0.25, 0.5])
BY_TIME = SplitPlan(by_time=True)


def split(values, plan=None, secret=b"secret", **columns):
    kind = TaskKind.NUMBER if values.dtype == float else TaskKind.CLASS
    spec = Spec((Task("label", kind, "accuracy" if kind == TaskKind.CLASS else "mae"),))
    return draw_split(spec, Labels({"label": values}, **columns), plan or SplitPlan(), secret)


def counts(parts):
    return np.bincount(parts, minlength=3)


def test_a_split_replays_bit_for_bit():
    rows = np.arange(1000)
    splits = [split(rows % 3), split(rows**2 % 97 / 7), split(rows % 3, groups=rows**2 % 211)]
    assert hashlib.sha256(np.concatenate(splits)).hexdigest()[:16] == "acc0e344e691eb2e"


def test_without_the_secret_every_row_is_as_likely_to_be_in_reserve():
    values = np.arange(40) // 13
    reserved = [split(values, secret=bytes([i])) == Part.RESERVE for i in range(250)]
    assert np.mean(reserved, axis=0) == pytest.approx(np.full(40, 0.5), abs=0.11)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=8), st.binary())
def test_each_class_in_each_environment_is_dealt_by_the_shares(rows, secret):
    values, places = np.array(rows * 7).T
    parts = split(values, secret=secret, environments=places)
    assert counts(parts) == pytest.approx(SHARES * len(parts), abs=1)
    for value, place in set(rows):
        stratum = parts[(values == value) & (places == place)]
        assert counts(stratum) == pytest.approx(SHARES * len(stratum), abs=2)


def test_numbers_are_stratified_by_quantile():
    values = np.random.default_rng(0).lognormal(size=1000)
    assert counts(split(values)[np.argsort(values)[-100:]]) == pytest.approx([25, 25, 50], abs=1)


def test_groups_stay_whole_and_a_rare_class_reaches_every_part():
    groups = np.random.default_rng(0).integers(0, 80, 4000)
    values = ((groups < 4) & (np.arange(4000) % 2 == 0)).astype(int)
    for secret in range(20):
        parts = split(values, secret=bytes([secret]), groups=groups)
        assert len(set(zip(groups, parts, strict=True))) == 80
        assert counts(parts[values == 1]).all()
        assert counts(parts) / 4000 == pytest.approx(SHARES, abs=0.03)


def test_a_part_with_under_five_groups_is_refused():
    rows = np.arange(1200)
    with pytest.raises(BadInput, match=r"feedback part would get 3 of the 12 groups"):
        split(rows % 2, groups=rows % 12)
    assert list(counts(split(rows % 2, SplitPlan(0, 0.5, 0.5), groups=rows % 12))) == [0, 600, 600]


def test_eight_rows_split_and_two_do_not():
    assert list(counts(split(np.arange(8) % 2))) == [2, 2, 4]
    with pytest.raises(BadInput, match="would be empty"):
        split(np.arange(2))


def test_by_time_the_parts_follow_each_other_with_the_gap_between():
    times = np.random.default_rng(0).permutation(np.arange(1140) // 10).astype(float)
    parts = split(times, SplitPlan(by_time=True, gap=7), times=times)
    spans = [(times[parts == part].min(), times[parts == part].max()) for part in range(3)]
    assert spans == [(0, 24), (32, 56), (64, 113)]
    assert np.count_nonzero(parts == Part.GAP) == 140


def test_by_time_groups_stay_whole_and_never_overlap_the_next_part():
    groups = np.arange(1000) // 5
    times = groups + np.arange(1000) % 5 * 1.0
    parts = split(times, BY_TIME, times=times, groups=groups)
    assert len(set(zip(groups, parts, strict=True))) == 200
    assert all(times[parts == part].max() < times[parts == part + 1].min() for part in (0, 1))


@pytest.mark.parametrize(
    ("times", "cause"), [(None, "a time for every row"), (np.zeros(50), "would be empty")]
)
def test_by_time_needs_times_that_differ(times, cause):
    with pytest.raises(BadInput, match=cause):
        split(np.arange(50) % 2, BY_TIME, times=times)
