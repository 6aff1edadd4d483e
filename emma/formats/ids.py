"""Matches rows by id, in any order. Ids are text: `007` is not `7`, and `NA` is not missing."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import polars as pl
from cachetools import LRUCache, cached

from emma.data import Array
from emma.errors import BadInput
from emma.formats import names
from emma.formats.spreadsheets import ESCAPED
from emma.formats.table import Table
from emma.problems import Report, listing, refusal

SAMPLE = 200
_FRACTION = r"^-?\d*[.,]\d*[1-9]\d*$"
_ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+?\d\d$"


def check_ids(ids: pl.Series, report: Report) -> None:
    if ids.has_nulls():
        report.flag(ids.is_null(), ids, "The id is empty.", "Fill it in, or remove the row.")
    # Different hashes prove different ids, and sorting them is far cheaper than a table of text.
    hashes = np.sort(ids.hash().to_numpy())
    if (hashes[1:] == hashes[:-1]).any():
        repeated = ~ids.is_first_distinct() & ids.is_not_null()
        rounded = ids.str.contains(_ROUNDED)
        _flag_rounded(repeated & rounded, ids, report)
        _flag_repeated(repeated & ~rounded, ids, report)


def find_id_column(table: Table, wanted: pl.Series, value_column: str) -> str:
    """Return the id column of a predictions file: the one named `id`, or holding the wanted ids."""
    named = [name for name in table.columns if names.name_key(name) == "id"]
    if len(named) == 1:
        return named[0]
    if len(table.columns) < 2:
        raise no_ids()
    is_pair, values = len(table.columns) == 2, names.matching(value_column, table.columns)
    candidates = named or [
        name
        for name in table.columns
        if name not in values and not (is_pair and names.is_value(name))
    ]
    sample = wanted.gather_every(len(wanted) // SAMPLE + 1)
    found = {name: _overlap(table.frame[name], sample) for name in candidates}
    if not (most := max(found.values(), default=0)):
        if named := [name for name in candidates if names.is_id(name)]:
            return named[0]
        raise no_ids()

    # Half is enough, so that a wrong or repeated id never hands the role to another column.
    holders = [name for name in candidates if 2 * found[name] > most]
    by_name = [name for name in holders if names.is_id(name) and not table.is_row_index(name)]
    if is_pair:  # the other column holds the predictions, which may be small numbers too
        holders = by_name or [name for name in holders if found[name] == most]
    elif by_name and _counts_rows(table, holders[0]):  # and so holds the ids 0, 1, 2 by chance
        holders = holders[1:]
    if any(not table.frame[name].equals(table.frame[holders[0]]) for name in holders[1:]):
        cause = f"Several columns could hold the ids: {listing(holders, len(holders))}."
        raise refusal(cause, "Name the right one `id`, and no other.")
    if _counts_rows(table, holders[0]) and len(holders) == 1:
        _refuse_row_numbers(table, holders[0], wanted, candidates)
    return holders[0]


def _refuse_row_numbers(table: Table, column: str, wanted: pl.Series, free: Sequence[str]) -> None:
    """Refuse to take an unnamed row counter as the ids if there is reason to doubt it.

    A counter matches the ids 0, 1, 2 in any file. It is refused if the wanted ids are not in order,
    or if another column looks like ids.
    """
    others = (table.frame[name] for name in free if name != column and not names.is_value(name))
    has_own_ids = any(c.str.contains(r"^\S*\pL\S*$").all() and c.is_unique().all() for c in others)
    in_order = wanted.cast(pl.Int64, strict=False).is_sorted()
    if not in_order or (has_own_ids and len(table.columns) > 2):
        raise refusal(
            "The first column has no name and counts the rows, so it may not hold their ids.",
            "Name it `id` if it does. Otherwise add the column `id` of the inputs.",
        )


def may_have_ids(table: Table, wanted: pl.Series) -> bool:
    """Whether any column is named like ids, or holds many of the wanted ones."""
    sample = wanted.gather_every(len(wanted) // SAMPLE + 1)
    return any(names.is_id(c.name) or 2 * _overlap(c, sample) > len(sample) for c in table.frame)


def _counts_rows(table: Table, column: str) -> bool:
    is_index = column in table.unnamed and table.is_row_index(column)
    return is_index and table.frame[column].cast(pl.Int64, strict=False).is_sorted()


def label_id_column(table: Table, free: Sequence[str]) -> str | None:
    """The column of a labelled file that holds the ids, among the `free` ones. None if unclear.

    Names decide, so a repeated id is reported and never makes another column the id.
    """
    if len(named := names.matching("id", table.columns)) == 1:
        return named[0]
    free = [name for name in free if not names.is_label(name)] or free
    numbering = [name for name in free if table.is_row_index(name)]
    others = [name for name in free if name not in numbering]
    if named := [name for name in others if names.is_id(name)]:
        return named[0] if len(named) == 1 else None
    if len(free) == 1 or len(table.columns) == 2:
        return next(iter(free), None)
    if len(numbering) == 1 and not any(could_be_ids(table.frame[name]) for name in others):
        return numbering[0]
    return None


def could_be_ids(cells: pl.Series) -> bool:
    """Whether its values mostly differ, and are not measurements."""
    return 2 * cells.n_unique() > len(cells) and not cells.str.contains(_FRACTION).any()


def _overlap(cells: pl.Series, sample: pl.Series) -> int:
    """How many of the sample's ids the column holds, as they are or as a tool respelt them."""
    spellings = (
        [cells] if _loose(cells.head(SAMPLE)).equals(cells.head(SAMPLE)) else [cells, _loose(cells)]
    )
    return max(each.filter(each.is_in(sample.implode())).n_unique() for each in spellings)


def no_ids() -> BadInput:
    return refusal(
        "The file has no ids, and the order of rows means nothing.",
        "Add a column named `id`, beside the values.",
    )


def align(given: pl.Series, wanted: pl.Series, report: Report) -> Array | slice:
    """Return, for each wanted id, the row of the file that holds it."""
    if given.equals(wanted):
        return slice(None)
    if len(given) == len(wanted) and not given.has_nulls():
        rows, wanted_rows = _hash_order(given), _remembered_hash_order(wanted)
        order, places = np.empty(len(given), np.uint32), np.empty(len(given), np.uint32)
        order[wanted_rows], places[rows] = rows, wanted_rows
        if wanted.rechunk()[places].equals(given):
            return order
    places = _places(given, wanted)
    if (places < 0).any():
        unescaped = given.str.replace(ESCAPED, "${1}")
        places = np.where(places < 0, _places(_loose(unescaped), _loose(wanted)), places)
    _report(given, wanted, places, report)
    return np.argsort(places)


def _hash_order(ids: pl.Series) -> Array:
    return np.argsort(ids.to_frame().hash_rows().to_numpy())  # quicker than `ids.hash()`


# A server aligns each upload to the same ids. A stale order does no harm: `align` checks it.
_remembered_hash_order = cached(LRUCache(4), lambda ids: (id(ids), len(ids)), Lock())(_hash_order)


def _loose(ids: pl.Series) -> pl.Series:
    """Undo harmless changes that tools make to ids, such as 7.0 for 7, or a date with 00:00."""
    if ids.str.contains(r"^\d\.\d{18}e\+(?:0\d|1[0-4])$").all():  # as numpy.savetxt writes 7
        ids = ids.cast(pl.Float64, strict=False).cast(pl.String)
    pattern = r"^(?:(-?\d{1,15})[.,]0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?)$"
    return ids.str.normalize("NFC").str.replace(pattern, "${1}${2}")


def _places(given: pl.Series, wanted: pl.Series) -> Array:
    """Return each given id's position among the wanted ones, or -1 unless exactly one matches."""
    known = wanted.to_frame("id").with_row_index("place").unique("id", keep="none")
    joined = given.to_frame("id").join(known, on="id", how="left", maintain_order="left")
    return joined["place"].cast(pl.Int64).fill_null(-1).to_numpy()


def _report(given: pl.Series, wanted: pl.Series, places: Array, report: Report) -> None:
    known = places >= 0
    unknown = pl.Series(~known) & given.is_not_null()
    rounded = given.str.contains(_ROUNDED)
    missing = wanted.filter(np.bincount(places[known], minlength=len(wanted)) == 0)
    report.flag(given.is_null(), given, "The id is empty.", "Fill it in, or remove the row.")
    _flag_repeated(~pl.Series(places).is_first_distinct() & pl.Series(known), given, report)
    _flag_rounded(unknown & rounded, given, report)
    remedy = _remedy(given.filter(unknown), missing)
    report.flag(unknown & ~rounded, given, "The id {value} is unknown.", remedy)
    if len(missing):
        count = "1 id is" if len(missing) == 1 else f"{len(missing):,} ids are"
        cause = f"{count} missing: {listing(missing, len(missing))}."
        report.add(cause, "Give a row for every id.")


def _remedy(unknown: pl.Series, missing: pl.Series) -> str:
    if unknown.is_in(missing.str.strip_chars_start("0").implode()).any():
        return "Its leading zeros may be lost: read and write the ids as text."
    if unknown.str.to_lowercase().is_in(missing.str.to_lowercase().implode()).any():
        return "Ids must match in letter case."
    if unknown.str.contains(r"^\d{16,}(?:\.0)?$").any():
        return "A spreadsheet may have rounded it: keep the ids as text."
    return "Remove the row, or correct the id."


def _flag_repeated(rows: pl.Series, ids: pl.Series, report: Report) -> None:
    cause = "The id {value} is a duplicate: it appears more than once."
    report.flag(rows, ids, cause, "Keep one row for each id.")


def _flag_rounded(rows: pl.Series, ids: pl.Series, report: Report) -> None:
    report.flag(
        rows,
        ids,
        "The id {value} was mangled by a spreadsheet, which rounded it to scientific notation.",
        "Write the file again, with the id column formatted as text.",
    )
