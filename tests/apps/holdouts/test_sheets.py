import io
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.holdouts.forms import ReadingForm
from apps.holdouts.sheets.reading import ReportedLook, open_sheet
from emma.errors import BadInput
from emma.metrics import get_metric
from emma.spec import Spec, Task
from emma.terms import ShipRule, SplitPlan, Terms

LOOKS = [
    ReportedLook(date(2024, 3, 4), "Forêt", 0.71, "Keep"),
    ReportedLook(date(2024, 3, 14), "Net", 0.725, ""),
]
HEAD = "date,model,score,decision\n"
ROWS = "2024-03-04,Forêt,0.71,Keep\n2024-03-14,Net,0.725,\n"
WIDE = "2024-03-04,Forêt,0.9,0.71,Keep\n2024-03-14,Net,0.9,0.725,\n"


def form_for(content, metric="accuracy", pass_or_fail=False, **choices):
    table = open_sheet(content.encode() if isinstance(content, str) else content)
    spec = Spec((Task("label", get_metric(metric).kind, metric),))
    terms = Terms(spec)
    if pass_or_fail:
        terms = Terms(spec, SplitPlan(0, 0, 1), ship_rule=ShipRule(0.5), pass_or_fail=True)
    return ReadingForm(table, terms, ReadingForm(table, terms, None).data | choices)


def read(content, metric="accuracy", **choices):
    form = form_for(content, metric, **choices)
    if not form.is_valid():
        raise BadInput(f"It asks for {', '.join(form.errors)}")
    return form.read(date(2026, 6, 1))[0]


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
        "Test log,Updated 2024-04-01\n" + HEAD + ROWS,
        "Model log,Team A\n" + HEAD + ROWS,
        "Churn\nUpdated,2024-04-01\nRows,800\n\n" + HEAD + ROWS,
        "Date,Model,Accuracy,,Decision\n,,Val,Test,\n" + WIDE,
        ",,Accuracy,,\nDate,Model,Val,Test,Decision\n" + WIDE,
        "Date,Model,Val,Test,Decision\n,,accuracy,accuracy,\n" + WIDE,
        "Date,Model,Val accuracy,Test,Decision\n" + WIDE,
        HEAD + "March 2024,,,\n2024-03-04,Forêt,0.71,Keep\n,Second try,,\n" + HEAD
        + "2024,,,\n2024-03-14,Net,0.725,\nAverage,,0.7175,\nAsk Ann for the rest\n",
        HEAD + "04.03.2024,Forêt,0.71,Keep\n03/14/2024,Net,0.725,\n",
        HEAD + "4-Mar-24,Forêt,0.71,Keep\nThu 14/03/2024 09:30,Net,0.725,\n",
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
    looks = read(column("score", "0.7", "", "n/a"), doubtful="looks")
    assert [look.score for look in looks] == [0.7, None, None]


@pytest.mark.parametrize("row", ["2024-03-01,,,", "March 2024,New features,,"])
def test_the_lead_says_whether_a_row_with_little_but_a_date_is_a_look(row):
    sheet = f"{HEAD}{row}\n{ROWS}"
    assert problems(sheet) == ["It asks for doubtful"]
    assert read(sheet, doubtful="headings") == LOOKS
    assert len(read(sheet, doubtful="looks")) == 3


@pytest.mark.parametrize(
    ("text", "order", "day"),
    [
        ("26-03-14", "ymd", date(2026, 3, 14)),
        ("26.03.14", "dmy", date(2014, 3, 26)),
        ("03/04/2026", "mdy", date(2026, 3, 4)),
        ("03/04/2026", "dmy", date(2026, 4, 3)),
    ],
)
def test_the_lead_says_which_part_of_an_open_date_is_the_day(text, order, day):
    sheet = f"date,score\n{text},0.7\n15.03.2026,0.8\n"
    assert problems(sheet) == ["It asks for order"]
    assert [look.date for look in read(sheet, order=order)] == [day, date(2026, 3, 15)]


@pytest.mark.parametrize("head", ["", "Tag,Netz,A,B,Folge\n"])
def test_the_lead_chooses_the_columns_whatever_they_are_called(head):
    assert problems(head + WIDE) == ["It asks for date, score"]
    assert read(head + WIDE, date="0", model="1", score="3", decision="4") == LOOKS
    assert "chosen twice" in str(form_for(head + WIDE, date="0", model="3", score="3").errors)


def test_pass_or_fail_keeps_no_score_from_any_column():
    sheet = "date,model,outcome,notes\nBest so far 0.93\n2024-03-04,ResNet-50 v2 (93%),0.93,\n"
    sheet += '2024-03-14,acc=93,93,"Got 0,93 and .93"\n'
    looks = read(sheet, pass_or_fail=True, decision="3")
    assert [look.model for look in looks] == ["ResNet-50 v2 (…)", "acc=…"]
    form = form_for(sheet, pass_or_fail=True)
    assert form.is_valid()
    wrong = form_for(sheet, pass_or_fail=True, date="2", decision="3")
    assert wrong.is_valid()
    with pytest.raises(BadInput) as refused:
        wrong.read(date.max.replace(year=2026))
    seen = [looks, form.read(date(2026, 6, 1)), form.fields["date"].choices, str(refused.value)]
    assert "93" not in str(seen)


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
        ("date,score\n31/31/2024,0.7\n", "accuracy", "Line 2: `31/31/2024` is not a date"),
        (HEAD + "2024-03-04,Net,0.7,Keep, then tune\n", "accuracy", "`then tune` is left over"),
        (column("Val accuracy", "0.7"), "accuracy", "It asks for score"),
        (column("Accuracy;Test", "0.7;0.8"), "accuracy", "It asks for score"),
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
        (column("AUC score", "0.7"), "accuracy", "It asks for score"),
        (column("score A;score B", "0.7;0.8"), "accuracy", "It asks for score"),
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
    assert all(0 <= (look.score or 0) <= 1 and 1990 <= look.date.year <= 2026 for look in looks)
