"""SQuAD's JSON, in which articles hold paragraphs, and paragraphs hold questions."""

import codecs

import msgspec

from emma.answers.base import Items
from emma.problems import refusal


class _Answer(msgspec.Struct):
    text: str


class _Question(msgspec.Struct):
    id: str | int
    question: str
    answers: list[_Answer]  # none if it cannot be answered, as in SQuAD 2.0


class _Paragraph(msgspec.Struct):
    context: str
    qas: list[_Question]


class _Article(msgspec.Struct):
    paragraphs: list[_Paragraph]
    title: str = ""


class _Dataset(msgspec.Struct):
    data: list[_Article]


def is_squad(raw: bytes) -> bool:
    starts_right = raw[:100].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
    return starts_right and all(key in raw for key in (b'"data"', b'"paragraphs"', b'"qas"'))


def read_squad(raw: bytes) -> Items:
    try:
        articles = msgspec.json.decode(raw.removeprefix(codecs.BOM_UTF8), type=_Dataset).data
    except (ValueError, RecursionError) as error:
        cause = f"The file looks like SQuAD's JSON, but is not: {str(error).replace('`', '')}."
        raise refusal(cause) from None
    rows = [(a, p, q) for a in articles for p in a.paragraphs for q in p.qas]
    inputs = {
        "title": [article.title for article, _, _ in rows],
        "context": [paragraph.context for _, paragraph, _ in rows],
        "question": [each.question for _, _, each in rows],
    }
    references = [[answer.text for answer in each.answers] for _, _, each in rows]
    return Items([str(each.id) for _, _, each in rows], references, inputs)
