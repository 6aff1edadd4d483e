"""Numbers in any locale's spelling, and the checks that keep every metric finite."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from emma.data import Array
from emma.formats.limits import MAX_MAGNITUDE
from emma.formats.problems import Report

Cells = pl.Series | Array  # text, or numbers already
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_POINT = rf"^[-+]?(?:[1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}}|\d*)(?:\.\d*)?{_EXPONENT}$"
_COMMA = rf"^[-+]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+|\d*)(?:,\d*)?{_EXPONENT}$"
# Rows of probabilities may miss one by this, plus what rounding each to 3 places can add.
SUM_TOLERANCE = 0.02
ROUNDING = 0.0005


def read_numbers(cells: Cells, separator: str | None, report: Report) -> Array:
    values = _parse(cells, report, probability=False, semicolons=separator == ";")
    _check_finite(values, cells, report)
    return values


def read_probabilities(cells: Cells, report: Report) -> Array:
    values = _parse(cells, report, probability=True)
    if ((values >= 0) & (values <= 1)).all():
        return values
    _check_finite(values, cells, report)
    # Arithmetic in single precision can overshoot by this much.
    outside = (np.abs(values - 0.5) > 0.5 + 1e-6) & (np.abs(values) <= MAX_MAGNITUDE)
    cause = "{value} {row} is not a probability."
    report.flag(outside, cells, cause, "Give a number between 0 and 1, not a logit or a rank.")
    return np.clip(values, 0, 1)


def read_distribution(columns: Sequence[Cells], report: Report) -> Array:
    """A column for each class, as rows that sum to one. Of two classes, the last one's alone."""
    before = len(report.problems)
    matrix = np.column_stack([read_probabilities(cells, report) for cells in columns])
    if len(report.problems) == before:
        sums = matrix.sum(axis=1)
        wrong = np.abs(sums - 1) > min(SUM_TOLERANCE + ROUNDING * len(columns), 0.2)
        cause = "The probabilities {row} sum to {value}, not 1."
        report.flag(wrong, sums.round(6), cause, "Divide each row by its sum.")
        matrix /= np.where(wrong, 1, sums)[:, None]
    return matrix[:, 1].copy() if len(columns) == 2 else matrix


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


def _check_finite(values: Array, cells: Cells, report: Report) -> None:
    if (np.abs(values) <= MAX_MAGNITUDE).all():
        return
    cause = "{value} {row} is not a number (NaN)."
    report.flag(np.isnan(values), cells, cause, "Give a finite number.")
    report.flag(
        np.abs(values) > MAX_MAGNITUDE,
        cells,
        "{value} {row} is infinite, or so large that a score would overflow.",
        f"Give a finite number within ±{MAX_MAGNITUDE:g}.",
    )


def _parse(cells: Cells, report: Report, *, probability: bool, semicolons: bool = False) -> Array:
    """Cells that are reported come back as 0, so that no later check reports them again."""
    if isinstance(cells, np.ndarray):
        return cells.astype(np.float64)
    values = cells.cast(pl.Float64, strict=False)
    # Where semicolons separate, 1.234 may be a thousand; any other use of the point settles it.
    if not values.has_nulls() and not (semicolons and cells.str.contains(_COMMA).all()):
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
    text = text.str.replace(r"^(?:tensor|np\.float\d+|array)\((.*)\)$", "${1}")
    text = text.str.replace(r"^\[+\s*([^\[\]]*?)\s*\]+$", "${1}")
    text = text.str.replace(r"^(?:\(([\d.,' ]+)\)|([\d.,' ]+)-)$", "-${1}${2}")  # as accountants do
    grouped = text.str.contains(r"^[-+]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?$").fill_null(False)
    return text.str.replace_all("[ '’]", "").zip_with(grouped, text)


def _by_locale(text: pl.Series, cells: pl.Series, report: Report) -> pl.Series:
    """Read 1,234 as the rest of its column shows, and refuse it where nothing does."""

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
