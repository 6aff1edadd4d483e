"""Reads scores in the forms that people type them."""

import re

import numpy as np
import polars as pl

from emma.data import Array
from emma.errors import Problem
from emma.formats.numbers import read_numbers
from emma.metrics import score_bounds, score_title
from emma.problems import Report, quote
from emma.spec import Spec

_FIGURES = re.compile(
    r"\d*(?:[.,]\d+)+(?:[eE][-+]?\d+)?(?: ?%)?|\d+ ?%|^\d$|(?<![^\W_])(?<![^\W\d]-)\d\d+"
)
_NO_SCORE = r"(?i)^(?:[-–—?]+|#?n/?a|nan|none|null|unknown|failed)$"
_LARGEST_SHARE = 2  # sMAPE's limit: a metric that can pass it has a unit, and is no percentage


class EveryCellReport(Report):
    """A report that lists every bad cell, since these sheets are corrected by hand."""

    def flag(
        self, bad: Array | pl.Series, cells: Array | pl.Series, cause: str, remedy: str
    ) -> None:
        for row in pl.Series(bad).arg_true():
            text = cause.replace(" {row}", "").replace("{value}", quote(cells[row]))
            line = None if self.lines is None else int(self.lines[row])
            self.problems.append(Problem(text, remedy, line))


def without_figures(text: str) -> str:
    """Blank each number that could be a score. Those in names, such as `ResNet-50`, stay."""
    return _FIGURES.sub("…", text)


def read_scores(
    cells: pl.Series, spec: Spec, report: Report, separator: str | None = None
) -> list[float | None]:
    """Return the scores on the metric's own scale, with None where a score was not noted."""
    low, high = score_bounds(spec)
    is_share, title = high <= _LARGEST_SHARE, score_title(spec)
    absent = cells.str.contains(_NO_SCORE).fill_null(True).to_numpy()
    text = cells.set(pl.Series(absent), None).fill_null("0").str.normalize("NFKC")
    marked = text.str.contains(r"\d\s*%$").to_numpy()
    text = text.str.replace(r"(\d)\s*%$", "${1}")
    if is_share:  # never in the thousands, so either mark sets off decimals
        text, separator = text.str.replace(r"^([^.,]*\d),(\d+)$", "${1}.${2}"), None
    values = read_numbers(text, separator, report)
    if is_share:
        bare = ~marked & (values != 0) & np.isfinite(values)
        values = np.where(
            marked | _in_percent(values, bare, high, cells, report), values / 100, values
        )
    else:
        report.flag(marked, cells, f"{{value}} is a percentage, and {title} is not.", "Check it.")
    impossible = np.isfinite(values) & ((values < low) | (values > high))
    report.flag(impossible, cells, f"{title} cannot be {{value}}.", "Check it.")
    return [None if gap else float(f"{v:.12g}") for gap, v in zip(absent, values, strict=True)]


def _in_percent(values: Array, bare: Array, high: float, cells: pl.Series, report: Report) -> Array:
    """Find the percentages among numbers with no % sign, and flag a column that mixes both.

    71 can only be a percentage, but 0.71 may be either.
    """
    large = bare & (values > high)
    headed = "%" in cells.name or "percent" in cells.name.casefold()
    if not (headed or (large & (values <= 100 * high)).any()):
        return large
    small = bare & ~large
    doubtful = large if not headed and large.sum() <= small.sum() else small
    cause = "{value} is ambiguous: the column mixes percentages and fractions."
    report.flag(doubtful, cells, cause, "Write each score as 0.71 or as 71%.")
    return large
