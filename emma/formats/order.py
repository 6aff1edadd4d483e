"""Files without ids, whose items follow the order of the published inputs.

A labelled file without ids gives each item its number as the id, and is published in its own order.
Where such a file carries its inputs, as CoNLL carries tokens, the id also holds their number and
checksum, as in `17-25-0a1b2c3d`. The free check knows only the ids, and can then tell whether the
items are whole and in the right order.
"""

import zlib
from collections.abc import Mapping, Sequence

import polars as pl

from emma.answers.base import Items
from emma.formats import limits
from emma.formats.table import Table, list_cell, numbered, tidy
from emma.problems import refusal

_SHUFFLED = "They must be in the order of the sample file, or for `emma score` that of the labels."
_ORDER = "Give one for each of the published inputs, in their order."


def items_table(items: Items, wanted: pl.Series | None) -> Table:
    """Make a table of the items. `wanted` is the published ids for predictions, None for labels."""
    return labels_table(items) if wanted is None else predictions_table(items, wanted)


def labels_table(items: Items) -> Table:
    ids = items.ids
    if ids is None:
        ids = [str(number) for number in range(1, len(items.answers) + 1)]
        if items.sizes:
            ids = [f"{n}-{size}" for n, size in zip(ids, items.sizes, strict=True)]
        if items.inputs:
            ids = [f"{n}-{mark}" for n, mark in zip(ids, _checksums(items.inputs), strict=True)]
    columns = {"id": ids, "label": _cells(items), **items.inputs, **items.columns}
    return _table(items, columns, items.note)


def predictions_table(items: Items, wanted: pl.Series) -> Table:
    ids, note = items.ids, items.note
    if ids is None:
        check_length(len(items.answers), wanted, items.unit)
        ids = wanted.to_list()
        ends = [wanted[place].partition("-")[0] for place in (0, -1)]
        order = "" if ends == ["1", str(len(wanted))] else _SHUFFLED
        note = " ".join(filter(None, [note, order, _compare_inputs(items, wanted)]))
    return _table(items, {"id": ids, "prediction": _cells(items)}, note)


def check_length(count: int, wanted: pl.Series, unit: str) -> None:
    if count != len(wanted):
        raise refusal(
            f"The file has no ids, and {count:,} {unit}{'s' * (count != 1)} where "
            f"{len(wanted):,} are expected.",
            _ORDER,
        )


def _cells(items: Items) -> list[str]:
    return [each if isinstance(each, str) else list_cell(each) for each in items.answers]


def _table(items: Items, columns: Mapping[str, Sequence[str]], note: str) -> Table:
    limits.check_shape(len(items.answers))
    frame = pl.DataFrame(dict(columns), schema=dict.fromkeys(columns, pl.String))
    return Table(
        frame.with_columns(
            tidy(frame.select("id", *(name for name in items.columns if name in columns)))
        ),
        # A query or an image has no one line, so a message names only its id.
        numbered(frame).lines * (items.ids is None and items.unit == "line"),
        in_order=items.ids is None,
        inputs=tuple(name for name in items.inputs if name in columns),
        note=note,
    )


def _checksums(inputs: Mapping[str, Sequence[str]]) -> list[str]:
    rows = zip(*inputs.values(), strict=True)
    return [f"{zlib.crc32(chr(0).join(row).encode()):08x}" for row in rows]


def _compare_inputs(items: Items, wanted: pl.Series) -> str:
    """Return a note if the file's inputs differ from the published ones. Refuse a wrong order."""
    if not (items.inputs and wanted.str.contains(r"^[\d-]+-[0-9a-f]{8}$").all()):
        return ""
    given, published = pl.Series(_checksums(items.inputs)), wanted.str.tail(8)
    differs = given != published
    moved = differs & given.is_in(published.implode())
    what = " and ".join(items.inputs)
    # An altered item may equal another by chance. Items that were moved do so as a rule.
    if moved.sum() >= max(2, differs.sum() / 4):
        raise refusal(
            f"The order is wrong: {moved.sum():,} {items.unit}s have the {what} of another, "
            f"starting with number {moved.arg_true()[0] + 1:,}.",
            _ORDER,
        )
    if not differs.any():
        return ""
    return (
        f"The {what} differ from the published ones in {differs.sum():,} of the {items.unit}s, "
        f"starting with number {differs.arg_true()[0] + 1:,}."
    )
