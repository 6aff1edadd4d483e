"""A labelled file's rows and ids never change unnoticed, and nothing in it is dropped unsaid."""

import io
import re
import zipfile

import pandas as pd
import pytest
import xlsxwriter

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_prediction_file
from emma.formats.reader import read_table


def read(content, **roles):
    raw = content if isinstance(content, bytes) else content.encode()
    return read_labels(raw, LabelPlan((TaskPlan(None, "mae"),), **roles))


def pairs(content, **roles):
    dataset = read(content, **roles)
    return dict(zip(dataset.ids, dataset.labels.values["label"].tolist(), strict=True))


@pytest.mark.parametrize(
    "texts",
    [
        ['"opens', "plain", "plain"],
        ['"opens', "plain", 'closes"'],
        ['"Hi" she said', '5" disk', '"'],
    ],
)
@pytest.mark.parametrize("layout", ["{id}\t{text}\t{label}", "{id}\t{label}\t{text}"])
@pytest.mark.parametrize("title", ["", "Dev set\n\n"])
def test_a_lone_quote_in_a_tab_separated_file_is_text(texts, layout, title):
    rows = [("id", "text", "label"), *((f"r{n}", text, n) for n, text in enumerate(texts))]
    content = title + "\n".join(layout.format(id=i, text=t, label=n) for i, t, n in rows)
    assert read_table(content.encode()).frame["text"].to_list() == texts


def test_lone_quotes_do_not_join_two_cells_of_a_row():
    assert pairs('id\tone\ttwo\tlabel\na\t"x\ty"\t1\nb\tx\ty\t2') == {"a": 1, "b": 2}


@pytest.mark.parametrize("columns", [["id", "text", "label"], ["id", "label", "text"]])
@pytest.mark.parametrize("texts", [["a\nb", "c\nd"], ["a\tb", "c"], ['say "a"', "b"]])
def test_true_quoting_in_a_tab_separated_file_still_holds(columns, texts):
    frame = pd.DataFrame({"id": ["a", "b"], "text": texts, "label": [1, 2]})[columns]
    table = read_table(frame.to_csv(sep="\t", index=False).encode())
    assert table.frame["text"].to_list() == texts


def test_quotes_that_would_swallow_whole_rows_are_refused(refusal):
    content = 'id\ttext\tlabel\na\t"x\ny"\t1\nb\t"opens\t2\nc\tcloses"\t3\n'
    assert "Line 4: A quote opens here" in refusal(read, content)


@pytest.mark.parametrize(
    "content",
    [
        "id\tlabel\na\t1\nb    2\nc\t3\n",
        "a 1\nb\t2\nc\t3\n",
        "id label\na\t1\nb\t2\nc\t3\n",
        "id label\na 1\nb\t2\nc 3\n",
        "id\tsite\tlabel\na\tx\t1\nb  x\t2\nc x 3\n",
    ],
)
def test_a_line_with_spaces_where_the_others_have_a_tab_is_read(content):
    assert pairs(content) == {"a": 1, "b": 2, "c": 3}


def test_a_text_is_not_cut_to_fill_in_a_missing_label(refusal):
    assert "`b` is empty" in refusal(read, "id\ttext\tlabel\na\tpost 7\t1\nb\tpost 8\t\n")


@pytest.mark.parametrize(
    "name", ["../out/p.csv", "./p.csv", "..\\p.csv", "/tmp/p.csv", ".run/p.csv"]
)
def test_the_folder_of_an_archives_one_file_does_not_matter(name, zipped):
    assert pairs(zipped({name: "id,label\na,1", "__MACOSX/._p.csv": b"\0"})) == {"a": 1}


@pytest.mark.parametrize("counter", ["", "index", "Unnamed: 0", "row_id", "idx"])
def test_a_row_counter_is_not_the_id_where_another_column_could_be(counter, refusal):
    body = "\n0,x.png,1\n1,y.png,2\n2,z.png,3"
    assert list(pairs(f"{counter},image_id,label{body}")) == ["x.png", "y.png", "z.png"]
    assert "--id-column" in refusal(read, f"{counter},file,label{body}")
    assert list(pairs(f"{counter},site,label\n0,x,1\n1,x,2\n2,x,3")) == ["0", "1", "2"]


def test_a_repeated_id_is_reported_and_the_names_stay_private(refusal):
    content = "case_id,name,label\nc1,Ann,1\nc2,Bo,2\nc2,Cy,3"
    assert "Line 4: The id `c2` is a duplicate" in refusal(read, content)


def test_a_name_that_inputs_have_too_does_not_make_a_column_the_labels(refusal):
    assert "--label-column" in refusal(read, "id,class,survived\na,3,0\nb,1,1")


@pytest.mark.parametrize("name", ["weight", "Weights", "sample_weight"])
def test_weights_are_not_ignored(name, refusal):
    content = f"id,label,{name}\na,1,0.5\nb,2,3"
    assert f"Choose `{name}` as the weights" in refusal(read, content)
    assert read(content, features=(name,)).features.columns == [name]
    assert pairs(content.replace("0.5", "3")) == {"a": 1, "b": 2}


def test_rows_that_a_kaggle_solution_ignores_are_not_scored(refusal):
    dataset = read("Id,Value,Usage\na,,Ignored\nb,2,Public\nc,3,Private")
    assert dataset.read_as == (
        "Read 2 rows: ids from `Id`, labels from `Value`. "
        "1 more are marked `Ignored`, and are left out."
    )

    def predicted(rows):
        file = read_prediction_file(f"Id,Predicted\n{rows}".encode(), dataset.spec, dataset.ids)
        return file.predictions["label"].tolist()

    assert predicted("a,9\nc,5\nb,4") == predicted("b,4\nc,5") == [4, 5]
    assert "missing: `b`" in refusal(predicted, "a,9\nx,4\nc,5")
    assert "duplicate" in refusal(predicted, "b,9\nb,4\nc,5")


def with_formulas(header, results):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, header)
        for row, result in enumerate(results, 1):
            sheet.write_row(row, 0, [f"r{row}", row])
            sheet.write_formula(row, 2, f"=B{row + 1}-1", None, result)
    return buffer.getvalue()


def test_formulas_that_were_never_calculated_are_not_read_as_zeros(refusal, zipped):
    raw = with_formulas(["id", "x", "label"], [0, 0])
    assert "Line 2: The column `label` has a formula that was never" in refusal(read, raw)
    with zipfile.ZipFile(io.BytesIO(raw)) as book:  # openpyxl stores no result
        parts = {n: re.sub(rb"</f><v>0</v>", b"</f><v/>", book.read(n)) for n in book.namelist()}
    assert "never calculated" in refusal(read, zipped(parts))


def test_calculated_formulas_and_those_in_unused_columns_do_no_harm():
    assert pairs(with_formulas(["id", "x", "label"], [0, 1])) == {"r1": 0, "r2": 1}
    assert pairs(with_formulas(["id", "label", "x"], [0, 0])) == {"r1": 1, "r2": 2}


def test_lone_quotes_are_text_between_pipes_and_are_refused_between_commas(refusal):
    content = 'id|text|label\na|"opens|1\nb|plain|2\nc|closes"|3'
    assert pairs(content) == {"a": 1, "b": 2, "c": 3}
    for separator in ",;":
        assert "Line 2: A quote opens" in refusal(read, content.replace("|", separator))
