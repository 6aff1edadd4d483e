"""Ids are text: `007` is not `7`, and `NA` is not missing. Rows align by them, in any order."""

import numpy as np
import polars as pl

from emma.data import Array
from emma.errors import BadInput
from emma.formats import names
from emma.formats.problems import Report, listing, refusal
from emma.formats.spreadsheets import ESCAPED
from emma.formats.table import Table

SAMPLE = 200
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


def find_id_column(table: Table, wanted: pl.Series) -> str:
    """The column named `id`, or else the one that holds the wanted ids."""
    if len(table.columns) < 2:
        raise no_ids()
    if len(named := names.matching("id", table.columns)) == 1:
        return named[0]
    candidates = [name for name in table.columns[:50] if not names.is_value(name)]
    sample = wanted.gather_every(len(wanted) // SAMPLE + 1)
    found = {name: _overlap(table.frame[name], sample) for name in candidates}
    if not any(found.values()):
        found = {name: _overlap(_loose(table.frame[name]), sample) for name in candidates}
    if not any(found.values()):
        if named := [name for name in candidates if names.is_id(name)]:
            return named[0]
        raise no_ids()

    def fit(name: str) -> tuple[bool, bool, int]:
        # A row counter holds the ids 0, 1, 2 too, so it yields to a column that has a name.
        counter = name in table.unnamed or names.name_key(name) in ("index", "index level 0")
        return 2 * found[name] > max(found.values()), not counter, found[name]

    best = max(map(fit, candidates))
    tied = [name for name in candidates if fit(name) == best]
    tied = [name for name in tied if names.is_id(name)] or tied
    if any(not table.frame[name].equals(table.frame[tied[0]]) for name in tied[1:]):
        cause = f"Several columns could hold the ids: {listing(tied, len(tied))}."
        raise refusal(cause, "Name the right one `id`.")
    return tied[0]


def _overlap(cells: pl.Series, sample: pl.Series) -> int:
    return cells.filter(cells.is_in(sample.implode())).n_unique()


def no_ids() -> BadInput:
    return refusal(
        "The file has no ids, and the order of rows means nothing.",
        "Add a column named `id`, beside the values.",
    )


def align(given: pl.Series, wanted: pl.Series, report: Report) -> Array | slice:
    """Which row of the file holds each wanted id."""
    if given.equals(wanted):
        return slice(None)
    if len(given) == len(wanted) and not given.has_nulls():
        order = np.empty(len(given), dtype=np.uint32)
        order[np.argsort(wanted.hash().to_numpy())] = np.argsort(given.hash().to_numpy())
        if given.rechunk().gather(order).equals(wanted):
            return order
    places = _places(given, wanted)
    if (places < 0).any():
        unescaped = given.str.replace(ESCAPED, "${1}")
        places = np.where(places < 0, _places(_loose(unescaped), _loose(wanted)), places)
    _report(given, wanted, places, report)
    return np.argsort(places)


def _loose(ids: pl.Series) -> pl.Series:
    """Undo what a tool does to an id without losing any of it: 7.0, or a date's midnight."""
    if ids.str.contains(r"^\d\.\d{18}e\+(?:0\d|1[0-4])$").all():  # as numpy.savetxt writes 7
        ids = ids.cast(pl.Float64, strict=False).cast(pl.String)
    pattern = r"^(?:(-?\d{1,15})[.,]0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?)$"
    return ids.str.normalize("NFC").str.replace(pattern, "${1}${2}")


def _places(given: pl.Series, wanted: pl.Series) -> Array:
    """Each given id's place among the wanted ones; -1 unless there is exactly one."""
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
