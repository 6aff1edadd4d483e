"""Reads a spreadsheet of self-reported looks, using the columns that the team lead chose."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import polars as pl

from apps.holdouts.sheets.cells import EveryCellReport, read_scores, without_figures
from apps.holdouts.sheets.dates import is_period, is_whole_date, read_dates
from apps.holdouts.sheets.layout import is_figure, take_table
from emma.errors import BadInput, TooLarge
from emma.formats.header import Hints, Row
from emma.formats.reader import read_table
from emma.formats.table import Table
from emma.problems import Report, quote
from emma.terms import Terms
from emma.values import Value

MOST_BYTES = 1_000_000
MOST_LOOKS = 2_000
MOST_COLUMNS = 100
LONGEST_TEXT = 2_000

_SUMMARY = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|mean|average|best|max|min):?$|# ")


class ReportedLook(Value, frozen=True):
    date: date
    model: str
    score: float | None
    decision: str


def open_sheet(raw: bytes) -> Table:
    table = read_table(raw, Hints(layout=take_table))
    if len(table) > MOST_LOOKS:
        raise TooLarge(f"The file has {len(table):,} rows. At most {MOST_LOOKS:,} are imported.")
    if (width := len(table.columns)) > MOST_COLUMNS:
        raise TooLarge(f"The file has {width:,} columns. Keep at most {MOST_COLUMNS}.")
    return table


@dataclass(frozen=True)
class Sheet:
    """A table, and the column that holds each of the date, model, score and decision."""

    table: Table
    columns: dict[str, str]
    terms: Terms

    @cached_property
    def headings(self) -> dict[int, str]:
        """The headings, notes and totals among the rows, by line."""
        found = {}
        for line, day, row in self._rows:
            first, *others = dict.fromkeys(filter(None, row)) or [""]  # a merged cell may repeat
            is_alone = not others and not is_whole_date(first) and (day or not is_figure(first))
            if is_alone or (_SUMMARY.match(first) and day in (first, None)):
                found[line] = self._shown(first)
        return found

    @cached_property
    def doubtful(self) -> dict[int, str]:
        """The rows that may be headings or looks: a date alone, or a month with no figure."""
        return {
            line: day
            for line, day, row in self._rows
            if day and line not in self.headings and len(self.table.columns) > 1
            if set(row) <= {day, None} or (is_period(day) and not any(map(is_figure, row)))
        }

    @cached_property
    def _rows(self) -> list[tuple[int, str | None, Row]]:
        frame = self.table.frame
        days = frame[self.columns["date"]]
        return list(zip(self.table.lines.tolist(), days, frame.iter_rows(), strict=True))

    def _shown(self, text: str) -> str:
        is_safe = not self.terms.pass_or_fail or is_whole_date(text) or is_period(text)
        return text if is_safe else without_figures(text)

    def looks(self, today: date, order: str = "", *, with_doubtful: bool) -> list[ReportedLook]:
        """Read the looks, or report every problem. Under pass-or-fail no figure is kept."""
        skipped = self.headings | ({} if with_doubtful else self.doubtful)
        table = self.table.without(pl.Series([line in skipped for line, *_ in self._rows]))
        if not len(table):
            raise BadInput("The sheet has headings, but no looks.")
        if self.terms.pass_or_fail:  # a score may be in any column, or quoted in a problem
            frame = {cells.name: self._hidden(cells) for cells in table.frame}
            table = replace(table, frame=pl.DataFrame(frame))
        report, none = EveryCellReport(table.lines), pl.Series([None] * len(table), dtype=pl.String)
        cells = {role: table.frame[name] for role, name in self.columns.items()}
        dates = read_dates(cells["date"], order, today, report)
        scores = read_scores(cells.get("score", none), self.terms.spec, report, table.separator)
        models, decisions = (_texts(cells.get(r, none), report) for r in ("model", "decision"))
        if "score" in cells:
            _flag_split_scores(table, self.columns, report)
        _flag_split_texts(table, self.columns, report)
        if sum(len(text.encode()) for text in (*models, *decisions)) > MOST_BYTES:
            report.add("The models and decisions come to more than 1 MB of text.", "Shorten them.")
        if report.problems:
            raise BadInput(sorted(report.problems, key=lambda problem: problem.line or 0))
        return list(map(ReportedLook, dates, models, scores, decisions))

    def _hidden(self, cells: pl.Series) -> pl.Series:
        hide = self._shown if cells.name == self.columns["date"] else without_figures
        return pl.Series([text and hide(text) for text in cells], dtype=pl.String)


def _flag_split_texts(table: Table, columns: dict[str, str], report: Report) -> None:
    """Flag a cell past the header's end, which may be the rest of a text with a separator in it."""
    named = [name for name in table.columns if name not in table.unnamed]
    if not (table.separator and named and named[-1] in map(columns.get, ("model", "decision"))):
        return
    for name in table.columns[table.columns.index(named[-1]) + 1 :][:1]:
        if name not in columns.values():
            cause = "The row has more cells than the header: {value} is left over."
            remedy = f"Put quotes around a cell with {quote(table.separator)}, or name the column."
            report.flag(table.frame[name].is_not_null(), table.frame[name], cause, remedy)


def _texts(cells: pl.Series, report: Report) -> list[str]:
    cause = f"{{value}} is longer than {LONGEST_TEXT:,} characters."
    report.flag(cells.str.len_chars() > LONGEST_TEXT, cells, cause, "Shorten it.")
    report.flag(cells.str.contains("\0"), cells, "{value} holds a NUL character.", "Remove it.")
    return cells.fill_null("").to_list()


def _flag_split_scores(table: Table, columns: dict[str, str], report: Report) -> None:
    """Flag an unquoted 0,71 in a comma-separated file, which would be read as 0."""
    score = columns["score"]
    after = table.columns[table.columns.index(score) + 1 :]
    if table.separator == "," and after:
        whole, rest = table.frame[score], table.frame[after[0]]
        # The next column may be an unrelated one that really does hold whole numbers.
        digits = rest.str.contains(r"^\d+ ?%?$").fill_null(False)
        unrelated = after[0] not in columns.values() and digits.all() and "0" not in whole
        split = whole.str.contains(r"^-?\d+$") & digits & (not unrelated)
        cause = "{value} is ambiguous: its comma could set off decimals or the next cell."
        report.flag(split, whole + "," + rest, cause, "Write the score with a decimal point.")
