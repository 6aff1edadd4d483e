"""Reads several files of references with one reference a line, as is usual for translations.

They come as one zip, in which every file has `ref` in its name. `--reference` makes such a zip.
"""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import polars as pl

from emma.formats.archives import File
from emma.formats.header import Hints
from emma.formats.reader import read_file
from emma.formats.table import Table, cell_value, list_cell
from emma.problems import refusal

_IN_JSON = "With ids, give each row's references as a list, in JSON or Parquet."


def zip_references(references: Sequence[bytes]) -> bytes:
    """Pack several files as one. A single file stays as it is."""
    if len(references) == 1:
        return references[0]
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for number, raw in enumerate(references, 1):
            archive.writestr(zipfile.ZipInfo(f"reference-{number:03}"), raw)
    return content.getvalue()


def read_references(files: Sequence[File], hints: Hints) -> Table | None:
    """A table with a list of references in each cell, if that is what the files are."""
    if len(files) < 2 or not all("ref" in PurePosixPath(f.name).name.lower() for f in files):
        return None
    if not hints.takes_lines:
        raise refusal("There are several files of references, but the answers are not text.")
    tables = [read_file(file, hints) for file in sorted(files, key=lambda file: file.name)]
    labels = tables[0]
    for number, table in enumerate(tables, 1):
        if not table.in_order:
            raise refusal(f"Reference {number} is a table, not text with one a line.", _IN_JSON)
        if len(table) != len(labels):
            cause = f"Reference {number} has {len(table):,} lines, and the first {len(labels):,}."
            raise refusal(cause, "Give each file one line for each input.")
    rows = zip(*(map(cell_value, table.frame["label"]) for table in tables), strict=True)
    cells = [
        list_cell([text for each in row for text in (each if isinstance(each, list) else [each])])
        for row in rows
    ]
    return replace(
        labels,
        frame=labels.frame.with_columns(label=pl.Series(cells)),
        is_unicode=all(table.is_unicode for table in tables),
        note=f"Each has {len(tables)} references.",
    )
