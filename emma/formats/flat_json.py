"""The quick way through JSON whose records are all flat and alike, as most are."""

from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from emma.errors import TooLarge
from emma.formats import limits
from emma.formats.table import Table, numbered, tidy

MOST_KEYS = 50
EXACT_WHOLE_NUMBERS = 2**53


def read_flat_records(text: str) -> Table | None:
    """None for anything else, faults included, which the general reader then describes."""
    rows, is_list = text.count("{"), text.startswith("[")
    if rows < 2 or not (
        is_list or (text.startswith("{") and text.rstrip().count("\n") == rows - 1)
    ):
        return None
    try:
        first = msgspec.json.decode(text[text.index("{") : text.index("}") + 1])
        # A key that is written twice in one record would show in these counts.
        if not 1 < len(first) <= MOST_KEYS or any(text.count(f'"{k}"') != rows for k in first):
            return None
        limits.check_shape(rows, len(first))
        fields = {f"field{place}": key for place, key in enumerate(first)}
        record: Any = msgspec.defstruct(
            "Record",
            [(field, _kind(first[key])) for field, key in fields.items()],
            rename=fields,
            forbid_unknown_fields=True,
            gc=False,
        )
        decoder = msgspec.json.Decoder(list[record] if is_list else record)
        records = decoder.decode(text) if is_list else decoder.decode_lines(text)
        columns = {key: _text(list(map(attrgetter(f), records))) for f, key in fields.items()}
    except TooLarge:
        raise
    except (ValueError, OverflowError, RecursionError):
        return None
    return numbered(tidy(pl.DataFrame(columns)))


def _kind(value: object) -> Any:
    return type(value) if isinstance(value, str | bool) else int | float


def _text(values: list[Any]) -> pl.Series:
    if isinstance(values[0], str | bool):
        return pl.Series(values).cast(pl.String)
    if max(values) >= EXACT_WHOLE_NUMBERS or min(values) <= -EXACT_WHOLE_NUMBERS:
        return pl.Series(list(map(str, values)))
    whole = float not in set(map(type, values))
    return pl.Series(values, dtype=pl.Int64 if whole else pl.Float64, strict=False).cast(pl.String)
