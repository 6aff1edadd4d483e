"""Joins a table of inputs to the labelled rows, so that it is published in the secret order."""

import io
import mimetypes
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath

import polars as pl

from emma.advice.contents import TABLE_SUFFIXES
from emma.advice.publishing import TAKE_OUT
from emma.answers import answer_type
from emma.data import Dataset, is_constant
from emma.errors import BadInput, Problem
from emma.formats import names
from emma.formats.archives import ZIP, File
from emma.formats.folders import read_zip
from emma.formats.header import Hints
from emma.formats.plan import LabelPlan
from emma.formats.reader import read_file, read_own_format, unpack
from emma.formats.sample import INPUTS_FILE
from emma.formats.table import Table
from emma.models.inputs import with_files
from emma.problems import Report, listing, quote, refusal
from emma.terms import Track

_AS_IT_IS = "To publish it as it is, shuffle its rows and add it as a download."


def merge_inputs(dataset: Dataset, plan: LabelPlan, name: str, raw: bytes) -> Dataset | None:
    """Return the dataset with a table's columns as its inputs, to be published shuffled.

    Return None for any other file, such as an archive of images, which is published as it is.
    """
    try:
        files = [replace(file, name=file.name or name) for file in unpack(raw)]
    except BadInput:
        return None  # such as a zip of many images; the check of downloads opens those
    if len(files) != 1 or _holds_images(raw):
        return None
    if _is_in_own_format(dataset, files):
        return None  # such as COCO's list of images, which teams expect as it is
    hints = Hints(frozenset({names.name_key(plan.id_column or "id")}))
    if dataset.spec.keeps_order and dataset.features is None:
        hints = hints.for_answers(list(map(answer_type, dataset.spec.tasks)))
    try:
        table = read_file(files[0], hints)
    except BadInput as error:
        if set(TABLE_SUFFIXES).isdisjoint(PurePosixPath(files[0].name.lower()).suffixes):
            return None
        raise type(error)([Problem("The inputs cannot be read."), *error.problems]) from None
    if table.in_order:
        return _with_lines(dataset, table)
    id_column = _id_column(dataset, table)
    if id_column is None:
        if len(table) == len(dataset.ids):
            raise refusal("The inputs have no column with the labelled file's ids.", "Add one.")
        return None
    if table.problems:
        raise BadInput([Problem("The inputs cannot be read."), *table.problems[:5]])
    inputs = _aligned(dataset, table.frame, id_column)
    _refuse_label_names(dataset, plan, inputs)
    if dataset.features is not None:
        raise refusal("There are both feature columns and a table of inputs.", "Choose one.")
    return replace(dataset, features=inputs if inputs.width else None)


def merge_hidden_inputs(dataset: Dataset, plan: LabelPlan, name: str, raw: bytes) -> Dataset:
    """Return the dataset with the inputs that code is given: a table, a zip of files, or both."""
    files = read_zip(raw) if raw.startswith(ZIP) else {}
    shown = [path for path in files if not PurePosixPath(path).name.startswith(".")]
    if len(shown) > 1 and "xl/workbook.xml" not in files:
        if INPUTS_FILE in files:
            dataset = merge_hidden_inputs(dataset, plan, INPUTS_FILE, files.pop(INPUTS_FILE))
        return with_files(dataset, files)
    if (merged := merge_inputs(dataset, plan, name, raw)) is None:
        raise refusal(
            "The inputs cannot be matched to the labelled rows.",
            "Give a table with their ids, or a zip with a file for each row.",
        )
    return merged


def _with_lines(dataset: Dataset, table: Table) -> Dataset:
    """Return the dataset with one line of the file as each row's input, matched by position."""
    report = Report(table.lines)
    table.flag_garbled("label", "input", report)
    if len(table) != len(dataset.ids):
        cause = f"The inputs have {len(table):,} lines, and the labels {len(dataset.ids):,}."
        report.add(cause, "Give one line for each label.")
    report.raise_any()
    return replace(dataset, features=table.frame.select(input="label"))


def _is_in_own_format(dataset: Dataset, files: list[File]) -> bool:
    try:
        return bool(read_own_format(files, answer_type(dataset.spec.tasks[0])))
    except BadInput:
        return False


def _holds_images(raw: bytes) -> bool:
    """Whether this is a zip with images in it. Reading it as a table would lose them."""
    if not raw.startswith(ZIP):
        return False
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        paths = archive.namelist()
    kinds = {(mimetypes.guess_type(path)[0] or "").partition("/")[0] for path in paths}
    return "xl/workbook.xml" not in paths and "image" in kinds


def _id_column(dataset: Dataset, table: Table) -> str | None:
    """Find the table's column of ids. Its name decides first, as row numbers can look like ids."""
    ids = dataset.ids.implode()
    found = {
        cells.name: count
        for cells in table.frame.iter_columns()
        if (count := cells.filter(cells.is_in(ids)).n_unique())
        and (names.is_id(cells.name) or 2 * count > min(len(cells), len(dataset.ids)))
    }
    exact = names.matching("id", found)
    return max(found, key=lambda n: (n in exact, found[n], names.is_id(n)), default=None)


def _positions(wanted: pl.Series, among: pl.Series) -> pl.Series:
    places = pl.int_range(len(among), eager=True)
    return wanted.replace_strict(among, places, default=None, return_dtype=pl.Int64)


def _aligned(dataset: Dataset, frame: pl.DataFrame, id_column: str) -> pl.DataFrame:
    is_known = frame[id_column].is_in(dataset.ids.implode()).fill_null(False)
    if (~is_known).sum() <= dataset.spec.ignored_rows:  # Kaggle's test file has those rows too
        frame = frame.filter(is_known)
    ids = frame[id_column]
    for faulty, cause, remedy in (
        (dataset.ids.filter(~dataset.ids.is_in(ids.implode())), "lack the ids", "Add their rows."),
        (ids.filter(~ids.is_first_distinct()).unique(), "repeat the ids", _AS_IT_IS),
        (ids.filter(~ids.is_in(dataset.ids.implode()).fill_null(False)), "add the ids", _AS_IT_IS),
    ):
        if len(faulty):
            raise refusal(f"The inputs {cause} {listing(faulty, len(faulty))}.", remedy)
    return frame[_positions(dataset.ids, ids)].drop(id_column)


def _refuse_label_names(dataset: Dataset, plan: LabelPlan, inputs: pl.DataFrame) -> None:
    """Refuse a column that is named like the labels, unless it holds only a placeholder."""
    for task, labels in zip(plan.tasks, dataset.labels.values.values(), strict=True):
        for column in names.matching(task.column or "label", inputs.columns):
            if inputs[column].n_unique() > 1 or is_constant(labels):
                raise refusal(f"The column {quote(column)} holds the labels.", TAKE_OUT)


def with_inputs(
    dataset: Dataset, plan: LabelPlan, track: Track, name: str, raw: bytes
) -> tuple[Dataset, dict[str, bytes]]:
    """Join a table of inputs to the dataset, or return any other file as a download."""
    if track is Track.CODE:
        return merge_hidden_inputs(dataset, plan, name, raw), {}
    if track is Track.MODELS:
        raise BadInput("A benchmark that takes models publishes no inputs. Name feature columns.")
    merged = merge_inputs(dataset, plan, name, raw)
    return (dataset, {name: raw}) if merged is None else (merged, {})
