"""Finds held-out rows in a published table: by their ids, their inputs or their order."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from emma.data import Array, Dataset
from emma.formats import names

_MOST_KEYS = 12
_MOST_DIGITS = 7
_SAMPLE = 1000
_EXTENSION = r"(?:\.[A-Za-z][A-Za-z0-9]{1,4}){1,2}$"
# The pieces of a file's name that could be an id or a label, as in `cat_0412` or `row-7.3`.
_PIECES = [
    *(
        pattern.replace("SEP", separators)
        for separators in ("_", r"_\-.=\s")
        for pattern in (
            "^([^SEP]*)[SEP]",
            "^[^SEP]*[SEP]+(.*)",
            "[SEP]([^SEP]*)$",
            "^(.*[^SEP])[SEP]+[^SEP]*$",
            "^[^SEP]*[SEP]+(.*[^SEP])[SEP]+[^SEP]*$",
        )
    ),
    r"(\d+)\D*$",
]


@dataclass(frozen=True, repr=False)
class RowMatch:
    """Row `rows[i]` of a table stands for row `held_out[i]` of the held-out set."""

    rows: Array
    held_out: Array
    key: str | None = None  # the column that holds the ids
    # False where the rows may belong to another set, as when both sets count their rows from 0.
    certain: bool = False
    by_order: bool = False
    with_copies: Array | None = None  # `rows`, and the rows that repeat them


class _Precision(NamedTuple):
    """How far a column's numbers were rounded. `_MOST_DIGITS` stands for not at all."""

    decimals: int = _MOST_DIGITS
    digits: int = _MOST_DIGITS

    @classmethod
    def of(cls, cells: pl.Series) -> "_Precision":
        numbers = _numbers(cells.gather_every(len(cells) // _SAMPLE + 1)).drop_nulls().drop_nans()

        def fewest(rounded: Callable[[int], pl.Series], least: int) -> int:
            places = range(least, _MOST_DIGITS)
            fits = (n for n in places if np.allclose(rounded(n), numbers, 1e-7, 0))
            return next(fits, _MOST_DIGITS)

        decimals = fewest(numbers.round, 0)
        digits = fewest(numbers.round_sig_figs, 1) if decimals > 1 else _MOST_DIGITS
        return cls(digits=digits) if digits < decimals else cls(decimals)

    def applied(self, cells: pl.Series) -> pl.Series:
        if self == _Precision():
            return cells
        numbers = _numbers(cells)
        numbers = numbers.round(self.decimals) if self.decimals < _MOST_DIGITS else numbers
        return numbers.round_sig_figs(self.digits)


class _Lookup:
    """Finds hashes in logarithmic time, so that many small tables do not each cost a full pass."""

    def __init__(self, hashes: Array) -> None:
        keys, rows, counts = np.unique(hashes, return_index=True, return_counts=True)
        self._keys, self._rows = keys[counts == 1], rows[counts == 1]
        self.unique_share = len(self._keys) / len(hashes)

    def find(self, hashes: Array) -> tuple[Array, Array]:
        """The positions in `hashes` that match exactly one held-out row, and those rows."""
        if not len(self._keys):
            return self._rows, self._rows
        places = np.searchsorted(self._keys, hashes).clip(max=len(self._keys) - 1)
        found = np.flatnonzero(self._keys[places] == hashes)
        return found, self._rows[places[found]]


class RowFinder:
    def __init__(self, dataset: Dataset) -> None:
        self._ids = ids = dataset.ids
        self._features = pl.DataFrame() if dataset.features is None else dataset.features
        plain = _plain_ids(ids)
        self._spelling = _plain_ids if plain.n_unique() == len(ids) else pl.Series.clone
        self._by_id = _Lookup(_hashes(self._spelling(ids)))
        self.ids_are_numbers = bool(plain.str.contains(r"^\d+$").all())
        self._by_inputs: dict[tuple[tuple[str, _Precision], ...], tuple[_Lookup, float]] = {}

    def matches(self, table: pl.DataFrame) -> list[RowMatch]:
        keyed = sorted(self._by_key(table), key=lambda m: (m.certain, len(m.rows)), reverse=True)
        return [*keyed[:_MOST_KEYS], *self._by_all_inputs(table), *self._by_order(table)]

    def is_id(self, cells: pl.Series) -> pl.Series:
        found = self._by_id.find(_hashes(self._spelling(cells)))[0]
        return pl.Series(np.isin(np.arange(len(cells)), found))

    def ids_among(self, words: pl.Series) -> Array:
        """The held-out rows whose ids are among these words."""
        return np.unique(self._by_id.find(_hashes(self._spelling(words)))[1])

    def _by_key(self, table: pl.DataFrame) -> Iterator[RowMatch]:
        """Yield the matches of any column with the ids, or with a text input such as a sentence."""
        for cells in table.iter_columns():
            may_repeat = names.is_id(cells.name) or not self.ids_are_numbers
            if not may_repeat and 3 * cells.n_unique() < cells.count():
                continue
            hashes = _hashes(self._spelling(cells))
            rows, held_out = self._by_id.find(hashes)
            if len(rows):
                certain = may_repeat and not _counts_rows(cells)
                yield from _each_row_once(rows, held_out, cells.name, certain)
                if len(np.unique(held_out)) < 0.9 * len(held_out) and names.is_id(cells.name):
                    for part in _splits(table[rows]):
                        yield from _each_row_once(rows[part], held_out[part], cells.name, False)
            for lookup in self._by_text:
                yield from _each_row_once(*lookup.find(hashes), cells.name, False)

    @cached_property
    def _by_text(self) -> list[_Lookup]:
        texts = (c for c in self._features.iter_columns() if _numbers(c).null_count() > len(c) / 2)
        lookups = (_Lookup(_hashes(self._spelling(c.cast(pl.String)))) for c in texts)
        return [lookup for lookup in lookups if lookup.unique_share > 0.9][:_MOST_KEYS]

    def count_rows_with_same_inputs(self, table: pl.DataFrame) -> int:
        """Count the held-out rows whose inputs all appear together in one row of `table`."""
        return max((len(m.rows) for m in self._by_all_inputs(table, whole=True)), default=0)

    def _by_all_inputs(self, table: pl.DataFrame, *, whole: bool = False) -> Iterator[RowMatch]:
        """Yield the matches of the table's rows with held-out rows that have the same inputs.

        Columns are paired by name or, in case they were renamed, by position. With `whole`, the
        table must have every input column.
        """
        inputs, keys = self._features.columns, {names.name_key(c): c for c in table.columns}
        pairings = [{name: keys[key] for name in inputs if (key := names.name_key(name)) in keys}]
        if len(pairings[0]) < len(inputs):
            starts = range(min(table.width - len(inputs) + 1, 4))
            pairings += [dict(zip(inputs, table.columns[at:], strict=False)) for at in starts]
        for pairing in filter(None, pairings):
            if whole and len(pairing) < len(inputs):
                continue
            shared = {own: self._shared_precision(own, table[its]) for own, its in pairing.items()}
            lookup, chance = self._inputs_lookup(tuple(shared.items()))
            columns = [shared[own].applied(table[its]) for own, its in pairing.items()]
            rows, held_out = lookup.find(_row_hashes(pl.DataFrame(columns)))
            # Real data has the odd duplicate, and coarse columns make many more by chance.
            if len(rows) > max(2, 10 * chance * len(table) * len(self._ids)):
                yield from _each_row_once(rows, held_out, None, True)

    def has_inputs(self, table: pl.DataFrame) -> bool:
        """Whether the table has inputs, by their names, that tell most held-out rows apart."""
        keys = set(map(names.name_key, table.columns))
        shared = [(c, _Precision()) for c in self._features.columns if names.name_key(c) in keys]
        return bool(shared) and self._inputs_lookup(tuple(shared))[0].unique_share > 0.5

    @cached_property
    def _precisions(self) -> dict[str, _Precision]:
        """The precision of each input column that holds numbers with fractions."""
        found = {c.name: _Precision.of(c) for c in self._features if not c.dtype.is_integer()}
        return {name: each for name, each in found.items() if each.decimals}

    def _shared_precision(self, name: str, cells: pl.Series) -> _Precision:
        """Return the coarser precision of an input and `cells`, as either may be saved rounded."""
        own = self._precisions.get(name)
        if own is None or own == (other := _Precision.of(cells)):
            return _Precision()
        return _Precision(*map(min, own, other))

    def _inputs_lookup(self, columns: tuple[tuple[str, _Precision], ...]) -> tuple[_Lookup, float]:
        """Return a lookup of rows by these inputs, and the chance that unrelated rows match."""
        if columns not in self._by_inputs:
            inputs = pl.DataFrame([each.applied(self._features[name]) for name, each in columns])
            rows = len(self._ids)
            lookup = _Lookup(_row_hashes(inputs))
            chance = math.prod(map(_repeat_chance, inputs.iter_columns()))
            if lookup.unique_share < 0.95:  # correlated columns repeat more than the product says
                chance = max(chance, (1 - lookup.unique_share) / rows)
            self._by_inputs[columns] = lookup, chance
        return self._by_inputs[columns]

    def _by_order(self, table: pl.DataFrame) -> Iterator[RowMatch]:
        if len(table) == len(self._ids):
            rows = np.arange(len(table))
            for order in (rows, *id_orders(self._ids)):
                yield RowMatch(rows, order, by_order=True)


def id_orders(ids: pl.Series) -> list[Array]:
    """The rows sorted by id: as numbers, and as text."""
    return [each.arg_sort().to_numpy() for each in (ids.str.pad_start(40), ids)]


def name_pieces(paths: pl.Series) -> list[pl.Series]:
    """The folders of each path, and the pieces of its last part."""
    stems = paths.str.replace(r"^.*[/\\]", "").str.replace(_EXTENSION, "")
    folders = [paths.str.extract(rf"([^/\\]*)(?:[/\\][^/\\]*){{{up}}}$") for up in (1, 2, 3)]
    pieces = [
        *folders,
        paths.str.extract(f"({_EXTENSION})"),
        stems.str.replace_all(r"[\W\d_]+", ""),
        *(stems.str.extract(pattern) for pattern in _PIECES),
    ]
    return list({hash(_hashes(p).tobytes()): p for p in pieces if p.count()}.values())


def text_pieces(texts: pl.Series) -> list[pl.Series]:
    """Return the parts of each text that could be a label, as in a small file beside an image.

    They are the whole text, its first word, and what follows a key such as `label:`.
    """
    keyed = r"""(?i)\b(?:label|class|target|category|answer|name)\w*\W+([^"'<>,}\r\n]+)"""
    pieces = [texts, texts.str.extract(r"^([^\s,;]+)"), texts.str.extract(keyed)]
    return [cells for cells in pieces if cells.count()]


def holds_paths(cells: pl.Series) -> bool:
    top = cells.drop_nulls().head(50)
    return bool(len(top) and top.str.contains(rf"^\S*\pL\S*[/\\]\S+$|^\S+{_EXTENSION}").all())


def _each_row_once(
    rows: Array, held_out: Array, key: str | None, certain: bool
) -> Iterator[RowMatch]:
    """Yield a match with each id's first row and, for ids that repeat, another with the last.

    The first rows may be a training set's, and the last the held-out set's.
    """
    first = np.unique(held_out, return_index=True)[1]
    if len(first):
        yield RowMatch(rows[first], held_out[first], key, certain, with_copies=rows)
    if len(first) < len(rows):
        last = len(rows) - 1 - np.unique(held_out[::-1], return_index=True)[1]
        last = last[last != first]
        yield RowMatch(rows[last], held_out[last], key, certain, with_copies=rows)


def _splits(table: pl.DataFrame) -> Iterator[Array]:
    """Yield a mask of the rows in each part, such as train and test, that a column seems to mark.

    Each part may number its ids from 0, so ids have to be matched within one part at a time.
    """
    coarse = [c for c in table.iter_columns() if not names.is_label(c.name) and c.n_unique() <= 3]
    for cells in coarse[-2:]:
        for value in cells.drop_nulls().unique():
            yield (cells == value).fill_null(False).to_numpy()


def _counts_rows(cells: pl.Series) -> bool:
    numbers = cells.str.extract(r"(\d+)\D*$").cast(pl.Int64, strict=False).drop_nulls()
    return len(numbers) > 1 and int(np.ptp(numbers.to_numpy())) + 1 == len(numbers)


def _plain_ids(cells: pl.Series) -> pl.Series:
    """Normalise ids, so that `img/007.PNG`, `7.0` and `7` are equal."""
    cells = cells.str.replace(r"^.*[/\\]", "").str.replace(_EXTENSION, "")
    return cells.str.to_lowercase().str.replace(r"^0*(\d+?)(?:\.0+)?$", "${1}")


def _hashes(cells: pl.Series) -> Array:
    return cells.hash().to_numpy()


def _numbers(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)


def _repeat_chance(cells: pl.Series) -> float:
    """Estimate the chance that two unrelated rows have the same value in this column.

    Numbers can repeat by chance even if none has yet. For text that seldom repeats, it is 0.
    """
    counts = cells.hash().unique_counts().to_numpy().astype(float)
    if not _numbers(cells).count() and len(counts) > 0.9 * len(cells):
        return 0.0
    return (float(counts @ (counts - 1)) + 1) / len(cells) ** 2


def _row_hashes(frame: pl.DataFrame) -> Array:
    """Hash each row. Numbers are hashed in single precision, so their spelling does not matter."""
    hashes = np.zeros(len(frame), np.uint64)
    for cells in frame.iter_columns():
        numbers = _numbers(cells).fill_nan(None).cast(pl.Float32)
        text = cells.cast(pl.String).str.to_lowercase().replace(["na", "nan", "null"], None)
        either = np.where(numbers.is_null().to_numpy(), _hashes(text), _hashes(numbers))
        hashes = hashes * np.uint64(1_000_003) + either
    return hashes
