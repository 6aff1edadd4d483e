"""Text, in the files in which its fields exchange it."""

import csv
import io
import json

import polars as pl
import pytest
from click.testing import CliRunner

from emma.advice.inputs import merge_inputs
from emma.cli.commands.score import command
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.formats.references import zip_references
from emma.formats.sample import sample_file

PLAN = LabelPlan((TaskPlan(None, "chrf"),))
LINES = [
    "[1] Yes, class, it is so.",
    '"Quoted, and never closed',
    "",
    "# a\ttab; and\u2028a separator\x0c\x85too",
    "1,250",
    '["a list"]',
    "Yes, label",
    "Straße, 東京",
]


def as_file(lines, end="\n"):
    return "".join(line + end for line in lines).encode()


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def labels(raw, plan=PLAN):
    return read_labels(raw, plan).labels.values["label"].tolist()


def answers(raw, data=None):
    data = data or read_labels(as_file(LINES), PLAN)
    return read_predictions(raw, data.spec, data.ids)["label"].tolist()


@pytest.mark.parametrize("turn", range(len(LINES)))
def test_each_line_stays_text_whichever_comes_first(turn):
    lines = LINES[turn:] + LINES[:turn]
    assert labels(as_file(lines)) == [(line,) for line in lines]
    assert answers(as_file(lines)) == lines


NUMBERED = list(enumerate(LINES, 1))[::-1]


@pytest.mark.parametrize(
    "raw",
    [
        as_file(LINES, "\r\n"),
        as_file(LINES, "\r"),
        b"\xef\xbb\xbf" + as_file(LINES)[:-1],
        as_file(LINES).decode().encode("utf-16"),
        as_file([*LINES, "", ""]),
        as_csv([["prediction"], *([line] for line in LINES)]),
        as_csv([("id", "prediction"), *NUMBERED]),
        as_csv(NUMBERED),
        json.dumps(LINES).encode(),
        json.dumps(LINES, indent=1).encode(),
        json.dumps(dict(NUMBERED)).encode(),
        as_file(json.dumps({"prediction": line or None}) for line in LINES),
        as_file(json.dumps({"id": n, "prediction": [line, line]}) for n, line in NUMBERED),
        as_file(json.dumps({"text": line}) for line in LINES),
        as_file(json.dumps({"source": "Ja", "prediction": line}) for line in LINES),
    ],
    ids=range(15),
)
def test_every_way_to_save_the_answers_gives_the_same(raw):
    assert answers(raw) == LINES


def test_the_id_that_starts_a_transcript_is_no_word():
    data = read_labels(b"utt_1 good day\nutt_2 yes\nutt_3 no\n", PLAN)
    assert data.labels.values["label"].tolist() == [("good day",), ("yes",), ("no",)]
    assert answers(b"utt_3 oh no\nutt_1 day\nutt_2\n", data) == ["day", "", "oh no"]


def test_empty_answers_are_legal():
    data = read_labels(as_file(LINES), PLAN)
    assert answers(b"\n" * 8) == answers(sample_file(data.spec, data.ids)) == [""] * 8


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (as_file(LINES[1:]), "7 lines where 8 are expected"),
        (as_file([*LINES, "more"]), "9 lines where 8"),
        (as_csv([("id", "prediction"), *NUMBERED[1:]]), "1 id is missing"),
        (as_file(["x" * 100_001] * 8), "within 100,000 characters"),
        (json.dumps({n: [["deep"]] for n, _ in NUMBERED}).encode(), "plain list of texts"),
        ("Straße\n".encode("cp1252") * 8, "not in UTF-8"),
    ],
    ids=range(6),
)
def test_a_file_that_does_not_fit_says_why(raw, message):
    with pytest.raises(BadInput, match=message):
        answers(raw)


def test_references_come_as_files_or_as_lists():
    both = [(line, line + "!") for line in LINES]
    assert labels(zip_references([as_file(each) for each in zip(*both, strict=True)])) == both
    frame = pl.DataFrame({"id": range(8), "question": "Why?", "answers": list(map(list, both))})
    frame.write_parquet(parquet := io.BytesIO())
    assert labels(frame.write_ndjson().encode()) == labels(parquet.getvalue()) == both
    with pytest.raises(BadInput, match="Reference 2 has 7 lines, and the first 8"):
        labels(zip_references([as_file(LINES), as_file(LINES[1:])]))
    with pytest.raises(BadInput, match="saved as text"):
        labels(as_csv([("id", "label"), *enumerate(map(list, both))]))


def test_inputs_with_one_a_line_pair_with_the_references():
    data = read_labels(as_file(map(str.upper, LINES)), PLAN)
    merged = merge_inputs(data, PLAN, "source.txt", as_file(LINES))
    assert merged.features["input"].to_list() == LINES
    with pytest.raises(BadInput, match="7 lines, and the labels 8"):
        merge_inputs(data, PLAN, "source.txt", as_file(LINES[1:]))


def test_squad_gives_references_inputs_and_questions_with_no_answer():
    questions = [
        {"id": "a1", "question": "Who?", "answers": [{"text": "Owls"}, {"text": "Owls hunt"}]},
        {"id": "a2", "question": "Why?", "answers": [], "is_impossible": True},
    ]
    article = {"title": "Birds", "paragraphs": [{"context": "Owls hunt.", "qas": questions}]}
    raw = json.dumps({"version": "v2.0", "data": [article]}).encode()
    data = read_labels(raw, LabelPlan(PLAN.tasks, group="context"))
    assert data.labels.values["label"].tolist() == [("Owls", "Owls hunt"), ("",)]
    assert data.features.row(0) == ("Birds", "Owls hunt.", "Who?")
    assert answers(b'{"a2": "", "a1": "owls"}', data) == ["owls", ""]
    with pytest.raises(BadInput, match="not predictions"):
        answers(raw, data)


@pytest.mark.parametrize(
    ("folder", "options"),
    [
        ("nq_open", "labels.jsonl --id-column question --label-column answer"),
        ("gsm8k", "labels.jsonl"),
        ("wmt22_de_en", "reference.A.txt"),
    ],
)
def test_real_files_get_their_published_figures(shared, monkeypatch, folder, options):
    monkeypatch.chdir(shared / "data" / folder)
    for row in pl.read_csv("index.csv").head(2).iter_rows(named=True):
        for name in list(row)[2:]:
            metric = name.removesuffix("_A").removesuffix("_both")
            more = " --reference reference.B.txt" * name.endswith("_both")
            line = f"{options} {row['file']} --metric {metric} --json{more}"
            result = CliRunner().invoke(command, line, catch_exceptions=False)
            assert json.loads(result.stdout)["score"] == pytest.approx(row[name], abs=1e-6)
