"""Spans of tokens, each stored as `(start, end, type)`. The end is the token after the last.

They are read from a tag for each token, in a cell or in CoNLL's columns, or from such triples.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from emma.answers import conll
from emma.answers.base import AnswerType, Items
from emma.answers.cells import Cells
from emma.answers.lists import decoded, flag_other_names, members, name_of, with_vocabulary
from emma.data import Array
from emma.problems import Report
from emma.spec import Option, Task

Span = tuple[int, int, str]
MOST_SPANS = 100_000  # or tokens, in one row
STRAY_TAGS = Option(
    "stray_tags",
    "What a tag such as I-PER means where it continues no span",
    {
        "start": "it starts one, as in conlleval and seqeval",
        "ignore": "nothing, as in strict IOB2",
        "iobes": "nothing, and nor does a span with no E- tag, as in strict IOBES and BILOU",
    },
)
_SIZE_IN_ID = re.compile(r"\d+-(\d+)-[0-9a-f]{8}")


@lru_cache(4096)
def _split(tag: str) -> tuple[str, str]:
    """Split a tag like `B-PER` into its IOBES letter and type. BILOU's L and U become E and S."""
    if not (found := conll.TAG.fullmatch(tag)):
        raise ValueError(conll.TAGS_REMEDY)
    place = (found[1] or "O").upper()
    return {"L": "E", "U": "S"}.get(place, place), (found[2] or "_").casefold()


class SpanAnswers(AnswerType):
    name, title = "spans", "tagged spans"
    options = (STRAY_TAGS,)
    takes_lists = True

    def description(self) -> tuple[str, Sequence[str]]:
        phrase = "A BIO tag for each token, in CoNLL's columns or in one cell"
        return f"{phrase}, of the types" if self.task.vocabulary else phrase, self.task.vocabulary

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        types: list[str] = []
        for value in labels.values():
            with suppress(ValueError):  # `read_labels` reports it
                types += (kind for _, _, kind in self.parse(value))
        return with_vocabulary(self.task, types)

    def parse(self, value: Any) -> tuple[Span, ...]:
        items = _items(value)
        if len(items) > MOST_SPANS:
            raise ValueError(f"Give at most {MOST_SPANS:,} tokens or spans for a row.")
        if isinstance(value, str) and items.count("O") == len(items):  # as most sentences are
            return ()
        if _are_tags(items):
            return tuple(self._chunks(items))
        return tuple(sorted(set(map(_span, items))))

    def _chunks(self, tags: Sequence[str]) -> Iterator[Span]:
        rule = self.task.option(STRAY_TAGS.name)
        is_strict = rule in ("ignore", "iobes")
        start, kind = 0, ""
        for at, tag in enumerate([*tags, "O"]):
            if tag == "O" and not kind:
                continue
            place, own = _split(tag)
            if kind and (own != kind or place not in "IE"):
                if rule != "iobes":
                    yield start, at, kind
                kind = ""
            if not kind and place in ("BS" if is_strict else "BSIE"):
                start, kind = at, own
            if kind and place in "ES":
                yield start, at + 1, kind
                kind = ""

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        predictions = super().read_predictions(columns, report)
        flag_other_names(self.task, ([span[2] for span in row] for row in predictions), report)
        if report.ids is not None and not report.problems:
            pairs = zip(report.ids, columns[0].values(), strict=True)
            report.flag(
                np.array([_has_other_length(row_id, value) for row_id, value in pairs]),
                report.ids,
                "The sentence {row} has more or fewer tags than it has tokens.",
                "Tag each of the published tokens. The middle of the id is their number.",
            )
        return predictions

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        return conll.read_file(raw, are_labels=ids is None)

    def input_files(self, inputs: Mapping[str, Sequence[Any]]) -> Mapping[str, bytes]:
        if "tokens" not in inputs:
            return {}
        sentences = (str(tokens).replace(" ", "\n") + "\n\n" for tokens in inputs["tokens"])
        return {"inputs.conll": "".join(sentences).encode()}

    def strata(self, labels: Array) -> Array:
        return np.fromiter(map(len, labels), np.float64)


def _items(value: Any) -> Sequence[Any]:
    if isinstance(value, str) and value[:1].isalpha():
        return value.replace(",", " ").split()
    value = decoded(value)
    return value if isinstance(value, list | tuple) else members(value, " ,")


def _are_tags(items: Sequence[Any]) -> bool:
    return set(map(type, items)) <= {str, np.str_}


def _span(item: Any) -> Span:
    if isinstance(item, Mapping):
        item = item.get("start"), item.get("end"), item.get("label", item.get("type"))
    with suppress(ValueError, TypeError):
        start, end, kind = map(name_of, item)
        if kind and 0 <= int(start) < int(end) < 2**31:
            return int(start), int(end), kind.casefold()
    raise ValueError(f"{conll.TAGS_REMEDY} Or list the spans, each as `[start, end, type]`.")


def _has_other_length(row_id: str, value: Any) -> bool:
    size, items = _SIZE_IN_ID.fullmatch(row_id), _items(value)
    return bool(size and len(items) not in (0, int(size[1])) and _are_tags(items))
