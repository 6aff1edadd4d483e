"""One column of answers as it was sent, before an answer type says what its cells mean."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emma.data import Array, ragged
from emma.problems import Report
from emma.spec import MAX_MAGNITUDE

_SPACES = " \t\n\r\u00a0\u202f\u3000\u200b\ufeff"
_EXACT = 2**53  # a float holds every whole number below this
_COUNTABLE_RANGE = 1 << 16


class Texts(NamedTuple):
    """A column stored as its distinct texts, so that each is parsed once. An empty cell is ""."""

    distinct: Sequence[str]
    codes: Array  # each row's index into `distinct`

    def counts(self) -> dict[str, int]:
        """The number of rows that hold each text, apart from the empty one."""
        rows = np.bincount(self.codes, minlength=len(self.distinct)).tolist()
        return {text: count for text, count in zip(self.distinct, rows, strict=True) if text}

    def rows_with(self, *texts: str) -> Array:
        rows: Array = np.array([text in texts for text in self.distinct])[self.codes]
        return rows


class Cells(ABC):
    """`FileCells` holds a column of a file, and `ArrayCells` one that was already in memory."""

    # scikit-learn orders the classes "10" and "2" as text if it was given them as text.
    sorts_as_text = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, row: int) -> object: ...

    @abstractmethod
    def text(self, row: int) -> str: ...

    @abstractmethod
    def values(self) -> Sequence[object]:
        """Text from a file, or the caller's own objects. An empty cell of a file is ""."""

    @property
    @abstractmethod
    def texts(self) -> Texts: ...

    @abstractmethod
    def numbers(self, report: Report, *, probability: bool = False) -> Array:
        """Return the cells as floats. Unreadable cells are reported and become 0. NaN is kept."""

    def whole_numbers(self) -> Array | None:
        """The cells as int64, if they are known to be whole numbers without reading any text."""
        return None

    def finite_numbers(self, report: Report, *, probability: bool = False) -> Array:
        values = self.numbers(report, probability=probability)
        if not (values.min(initial=0) >= -MAX_MAGNITUDE and values.max(initial=0) <= MAX_MAGNITUDE):
            cause = "{value} {row} is not a number (NaN)."
            report.flag(np.isnan(values), self, cause, "Give a finite number.")
            report.flag(
                np.abs(values) > MAX_MAGNITUDE,
                self,
                "{value} {row} is infinite, or so large that a score would overflow.",
                f"Give a finite number within ±{MAX_MAGNITUDE:g}.",
            )
        return values

    def flag_empty(self, report: Report) -> None:
        if "" in self.texts.distinct:
            report.flag(self.texts.rows_with(""), self, "The value {row} is empty.", "Fill it in.")


class ArrayCells(Cells):
    def __init__(self, array: Array) -> None:
        self._array = array
        self.sorts_as_text = isinstance(array[0], str)

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, row: int) -> object:
        return self._array[row]

    def text(self, row: int) -> str:
        return _text(self._array[row])

    def values(self) -> Sequence[object]:
        return list(self._array.tolist())

    @cached_property
    def texts(self) -> Texts:
        array = self._array
        if array.dtype.kind not in "biuf":
            places: dict[str, int] = {}
            rows = [places.setdefault(_text(value), len(places)) for value in array.tolist()]
            return Texts(list(places), np.array(rows))
        whole = self.whole_numbers()
        if whole is not None and np.ptp(whole) < _COUNTABLE_RANGE:  # many times faster than sorting
            low = whole.min()
            present = np.bincount(whole := whole - low) > 0
            distinct = (np.flatnonzero(present) + low).astype(array.dtype)
            codes = (np.cumsum(present) - 1)[whole]
        else:
            distinct, codes = np.unique(array, return_inverse=True)
        return Texts(list(map(_text, distinct)), codes)

    def numbers(self, report: Report, *, probability: bool = False) -> Array:
        if self._array.dtype.kind in "biuf":
            return self._array.astype(np.float64)
        self.flag_empty(report)
        numbers = ragged(_number(text or "0") for text in self.texts.distinct)[self.texts.codes]
        unread = np.array([number is None for number in numbers])
        cause = "{value} {row} is not a number."
        report.flag(unread, self, cause, "Give digits alone, as in 0.25.")
        return np.where(unread, 0, numbers).astype(np.float64)

    def whole_numbers(self) -> Array | None:
        array = self._array
        if (
            array.dtype.kind in "biuf"
            and -_EXACT < array.min().item() <= array.max().item() < _EXACT
        ):
            whole = array.astype(np.int64)
            if array.dtype.kind != "f" or (whole == array).all():
                return whole
        return None


def _text(value: Any) -> str:
    if isinstance(value, str | bytes):
        return (value if isinstance(value, str) else value.decode(errors="replace")).strip(_SPACES)
    text = str(value)
    if isinstance(value, np.bool_):
        return text.lower()
    return "" if text in ("None", "nan", "<NA>", "NaT") else text


def _number(text: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    return None
