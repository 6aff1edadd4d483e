"""Reads a column of dates, whose rows may each be spelt in another way."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import polars as pl

from emma.formats.times import read_times
from emma.problems import Report

ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}

_UNIX_EPOCH, _SPREADSHEET_EPOCH = date(1970, 1, 1), date(1899, 12, 30)
_EARLIEST = date(1990, 1, 1)
_REMEDY = "Write dates as 2024-01-31."
# A date whose cell has lost its format is saved as the spreadsheet's count of days.
_SERIAL = r"^[3-5][0-9]{4}(?:\.[0-9]+)?$"
_NUMBERS = re.compile(r"(?<![\d:])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])", re.ASCII)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WHOLE = re.compile(
    rf"{_SERIAL}|^(?:19|20)\d{{6}}$|^(?:[a-z]+,? )?(?:\d{{1,4}}[-/. 年] ?\d\d?[-/. 月] ?\d{{1,4}}"
    rf"|{_DAY}[-/. ]*(?:of )?{_MONTH}[-/., ]*\d\d|{_MONTH}[-/. ]*{_DAY}[-/., ]+\d\d"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d)",
    re.IGNORECASE,
)
_PERIOD = re.compile(rf"(?:{_MONTH}|q[1-4])[-/., ]*\d{{4}}|\d{{4}}[- ]?q[1-4]", re.IGNORECASE)


def is_whole_date(cell: str | None) -> bool:
    return bool(cell and _WHOLE.search(cell[:100]))


def is_period(cell: str | None) -> bool:
    """Return whether a cell names a month or a quarter, such as `March 2024` or `2024 Q1`."""
    return bool(cell and _PERIOD.fullmatch(cell[:100]))


def readings(cells: pl.Series) -> dict[str, dict[str, date]]:
    """Map each all-numeric date to the days that it can mean, keyed by order, such as "dmy".

    One date rules out an order only for others in the same format: `15.03.2026` says nothing about
    `03/04/2026`.
    """
    spellings = defaultdict[tuple[str, bool], dict[str, dict[str, date]]](dict)
    for text in cells.drop_nulls().unique(maintain_order=True):
        if found := _NUMBERS.search(text):
            spellings[found[2], len(found[4]) == 4][text] = _meanings(found)
    settled = {}
    for (mark, has_whole_year), alike in spellings.items():
        shared = set(ORDERS).intersection(*filter(None, alike.values()))
        if mark == "." and has_whole_year and "dmy" in shared:
            shared = {"dmy"}  # no country writes the month first with points
        for text, meanings in alike.items():
            settled[text] = {o: day for o, day in meanings.items() if o in shared or not shared}
    return settled


def most_ambiguous(cells: pl.Series) -> tuple[str, dict[str, date]] | None:
    """Return the ambiguous date that has the most readings, with those readings, or None."""
    unclear = (each for each in readings(cells).items() if len(set(each[1].values())) > 1)
    return max(unclear, key=lambda each: len(each[1]), default=None)


def _meanings(found: re.Match[str]) -> dict[str, date]:
    meanings = {}
    for order in ORDERS:
        parts = dict(zip(order, found.group(1, 3, 4), strict=True))
        if len(parts["y"]) > 1 and len(parts["d"]) < 3:
            year = int(parts["y"])
            year += 0 if year > 99 else 1900 if year >= _EARLIEST.year % 100 else 2000
            with suppress(ValueError):
                meanings[order] = date(year, int(parts["m"]), int(parts["d"]))
    return meanings


def read_dates(cells: pl.Series, order: str, today: date, report: Report) -> list[date]:
    """Read a column of dates. `order`, such as "dmy", decides those that are ambiguous."""
    report.flag(cells.is_null(), cells, "The date is empty.", "Give one, if only a rough one.")
    serial = cells.str.contains(_SERIAL).fill_null(False)
    bare = cells.str.contains(r"^[-+]?\d{0,7}[.,]?\d{0,7}$") & ~cells.str.contains(r"^\d{8}$")
    bare = bare.fill_null(False) & ~serial
    report.flag(bare, cells, "{value} is not a whole date.", _REMEDY)
    written = _in_order(cells.set(serial | bare, None), order, report).fill_null(today.isoformat())
    days = np.where(
        serial.to_numpy(),
        cells.cast(pl.Float64, strict=False).to_numpy() - (_UNIX_EPOCH - _SPREADSHEET_EPOCH).days,
        read_times(written, report),
    )
    # Somewhere on Earth it is already tomorrow.
    first, last = ((day - _UNIX_EPOCH).days for day in (_EARLIEST, today + timedelta(days=1)))
    days, remedy = np.floor(days), "Check it, and write it as 2024-01-31."
    report.flag(days > last, cells, "The date {value} is in the future.", remedy)
    report.flag(days < first, cells, f"The date {{value}} is before {_EARLIEST.year}.", remedy)
    return [_UNIX_EPOCH + timedelta(days=day) for day in np.nan_to_num(days).clip(first, last)]


def _in_order(cells: pl.Series, order: str, report: Report) -> pl.Series:
    """Rewrite all-numeric dates in the form 2024-01-31. Flag and empty the unreadable ones."""
    rewritten = dict[str, str | None]()
    for text, meanings in readings(cells).items():
        days = set(meanings.values())
        day = days.pop() if len(days) == 1 else meanings.get(order)
        rewritten[text] = _NUMBERS.sub(day.isoformat(), text, 1) if day else None
    written = pl.Series([rewritten.get(text, text) for text in cells], dtype=pl.String)
    cause = "{value} is not a date" + (f" in the order {ORDERS[order]}." if order else ".")
    report.flag(written.is_null() & cells.is_not_null(), cells, cause, _REMEDY)
    return written
