"""Reads a spreadsheet of earlier looks, or reports every problem that it has."""

from datetime import date

import polars as pl

from apps.holdouts.sheets.cells import EveryCellReport, read_dates, read_scores
from apps.holdouts.sheets.columns import find_columns
from emma.errors import BadInput, TooLarge
from emma.formats.reader import read_table
from emma.formats.table import Table
from emma.problems import Report
from emma.terms import Terms
from emma.values import Value

MOST_BYTES = 1_000_000
MOST_LOOKS = 2_000
LONGEST_TEXT = 2_000


class ReportedLook(Value, frozen=True):
    date: date
    model: str
    score: float | None
    decision: str


class Sheet(Value, frozen=True):
    columns: dict[str, str]  # by role, for the lead to check
    looks: list[ReportedLook]


def read_sheet(raw: bytes, terms: Terms, today: date) -> Sheet:
    """Read the looks. Under pass-or-fail the scores are skipped, so no page can show them."""
    table = read_table(raw)
    if len(table) > MOST_LOOKS:
        raise TooLarge(f"The file has {len(table):,} rows. At most {MOST_LOOKS:,} are imported.")
    columns = find_columns(table.columns, terms.spec, with_score=not terms.pass_or_fail)
    report, nothing = EveryCellReport(table.lines), pl.Series([None] * len(table), dtype=pl.String)
    cells = {role: table.frame[name] for role, name in columns.items()}
    dates = read_dates(cells["date"], today, report)
    scores = read_scores(cells.get("score", nothing), terms.spec, report, table.separator)
    models, decisions = (_texts(cells.get(role, nothing), report) for role in ("model", "decision"))
    if "score" in columns:
        _flag_split_scores(table, columns, report)
    if sum(len(text.encode()) for text in (*models, *decisions)) > MOST_BYTES:
        report.add("The models and decisions come to more than 1 MB of text.", "Shorten them.")
    if report.problems:
        raise BadInput(sorted(report.problems, key=lambda problem: problem.line or 0))
    return Sheet(columns, list(map(ReportedLook, dates, models, scores, decisions)))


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
