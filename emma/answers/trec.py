"""TREC's files: qrels (`query 0 document grade`) and runs (`query Q0 document rank score name`).

They are read as trec_eval reads them. A run's order comes from its scores in single precision, and
among equal scores from the documents' ids, last first. Its ranks are not used, except in
MS MARCO's runs (`query document rank`), which have no scores.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from emma.answers.base import Items
from emma.errors import TooLarge
from emma.problems import listing, refusal

if TYPE_CHECKING:
    import polars as pl

LONGEST_LINE = 10_000
_START = rb"(?:\xef\xbb\xbf)?(?:\s|#[^\r\n]*+)*+"
# A line of a table, such as `q7<tab>0 5 9 2 4`, has a tab and spaces where these have one kind.
_QRELS = re.compile(
    _START + rb"([^\s,]+)([ \t])\2*(?:Q?\d[\d.]*)\2+\S+\2+-?\d+(?:\.\d*)?[ \t]*(?![^\r\n])"
)
_RUN = re.compile(
    _START + rb"([^\s,]+)(?:[ \t]+[Qq]0(?:[ \t]+\S+){3}|([ \t])\2*\d(?:\2+\S+){4}[ \t]*(?![^\r\n]))"
)
# It starts with a query's first two results, whereas a table has one line for a query.
_MARCO = re.compile(_START + rb"([^\s,]+)([ \t])\S+\2\d+[ \t]*[\r\n]+\1\2")
_BEIR = re.compile(_START + rb"(query-id)\tcorpus-id\tscore\r?\n")


def read_qrels(raw: bytes) -> Items | None:
    """Read each query's relevant documents from qrels. Return None if the file is not qrels.

    BEIR's form is read too. It has a header, and lacks TREC's second column.
    """
    if start := _BEIR.match(raw):
        lines = _lines(raw, start.end(), {0: "query", 1: "document", 2: "grade"}, 3)
    elif start := _QRELS.match(raw):
        lines = _lines(raw, start.start(1), {0: "query", 2: "document", 3: "grade"}, 4)
    elif _RUN.match(raw):
        raise refusal("This is a TREC run.", "The labels are the qrels, with four columns.")
    else:
        return None
    lines = lines.filter(lines.select("query", "document", "grade").to_struct().is_first_distinct())
    _refuse_repeats(lines)
    queries: dict[str, dict[str, float]] = {
        q: {} for q in lines["query"].unique(maintain_order=True)
    }
    for query, document, grade, _ in lines.filter(lines["grade"] > 0).iter_rows():
        queries[query][document] = grade
    cells = [msgspec.json.encode(grades).decode() for grades in queries.values()]
    return Items(list(queries), cells, note=f"They are TREC qrels with {len(lines):,} judgements.")


def read_run(raw: bytes, ids: Iterable[str]) -> Items | None:
    """Read a ranked list for each query in `ids`. Return None if the file is not a run.

    A query that the run leaves out gets an empty list. A query that is not in `ids` is ignored.
    """
    import polars as pl

    if start := _RUN.match(raw):
        lines = _lines(raw, start.start(1), {0: "query", 2: "document", 3: "rank", 4: "score"}, 6)
    elif start := _MARCO.match(raw):
        lines = _lines(raw, start.start(1), {0: "query", 1: "document", 2: "rank"}, 3)
        lines = _scored_by_rank(lines)
    elif _QRELS.match(raw):
        raise refusal("These are TREC qrels.", "Send a run: `query Q0 document rank score name`.")
    else:
        return None
    _refuse_repeats(lines)
    key = pl.struct(pl.col("score").cast(pl.Float32), "document")
    lists = lines.group_by("query").agg(pl.col("document").sort_by(key, descending=True))
    found = dict(zip(lists["query"], "\n" + lists["document"].list.join("\n"), strict=True))
    wanted = list(ids)
    cells = [found.pop(query, "") for query in wanted]
    if not any(cells):
        cause = (
            f"None of the run's queries is in the benchmark: {listing(sorted(found), len(found))}."
        )
        raise refusal(cause, f"Its queries are {listing(wanted, len(wanted))}.")
    note = f"It is a TREC run with {len(lines):,} results."
    if missing := [query for query, cell in zip(wanted, cells, strict=True) if not cell]:
        note += f" These queries have none, and score zero: {listing(missing, len(missing))}."
    if found:
        note += f" These are not judged, and not scored: {listing(sorted(found), len(found))}."
    return Items(wanted, cells, note=note)


def _scored_by_rank(lines: pl.DataFrame) -> pl.DataFrame:
    """Add minus the rank as the score, for an MS MARCO run.

    Refuse ranks that do not count each query's lines from 1, as they could be scores or grades.
    """
    import polars as pl

    if len(odd := lines.filter(pl.col("rank") != pl.col("rank").cum_count().over("query"))):
        raise refusal(
            "The third column does not number the query's lines in order from 1.",
            "Send `query document rank`, or a TREC run: `query Q0 document rank score name`.",
            odd["line"][0],
        )
    return lines.with_columns(score=-pl.col("rank"))


def _lines(raw: bytes, start: int, names: Mapping[int, str], width: int) -> pl.DataFrame:
    """Parse the lines into a frame of query, document, the last named field and line number.

    `names` maps a field's position to its name. The last named field must be a number.
    """
    text, first = raw[start:], raw.count(b"\n", 0, start) + 1
    # However many more fields a line has, they are not kept.
    fields = [names.get(place, f"{place}") for place in range(max(names) + 1)]
    number = fields[-1]
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # polars makes a column of each field in the first line, however many there are.
    if len(text) > LONGEST_LINE and b"\n" not in text[:LONGEST_LINE]:
        raise TooLarge(f"The first line is longer than {LONGEST_LINE:,} bytes.")
    if b" " in text and b"\t" in text:
        text = text.replace(b"\t", b" ")
    if (frame := _split(text, fields, first))["has_gap"].any():  # as where columns are lined up
        frame = _split(re.sub(rb"(?<=[ \t\n])[ \t]+", b"", text), fields, first)
    if (bad := frame[number].is_nan().fill_null(True)).any():
        form = " ".join(names.get(place, "…") for place in range(width))
        cause = f"The line has no number as its {' or '.join(list(names.values())[2:])}."
        raise refusal(cause, f"Give its {width} fields: `{form}`.", frame["line"].filter(bad)[0])
    return frame.drop("has_gap")


def _split(text: bytes, fields: list[str], first_line: int) -> pl.DataFrame:
    import polars as pl

    number = fields[-1]
    is_empty = pl.all_horizontal(pl.col(fields).is_null())
    is_comment = pl.col("query").str.starts_with("#").fill_null(False)
    lines = pl.scan_csv(
        text,
        has_header=False,
        schema=dict.fromkeys(fields, pl.String),
        separator=" " if b" " in text else "\t",
        quote_char=None,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    ).with_row_index("line", first_line)
    value = pl.col(number).cast(pl.Float64, strict=False)
    if "rank" in fields[:-1]:  # a space in a document's id would put the rank in the score's place
        value = pl.when(pl.col("rank").cast(pl.Float32, strict=False).is_not_null()).then(value)
    columns = "query", "document", value.alias(number), "line"
    has_gap = pl.any_horizontal(pl.col(fields).is_null())
    try:
        return lines.filter(~is_empty & ~is_comment).select(*columns, has_gap=has_gap).collect()
    except pl.exceptions.PolarsError:
        raise refusal("The file is not text in UTF-8.", "Save it as UTF-8.") from None


def _refuse_repeats(lines: pl.DataFrame) -> None:
    pairs = lines.select("query", "document")
    hashes = np.sort(pairs.hash_rows().to_numpy())
    if (hashes[1:] == hashes[:-1]).any() and not (
        new := pairs.to_struct().is_first_distinct()
    ).all():
        cause = "The line repeats an earlier line's query and document."
        raise refusal(cause, "Keep one of them.", lines["line"].filter(~new)[0])
