"""Decides whether a column is a copy of the labels: as they are, recoded, or transformed.

A copy may have a few mistakes, and a good input also predicts the label. So a column that is
right in 96% of rows counts as a copy, and one a little short of that is left to a person.
"""

import math
from enum import IntEnum

import numpy as np
import polars as pl

from emma.answers import answer_type
from emma.data import Array, row_keys
from emma.formats import names
from emma.formats.numbers import FileCells
from emma.problems import Report
from emma.spec import Task

COPY_MISTAKES, NEAR_COPY_MISTAKES = 0.04, 0.055
# Agreement counts only if unrelated values would reach it this rarely. Ten coin flips just do.
_BY_CHANCE = 2e-3
_SAMPLE = 10_000
_FEWEST_ROWS = 12


class Likeness(IntEnum):
    NO = 0
    PERHAPS = 1
    COPY = 2


class LabelColumn:
    """One task's labels, to compare published columns with."""

    def __init__(self, task: Task, values: Array) -> None:
        self._task = task
        self._distinct, self._codes, counts = np.unique(
            row_keys(values), return_inverse=True, return_counts=True
        )
        self._shares = counts / len(values)
        self._is_quantity = values.dtype.kind == "f" and values.ndim == 1

    def find_in(self, columns: list[pl.Series], rows: Array, *, certain: bool) -> list[Likeness]:
        """Return how like the labels each column is. Cell `i` belongs to held-out row `rows[i]`.

        `certain` says that the rows are surely held-out ones, so that a few are enough.
        """
        if len(self._distinct) < 2:
            return [Likeness.NO] * len(columns)
        samples = [self._sample(cells, rows) for cells in columns]
        readings = [self._read(cells) for cells, _ in samples]
        # The more columns look like labels, the likelier it is that one agrees by chance.
        alike = sum(len(read) and np.mean(read >= 0) > 0.5 for read in readings)
        chance = _BY_CHANCE / max(alike, 1)
        return [
            max(
                self._as_written(cells, codes, read, chance, certain),
                self._recoded(cells, codes, certain and len(columns) <= 50),
                self._transformed(cells, codes),
            )
            for (cells, codes), read in zip(samples, readings, strict=True)
        ]

    def selects(self, rows: Array) -> bool:
        """Whether nearly all these rows have the same label, as in a list of only the cats' ids."""
        counts = np.unique_counts(self._codes[rows])
        expected = len(rows) * (1 - self._shares[counts.values[counts.counts.argmax()]])
        others = len(rows) - counts.counts.max()
        return bool(expected >= _FEWEST_ROWS and others <= COPY_MISTAKES * expected)

    def is_sorted_by(self, rows: Array, groups: Array | None = None) -> bool:
        """Whether these rows are ordered by label, as when one folder for each class is merged.

        The rows of a group may well share a label, so the tolerance is a share of the number of
        groups, and not of rows.
        """
        codes = self._codes[rows]
        counts = np.unique_counts(codes).counts
        if len(codes) - counts.max() < 2 * _FEWEST_ROWS:
            return False
        if 5 * len(counts) > len(codes):
            return self._is_quantity and bool(_in_same_order(np.arange(len(codes)), codes))
        changes = np.count_nonzero(codes[1:] != codes[:-1]) + 1 - len(counts)
        units = len(codes) if groups is None else len(np.unique(groups[rows]))
        return bool(changes <= 0.02 * units * (1 - counts.max() / len(codes)))

    def has_same_counts(self, cells: pl.Series, slack: float) -> bool:
        """Whether the column could be the labels in another order."""
        if self._is_quantity or len(self._distinct) > len(cells) / 5:
            read = self._read(cells.gather_every(len(cells) // _SAMPLE + 1))
            expected = min(len(read), len(self._distinct))
            return bool(np.mean(read >= 0) > 0.9 and len(np.unique(read)) > 0.9 * expected)
        counts, own = np.sort(cells.unique_counts().to_numpy()), np.sort(self._shares) * len(cells)
        if not slack and np.ptp(own) < 1.5:  # any balanced set of this size has these counts
            return False
        return len(counts) == len(own) and np.abs(counts - own).sum() < 0.5 + slack * len(cells)

    def could_be_some(self, cells: pl.Series) -> bool:
        """Whether the column could be a subset of the labels, when its rows are unknown."""
        read = self._read(cells.gather_every(len(cells) // _SAMPLE + 1))
        is_named = names.is_label(cells.name) or cells.name == self._task.name
        # Many an input holds small whole numbers, as classes may.
        is_telling = is_named or not (_numbers(cells) % 1 == 0).all()
        return bool(is_telling and np.mean(read >= 0) > 0.9 and len(np.unique(read)) > 1)

    def has_answers(self, cells: pl.Series, rows: Array) -> bool:
        """Whether a column that is known to hold labels has any for these held-out rows."""
        return bool(cells.count())

    def is_among(self, cells: pl.Series) -> Likeness:
        """Always return NO: a class or a number gives nothing away unless its row is known."""
        return Likeness.NO

    def _sample(self, cells: pl.Series, rows: Array) -> tuple[pl.Series, Array]:
        """Return a repeatable random sample of the non-empty cells, and their rows' label codes.

        If one placeholder fills most of a long column, the cells that differ from it are added.
        """
        places = np.flatnonzero(cells.is_not_null().to_numpy())
        if len(places) > _SAMPLE:
            places = places[:: len(places) // _SAMPLE + 1]
            top = cells.gather(places).value_counts(sort=True, name=f"{cells.name} count").row(0)
            if top[1] > 0.9 * len(places) and self._read(pl.Series([top[0]]))[0] < 0:
                others = np.flatnonzero((cells != top[0]).fill_null(False).to_numpy())
                places = np.union1d(places, others[:_SAMPLE])
        places = np.random.default_rng(0).permutation(places)
        return cells.gather(places), self._codes[rows[places]]

    def _read(self, cells: pl.Series) -> Array:
        """Each cell's place among the distinct labels, or -1 if it is none of them."""
        if not len(cells):
            return np.empty(0, np.intp)
        if self._is_quantity:
            values = _numbers(cells)
            places = np.searchsorted(self._distinct, values - 1e-6 * np.abs(values))
            places = places.clip(max=len(self._distinct) - 1)
            return np.where(np.isclose(self._distinct[places], values, 2e-6, 0), places, -1)
        text = FileCells(cells.cast(pl.String))
        values = row_keys(answer_type(self._task).read_labels(text, Report()))
        places = np.searchsorted(self._distinct, values).clip(max=len(self._distinct) - 1)
        return np.where(self._distinct[places] == values, places, -1)

    def _as_written(
        self, cells: pl.Series, codes: Array, read: Array, chance: float, certain: bool
    ) -> Likeness:
        """Return how well the cells match the labels as they are written, with no recoding.

        Only cells that are valid labels are compared, so labels among blanks or `?` are found too.
        """
        named = names.is_label(cells.name) or cells.name == self._task.name
        filled = read >= 0
        if 2 * filled.sum() < len(read) and cells.filter(~filled).n_unique() > 3:
            return Likeness.NO  # a measurement, of which some values happen to be labels
        if named and filled.any():  # a class may serve as the placeholder, as in a sample file
            usual = np.unique_counts(read)
            others = filled & (read != usual.values[usual.counts.argmax()])
            is_sparse = 5 <= others.sum() < 0.2 * len(read)
            if is_sparse and (
                likeness := self._agreement(read[others], codes[others], chance / 10)
            ):
                return likeness
        read, codes = read[filled], codes[filled]
        if len(np.unique(read)) > 1 and (likeness := self._agreement(read, codes, chance)):
            return likeness
        if named and len(read) and self._follows(read, codes):
            return Likeness.PERHAPS
        if certain and len(read) and filled.all() and (read == codes).all():
            if named:
                return Likeness.COPY if len(read) >= 5 else Likeness.PERHAPS
            if np.isnan(_numbers(cells)).all():
                return Likeness.PERHAPS
        return Likeness.NO

    def _follows(self, guess: Array, codes: Array) -> bool:
        """Whether the guesses are right far more often than chance, as old labels would be."""
        expected = self._shares[guess].sum()
        excess, room = np.count_nonzero(guess == codes) - expected, len(codes) - expected
        return bool(excess > max(0.3 * room, 5 * math.sqrt(min(expected, room) + 1)))

    def _agreement(self, guess: Array, codes: Array, chance: float, free: float = 0) -> Likeness:
        """Return how well `guess` matches the labels' `codes`, or NO if chance could explain it.

        If `guess` is the best of many possible guesses, `free` is the logarithm of their number.
        """
        right, shares = guess == codes, self._shares[guess]
        wrong = len(right) - int(right.sum())
        luck = np.log(shares[right]).sum() + wrong * math.log(len(right)) + free
        if wrong < 10 and luck > math.log(chance):
            return Likeness.NO
        # With a rare class a constant is mostly right too, so the classes then weigh the same.
        if wrong > 0.25 * (1 - shares).sum():
            weights = 1 / self._shares[codes]
            enough = len(codes) - np.unique_counts(codes).counts.max() >= _FEWEST_ROWS
            return _likeness(1 - np.average(right, weights=weights)) if enough else Likeness.NO
        return _likeness(wrong / len(right))

    def _recoded(self, cells: pl.Series, codes: Array, certain: bool) -> Likeness:
        """Return how likely the column is to be the labels under other names, such as 0 for `cat`.

        Each of its commonest values is read as the label that it mostly goes with.
        """
        if len(cells) < 8:
            return Likeness.NO
        _, values, counts = np.unique(
            cells.hash().to_numpy(), return_inverse=True, return_counts=True
        )
        common = np.argsort(-counts)[: min(len(self._distinct) + 2, len(cells) // 3)]
        if len(counts) < 2 or counts[common].sum() < 0.9 * len(cells):
            return Likeness.NO
        size = len(self._distinct)
        pairs, together = np.unique(values * size + codes, return_counts=True)
        value, label = np.divmod(pairs, size)
        class_rows = np.bincount(codes, minlength=size)[label]
        # Each value's own label was chosen to fit, so one row of each proves nothing.
        chance = _BY_CHANCE * (5 if certain else 1e-3)
        likeness = Likeness.NO
        for fit in (together, together / class_rows):
            meaning = np.zeros(len(counts), np.intp)
            meaning[value[np.argsort(fit)]] = label[np.argsort(fit)]
            if len(np.unique(meaning[common])) > 1:
                known = np.isin(values, common)
                guess = np.where(known, meaning[values], (codes + 1) % size)
                free = -np.log(self._shares[meaning[common]]).sum()
                likeness = max(likeness, self._agreement(guess, codes, chance, free))
        # A value that marks one class and no other, as a column of a one-hot code does.
        overlap = together / (class_rows + counts[value] - together)
        marks = (overlap > 0.97) & (np.minimum(together, len(cells) - together) >= 2 * _FEWEST_ROWS)
        return max(likeness, Likeness.PERHAPS if marks.any() else Likeness.NO)

    def _transformed(self, cells: pl.Series, codes: Array) -> Likeness:
        numbers = _numbers(cells)
        finite = np.isfinite(numbers)
        numbers, codes = numbers[finite], codes[finite]
        if len(numbers) < 9:
            return Likeness.NO
        if self._is_quantity and (likeness := _in_same_order(numbers, codes)):
            return likeness
        return _clustered(numbers, codes)


def _in_same_order(numbers: Array, codes: Array) -> Likeness:
    """Return how consistently the numbers rise, or fall, with the labels, as a rescaled copy does.

    Labels that are close together are compared: rescaling keeps their order, and noise does not.
    """
    order, step = np.argsort(codes, kind="stable"), max(1, len(codes) // 100)
    low, high = order[:-step], order[step:]
    rises = np.sign(numbers[high] - numbers[low])[codes[high] != codes[low]]
    up, down = int((rises > 0).sum()), int((rises < 0).sum())
    if up + down < max(8, len(codes) / 12):
        return Likeness.NO
    # A step function of the label passes too, so it must have enough steps to be a copy.
    return _likeness(min(up, down) / (up + down)) if len(np.unique(numbers)) >= 8 else Likeness.NO


def _clustered(numbers: Array, codes: Array) -> Likeness:
    """Return how likely the numbers are to be class codes plus a little noise.

    They are cut into clusters at the widest gaps, and each cluster should hold one class.
    """
    classes = len(np.unique(codes))
    if not 2 <= classes <= len(codes) / _FEWEST_ROWS:
        return Likeness.NO
    order = np.argsort(numbers, kind="stable")
    gaps = np.diff(numbers[order])
    widest = np.sort(np.argsort(gaps)[1 - classes :])
    if gaps[widest].min() * len(widest) <= 0.4 * gaps.sum():
        return Likeness.NO
    clusters = [np.unique_counts(part).counts for part in np.split(codes[order], widest + 1)]
    wrong = len(codes) - sum(counts.max() for counts in clusters)
    constant = len(codes) - np.unique_counts(codes).counts.max()
    enough = constant >= 2 * _FEWEST_ROWS and wrong <= 0.25 * constant
    return _likeness(wrong / len(codes)) if enough else Likeness.NO


def _likeness(mistakes: float) -> Likeness:
    if mistakes <= COPY_MISTAKES:
        return Likeness.COPY
    return Likeness.PERHAPS if mistakes <= NEAR_COPY_MISTAKES else Likeness.NO


def _numbers(cells: pl.Series) -> Array:
    """NaN where a cell is no number. A decimal comma is read as a point."""
    if cells.dtype == pl.String:
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False).to_numpy()
