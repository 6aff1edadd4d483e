"""Text with one item a line. Commas, quotes, tabs and empty lines are all part of the text."""

import csv
import io
import json
import re
from collections.abc import Sequence

from emma.answers.base import Items
from emma.formats import limits, names
from emma.formats.header import Hints
from emma.formats.json_forms import is_json
from emma.formats.order import items_table
from emma.formats.table import Table
from emma.problems import refusal

_TOP_LINES = 20
_SEPARATOR = re.compile(r"[,;\t|]")
_FIRST_CELL = re.compile(r'"?([^,;\t|"]*)"?[,;\t|]')
_LEADING_ID = re.compile(r"([\w.-]+)\t|([\w.-]{0,60}\d[\w.-]{0,60})[,;](?![ ]|\d{3}\b)")
_UTTERANCE_ID = re.compile(r"(?!\d{4}-\d\d-\d\d$)(?=\S{,99}\d)(?=\S{,99}[-_])[\w.-]{3,100}")
_NAME = re.compile(r'\s*"?[\w:#().-]*(?: [\w:#().-]+){0,2}"?\s*')
_ONLY_COLUMN = re.compile(r'"?(predictions?|labels?|references?)"?', re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_OPENS_A_RECORD = re.compile(r'[\[\s]*+\{\s*+["\'][^\n]{0,200}?["\']\s*+:')


def is_lines(text: str, hints: Hints) -> bool:
    """Whether the task's answers may come one a line, and nothing marks the text as a table."""
    if not hints.takes_lines:
        return False
    top = [line for line in _split(text[:1_000_000], _TOP_LINES)[:_TOP_LINES] if line]
    return not (top and (_is_json(text, top[0]) or _has_header(top, hints) or _has_ids(top, hints)))


def read_lines(text: str, hints: Hints) -> Table:
    limits.check_shape(max(text.count("\n"), text.count("\r")), spare=limits.SPARE_LINES)
    lines = _split(text)
    if not lines[-1]:  # the last line's end starts no new one
        lines.pop()
    if lines and _ONLY_COLUMN.fullmatch(lines[0]):
        lines = _only_column(text, lines)[1:]
    elif _has_csv_quotes(lines):
        raise refusal(
            "The quotes around the lines could be part of the text, or those of a CSV file.",
            "If they are not text, add a first line `prediction`, or `label` for labels. If they "
            "are, send a JSON list.",
        )
    while hints.ids is not None and len(lines) > len(hints.ids) and not lines[-1]:
        lines.pop()
    return items_table(_transcripts(lines, hints) or Items(None, lines), hints.ids)


def _transcripts(lines: Sequence[str], hints: Hints) -> Items | None:
    """Split each line into an id and a text if the file is in Kaldi's form, or else return None.

    The id must not be scored as a word.
    """
    ids = [line.partition(" ")[0] for line in lines if line]
    top = set(ids[:_TOP_LINES])
    if hints.ids is None:
        has_ids = all(map(_UTTERANCE_ID.fullmatch, ids)) and 2 * len(set(ids)) > max(len(ids), 4)
    else:
        has_ids = 2 * sum(hints.is_wanted_id(each) for each in top if not each.isdigit()) > len(top)
    if not has_ids or not any(" " in line for line in lines):
        return None
    texts = [line.partition(" ")[2] for line in lines if line]
    return Items(ids, texts, note="Each line's first word is its id.")


def _split(text: str, most: int = -1) -> list[str]:
    """Split into stripped lines. Unlike `str.splitlines`, never split at U+2028 or a form feed."""
    return [line.strip() for line in text.split("\n" if "\n" in text else "\r", most)]


def _only_column(text: str, lines: list[str]) -> list[str]:
    """Return the lines without CSV quoting if the text is a one-column CSV, or else as they are."""
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    except csv.Error:
        return lines
    return lines if any(len(row) > 1 for row in rows) else ["".join(row) for row in rows]


def _has_csv_quotes(lines: Sequence[str]) -> bool:
    """Whether every line with a comma or a quote is in quotes, as pandas and R write a column."""
    marked = (line for line in lines if "," in line or '"' in line)
    return all(map(_QUOTED.fullmatch, marked)) and sum(line[:1] == '"' for line in lines) >= 3


def _is_json(text: str, first: str) -> bool:
    """Whether the text is JSON, and not lines that start with a bracket, like `[1] The first`."""
    if not is_json(text):
        return False
    if _OPENS_A_RECORD.match(text):
        return True
    if not text.rstrip().endswith(("]", "}")):
        return False
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return first.endswith(("[", "{", ",")) or first.startswith(("#", "//"))
    return True


def _has_header(top: Sequence[str], hints: Hints) -> bool:
    for place, line in enumerate(top[:10]):
        cells = [cell.strip(' "#') for cell in _SEPARATOR.split(line, 100)]
        if len(cells) < 2 or not all(map(_NAME.fullmatch, cells)):
            continue
        if hints.is_header(cells) or "id" in map(names.name_key, cells):
            return True
        below = top[1:]
        is_even = 2 * sum(bool(_SEPARATOR.search(each)) for each in below) > len(below)
        if place == 0 and is_even and ", " not in line and any(map(hints.is_name, cells)):
            return True
    return False


def _has_ids(top: Sequence[str], hints: Hints) -> bool:
    """Whether the lines start with ids, in a table that has no header or an unusual one."""
    if hints.ids is None:
        found = {each[0] for each in map(_LEADING_ID.match, top) if each}
        return len(found) >= max(len(top) - 1, 3)
    cells = {each[1] for each in map(_FIRST_CELL.match, top) if each}
    is_numbered = any(cells == {str(n + start) for n in range(len(top))} for start in (0, 1))
    return (is_numbered and len(top) > 2) or sum(map(hints.is_wanted_id, cells)) > max(
        len(top) / 2, 1
    )
