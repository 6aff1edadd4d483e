"""Spans of tokens, each stored as `(start, end, type)`. The end is the token after the last.

They are read from a tag for each token, in a cell or in CoNLL's columns, or from such triples.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from emma.answers.base import AnswerType, Items
from emma.answers.cells import Cells
from emma.answers.lists import decoded, flag_other_names, members, name_of, with_vocabulary
from emma.data import Array
from emma.problems import Report, refusal
from emma.spec import Option, Task

Span = tuple[int, int, str]
MOST_SPANS = 100_000  # or tokens, in one row
STRAY_TAGS = Option(
    "stray_tags",
    "What a tag such as I-PER means where it continues no span",
    {"start": "it starts one, as in conlleval and seqeval", "ignore": "nothing, as in strict IOB2"},
)
_TAG = re.compile(r"O|([BIESLU])(?:[-_](\S{1,500}))?", re.IGNORECASE)
_EMPTY_LINE = re.compile(rb"\n[ \t]*+\n")
_SIZE_IN_ID = re.compile(r"\d+-(\d+)-[0-9a-f]{8}")
_TAGS_REMEDY = "Give each token a tag such as `O`, `B-PER` or `I-PER`."


@lru_cache(4096)
def _split(tag: str) -> tuple[str, str]:
    """The tag's place in a span, and its type. BILOU's L and U are the E and S of IOBES."""
    if not (found := _TAG.fullmatch(tag)):
        raise ValueError(_TAGS_REMEDY)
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
        is_strict = self.task.option(STRAY_TAGS.name) == "ignore"
        start, kind = 0, ""
        for at, tag in enumerate([*tags, "O"]):
            if tag == "O" and not kind:
                continue
            place, own = _split(tag)
            if kind and (own != kind or place not in "IE"):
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
        """CoNLL: a line for each token, its tag last, and an empty line after each sentence."""
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        if not _is_conll(raw[:20_000].splitlines()[:50]):
            return None
        tokens, tags, sizes = [], [], []
        for words, marks in _sentences(raw):
            tokens.append(b" ".join(words))
            tags.append(b" ".join(marks).decode(errors="replace"))
            sizes.append(len(marks))
        try:
            inputs = {"tokens": [each.decode() for each in tokens]}
        except UnicodeDecodeError:
            if ids is None:
                raise refusal("The file is not in UTF-8.", "Save it as UTF-8.") from None
            inputs = {"tokens": [each.decode("cp1252", "replace") for each in tokens]}
        return Items(
            None,
            tags,
            {} if inputs["tokens"] == tags else inputs,  # a file of tags alone has no tokens
            unit="sentence",
            note="They are CoNLL sentences, with the tags in the last column.",
            sizes=sizes,
        )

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
    raise ValueError(f"{_TAGS_REMEDY} Or list the spans, each as `[start, end, type]`.")


def _has_other_length(row_id: str, value: Any) -> bool:
    size, items = _SIZE_IN_ID.fullmatch(row_id), _items(value)
    return bool(size and len(items) not in (0, int(size[1])) and _are_tags(items))


def _is_tag(field: bytes) -> bool:
    return bool(_TAG.fullmatch(field.decode(errors="replace")))


def _is_comment(fields: Sequence[bytes]) -> bool:
    return fields[0] == b"-DOCSTART-" or (fields[0][:1] == b"#" and not _is_tag(fields[-1]))


def _is_conll(head: Sequence[bytes]) -> bool:
    """A table's lines end in a tag too, but it has a header, or several tags on a line."""
    lines = [fields for fields in map(bytes.split, head) if fields and not _is_comment(fields)]
    tagged = [fields for fields in lines if _is_tag(fields[-1])]
    several = [fields for fields in tagged if len(fields) > 3 and all(map(_is_tag, fields[-3:]))]
    return bool(tagged) and _is_tag(lines[0][-1]) and 2 * len(tagged) > len(lines) and not several


def _sentences(raw: bytes) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The tokens and the tags of each sentence."""
    text = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    known, line = set[bytes](), 1
    for block in _EMPTY_LINE.split(text):
        fields, lines = block.split(), block.count(b"\n") + 1
        width = len(block.partition(b"\n")[0].split()) or len(block) + 1
        tokens, tags = fields[::width], fields[width - 1 :: width]
        # That serves unless the lines differ in length, or a tag has yet to be checked.
        if len(fields) != width * lines or not known.issuperset(tags) or b"-DOCSTART-" in block:
            tokens, tags = [], []
            for number, each in enumerate(map(bytes.split, block.split(b"\n")), line):
                if each and not _is_comment(each):
                    if not _is_tag(each[-1]):
                        raise refusal("The line does not end in a tag.", _TAGS_REMEDY, number)
                    tokens.append(each[0])
                    tags.append(each[-1])
            known.update(tags)
        if tags:
            yield tokens, tags
        line += lines + 1
