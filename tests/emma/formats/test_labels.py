from datetime import date

import numpy as np
import polars as pl
import pytest

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions

DAY = (date(2024, 3, 14) - date(1970, 1, 1)).days


def read(columns, metric="accuracy", task=None, **roles):
    frame = pl.DataFrame(columns).with_row_index("id")
    plan = LabelPlan((TaskPlan(None, metric, **(task or {})),), **roles)
    return read_labels(frame.write_csv().encode(), plan)


def classes_of(labels, metric="accuracy", **task):
    return read({"label": labels}, metric, task).spec.tasks[0].classes


def times(*cells):
    return read({"label": [1] * len(cells), "day": cells}, time="day").labels.times.tolist()


def test_classes_are_listed_only_where_the_list_tells_nothing_of_a_row():
    assert classes_of(["10", "9", "9.0"] * 10) == ("9", "10")
    assert classes_of(["a"] * 10 + ["b"] * 9) == ()
    assert classes_of(["1"] * 50) == ()
    assert classes_of(list(range(101)) * 10) == ()
    assert classes_of(["a", "b"] * 10, open_answers=True) == ()


@pytest.mark.parametrize("pair", [("0", "1"), ("-1", "1"), ("False", "True"), ("no", "Yes")])
def test_the_positive_class_comes_last(pair):
    assert classes_of(pair[::-1], "roc_auc") == pair
    assert classes_of(pair, "roc_auc", classes=pair[::-1]) == pair


def test_declared_classes_keep_their_order_and_refuse_other_labels(refusal):
    declared = {"classes": ("sick", "healthy")}
    dataset = read({"label": ["Healthy", "sick"]}, "brier", declared)
    assert dataset.labels.values["label"].tolist() == [1, 0]
    assert "Line 3: `well`" in refusal(read, {"label": ["sick", "well"]}, "brier", declared)


def test_case_is_kept_when_the_labels_need_it():
    dataset = read({"label": ["a", "A", "1"]})
    answers = read_predictions(b"id,prediction\n0,A\n1,A\n2,TRUE", dataset.spec, dataset.ids)
    assert (answers["label"] == dataset.labels.values["label"]).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["cat", "dog"] * 10 + ["Cat"], "Line 22: The label `Cat` for id `20` is ambiguous"),
        (["cat", "dog"] * 10 + ["cat."], "ambiguous"),
        (["0", "1", "NA"], "missing value"),
        (["0", None], "empty"),
    ],
)
def test_a_slip_in_the_labels_does_not_become_a_class(labels, words, refusal):
    assert words in refusal(read, {"label": labels})


def test_slips_do_not_cut_a_group_or_an_environment_in_two():
    sites = ["south", "North", "north.", "North", "East"]
    dataset = read({"label": [1] * 5, "site": sites}, group="Site", environment="site")
    assert dataset.spec.environments == ("East", "North", "south")
    assert dataset.labels.groups.tolist() == dataset.labels.environments.tolist() == [2, 1, 1, 1, 0]


@pytest.mark.parametrize(
    "cell",
    ["2024-03-14", "20240314", "14/03/2024", "3/14/24", "14.03.2024", "2024/03/14", "14-Mar-24",
     "March 14th, 2024", "2024年3月14日", "2024-03-14T05:30+05:30", "14 Mar 2024 00:00 UTC"],
)  # fmt: skip
def test_dates_are_read_as_people_type_them(cell):
    assert times(cell) == [DAY]


def test_the_rest_of_the_column_settles_day_and_month():
    assert times("14/03/2024", "01/04/2024", "2024/04/01") == [DAY, DAY + 18, DAY + 18]
    assert times("03/14/2024", "04/01/2024") == [DAY, DAY + 18]
    assert times("2019", "2020.5") == [2019, 2020.5]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["01/02/2024"], "`01/02/2024` for id `0` is ambiguous"),
        (["13/02/2024", "02/13/2024"], "ambiguous"),
        (["14 March"], "not a date"),
        (["2024-02-30"], "not a date"),
        (["2024-03-14 10:00 CST"], "not a date"),
    ],
)
def test_an_unclear_date_is_refused_by_name(cells, words, refusal):
    assert words in refusal(times, *cells)


def test_features_are_numbers_only_where_the_whole_column_is():
    columns = {"n": ["1", "2"], "x": ["0,5", "NA"], "zip": ["007", "12"], "text": ["1", "b"]}
    features = read({"label": [0, 1], **columns}, features=tuple(columns)).features
    assert features.rows() == [(1, 0.5, "007", "1"), (2, None, "12", "b")]


@pytest.mark.parametrize("role", [{"features": ("Label",)}, {"environment": "label"}])
def test_labels_cannot_be_given_a_public_role(role, refusal):
    assert "holds labels" in refusal(lambda: read({"label": [0, 1]}, **role))


def test_several_tasks_are_named_after_their_columns():
    plan = LabelPlan((TaskPlan("pet", "accuracy"), TaskPlan("age", "mae", weight=2)), "tag")
    dataset = read_labels(b"tag,pet,age\nx,cat,3\ny,dog,4.5", plan)
    assert [(task.name, task.weight) for task in dataset.spec.tasks] == [("pet", 1), ("age", 2)]
    assert np.array_equal(dataset.labels.values["age"], [3, 4.5])


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        (b"id,label\na,1\na,0", "Line 3: The id `a` is a duplicate"),
        (b"label\n1\n0", "no ids"),
        (b"id,a,b\nx,1,2", "which column holds the labels"),
        (b"q-a,Paris\nq-b,Rome\nq-c,Bern", "whether `q-a`, `Paris` is a header"),
    ],
)
def test_a_file_whose_rows_or_columns_are_unclear_is_refused(raw, words, refusal):
    assert words in refusal(read_labels, raw, LabelPlan((TaskPlan(None, "accuracy"),)))


def test_a_label_that_starts_like_a_comment_is_kept():
    raw = b"label,id\n##ing,1\n# Title,2\nword,3"
    assert len(read_labels(raw, LabelPlan((TaskPlan(None, "accuracy"),))).ids) == 3
