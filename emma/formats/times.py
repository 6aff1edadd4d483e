"""Reads dates in the forms that people type, as days since 1970."""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl
from dateutil import parser

from emma.data import Array
from emma.formats.numbers import flag_empty, numbers_or_none, read_numbers
from emma.problems import Report

_COMPACT = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])$"
_YEAR_LAST = re.compile(r"(?<![\d:])(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_QUARTER = re.compile(r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- ]?(\d{4})", re.IGNORECASE)
_DEFAULTS = [datetime(year, 1, 1, tzinfo=UTC) for year in (2000, 2004)]
_REMEDY = "Write dates as 2024-01-31, and any time zone as an offset such as +01:00."


def read_times(cells: pl.Series, report: Report) -> Array:
    flag_empty(cells, report)
    if not cells.str.contains(_COMPACT).all() and (numbers := numbers_or_none(cells)) is not None:
        return read_numbers(numbers.fill_null(0), None, report)
    distinct = cells.drop_nulls().unique().to_list()
    day_first = _day_first(distinct, cells, report)
    days = {text: _days(text, day_first) for text in distinct}
    values = cells.replace_strict(days, default=0.0, return_dtype=pl.Float64).to_numpy()
    report.flag(np.isnan(values), cells, "{value} {row} is not a date that can be read.", _REMEDY)
    return values


def _day_first(distinct: list[str], cells: pl.Series, report: Report) -> bool:
    """Return whether 01/02/2024 is in February, going by the column's other dates."""
    dates = {text: found for text in distinct if (found := _YEAR_LAST.search(text))}
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates.values())
    month_first = any(int(date[3]) > 12 for date in dates.values())
    if day_first == month_first:
        unclear = [text for text, date in dates.items() if int(date[1]) != int(date[3])]
        cause = "The date {value} {row} is ambiguous: the day could come first, or the month."
        report.flag(
            cells.is_in(pl.Series(unclear, dtype=pl.String).implode()), cells, cause, _REMEDY
        )
    return day_first


def _days(text: str, day_first: bool) -> float:
    try:
        moment = _moment(text, day_first)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
    except (ValueError, ArithmeticError):
        return np.nan


def _moment(text: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if len(text) > 100:
            raise
    if quarter := _QUARTER.fullmatch(text):
        month = 3 * int(quarter[2] or quarter[3]) - 2
        return datetime(int(quarter[1] or quarter[4]), month, 1, tzinfo=UTC)
    text = re.sub("[年月]", "-", text).replace("日", " ")
    # dateutil would apply `dayfirst` to 2024/01/02 as well, and fill in a missing year.
    day_first = day_first and bool(_YEAR_LAST.search(text))
    one, other = (
        parser.parse(text, default=d, dayfirst=day_first, tzinfos=_zone) for d in _DEFAULTS
    )
    if one != other:
        raise ValueError("no year")
    return one


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("a zone's abbreviation can mean several offsets")
    return offset or 0
