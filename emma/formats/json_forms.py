"""JSON and JSON Lines: records, an id-to-value mapping, and what pandas writes."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, repeat
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from emma.errors import TooLarge
from emma.formats import limits, names
from emma.formats.header import Hints
from emma.formats.layout import find_table
from emma.formats.table import Table, frame_of, list_cell, numbered, tidy
from emma.problems import empty_file, quote, refusal

Record = dict[str, Any]
_START = re.compile(r'(?:\s*+(?:#|//)[^\n]*+)*+\s*+(?=\{\s*["\'}]|\[\s*[-"\'\d\[\]{])')
_GAP = re.compile(r"(?:[\s,\ufeff]++|(?:#|//)[^\n]*+)*+")
_OPENS_TOO_DEEP = re.compile(r'(?:\s*+(?:\[|\{\s*+"[^"]*+"\s*+:)){50}')
_BATCH, _STRETCH = 250, 16_000  # records, and characters
_TOO_DEEP = f"The JSON is nested more than {limits.MAX_JSON_DEPTH} deep. Send flat records."


def is_json(text: str, hints: Hints | None = None) -> bool:
    return bool(_START.match(text))


def read_json(text: str, hints: Hints) -> Table:
    lines: list[int] = []
    documents = json_documents(text, lines, may_give_ints=True)
    first = next(documents)
    if (second := next(documents, _START)) is _START:
        return _from_document(first, hints)
    table = _from_rows(chain([first, second], documents), first, hints)
    return replace(table, lines=np.array(lines, dtype=np.int32)[table.lines - 1])


def _check_size(text: str) -> None:
    if _OPENS_TOO_DEEP.match(text):
        raise TooLarge(_TOO_DEEP)
    # Counted before parsing, since each costs far more memory as an object than as text.
    objects, lists = text.count("{"), text.count("[")
    limits.check_shape(max(objects, lists), spare=limits.SPARE_LINES)
    most = min(limits.MAX_JSON_VALUES, limits.most_cells())
    if objects + lists + text.count(",") > most:
        raise TooLarge(f"The JSON has more than {most:,} values. Send CSV.")


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return record


# Numbers stay as they were written, so a long id keeps every digit.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=str, strict=False
)
_FLAT_DECODER = msgspec.json.Decoder(float_hook=str)
_MINUS_ZERO = re.compile(r"-0(?![.\d])")  # the one whole number that an int would spell otherwise


def json_documents(
    text: str, lines: list[int] | None = None, *, may_give_ints: bool = False
) -> Iterator[Any]:
    """Yield each document in the text, and add the line on which it starts to `lines`.

    Numbers come as text, unless a flat record may hold ints, which is much quicker.
    """
    _check_size(text)
    text = text if "\n" in text else text.replace("\r", "\n")
    lines = [] if lines is None else lines
    start, end, line, tried = 0, 0, 1, 0
    try:
        while (gap := _GAP.match(text, end)) and gap.end() < len(text):
            line += text.count("\n", start, gap.end())
            start, documents = gap.end(), []
            if start >= tried:
                end = text.rfind("\n{", start, start + _STRETCH)
                documents = _whole_lines(text[start:end], may_give_ints) if end > start else []
                tried = end if documents else start + _STRETCH
            if not documents:
                document, end = _DECODER.raw_decode(text, start)
                documents = [document]
            lines += range(line, line + len(documents))
            yield from documents
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    except _RepeatedKey as key:
        cause = f"The id or key {quote(key)} is a duplicate: it appears more than once."
        raise refusal(cause, "Keep one.", line) from None
    except json.JSONDecodeError as error:
        cause = f"The JSON is not valid at column {error.colno}: {error.msg.lower()}."
        raise refusal(cause, "Write it with a JSON library.", error.lineno) from None


def _whole_lines(text: str, may_give_ints: bool) -> list[Any]:
    """Decode many lines of JSON Lines in one call. Nothing, unless each line is one document."""
    lines, joined = text.count("\n") + 1, "[" + text.replace("\n{", "\n,{") + "]"
    documents: list[Any]
    if may_give_ints and "[" not in text and not _MINUS_ZERO.search(text):
        with suppress(msgspec.DecodeError, RecursionError):
            documents = _FLAT_DECODER.decode(joined) if text.count("{") == lines else []
            # Each key has a colon. If the records have as many keys, none of them was repeated.
            are_records = len(documents) == lines and set(map(type, documents)) == {dict}
            if are_records and sum(map(len, documents)) == text.count(":"):
                return documents
    with suppress(json.JSONDecodeError, _RepeatedKey):
        decoded: list[Any] = _DECODER.decode(joined)
        if len(decoded) == lines:
            return decoded
    return []


def _from_document(document: Any, hints: Hints) -> Table:
    if not document:
        raise empty_file()
    if isinstance(document, list):
        return _from_rows(document, document[0], hints)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _from_records(_split_records(document), hints)
    keys = list(islice(document, 50))
    known = [key for key in keys if hints.is_name(key)]
    if not known and len(keys) == 1 and isinstance(document[keys[0]], dict | list):
        known = keys  # a wrapper, by any name
    if known and all(map(hints.is_wanted_id, known)):
        return _from_mapping(document, hints)
    lists = {key: document[key] for key in keys if isinstance(document[key], list)}
    tables = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    if len(tables) == 1 and not any(map(names.is_id, lists)):
        return _from_records(tables[0], hints)
    if any(key in lists for key in known):
        return _from_lists(lists, hints)
    if any(isinstance(document[key], dict) for key in known):
        return _from_mappings({k: v for k, v in document.items() if isinstance(v, dict)}, hints)
    if len(keys) == len(document) and hints.is_header(known):
        return _from_records([document], hints)
    return _from_mapping(document, hints)


def _from_mapping(mapping: Record, hints: Hints) -> Table:
    limits.check_shape(len(mapping))
    if set(map(type, mapping.values())) == {str}:
        return numbered(tidy(pl.DataFrame({"id": list(mapping), "value": list(mapping.values())})))
    records = (
        {"id": key, "value": value} if not isinstance(value, dict) else {"id": key, **value}
        for key, value in mapping.items()
    )
    return _from_records(records, hints)


def _from_lists(columns: dict[str, list[Any]], hints: Hints) -> Table:
    if len(columns) == 1:
        return _from_document(next(iter(columns.values())), hints)
    if len(set(map(len, columns.values()))) > 1:
        raise refusal("The lists differ in length.", "Give each id one value in every list.")
    rows = zip(*columns.values(), strict=True)
    return _from_records((dict(zip(columns, row, strict=True)) for row in rows), hints)


def _split_records(document: Record) -> Iterator[Record]:
    """Yield the records of a document that pandas wrote with orient="split"."""
    index, header = document.get("index"), [str(name) for name in document["columns"]]
    keys = iter(index if isinstance(index, list) else ())
    for number, row in enumerate(document["data"], 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise refusal(f"Record {number} does not have one value for each column.")
        lead = {"index": next(keys, None)} if index else {}
        yield lead | dict(zip(header, row, strict=True))


def _from_mappings(columns: dict[str, Record], hints: Hints) -> Table:
    """Read pandas' default form, which maps each column to a mapping from index to value."""
    keys = dict.fromkeys(chain.from_iterable(columns.values()))
    limits.check_shape(len(keys), len(columns))
    records = (
        {"index": key, **{name: column.get(key) for name, column in columns.items()}}
        for key in keys
    )
    return _from_records(records, hints)


def _from_rows(rows: Iterable[Any], first: Any, hints: Hints) -> Table:
    if hints.takes_lines and not isinstance(first, dict | list):  # a plain list of answers
        return _from_records(({"value": row} for row in rows), hints)
    if isinstance(first, dict):
        is_answer = hints.takes_lines and hints.ids is not None
        is_answer = is_answer and not any(map(hints.is_wanted_id, islice(first, 1)))
        if len(first) == 1 and not (is_answer or any(map(hints.is_name, first))):
            rows = map(_pair_record, rows)
        return _from_records(rows, hints)
    if hints.keeps_lists:  # the outer list is the row, and any inner one is an answer
        rows = ({str(i): v for i, v in enumerate(r)} if isinstance(r, list) else r for r in rows)
    cells = (list(_flatten({"": row}, hints.keeps_lists).values()) for row in rows)
    return find_table(numbered(frame_of(cells)), hints)


def _pair_record(row: Any) -> Any:
    """Turn a record such as `{"007": 0.9}` into one with an `id` and a `value`."""
    if isinstance(row, dict) and len(row) == 1:
        [(key, value)] = row.items()
        return {"id": key, "value": value}
    return row


def _from_records(records: Iterable[Any], hints: Hints) -> Table:
    """Work on a batch at a time, column by column. Small batches spare the garbage collector."""
    source, rows = iter(records), 0
    columns: dict[str, list[str | None]] = {}
    while batch := list(islice(source, _BATCH)):
        if set(map(type, batch)) != {dict}:
            number = rows + [type(record) is dict for record in batch].index(False) + 1
            raise refusal(f"Record {number} is not an object, as the first one is.")
        types = set(map(type, chain.from_iterable(map(dict.values, batch))))
        if not types <= {str, int, NoneType}:
            batch = [_flatten(record, hints.keeps_lists) for record in batch]
        keys = dict.fromkeys(chain(columns, *batch))
        limits.check_shape(rows + len(batch), len(keys))
        for key in keys:
            if key not in columns:
                columns[key] = [None] * rows
            cells = map(dict.get, batch, repeat(key))
            columns[key] += [c if c is None else f"{c}" for c in cells] if int in types else cells
        rows += len(batch)
    if not columns:
        raise empty_file()
    frame = tidy(
        pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns.values())])
    )
    frame.columns = list(columns)
    return numbered(frame)


def _flatten(
    record: Record, keeps_lists: bool, prefix: str = "", depth: int = 1
) -> dict[str, str | None]:
    """`{"p": {"cat": 1}}` gives the column `p:cat`, and `{"p": [0, 1]}` gives `p[0]`, `p[1]`."""
    if depth > limits.MAX_JSON_DEPTH:
        raise TooLarge(_TOO_DEEP)
    cells: dict[str, str | None] = {}
    for key, value in record.items():
        name = prefix + key
        if value is None or isinstance(value, str):
            cells[name] = value
        elif isinstance(value, int):  # or a bool
            cells[name] = str(value).lower()
        elif isinstance(value, dict):
            cells |= _flatten(value, keeps_lists, f"{name[:200]}:", depth + 1)
        elif keeps_lists:
            cells[name] = list_cell(value)
        elif len(value) == 1:
            cells |= _flatten({"": value[0]}, keeps_lists, name, depth + 1)
        else:
            limits.check_shape(1, len(value))
            cells |= _flatten(
                {f"[{i}]": v for i, v in enumerate(value)}, keeps_lists, name[:200], depth + 1
            )
    return cells
