import gzip
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.formats.reader import read_table
from emma.spec import Spec, Task, TaskKind

IDS = ["042", "42", "null", "9007199254740993", "9007199254740992", "Malmö", "x, y", "#5"]
VALUES = [0.5, 0.25, 1.0, 0.0, 0.123456789012345, 1e-12, 0.75, 0.875]
SPEC = Spec((Task("label", TaskKind.NUMBER, "mae"),))
FRAME = pd.DataFrame({"id": IDS, "prediction": VALUES})
INDEXED = FRAME.set_index("id")
CSV = FRAME.to_csv(index=False)
BODY = CSV.split("\n", 1)[1]
RECORDS = FRAME.to_dict("records")
MAPPING = dict(zip(IDS, VALUES, strict=True))
PRECISE = {"double_precision": 15}

FORMS = {
    "plain": CSV,
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "doubled carriage returns": CSV.replace("\n", "\r\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "excel in europe": FRAME.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "excel unicode": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "separator line": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "spaces after commas": "".join(f'"{i}", {v}\n' for i, v in [("id", "label"), *MAPPING.items()]),
    "r table": '"id" "x"\n' + "".join(f'"{n}" "{i}" {MAPPING[i]}\n' for n, i in enumerate(IDS, 1)),
    "pandas index": FRAME.to_csv(),
    "index as id": INDEXED.rename_axis(None).to_csv(),
    "pandas default names": "0,1\n" + BODY,
    "other names": "ImageName,score\n" + BODY,
    "no header": BODY,
    "no header, semicolons": FRAME.to_csv(index=False, header=False, sep=";", decimal=","),
    "no header, empty row": BODY.replace("\nnull", "\n\nnull"),
    "id last": FRAME[["prediction", "id"]].to_csv(index=False),
    "other order": FRAME[::-1].to_csv(index=False),
    "extra columns": FRAME.assign(note='a "b"\nc').to_csv(index=False),
    "title": "Run 4, final\n\n" + CSV + ",\n\n",
    "title over other names": "Exported,2024\nRows,8\n\nfile,out\n" + BODY,
    "comments": "# lr=0.1, seed=3\n" + CSV.replace("\nnull", "\n# half way, ok\nnull"),
    "long preamble": "# note\n" * 80 + CSV,
    "numpy header": "# " + CSV,
    "joined shards": CSV.replace("\nnull", "\nid,prediction\nnull"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "units and total": f"id,prediction\n,(kg)\n{BODY}Total,{sum(VALUES)}\n",
    "spaces and decimal commas": FRAME.to_csv(index=False, sep=" ", decimal=","),
    "markdown fence": f"```csv\n{CSV}```\n",
    "lists of one": FRAME.assign(prediction=[[v] for v in VALUES]).to_csv(index=False),
    "gzip": gzip.compress(CSV.encode()),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json lines with comments": "// run 4\n" + "\n\n".join(map(json.dumps, RECORDS)),
    "json lines of pairs": "\n".join(json.dumps({i: v}) for i, v in MAPPING.items()),
    "json list": json.dumps(RECORDS, indent=2),
    "json lists of one": json.dumps([{"id": i, "value": [v]} for i, v in MAPPING.items()]),
    "json pairs": json.dumps(list(MAPPING.items())),
    "json mapping": json.dumps(MAPPING),
    "json mapping to records": INDEXED.to_json(orient="index", **PRECISE),
    "json wrapped list": json.dumps({"model": "m", "id": "run-4", "results": RECORDS}),
    "json wrapped mapping": json.dumps({"results": MAPPING}),
    "json columns": json.dumps({"model": "m", "ids": IDS, "predictions": VALUES}),
    "json from pandas": FRAME.to_json(**PRECISE),
    "json split": INDEXED.to_json(orient="split", **PRECISE),
    "json table": FRAME.to_json(orient="table", **PRECISE),
}


def encoded(content):
    return content if isinstance(content, bytes) else content.encode()


def read(content):
    return read_predictions(encoded(content), SPEC, pl.Series(IDS))["label"].tolist()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_predictions(form):
    assert read(FORMS[form]) == VALUES


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(form):
    dataset = read_labels(
        encoded(FORMS[form]).replace(b"prediction,note", b"label,note"),
        LabelPlan((TaskPlan(None, "mae"),)),
    )
    assert dict(zip(dataset.ids, dataset.labels.values["label"], strict=True)) == MAPPING


def test_an_archive_may_hold_clutter_and_another_archive(zipped):
    inner = gzip.compress(CSV.encode())
    clutter = {"__MACOSX/._a.csv": b"\0\5", ".DS_Store": b"\0", "README.txt": "Hi", "run.py": ""}
    assert read(zipped({"run/a.csv.gz": inner, **clutter})) == VALUES


def test_parquet_keeps_every_digit():
    buffer = io.BytesIO()
    pl.DataFrame({"prediction": [[v] for v in VALUES], "id": IDS, "image": b"\xff"}).write_parquet(
        buffer
    )
    assert read(gzip.compress(buffer.getvalue())) == VALUES


def test_xlsx_keeps_digits_zeros_and_row_numbers(workbook):
    rows = [["id", "label"], ["007", 0.123456789012345], [12, 1e-12], [date(2024, 1, 31), True]]
    data = {"B1": ["Results"]} | {f"B{n}": row for n, row in enumerate(rows, 3)}
    table = read_table(workbook({"A1": ["Read me"]}, data))
    assert table.frame.rows() == [
        ("007", "0.123456789012345"),
        ("12", "1e-12"),
        ("2024-01-31", "true"),
    ]
    assert table.lines.tolist() == [4, 5, 6]


def test_two_sheets_of_predictions_are_not_guessed_between(workbook, refusal):
    sheet = {"A1": ["id", "prediction"], "A2": ["042", 1]}
    assert "2 sheets" in refusal(read, workbook(sheet, sheet))


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_long_numeric_ids_in_json_keep_every_digit(gap):
    ids = [2**70 + 1, 2**70, 2**53 + 1]
    raw = gap.join(json.dumps({"id": i, "prediction": 1}) for i in ids).encode()
    assert read_table(raw).frame["id"].to_list() == list(map(str, ids))


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (CSV + "042,1\n", 10, "`042` is a duplicate"),
        (CSV + "more,1\n", 10, "`more` is unknown"),
        (CSV.replace("042,0.5\n", ""), None, "1 id is missing: `042`"),
        (CSV.replace("null,1.0", "null,"), 4, "id `null` is empty"),
        (CSV.replace("null,1.0", ",1"), 4, "id is empty"),
        (CSV.replace("null,1.0", "null,NaN"), 4, "NaN"),
        (CSV.replace("null,1.0", "null,1e999"), 4, "overflow"),
        (CSV.replace("null,1.0", "null,-1e200"), 4, "overflow"),
        (CSV.replace("null,1.0", "null,#DIV/0!"), 4, "`#DIV/0!` for id `null` is not a number"),
        (CSV.replace("null,1.0", "null,1,0"), 4, "more cells"),
        (CSV.replace("null,", '"null,'), 4, "quote"),
        (CSV.replace("null,", "=======\nnull,"), 4, "merge conflict"),
        (CSV.replace("9007199254740993", "9.0072E+15"), 5, "spreadsheet"),
        ('id,prediction,note\n042,1,"a\nb"\n\n42,x,c\n', 5, "`x`"),
        (FORMS["json lines"].replace("1.0", "NaN"), 3, "NaN"),
        (FORMS["json lines"].replace("1.0", "null"), 3, "empty"),
        (FORMS["json lines"].replace("1.0", '1, "prediction": 0'), 3, "duplicate"),
        (FORMS["json lines"].replace("1.0}", "1.0,}"), 3, "not valid"),
        ('{"042": 1, "042": 0}', 1, "`042` is a duplicate"),
        ("\n".join(map(str, VALUES)), None, "no ids"),
        (json.dumps(VALUES), None, "no ids"),
        (FRAME[["prediction"]].assign(other=0.5).to_csv(index=False), None, "no ids"),
        ("id,a,b\n042,1,2\n", None, "which column holds the predictions"),
        ("id,label,mine\n042,1,2\n", None, "which column holds the predictions"),
        ("id,prediction,prediction\n042,1,2\n", 1, "Two columns"),
        ("id,prediction\n", None, "no rows"),
        (" \n", None, "empty"),
        (b"\x93NUMPY\1\0", None, "NumPy"),
        (CSV.replace("null", "nu\0ll"), 4, "NUL"),
        (bytes(range(256)), None, "not text"),
        (gzip.compress(CSV.encode())[:-9], None, "cut short"),
        ('{"id": "\\ud800", "prediction": 1}', None, "Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_a_refusal_names_its_cause_and_line(content, line, words):
    with pytest.raises(BadInput) as caught:
        read(content)
    assert line in [problem.line for problem in caught.value.problems if words in problem.cause]


def test_every_kind_of_problem_is_listed_at_once_and_long_lists_are_cut():
    ids = pl.Series([f"s{n}" for n in range(1000)])
    rows = [f"s{n},oops" for n in range(10, 1000)] + ["s10,1", "other,1"]
    with pytest.raises(BadInput) as caught:
        read_predictions("\n".join(["id,prediction", *rows]).encode(), SPEC, ids)
    for words in ("duplicate", "unknown", "10 ids are missing", "not a number", "985 more"):
        assert words in str(caught.value)
    assert len(caught.value.problems) < 12
    assert (2, "s10") in [(problem.line, problem.id) for problem in caught.value.problems]


def test_two_files_in_an_archive_are_not_guessed_between(zipped, refusal):
    assert "`a.csv`, `b.csv`" in refusal(read, zipped({"a.csv": CSV, "b.csv": CSV}))


def test_a_message_holds_no_terminal_codes(refusal):
    assert "\x1b" not in refusal(read, CSV + "\x1b[2J,1\n")


@pytest.mark.parametrize(
    "content",
    [",image_id,prediction\n0,2,30\n1,0,10\n2,1,20", "2,30\n0,10\n1,20", "0,10\n1,20\n2,30",
     "0,1\n2,30\n0,10\n1,20", "id,prediction\n2.0,30\n0.0,10\n1.0,20"],
)  # fmt: skip
def test_ids_that_count_from_zero_are_told_from_counters_and_headers(content):
    predictions = read_predictions(content.encode(), SPEC, pl.Series(["0", "1", "2"]))
    assert predictions["label"].tolist() == [10, 20, 30]


@pytest.mark.parametrize("name", ["*", "^p$"])
@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
def test_a_column_name_is_never_taken_for_a_pattern(name, write):
    assert read(write(pl.DataFrame({"id": IDS, name: [f"[{v}]" for v in VALUES]}))) == VALUES


@pytest.mark.parametrize("delimiter", [" ", ","])
@pytest.mark.parametrize("header", ["", "id{}prediction", "made by run 4"])
def test_what_numpy_saves_is_read(delimiter, header):
    buffer = io.BytesIO()
    np.savetxt(buffer, [[12, 0.1], [0, 3]], delimiter=delimiter, header=header.format(delimiter))
    predictions = read_predictions(buffer.getvalue(), SPEC, pl.Series(["0", "12"]))
    assert predictions["label"].tolist() == [3, 0.1]


def test_lost_zeros_are_refused_by_name(refusal):
    raw = b"id,prediction\n7,1\n8,1"
    assert "leading zeros" in refusal(read_predictions, raw, SPEC, pl.Series(["007", "008"]))


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), st.integers(1, 40))
def test_utf_8_is_never_taken_for_another_encoding(text, rows):
    raw = pl.DataFrame({"id": range(rows), "label": [text] * rows}).write_csv().encode()
    assert read_table(raw).frame["label"].to_list() == [text] * rows


def test_utf_8_with_many_symbols_is_read_as_utf_8():
    assert read("id,prediction\n" + "".join(f'"{i}",−1\n' for i in IDS)) == [-1] * len(IDS)


@given(st.permutations(range(30)), st.lists(st.floats(-1e30, 1e30), min_size=30, max_size=30))
def test_numbers_come_back_exactly_in_any_row_order(order, values):
    frame = pl.DataFrame({"id": [f"r{n}" for n in range(30)], "prediction": values})
    predictions = read_predictions(frame[order].write_csv().encode(), SPEC, frame["id"])
    assert np.array_equal(predictions["label"], values)


@pytest.mark.parametrize(
    "value", ["7", "-0", "-0.0", "1.50", "1E5", "9" * 30, "9" * 5000, "NaN", "true", '"a: b"']
)
def test_json_lines_keep_each_value_as_it_was_written(value):
    lines = "".join(f'{{"id": {row}, "prediction": {value}}}\n' for row in range(4))
    rows = read_table(lines.encode()).frame.rows()
    assert rows == [(str(row), value.strip('"')) for row in range(4)]
