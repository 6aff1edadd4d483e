"""Which column is read. A file gives the right values or a refusal, and never other values."""

import json
import random
from collections import Counter

import polars as pl
import pytest

from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_prediction_file


def benchmark(metric, *classes, ids=("a", "b")):
    labels = [(classes or ("1", "2"))[n % len(classes or "12")] for n in range(len(ids))]
    raw = pl.DataFrame({"id": ids, "label": labels}).write_csv().encode()
    return read_labels(raw, LabelPlan((TaskPlan(None, metric, classes),)))


DRUG = benchmark("brier", "active", "inactive")
BITS = benchmark("brier", "0", "1")
PETS = benchmark("log_loss", "cat", "dog", "fox")
PRICE = benchmark("mae")


def read(dataset, text, column=""):
    return read_prediction_file(text.encode(), dataset.spec, dataset.ids, column)


def values(*arguments):
    return read(*arguments).predictions["label"].tolist()


def choices(*arguments):
    with pytest.raises(BadInput, match="--prediction-column") as refused:
        read(*arguments)
    return refused.value.problems[0].choices


@pytest.mark.parametrize(
    ("dataset", "header"),
    [
        (PRICE, "ForecastId,Value"),
        (PRICE, "label,note"),
        (PRICE, "y_true,y_pred"),
        (PRICE, "prediction,Prediction"),
        (BITS, "Label,Score"),
        (BITS, "prediction,confidence"),
        (BITS, "prediction,prob_1"),
    ],
)
def test_of_several_columns_the_sender_must_name_one(dataset, header):
    text, names = f"id,{header}\na,1,0.75\nb,0,0.5", tuple(header.split(","))
    assert choices(dataset, text) == names
    assert values(dataset, text, names[0]) == [1, 0]
    assert values(dataset, text, names[1]) == [0.75, 0.5]
    assert choices(dataset, text, "another") == names


@pytest.mark.parametrize(
    "text",
    [
        "id,label,Prediction,score\na,9,3,8\nb,9,4,8",
        ",id,mine\n17,a,3\n5,b,4",
        "Unnamed: 0,index,id,mine\n0,0,a,3\n1,1,b,4",
        "prediction_id,outcome\na,3\nb,4",
        '{"id": {"0": "a", "1": "b"}, "mine": {"0": 3, "1": 4}}',
    ],
)
def test_the_sample_files_name_or_the_only_column_needs_no_naming(text):
    assert values(PRICE, text) == [3, 4]


@pytest.mark.parametrize(
    "name", ["active", "active_probability", "P(active)", "probActive", "is_active", "active-score"]
)
def test_a_column_of_the_first_class_is_turned_round_and_says_so(name):
    file = read(DRUG, f"id,{name}\na,0.25\nb,1")
    assert file.predictions["label"].tolist() == [0.75, 0]
    assert file.read_as.endswith(f"from `{name}` as the probability of `active`.")


@pytest.mark.parametrize("name", ["prediction", "mine", "inactive_probability", "xgb_inactive_v2"])
def test_any_other_column_is_of_the_positive_class(name):
    file = read(DRUG, f"id,{name}\na,0.25\nb,1")
    assert file.predictions["label"].tolist() == [0.25, 1]
    assert file.read_as == (
        f"Read 2 rows: ids from `id`, predictions from `{name}` as the probability of `inactive`."
    )


@pytest.mark.parametrize(
    ("dataset", "name"),
    [(DRUG, name) for name in ("xgb_active_v2", "p_not_inactive", "actives", "neg_score")]
    + [(BITS, name) for name in ("0", "p0", "prob_0", "class_0_prob_v2", "p_negative")],
)
def test_a_name_that_hints_at_the_first_class_is_refused_even_if_chosen(dataset, name, refusal):
    for column in ("", name):
        assert "either class" in refusal(read, dataset, f"id,{name}\na,0.25\nb,1", column)


def test_of_two_sets_of_class_columns_the_sender_must_name_one():
    header = "id,label_cat,label_dog,label_fox,m_fox,m_dog,m_cat"
    text = f"{header}\na,1,0,0,0.5,0.25,0.25\nb,0,1,0,0,0,1"
    assert choices(PETS, text) == ("label", "m")
    assert values(PETS, text, "m") == [[0.25, 0.25, 0.5], [1, 0, 0]]
    log = [{"id": each, "target": [1, 0, 0], "answer": "dog"} for each in "ab"]
    assert choices(PETS, json.dumps(log)) == ("target",)


def test_a_repeated_id_does_not_make_another_column_the_id(refusal):
    dataset = benchmark("mae", ids=list("0123"))
    text = "case,rank,prediction\n0,3,1\n1,2,2\n2,1,3\n2,0,4"
    assert "Several columns could hold the ids" in refusal(read, dataset, text)
    assert "`2` is a duplicate" in refusal(
        read, dataset, ",case_id,prediction\n0,0,1\n1,1,2\n2,2,3\n3,2,4"
    )


ROWS = 12
NAMES = ["id", "ID", "image_id", "index", "", "prediction", "Predicted", "label", "target", "score"]
NAMES += ["probability", "value", "y", "fold", "ForecastId", "rank", "weight", "confidence", "1"]
NAMES += ["prob_1", "mine", "name"]


def other_column(rng, labels):
    """What else a file may hold: counters, ranks, the labels, another model's output, or text."""
    return rng.choice(
        [
            list(range(ROWS)),
            rng.sample(range(ROWS), ROWS),
            labels,
            [round(rng.random(), 3) for _ in range(ROWS)],
            [rng.choice("01") for _ in range(ROWS)],
            [1] * ROWS,
            [f"text {n}" for n in range(ROWS)],
        ]
    )


def test_added_renamed_and_reordered_columns_give_the_same_values_or_a_refusal():
    outcomes = Counter()
    datasets = [
        benchmark(*task, ids=[f"{prefix}{n}" for n in range(ROWS)])
        for task in [("mae",), ("brier", "0", "1"), ("accuracy", "0", "1")]
        for prefix in ("", "r")
    ]
    for seed in range(400):
        rng = random.Random(seed)
        dataset, order = rng.choice(datasets), rng.sample(range(ROWS), ROWS)
        is_class = dataset.spec.tasks[0].metric == "accuracy"
        right = [rng.randrange(2) if is_class else rng.randrange(1, 100) / 100 for _ in order]
        # The sample file's two names are a declaration, so no other column takes one.
        free = rng.sample([name for name in NAMES if name.lower() not in ("id", "prediction")], 5)
        columns = [
            (rng.choice(["id", "ID", free.pop()]), dataset.ids.gather(order).to_list()),
            (own := rng.choice(["prediction", free.pop()]), [right[row] for row in order]),
        ]
        labels = dataset.labels.values["label"][order].tolist()
        columns += [(name, other_column(rng, labels)) for name in free[: rng.randrange(4)]]
        rng.shuffle(columns)
        rows = zip(*([name, *cells] for name, cells in columns), strict=True)
        text = "\n".join(",".join(map(str, row)) for row in rows)
        try:
            assert values(dataset, text, rng.choice(["", own])) == right, text
            outcomes["same"] += 1
        except BadInput:
            outcomes["refused"] += 1
    assert outcomes["same"] > 200
    assert outcomes["refused"] > 40
