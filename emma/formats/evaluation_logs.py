"""The sample logs of lm-evaluation-harness and Inspect, read as predictions.

Only what the model answered is read. A log's own gold answers and scores never are. Where a log
holds several answers that could be meant, each becomes a column, and the sender chooses.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import mode
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from emma.errors import BadInput, Problem
from emma.formats import limits, names
from emma.formats.header import Hints
from emma.formats.json_forms import json_documents
from emma.formats.order import check_length
from emma.formats.table import Table, list_cell, numbered, tidy
from emma.problems import quote, refusal

_HARNESS = re.compile(r'[\s\[]*+\{\s*+"(?:doc_id|doc|filtered_resps|arguments)"')
_INSPECT = re.compile(r'\s*+\{(?:\s*+"(?:version|status)"\s*+:\s*+[\w"]++,)*+\s*+"eval"\s*+:')
_ANSWER_LINE = re.compile(r"ANSWER\s*+:[\s*$(]*+([A-Z])\b(?![ ,/]++(?:(?:or|and) )?[A-Z]\b)", re.I)
_CHOICE_FORMS = ("letter", "from_0", "from_1", "text")
_MAJORITY = "majority"
_Columns = dict[str, list[list[str]]]  # by name, the samples of each item


class _Answer(NamedTuple):
    """One sample of one item."""

    number: str  # the tool's own id for the item
    fields: Mapping[str, Any]  # of the item, among which its id may be
    columns: Mapping[str, str]


def is_evaluation_log(text: str, hints: Hints) -> bool:
    is_harness = _HARNESS.match(text) and '"filtered_resps"' in text
    return hints.ids is not None and bool(is_harness or _INSPECT.match(text))


def read_evaluation_log(text: str, hints: Hints) -> Table:
    tool, read = "lm-evaluation-harness", _harness_answers
    if _INSPECT.match(text):
        tool, read = "Inspect", _inspect_answers
    items: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    fields = {}
    try:
        for number, known, columns in read(json_documents(text)):
            fields[number] = {k: v.strip() for k, v in known.items() if isinstance(v, str)}
            for name, answer in columns.items():
                items[number][name].append(answer)
    except BadInput:
        raise
    except (ValueError, TypeError, LookupError, AttributeError):
        remedy = "Send the log of samples as the tool wrote it."
        raise refusal(f"The file looks like a log of {tool}, but is not one.", remedy) from None
    if not items:
        raise refusal(f"The log of {tool} holds no samples.", "Run it again, and log the samples.")
    assert hints.ids is not None
    numbers = sorted(items, key=lambda number: (len(number), number))
    ids, source = _ids(numbers, [fields[number] for number in numbers], hints.ids)
    table, note = _table(ids, [items[number] for number in numbers], hints)
    return replace(table, note=f"It is a log of {tool}, matched by {source}.{note}")


def _table(
    ids: Sequence[str], items: Sequence[Mapping[str, list[str]]], hints: Hints
) -> tuple[Table, str]:
    found = dict.fromkeys(chain.from_iterable(items))
    limits.check_shape(len(items), len(found))
    columns = {name: [item.get(name, [""]) for item in items] for name in found}
    note = ""
    if form := _form_of_choices(columns, hints):
        columns["prediction"] = columns[form]
        if by_length := columns.get(f"acc_norm_{form}"):
            columns["acc_norm"] = by_length
        note = f" The predictions are its choices, written as in the column {quote(form)}."
    if not hints.takes_samples:
        columns = _one_answer_each(columns, hints)
    cells = {
        name: [row[0] if len(set(row)) == 1 else list_cell(row) for row in rows]
        for name, rows in columns.items()
    }
    return numbered(tidy(pl.DataFrame(cells | {"id": ids}).select("id", pl.exclude("id")))), note


def _one_answer_each(columns: _Columns, hints: Hints) -> _Columns:
    """Return the columns with one answer for each item, or refuse if an item's samples differ.

    Samples are reduced to their commonest answer only if the sender chose the column `majority`.
    """
    varying = {name for name, rows in columns.items() if any(len(set(row)) > 1 for row in rows)}
    single = {name: rows for name, rows in columns.items() if name not in varying}
    votes = columns.get("samples") or columns.get("prediction")
    if votes and _MAJORITY in hints.columns:
        return single | {_MAJORITY: [[mode(row)] for row in votes]}
    if varying - {"samples"}:
        cause = "The log has several samples of an item, and this task takes one answer."
        remedy = "Run one epoch. A task that is scored by exact_match averages over samples."
        if votes:
            remedy += f" Or choose the column `{_MAJORITY}`, for each item's commonest answer."
        raise BadInput([Problem(cause, remedy, choices=(_MAJORITY,) if votes else ())])
    return single


def _form_of_choices(columns: Mapping[str, list[list[str]]], hints: Hints) -> str | None:
    """The one way of writing a choice that suits the task's labels, if there is just one."""
    if hints.choices is None or not all(form in columns for form in _CHOICE_FORMS):
        return None
    if not hints.choices:
        return "text"
    allowed = {"", *map(str.casefold, hints.choices)}
    forms = [form for form in _CHOICE_FORMS if form != ("from_1" if "0" in allowed else "from_0")]
    fitting = [f for f in forms if {a.casefold() for a in chain(*columns[f])} <= allowed]
    return fitting[0] if fitting and columns[fitting[0]] == columns[fitting[-1]] else None


def _choice(place: int | None, texts: Sequence[str], prefix: str = "") -> dict[str, str]:
    forms = [""] * len(_CHOICE_FORMS)
    if place is not None and place < len(texts):
        letter = string.ascii_uppercase[place : place + 1]
        forms = [letter, str(place), str(place + 1), texts[place].strip()]
    return {prefix + name: form for name, form in zip(_CHOICE_FORMS, forms, strict=True)}


def _ids(
    numbers: Sequence[str], fields: Sequence[Mapping[str, str]], wanted: pl.Series
) -> tuple[Sequence[str], str]:
    """Return an id for each item, and a phrase that says where the ids came from.

    An item's own id or question is preferred, as the tool's numbers may only count rows.
    """
    known = set(wanted)
    for key in sorted(list(fields[0])[:100], key=lambda key: names.name_key(key) != "id"):
        values = [each.get(key, "") for each in fields]
        could_be = names.is_id(key) or not any(map(str.isdigit, values))
        if could_be and 2 * len(known.intersection(values)) > len(values):
            return values, f"its items' {quote(key)}"
    counts = any(numbers == [str(start + n) for n in range(len(numbers))] for start in (0, 1))
    if not counts or known.issuperset(numbers):
        return numbers, "the ids of its samples"
    check_length(len(numbers), wanted, "item")
    return wanted.to_list(), "the order of the inputs, since it has none of their ids"


class _HarnessSample(msgspec.Struct):
    doc_id: str
    filtered_resps: list[str | list[str | bool]]
    resps: list[list[Any]] = []
    doc: dict[str, Any] = {}
    arguments: dict[str, dict[str, Any]] | list[list[Any]] = []
    filter: str = "none"


def _harness_answers(documents: Iterable[Any]) -> Iterator[_Answer]:
    records = chain.from_iterable(each if isinstance(each, list) else [each] for each in documents)
    answers: dict[tuple[str, str], list[_Answer]] = {}
    for record in records:
        sample = msgspec.convert(record, _HarnessSample)
        if (sample.filter, sample.doc_id) in answers:
            cause = f"The log has the item {quote(sample.doc_id)} twice."
            raise refusal(cause, "Send the log of one run of one task.")
        answers[sample.filter, sample.doc_id] = [
            _Answer(sample.doc_id, sample.doc, columns) for columns in _harness_columns(sample)
        ]
    has_one_filter = len({name for name, _ in answers}) == 1
    for (name, _), found in answers.items():
        for answer in found:
            named = {
                key if has_one_filter else name if key == "prediction" else f"{name} {key}": value
                for key, value in answer.columns.items()
            }
            if "prediction" in named:
                named["filtered_resps"] = named["prediction"]  # the log's own name for it
            yield answer._replace(columns=named)


def _harness_columns(sample: _HarnessSample) -> Iterator[dict[str, str]]:
    raw, first = (sample.resps or [[]])[0], sample.filtered_resps[0]
    is_likelihood = isinstance(first, list) and str(first[-1]) in ("True", "False")
    if not is_likelihood or (raw and isinstance(raw[0], str)):
        yield from ({"prediction": str(text)} for text in _listed(first))
        if len(raw) > 1:  # with repeats, the tool itself scores only what its filter keeps
            yield from ({"samples": str(text)} for text in raw)
        return
    if len(sample.filtered_resps) < 2:
        cause = "The log holds the likelihood of its own gold answer, and no answer of the model."
        raise refusal(cause, "Use the output type generate_until or multiple_choice.")
    requests = sample.arguments
    if isinstance(requests, dict):
        requests = [list(request.values()) for request in requests.values()]
    if requests and requests[0][0] and not requests[-1][0]:  # acc_mutual_info asks twice
        requests = requests[: len(requests) // 2]
    texts = [str(request[1]).removeprefix(" ") for request in requests]
    texts = texts or [""] * len(sample.filtered_resps)
    likelihoods = np.array([float(each[0]) for each in sample.filtered_resps[: len(texts)]])
    by_length = likelihoods / np.maximum(list(map(len, texts)), 1)
    yield _choice(int(likelihoods.argmax()), texts) | _choice(
        int(by_length.argmax()), texts, "acc_norm_"
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _inspect_answers(documents: Iterable[Any]) -> Iterator[_Answer]:
    rest = iter(documents)
    header = next(rest)
    scorers = [each["name"].rpartition("/")[2] for each in header["eval"].get("scorers") or ()]
    for sample in chain(header.get("samples") or (), rest):
        text = _completion(sample.get("output") or {})
        columns = {"prediction": text}
        if choices := sample.get("choices"):
            letters = _ANSWER_LINE.findall(text) or re.findall(r"^\s*+([A-Z])[.)]?\s*+$", text)
            columns = _choice(ord(letters[-1].upper()) - ord("A") if letters else None, choices)
        elif scorers[:1] in (["answer"], ["pattern"]):
            # These scorers note the part of the model's text that is its answer.
            score: Any = next(iter((sample.get("scores") or {}).values()), {})
            part = str(score.get("answer") or "")
            columns = {"prediction": part if part.casefold() in text.casefold() else ""}
        fields = {"input": sample.get("input"), **(sample.get("metadata") or {})}
        yield _Answer(str(sample["id"]), fields, columns | {"completion": text})


def _completion(output: Mapping[str, Any]) -> str:
    if output.get("completion") or not output.get("choices"):
        return str(output.get("completion") or "")
    content = output["choices"][0]["message"]["content"]  # older logs have only this
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type", "text") == "text")
