"""Reads a file's bytes as a table. The format is told from the bytes, never from the name."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace

import charset_normalizer
import polars as pl

from emma.answers.base import AnswerType, Items
from emma.errors import BadInput
from emma.formats import limits, names, native
from emma.formats.archives import GZIP, ZIP, File, Unpacker
from emma.formats.delimited import read_grid
from emma.formats.evaluation_logs import is_evaluation_log, read_evaluation_log
from emma.formats.header import Hints
from emma.formats.inspect_archive import is_inspect_archive, unpack_inspect_archive
from emma.formats.json_forms import is_json, read_json
from emma.formats.layout import find_table
from emma.formats.lines import is_lines, read_lines
from emma.formats.order import items_table
from emma.formats.table import SAVE_AS_UTF_8, Table, noting_encoding, numbered
from emma.problems import Report, empty_file, listing, refusal

_REMEDY = "Send CSV, JSON, JSON Lines, Parquet or xlsx, plain or in a zip or gzip file."
_CODE_PAGE = "cp1252"
_ENCODINGS = ["utf_8", "utf_16", _CODE_PAGE]
_OPENING_FENCE = re.compile(r"\s*+```\w*+(?=[\r\n])")
# Each form of text is a test of whether the text is in it, and a function that makes it a table.
# Text in none of them is read as delimited.
_TEXT_FORMS = [(is_evaluation_log, read_evaluation_log), (is_json, read_json)]
_OTHER_FORMS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"\x93NUMPY": "a NumPy array, which has no ids",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"%PDF-": "a PDF",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"ARROW1": "an Arrow file",
    b"version https://git-lfs": "a Git LFS pointer, not the data",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
}


def read_table(raw: bytes, hints: Hints | None = None) -> Table:
    """Read a file in any supported format as a table of text columns."""
    table = read_only_file(unpack(raw), hints or Hints())
    Report(problems=list(table.problems)).raise_any()
    for column in table.columns:
        table.cells(column)
    return table


def unpack(raw: bytes) -> list[File]:
    if is_inspect_archive(raw):
        return [File("", unpack_inspect_archive(raw), 0)]
    return list(Unpacker(limits.unpacking_budget(len(raw))).files(raw))


def read_own_format(
    files: Sequence[File], answers: AnswerType, ids: pl.Series | None = None
) -> Table | None:
    """Return the table of a single file in the answer type's own format, or else None.

    `ids` is the published ids for predictions, and None for labels.
    """
    if len(files) != 1:
        return None
    if (raw := files[0].content).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = str(_decode(raw)).encode()  # as Windows PowerShell saves a program's output
    if answers.takes_lists:
        limits.check_members(raw)
    found = answers.read_file(raw, ids)
    return items_table(found, ids) if found else None


def read_only_file(files: Sequence[File], hints: Hints) -> Table:
    if not files:
        raise refusal("The archive is empty.", _REMEDY)
    if len(files) > 1:
        found = listing((file.name for file in files), len(files))
        cause = f"The archive holds more than one file that could be meant: {found}."
        raise refusal(cause, "Keep only one.")
    return read_file(files[0], hints)


def read_file(file: File, hints: Hints) -> Table:
    raw = file.content
    if file.is_workbook:
        table = _read_workbook(file, hints)
    elif is_parquet(raw):
        [frame] = native.read_frames("Parquet", raw, file.budget, hints.keeps_lists)
        table = numbered(native.as_text(frame))
    else:
        table = _read_text(raw, hints)
    if not len(table):
        remedy = "" if hints.layout else "Send one row for each id."
        raise refusal("The file has a header but no rows.", remedy)
    limits.check_shape(len(table))
    if hints.takes_lines and len(table.columns) == 1 and not names.is_id(table.columns[0]):
        answers = table.cells(table.columns[0]).fill_null("").to_list()
        table = replace(
            items_table(Items(None, answers, unit="row"), hints.ids), is_unicode=table.is_unicode
        )
    return with_plain_names(table)


def extension_of(raw: bytes) -> str:
    """Return the file extension that suits these bytes, for a file whose name was not kept."""
    if raw.startswith(GZIP):
        return ".gz"
    if is_inspect_archive(raw):
        return ".eval"
    if raw.startswith(ZIP):
        return ".xlsx" if any(file.content == raw for file in unpack(raw)) else ".zip"
    if is_parquet(raw):
        return ".parquet"
    return ".json" if is_json(str(_decode(raw))) else ".csv"


def is_parquet(raw: bytes) -> bool:
    return raw.startswith(b"PAR1") and b"\0" in raw[:100]


def with_plain_names(table: Table) -> Table:
    """Add a space to a column named `*` or `^…$`, which polars would take for a pattern."""
    columns = table.columns
    for place, name in enumerate(columns):
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            while name in columns:
                name += " "
            columns[place] = name
    table.frame.columns = columns
    return table


def _read_text(raw: bytes, hints: Hints) -> Table:
    for signature, form in _OTHER_FORMS.items():
        if raw.startswith(signature):
            raise refusal(f"The file is {form}.", _REMEDY)
    if raw[257:262] == b"ustar" and b"\0" in raw[:257]:
        raise refusal("The file is a tar archive.", _REMEDY)
    decoded = _decode(raw)
    with noting_encoding(is_unicode := decoded.encoding != _CODE_PAGE):
        return replace(_parse(str(decoded), hints), is_unicode=is_unicode)


def _parse(text: str, hints: Hints) -> Table:
    if (place := text.find("\0")) >= 0:
        cause = (
            "The file holds a NUL character: it is not text, or is UTF-16 with no byte-order mark."
        )
        raise refusal(cause, "Save it as CSV in UTF-8.", text.count("\n", 0, place) + 1)
    if fence := _OPENING_FENCE.match(text):  # pasted from Markdown
        inner = text[fence.end() :].rstrip().removesuffix("```")
        text = text if is_lines(inner, hints) else inner
    if text and is_lines(text, hints):  # even if each line is empty
        return read_lines(text, hints)
    if not text or text.isspace():
        raise empty_file()
    try:
        read = next((read for fits, read in _TEXT_FORMS if fits(text, hints)), _read_delimited)
        return read(text, hints)
    except UnicodeEncodeError:
        raise refusal("The file holds half of a Unicode character.", "Save it as UTF-8.") from None


def _read_delimited(text: str, hints: Hints) -> Table:
    return find_table(read_grid(text), hints)


def _decode(raw: bytes) -> charset_normalizer.CharsetMatch:
    # Take the first encoding that fits. If a sample were scored, cp1252 could beat valid UTF-8.
    match = charset_normalizer.from_bytes(
        raw, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        cause = "The file is not in UTF-8, UTF-16 or Windows-1252: it is in another code page,"
        raise refusal(f"{cause} or is not text.", SAVE_AS_UTF_8)
    return match


def _read_workbook(file: File, hints: Hints) -> Table:
    """Read the one sheet that holds a table. The other sheets may hold notes."""
    tables, errors = [], []
    for frame in native.read_frames("xlsx", file.content, file.budget):
        try:
            tables.append(find_table(numbered(frame), hints))
        except BadInput as error:
            errors.append(error)
    if not tables:
        raise errors[0] if errors else refusal("The workbook is empty.")
    tables = (
        [table for table in tables if hints.is_header(table.columns)]
        or [table for table in tables if len(table.columns) > 1]
        or tables[:1]
    )
    if len(tables) > 1:
        raise refusal(f"{len(tables)} sheets hold a table that could be meant.", "Keep only one.")
    return tables[0]
