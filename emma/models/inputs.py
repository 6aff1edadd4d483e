"""The folder that a team's code is given, made from held-out rows or from public ones."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import msgspec
import polars as pl

from emma.data import Dataset
from emma.errors import BadInput
from emma.formats import names
from emma.formats.archives import File
from emma.formats.folders import read_zip
from emma.formats.header import Hints
from emma.formats.reader import read_file
from emma.formats.sample import INPUTS_FILE, input_files
from emma.models.signature import Signature, practice_batch
from emma.problems import listing, refusal
from emma.spec import Spec

PRACTICE_TABLE, PRACTICE_FOLDER = "practice.csv", "practice.zip"
PRACTICE_ROWS = 200

# The ways in which a file's path can name its row. The first that fits every row is used.
_NAMINGS: Mapping[str, Callable[[PurePosixPath], str]] = {
    "path": str,
    "name": lambda path: path.name,
    "name without its ending": lambda path: path.stem,
    "path without its ending": lambda path: str(path.with_suffix("")),
    "folder": lambda path: path.parent.name,
}


@dataclass(frozen=True, repr=False)
class Inputs:
    files: Mapping[str, bytes]
    ids: pl.Series  # in the order that an output without ids is taken to follow
    described: str = ""


def with_files(dataset: Dataset, files: Mapping[str, bytes]) -> Dataset:
    """Give each row the files that its id names, or else that one of its input columns names."""
    if dataset.spec.keeps_order:
        raise refusal("Files are matched to labels by id, and these labels have none.", "Add ids.")
    paths = [path for path in map(PurePosixPath, files) if not path.name.startswith(".")]
    columns = [] if dataset.features is None else dataset.features.get_columns()
    fewest_lacking = dataset.ids
    for cells in (dataset.ids, *(column.cast(pl.String) for column in columns)):
        for naming, key_of in _NAMINGS.items():
            if naming == "folder" and cells is not dataset.ids:
                continue  # rows would share a folder, and with it the reserve's files
            owned: dict[str, dict[str, bytes]] = defaultdict(dict)
            for path in paths:
                owned[key_of(path)][str(path)] = files[str(path)]
            has_files = cells.is_in(list(owned)).fill_null(False)
            if has_files.all():
                used = sum(len(owned[key]) for key in set(cells))
                said = f" {used:,} files are matched to the rows by their {naming}."
                if unused := len(paths) - used:
                    said += f" {unused:,} belong to no row, and are left out."
                packed = pl.Series(naming, [msgspec.msgpack.encode(owned[key]) for key in cells])
                return replace(dataset, files=packed, read_as=dataset.read_as + said)
            fewest_lacking = min(fewest_lacking, dataset.ids.filter(~has_files), key=len)
    raise refusal(
        f"The inputs have no file for the ids {listing(fewest_lacking, len(fewest_lacking))}.",
        "Name each file, or its folder, after its row's id, or name it in an input column.",
    )


def files_of(dataset: Dataset) -> dict[str, bytes]:
    rows = () if dataset.files is None else dataset.files
    return {path: raw for row in rows for path, raw in msgspec.msgpack.decode(row).items()}


def held_out_inputs(rows: Dataset) -> Inputs:
    """The inputs of these rows alone, in their order."""
    files = files_of(rows)
    if rows.features is not None:
        table = _table(rows.spec, rows.ids, rows.features)
        return replace(table, files={**files, **table.files})
    return Inputs(files, rows.ids)


def practice_inputs(signature: Signature, download: Callable[[str], bytes | None]) -> Inputs | None:
    """Return the organiser's practice inputs, or else made-up rows.

    Return None if the inputs are files and none are published, since files cannot be made up.
    """
    if signature.files:
        raw = download(PRACTICE_FOLDER)
        return None if raw is None else _practice_folder(signature, read_zip(raw))
    if (raw := download(PRACTICE_TABLE)) is not None:
        with suppress(BadInput):  # a download of that name may be about something else
            ids, frame = _read_table(signature, raw)
            table = _table(signature.spec, ids[:PRACTICE_ROWS], frame[:PRACTICE_ROWS])
            return replace(table, described=f"{len(table.ids):,} rows of {PRACTICE_TABLE}")
    frame = practice_batch(signature)
    table = _table(signature.spec, _numbered(frame.height), frame)
    return replace(table, described=f"{frame.height} made-up rows")


def practice_download(signature: Signature, raw: bytes) -> dict[str, bytes]:
    """Name a file of practice inputs as it must be published, or refuse it if it does not fit."""
    if signature.files:
        _practice_folder(signature, read_zip(raw))
        return {PRACTICE_FOLDER: raw}
    _read_table(signature, raw)
    return {PRACTICE_TABLE: raw}


def _table(spec: Spec, ids: pl.Series, features: pl.DataFrame) -> Inputs:
    if spec.keeps_order:  # its ids start with line numbers, which would tell the first order
        ids = _numbered(len(ids)) + ids.str.replace(r"^\d+", "")
    return Inputs(input_files(spec, ids, features), ids)


def _practice_folder(signature: Signature, files: dict[str, bytes]) -> Inputs:
    files = {path: raw for path, raw in files.items() if PurePosixPath(path).name[0] != "."}
    if signature.features:
        table = _table(signature.spec, *_read_table(signature, files.get(INPUTS_FILE, b"")))
        files, ids = {**files, **table.files}, table.ids
    else:
        keys = (_NAMINGS[signature.files](PurePosixPath(path)) for path in sorted(files))
        ids = pl.Series("id", list(dict.fromkeys(keys)), pl.String)
    return Inputs(files, ids, f"the {len(ids):,} rows of {PRACTICE_FOLDER}")


def _read_table(signature: Signature, raw: bytes) -> tuple[pl.Series, pl.DataFrame]:
    """A public table's ids and input columns. It may hold labels too, which are left out."""
    wanted = [feature.name for feature in signature.features]
    hints = Hints(frozenset(map(names.name_key, wanted)))
    frame = read_file(File(INPUTS_FILE, raw, len(raw)), hints).frame
    if absent := [name for name in wanted if name not in frame]:
        raise refusal(f"The practice inputs lack the columns {listing(absent, len(absent))}.")
    ids = frame["id"].cast(pl.String) if "id" in frame else _numbered(frame.height)
    return ids, frame.select(wanted)


def _numbered(rows: int) -> pl.Series:
    return pl.int_range(1, rows + 1, eager=True).cast(pl.String).alias("id")
