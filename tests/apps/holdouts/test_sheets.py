import io
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.holdouts.sheets.reading import ReportedLook, read_sheet
from emma.errors import BadInput
from emma.metrics import get_metric
from emma.spec import Spec, Task
from emma.terms import Terms

LOOKS = [
    ReportedLook(date(2024, 3, 4), "Forêt", 0.71, "Keep"),
    ReportedLook(date(2024, 3, 14), "Net", 0.725, ""),
]


def read(content, metric="accuracy"):
    raw = content.encode() if isinstance(content, str) else content
    terms = Terms(Spec((Task("label", get_metric(metric).kind, metric),)))
    return read_sheet(raw, terms, date(2025, 1, 1)).looks


def problems(content, metric="accuracy"):
    with pytest.raises(BadInput) as caught:
        read(content, metric)
    return [str(problem) for problem in caught.value.problems]


def column(name, *cells):
    return f"date;{name}\n" + "".join(f"2024-03-04;{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    "content",
    [
        "date,model,score,decision\n2024-03-04,Forêt,0.71,Keep\n2024-03-14,Net,0.725,\n",
        "Datum;Modell Name;Accuracy;Notes\r\n"
        "4.3.2024;Forêt;0,71;Keep\r\n14.3.2024;Net;72,5 %;\r\n".encode("cp1252"),
        "When\tRun\tAcc (%)\tAction\n"
        "3/4/24\tForêt\t71\tKeep\n3/14/24\tNet\t72.5\t\n".encode("utf-16"),
        "Our looks\n\nEval date,Model,Result,Outcome\n"
        '"Mar 4, 2024",Forêt,71%,Keep\n14 March 2024,Net,"0,725",\n',
        "Model,CV score,Holdout score,Test date,Decision,Notes\n"
        "Forêt,.8,.71,45355,Keep,x\nNet,.8,.725,45365,,y\n",
        "date,model,train_acc,test_acc,test_auc,decision\n"
        "20240304,Forêt,99,71,0.8,Keep\n20240314,Net,99,72.5,0.8,\n",
    ],
)  # fmt: skip
def test_a_sheet_as_people_keep_it_reads_like_a_clean_one(content):
    assert read(content) == LOOKS


def test_a_workbook_with_real_dates_and_percent_cells_reads_like_a_clean_one():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Date", "Model", "Score", "Decision"])
        for row, look in enumerate(LOOKS, 1):
            sheet.write(row, 0, look.date, book.add_format({"num_format": "d/m/yy"}))
            sheet.write(row, 1, look.model)
            sheet.write(row, 2, look.score, book.add_format({"num_format": "0.0%"}))
            sheet.write(row, 3, look.decision)
    assert read(file.getvalue()) == LOOKS


def test_a_look_whose_score_was_not_kept_still_counts():
    assert [look.score for look in read(column("score", "0.7", "", "n/a"))] == [0.7, None, None]


@pytest.mark.parametrize(
    ("metric", "cells", "scores"),
    [
        ("rmse", ["1.234,5", "980,25"], [1234.5, 980.25]),
        ("r2", ["\N{MINUS SIGN}0,2", "0,5"], [-0.2, 0.5]),
        ("smape", ["12.5", "14%"], [0.125, 0.14]),
        ("accuracy", ["1,000", "0,714"], [1, 0.714]),
    ],
)
def test_scores_are_read_on_the_metrics_own_scale(metric, cells, scores):
    assert [look.score for look in read(column(metric, *cells), metric)] == scores


@pytest.mark.parametrize(
    ("content", "metric", "cause"),
    [
        ("date,score\n03/04/2024,0.7\n", "accuracy", "Line 2: The date `03/04/2024` is ambiguous"),
        ("date,score\n2024,0.7\n", "accuracy", "Line 2: `2024` is not a whole date"),
        ("date,score\n4 March,0.7\n", "accuracy", "Line 2: `4 March` is not a date"),
        ("date,score\n2031-01-01,0.7\n", "accuracy", "in the future"),
        ("date,score,decision\n2024-03-04,0,71\n", "accuracy", "Line 2: `0,71` is ambiguous"),
        ("date,score,decision\n2024-03-04,12,5\n", "rmse", "Line 2: `12,5` is ambiguous"),
        (column("score", "0.71", "72", "0.7"), "accuracy", "Line 3: `72` is ambiguous"),
        (column("score %", "0.71"), "accuracy", "`0.71` is ambiguous"),
        (column("score", "0.7", "710"), "accuracy", "Line 3: Accuracy cannot be `710`"),
        (column("score", "inf"), "rmse", "infinite"),
        (column("score", "1,234"), "rmse", "decimals or thousands"),
        (column("score", "12%"), "rmse", "is a percentage, and RMSE is not"),
        (column("AUC score", "0.7"), "accuracy", "No column holds the score"),
        (column("score A;score B", "0.7;0.8"), "accuracy", "More than one column"),
        (column("score", *["0.7"] * 2001), "accuracy", "At most 2,000"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(content, metric, cause):
    [problem] = problems(content, metric)
    assert cause in problem


def test_every_problem_is_listed_with_its_line():
    found = problems("date,score\n2024-03-04,0.7\n" + "soon,good\n" * 40 + ",0.7\n")
    lines = [int(problem.split(":")[0].removeprefix("Line ")) for problem in found]
    assert lines == [*sorted([*range(3, 43)] * 2), 43]


CELLS = st.text("0123456789.,%-/ :eTZ+Mar٣", max_size=12) | st.sampled_from(["2024-03-04", "0.7"])


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3))
def test_any_cells_give_possible_looks_or_a_refusal(rows):
    try:
        looks = read("date;score\n" + "".join(f"{day};{score}\n" for day, score in rows))
    except BadInput:
        return
    assert all(0 <= (look.score or 0) <= 1 and 1990 <= look.date.year <= 2025 for look in looks)
