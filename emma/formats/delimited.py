"""Reads CSV and other delimited text into a grid of cells."""

import csv
import io
import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from emma.formats import limits, names
from emma.formats.table import Table, frame_of, numbered, tidy
from emma.problems import refusal

SEPARATORS = ",;\t| "
SELDOM_QUOTED = "\t|"  # such files often have no quoting, so a text may start with a lone quote
SAMPLE_LINES = 60
SAMPLE_CHARACTERS = 200_000
DETECTION_CHARACTERS = 3_000
_QUOTED = re.compile('"[^"]*"')


def read_grid(text: str) -> Table:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.removesuffix("\x1a")  # Windows' `copy a+b` ends the file with it
    content = text.encode()
    height = content.count(b"\n") + 1
    limits.check_shape(height, spare=limits.SPARE_LINES)
    sample = text[:SAMPLE_CHARACTERS].split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
    separator = _find_separator(sample)
    if _QUOTED.fullmatch(sample[0]) and _is_header(sample[0].strip('"').split(separator)):
        cause = "The whole line is in quotes, so it is one cell."
        raise refusal(cause, "Split the text into columns, and save it again.", 1)
    if separator == " ":
        # Spaces would cut a comment into cells.
        text = re.sub(r"(?m)^# (.*)", lambda m: m[1] if _is_header(m[1].split()[:3]) else "", text)
        return _read_by_line(text.replace("\t", " "), separator)
    width = max(_QUOTED.sub("", line).count(separator) for line in sample) + 1
    may_be_plain = _quotes_may_be_text(text, separator, width)
    is_plain = may_be_plain and separator in SELDOM_QUOTED
    if not (is_plain or _quotes_are_regular(text, separator)):
        grid = _read_by_line(text, separator, may_be_plain or separator in SELDOM_QUOTED)
    else:
        limits.check_shape(height, width, spare=limits.SPARE_LINES)
        frame = pl.read_csv(
            content,
            has_header=False,
            separator=separator,
            quote_char='"' if '"' in text and not is_plain else None,
            # Read one extra column, so that a line with too many cells can be noticed.
            schema={str(column): pl.String for column in range(width + 1)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
        if is_plain:
            frame = frame.select(_unquoted(pl.all().str.strip_chars(" ")))
        is_tidy = text.isascii() and not any(mark in text for mark in ' \t"' if mark != separator)
        grid = numbered(frame if is_tidy else tidy(frame), separator)
    return _split_at_spaces(grid, width) if separator == "\t" and " " in text else grid


def _quotes_may_be_text(text: str, separator: str, width: int) -> bool:
    """Whether the text has quotes that could be literal: each line with one has `width` cells."""
    if '"' not in text:
        return False
    lines = pl.Series([text]).str.split("\n").explode()
    quoted = lines.filter(lines.str.contains('"', literal=True))
    return bool((quoted.str.count_matches(separator, literal=True) == width - 1).all())


def _unquoted(cells: pl.Expr) -> pl.Expr:
    inner = cells.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
    return pl.when(cells.str.contains(r'^(?:"[^"]*")+$')).then(inner).otherwise(cells)


def _split_at_spaces(grid: Table, width: int) -> Table:
    """Mend the lines in which someone typed spaces where the others have a tab.

    That is done only if no cell of a complete row has a space, and the line ends in a number or in
    a value that a complete row ends in.
    """
    if not 2 <= width <= grid.frame.width:
        return grid
    frame, last = grid.frame[:, :width], grid.frame.to_series(width - 1)
    joined = frame.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    words = joined.str.extract_all(r"\S+")
    fits = words.list.len() == width
    if not fits.filter(last.is_not_null())[1:].all():  # the header's names may have spaces
        return grid
    end = words.list.last()
    is_alike = end.is_in(last.implode()) | end.str.contains(r"^[-+]?[.,]?\d[\d.,eE+-]*$")
    mended = last.is_null() & fits & is_alike & ~joined.str.starts_with("# ")
    columns = [
        words.list.get(place, null_on_oob=True)
        .zip_with(mended.fill_null(False), cells)
        .alias(cells.name)
        for place, cells in enumerate(frame)
    ]
    return replace(grid, frame=grid.frame.with_columns(columns))


def _find_separator(sample: list[str]) -> str:
    """Return the separator that splits a header into known names, or else the best fit."""
    for line, separator in product(sample, SEPARATORS[:-1]):
        if separator in line and _is_header(line.split(separator, 3)[:3]):
            return separator
    if (
        len(words := sample[0].split(" ")) == 2
        and all(map(str.isidentifier, words))
        and _is_header(words)
    ):
        return " "
    import clevercsv  # slow to import, and most files have such a header

    body = [line for line in sample if line.strip() and not line.startswith("# ")]
    text = "\n".join(line[: DETECTION_CHARACTERS // 3] for line in body)[:DETECTION_CHARACTERS]
    # Spaces are common inside cells, so they separate only where nothing else does.
    present = [s for s in SEPARATORS[:-1] if 2 * sum(s in line for line in body) >= len(body)]
    if len(present) <= 1 or not body:
        return present[0] if present else " "
    dialect = clevercsv.Detector().detect(text, delimiters=present)
    return next((s for s in present if dialect and s == dialect.delimiter), present[0])


def _is_header(cells: list[str]) -> bool:
    return any(map(names.is_id, cells)) and any(map(names.is_value, cells))


def _quotes_are_regular(text: str, separator: str) -> bool:
    """Return whether polars can read this: it misreads stray quotes and breaks in cells."""
    if '"' not in text:
        return True
    cell = rf'(?:(?:"[^"\n]*")+|[^"{separator}\n]*)'
    return bool(pl.Series([text]).str.contains(rf"\A{cell}(?:[{separator}\n]{cell})*\z").item())


def _read_by_line(text: str, separator: str, wary: bool = False) -> Table:
    """Read the text with Python's `csv` module, which is slower than polars but more tolerant.

    If `wary`, refuse a quote that joins lines which are complete rows by themselves.
    """
    lines, record = array("i"), []

    def source() -> Iterator[str]:
        for line in io.StringIO(text):
            if (cells := line.count(separator)) > 100 * limits.MAX_COLUMNS:
                limits.check_shape(1, cells)
            record.append(line.rstrip(" \n") + "\n")
            yield record[-1]

    def rows() -> Iterator[list[str]]:
        line = 1
        try:
            for row in csv.reader(source(), delimiter=separator, skipinitialspace=True):
                if len(record) > 1:  # a stray quote would swallow the rows below it
                    next(
                        csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True)
                    )
                    whole = [each for each in record if each.count(separator) == len(row) - 1 > 0]
                    if wary and len(whole) > 1:
                        raise csv.Error
                lines.append(line)
                line += len(record)
                record.clear()
                yield row
        except csv.Error:
            raise refusal(
                "A quote opens here and is not closed in its row, or a cell is far too long.",
                'Close it, and write a quote inside a cell as "".',
                line,
            ) from None

    frame = frame_of(rows())
    return Table(frame, np.array(lines, dtype=np.int32), separator)
