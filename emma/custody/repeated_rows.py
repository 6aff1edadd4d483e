"""Finds new rows whose features were used before, where chance would not explain it.

With a few columns such as age, sex and plan, nearly every new row equals some used one. So equal
features count only if the features tell rows apart, or if too many rows pair up.
"""

import math

import numpy as np
import polars as pl

from emma.data import Array

_CHANCE = 0.001  # of a single pair of equal rows, below which each such pair counts
_STANDARD_DEVIATIONS, _SPARE_PAIRS = 3.5, 2  # the spare pairs allow for the skew of small counts
_LONG_VALUE = 16  # characters: a text, a hash or a measurement in full
_NONE = np.empty(0, np.intp)


def repeated_rows(new: pl.DataFrame, used: pl.DataFrame) -> Array:
    """Return the positions of the new rows that were used before.

    Adding or dropping a column does not make a row new.
    """
    names = [name for name in new.columns if name in used.columns]
    if len(names) < min(new.width, used.width):
        return _NONE

    def comparable(name: str) -> pl.Expr:
        kinds = {new[name].dtype, used[name].dtype}
        if len(kinds) == 1:
            return pl.col(name)
        if all(kind.is_numeric() for kind in kinds):
            return pl.col(name).cast(pl.Float32 if pl.Float32 in kinds else pl.Float64)
        return pl.col(name).cast(pl.String)

    keys = {str(place): comparable(name) for place, name in enumerate(names)}
    new, used = new.select(**keys), used.select(**keys)
    found = new.with_row_index("row").join(used, on=list(keys), how="semi", nulls_equal=True)
    if len(found) and (_tells_rows_apart(used, len(new)) or _too_many_pairs(new, used)):
        return found["row"].to_numpy()
    return _NONE


def _tells_rows_apart(used: pl.DataFrame, new_rows: int) -> bool:
    """Whether the columns are so varied that no new row should equal a used one."""
    if 4 * used.n_unique() <= len(used):  # however many the columns, they say the same thing
        return False
    expected = float(len(used) * new_rows)
    for column in used:
        expected *= _chance_of_equal(column)
        if expected < _CHANCE:
            return True
    return False


def _chance_of_equal(column: pl.Series) -> float:
    """The chance that two rows have the same value in this column."""
    counts = column.unique_counts().to_numpy().astype(float)
    length = np.mean([len(str(value)) for value in column.head(100)])
    if length >= _LONG_VALUE and 2 * len(counts) > len(column):
        return 0
    # One more pair, because a value that has not recurred so far still may.
    return float(counts @ (counts - 1) + 2) / (len(column) * (len(column) - 1) + 2)


def _too_many_pairs(new: pl.DataFrame, used: pl.DataFrame) -> bool:
    """Return whether more new rows equal a used row than chance would explain.

    This is a permutation test, approximated by its mean and variance. Each row is paired with at
    most one equal row, so a file that is sent again stands out even if equal rows are common.
    """
    both = pl.concat([new.with_columns(new=1), used.with_columns(new=0)])
    groups = both.group_by(new.columns).agg(pl.col("new").sum(), size=pl.len())
    in_new, sizes = (groups[name].to_numpy().astype(np.int64) for name in ("new", "size"))
    share, mean, variance = len(new) / len(both), 0.0, 0.0
    for size, times in zip(*np.unique(sizes, return_counts=True), strict=True):
        dealt = np.arange(size + 1)
        factorials = np.log(np.maximum(dealt, 1)).cumsum()  # these and `ways` are logarithms
        ways = factorials[-1] - factorials - factorials[::-1]
        chances = np.exp(ways + dealt * math.log(share) + (size - dealt) * math.log1p(-share))
        pairs = np.minimum(dealt, size - dealt)
        expected = chances @ pairs
        mean += times * expected
        variance += times * (chances @ (pairs - expected) ** 2)
    found = np.minimum(in_new, sizes - in_new).sum()
    return bool(found > mean + _STANDARD_DEVIATIONS * math.sqrt(variance) + _SPARE_PAIRS)
