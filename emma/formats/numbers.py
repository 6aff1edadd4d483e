"""A column of a file as `Cells`, and its numbers in any locale's spelling."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from emma.answers.cells import Cells, Texts
from emma.data import Array
from emma.formats.table import LIST, cell_value
from emma.problems import Report

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_POINT = rf"^[-+]?(?:[1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}}|\d*)(?:\.\d*)?{_EXPONENT}$"
_COMMA = rf"^[-+]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d*)(?:,\d*)?{_EXPONENT}$"


class FileCells(Cells):
    """One column of a file. `separator` is the file's delimiter, if it is delimited text."""

    def __init__(self, cells: pl.Series, separator: str | None = None) -> None:
        self._cells, self._separator = cells, separator

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, row: int) -> object:
        return cell_value(self.text(row)) or self._cells[row]

    def text(self, row: int) -> str:
        return self._cells[row] or ""

    def values(self) -> Sequence[object]:
        cells = self._cells.fill_null("")
        has_lists = cells.str.starts_with(LIST).any()
        return list(map(cell_value, cells.to_list())) if has_lists else cells.to_list()

    @cached_property
    def texts(self) -> Texts:
        cells = self._cells.fill_null("") if self._cells.has_nulls() else self._cells
        distinct = cells.unique(maintain_order=True)
        codes = cells.cast(pl.Enum(distinct)).to_physical()
        return Texts(distinct.to_list(), codes.to_numpy())

    def numbers(self, report: Report, *, probability: bool = False) -> Array:
        # A spreadsheet whose points set off thousands saves with semicolons or tabs. Programs write
        # tabs too, but with three decimals they leave no number whole.
        may_group = not probability and (
            self._separator == ";"
            or (self._separator == "\t" and self._cells.str.contains(r"^-?\d{1,3}$").any())
        )
        return _parse(self._cells, report, probability=probability, may_group=may_group)


def read_numbers(cells: pl.Series, separator: str | None, report: Report) -> Array:
    return FileCells(cells, separator).finite_numbers(report)


def numbers_or_none(cells: pl.Series) -> pl.Series | None:
    """The column as numbers, if every cell that is not empty is clearly one."""
    report = Report()
    filled = cells.fill_null("0")
    for part in (filled.head(20), filled):
        values = _parse(part, report, probability=False)
        if report.problems:
            return None
    return pl.Series(cells.name, values).set(cells.is_null(), None)


def flag_empty(cells: pl.Series, report: Report) -> None:
    if cells.has_nulls():
        report.flag(cells.is_null(), cells, "The value {row} is empty.", "Fill it in.")


def _parse(
    cells: pl.Series, report: Report, *, probability: bool, may_group: bool = False
) -> Array:
    """Parse cells as numbers. A bad cell is reported and becomes 0, so it is reported once."""
    values = cells.cast(pl.Float64, strict=False)
    # Where 1.234 may be a thousand, any other use of the point settles it.
    if not values.has_nulls() and not (may_group and cells.str.contains(_COMMA).all()):
        return values.to_numpy()
    flag_empty(cells, report)
    text = _plain_digits(cells)
    if probability:
        percent = text.str.ends_with("%").fill_null(False)
        text = text.str.strip_suffix("%").str.strip_chars_end().str.to_lowercase()
        text = text.replace({"true": "1", "false": "0"}).str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False)
        values = (values / 100).zip_with(percent, values)
    else:
        values = _by_locale(text, cells, report)
    cause = "{value} {row} is not a number."
    report.flag(
        values.is_null() & cells.is_not_null(), cells, cause, "Give digits alone, as in 0.25."
    )
    return values.fill_null(0).to_numpy()


def _plain_digits(cells: pl.Series) -> pl.Series:
    text = cells.str.normalize("NFKC").str.replace_all("[−–]", "-")
    text = text.str.replace(
        r"^(?:tensor|np\.(?:float|int)\d+|array)\((.*?)(?:, \w+=.*)?\)$", "${1}"
    )
    text = text.str.replace(r"^\[+\s*([^\[\]]*?)\s*\]+$", "${1}")
    text = text.str.replace(r"^(?:\(([\d.,' ]+)\)|([\d.,' ]+)-)$", "-${1}${2}")  # as accountants do
    grouped = text.str.contains(r"^[-+]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?$").fill_null(False)
    return text.str.replace_all("[ '’]", "").zip_with(grouped, text)


def _by_locale(text: pl.Series, cells: pl.Series, report: Report) -> pl.Series:
    """Parse numbers with a decimal point or comma, whichever the column's other cells use.

    A cell such as `1,234` is reported as ambiguous if the other cells do not settle it.
    """

    def read(digits: pl.Series, pattern: str) -> pl.Series:
        unfit = ~text.str.contains(pattern).fill_null(False)
        return digits.cast(pl.Float64, strict=False).set(unfit, None)

    point = read(text.str.replace_all(",", ""), _POINT)
    comma = read(text.str.replace_all(".", "", literal=True).str.replace(",", "."), _COMMA)
    uses_point = (point.is_not_null() & comma.is_null()).any()
    uses_comma = (comma.is_not_null() & point.is_null()).any()
    if uses_point == uses_comma:
        report.flag(
            point != comma,
            cells,
            "{value} {row} is ambiguous: its mark could set off decimals or thousands.",
            "Save with commas between cells, a decimal point and no thousands marks.",
        )
    first, second = (comma, point) if uses_comma else (point, comma)
    return first.fill_null(second).fill_null(text.cast(pl.Float64, strict=False))
