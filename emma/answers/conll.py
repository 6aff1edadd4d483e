"""Files of tagged sentences: CoNLL's columns, or the tags alone with a sentence on each line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from emma.answers.base import Items
from emma.problems import refusal

TAG = re.compile(r"O|([BIESLU])(?:[-_](\S{1,500}))?", re.IGNORECASE)
TAGS_REMEDY = "Give each token a tag such as `O`, `B-PER` or `I-PER`."
_EMPTY_LINE = re.compile(rb"\n[ \t]*+\n")
_HEAD_BYTES, _HEAD_LINES = 20_000, 50


def read_file(raw: bytes, *, are_labels: bool) -> Items | None:
    text = raw.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = (line.split() for line in text[:_HEAD_BYTES].split(b"\n")[:_HEAD_LINES])
    head = [fields for fields in lines if fields and not _is_comment(fields)]
    if sentences := _tags_alone(text, head):
        return Items(None, sentences, unit="sentence", sizes=[len(s.split()) for s in sentences])
    has_sentences = bool(_EMPTY_LINE.search(text[:_HEAD_BYTES].strip()))
    if (place := _place_of_tags(head, has_sentences)) is None:
        return None
    if are_labels:
        _refuse_rival_tags(text, place)
    is_numbered = _is_numbered(head, place)
    tokens, tags, sizes = [], [], []
    for words, marks in _sentences(text, int(is_numbered), place):
        tokens.append(b" ".join(words))
        tags.append(b" ".join(marks).decode(errors="replace"))
        sizes.append(len(marks))
    try:
        inputs = {"tokens": [each.decode() for each in tokens]}
    except UnicodeDecodeError:
        if are_labels:
            raise refusal("The file is not in UTF-8.", "Save it as UTF-8.") from None
        inputs = {"tokens": [each.decode("cp1252", "replace") for each in tokens]}
    column = "the last column" if place == -1 else f"column {len(head[0]) + place + 1}"
    return Items(
        None,
        tags,
        {} if inputs["tokens"] == tags else inputs,  # a file of tags alone has no tokens
        unit="sentence",
        note=f"They are CoNLL sentences, with the tags in {column}.",
        sizes=sizes,
    )


def _is_tag(field: bytes) -> bool:
    return bool(TAG.fullmatch(field.decode(errors="replace")))


def _is_comment(fields: Sequence[bytes], place: int = -1) -> bool:
    is_tagged = len(fields) >= -place and _is_tag(fields[place])
    return fields[0] == b"-DOCSTART-" or (fields[0][:1] == b"#" and not is_tagged)


def _tags_alone(text: bytes, head: Sequence[Sequence[bytes]]) -> list[str]:
    """Return each sentence's tags if the file holds tags and no tokens, or else an empty list.

    Such a file has a line for each sentence, or is a JSON list of lists, as seqeval takes them.
    """
    sentences: list[str] = []
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if text.lstrip()[:1] == b"[":
            sentences = list(map(" ".join, msgspec.json.decode(text, type=list[list[str]])))
        elif any(len(fields) > 3 for fields in head) and all(map(_is_tag, head[0])):
            sentences = text.decode().strip().split("\n")
    return sentences if all(map(TAG.fullmatch, set(" ".join(sentences).split()))) else []


def _place_of_tags(head: Sequence[Sequence[bytes]], has_sentences: bool) -> int | None:
    """Return the negative index of the last column of tags, or None if the file is not CoNLL.

    An ordinary table can hold tags too, but it has a header, or a whole sentence's tags on a line.
    """
    is_in_columns = has_sentences and len(set(map(len, head[:-1]))) == 1
    for place in range(-1, -min(len(head[0]), 20) - 1, -1) if head else ():
        if place < -1 and (not is_in_columns or len(head[0]) == -place):
            break
        tagged = [row[: len(row) + place + 1] for row in head if _is_tag(row[place:][0])]
        if _is_tag(head[0][place]) and 2 * len(tagged) > len(head):
            several = any(len(row) > 3 and all(map(_is_tag, row[-3:])) for row in tagged)
            return None if several and not is_in_columns else place
    return None


def _is_numbered(head: Sequence[Sequence[bytes]], place: int) -> bool:
    """Whether each line starts with the token's number in the sentence, before the token itself."""
    return all(row[0].isdigit() and len(row) + place > 1 for row in head[:-1] or head)


def _refuse_rival_tags(text: bytes, place: int) -> None:
    """Refuse a file in which the column before the tags could just as well be the labels.

    That column may hold other tags, such as chunks. It is refused if it has at least half of the
    labels' span types, or if the labels have no spans.
    """
    rows = [row for row in map(bytes.split, text.split(b"\n", 20_000)[:20_000]) if row]
    rows = [row for row in rows if len(row) + place > 1 and not _is_comment(row, place)]
    before, own = ({row[at] for row in rows} for at in (place - 1, place))
    if before - {b"O"} and all(map(_is_tag, before)):
        types, others = ({tag[2:] for tag in tags - {b"O"}} for tags in (own, before))
        if not types or 2 * len(types & others) >= len(types):
            raise refusal(
                "Two columns of tags could be the labels, such as outer and nested spans.",
                "Keep only the one that is to be scored.",
            )


def _sentences(text: bytes, token: int, tag: int) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The tokens and the tags of each sentence, given their places in a line."""
    known, line = set[bytes](), 1
    for block in _EMPTY_LINE.split(text):
        fields, lines = block.split(), block.count(b"\n") + 1
        width = len(block.partition(b"\n")[0].split()) or len(block) + 1
        tokens, tags = fields[token::width], fields[(width + tag) % width :: width]
        # That serves unless the lines differ in length, or a tag has yet to be checked.
        if len(fields) != width * lines or not known.issuperset(tags) or b"-DOCSTART-" in block:
            tokens, tags = [], []
            for number, each in enumerate(map(bytes.split, block.split(b"\n")), line):
                if each and not _is_comment(each, tag):
                    if len(each) < token - tag or not _is_tag(each[tag]):
                        fault = "does not end in a tag" if tag == -1 else "lacks its tag"
                        raise refusal(f"The line {fault}.", TAGS_REMEDY, number)
                    tokens.append(each[token])
                    tags.append(each[tag])
            known.update(tags)
        if tags:
            yield tokens, tags
        line += lines + 1
