import numpy as np
import polars as pl
import pytest

from emma.custody.repeated_rows import repeated_rows

FEW, MANY = (60, 2, 3), (60, 2, 3, 50, 12, 500, 1000, 40)


def people(seed, levels, rows=1000):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({f"c{n}": rng.integers(top, size=rows) for n, top in enumerate(levels)})


@pytest.mark.parametrize("levels", [(2,), FEW, (*FEW, 12), (*FEW, 50, 40), (10**6,)])
@pytest.mark.parametrize("rows", [50, 1000, 5000])
def test_new_rows_that_equal_used_ones_by_chance_pass(levels, rows):
    for seed in range(5):
        assert not len(repeated_rows(people(seed, levels, rows), people(seed + 50, levels)))


def test_many_columns_that_say_one_thing_do_not_tell_rows_apart():
    def towns(seed):
        return people(seed, (80,)).with_columns(**{f"d{n}": pl.col("c0") * n for n in range(9)})

    assert not len(repeated_rows(towns(1), towns(2)))


def test_one_reused_row_is_found_among_many_columns_or_long_texts():
    used = people(1, MANY)
    used = pl.concat([used, used[:30]])  # the used file has duplicates of its own
    new = pl.concat([people(2, MANY), used[500]])
    assert repeated_rows(new, used).tolist() == [1000]
    texts = [rows.select(text=pl.concat_str(pl.all(), separator=" and ")) for rows in (new, used)]
    assert repeated_rows(*texts).tolist() == [1000]


@pytest.mark.parametrize(("levels", "reused"), [(FEW, 1000), ((*FEW, 12), 300), ((10**6,), 40)])
def test_far_more_equal_rows_than_chance_are_reuse(levels, reused):
    used = people(1, levels)
    new = pl.concat([used[:reused], people(2, levels, 1000 - reused)])
    assert set(range(reused)) <= set(repeated_rows(new, used).tolist())
