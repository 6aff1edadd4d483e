import numpy as np
import polars as pl
import pytest

from emma.advice import advise, resolution
from emma.data import Dataset, Labels
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.metrics import get_metric
from emma.spec import Spec, Task, TaskKind
from emma.terms import Policy, SplitPlan

rng = np.random.default_rng(0)
COINS, NUMBERS = rng.integers(0, 2, 2000), rng.normal(size=2000)


def dataset(values, ids=None, features=None, metric=None, **columns):
    metric = metric or ("rmse" if values.dtype == float else "accuracy")
    classes = () if values.dtype == float else tuple("abcdef"[: values.max() + 1])
    spec = Spec((Task("label", get_metric(metric).kind, metric, classes),))
    ids = pl.Series(range(len(values)) if ids is None else ids).cast(pl.String)
    return Dataset(spec, ids, Labels({"label": values}, **columns), features)


def warnings(*args, plan=None, **options):
    return " ".join(map(str, advise(dataset(*args, **options), plan or SplitPlan())))


@pytest.mark.parametrize("seed", range(10))
def test_an_ordinary_set_gets_no_warning(seed):
    rng = np.random.default_rng(seed)
    coarse = pl.DataFrame({"sex": rng.integers(0, 2, 2000), "age": rng.integers(18, 90, 2000)})
    assert warnings(rng.integers(0, 3, 2000), features=coarse) == ""
    assert "predict" not in warnings((rng.random(1000) < 0.01).astype(int))
    assert warnings(rng.normal(size=1000)) == ""
    groups = np.arange(4000) // 8
    assert warnings(rng.integers(0, 2, 500)[groups], groups=groups) == ""


@pytest.mark.parametrize("values", [np.sort(COINS), np.sort(NUMBERS), np.arange(2000) % 3])
def test_row_order_that_predicts_the_label_is_named(values):
    said = warnings(values, ids=rng.permutation(2000))
    assert "row order predicts" in said
    assert "ids predict" not in said


@pytest.mark.parametrize("form", ["{label}-{n}", "{n}_{label}", "img{n}_{word}_{n}", "{rank}"])
def test_ids_that_predict_the_label_are_named(form):
    ranks = np.argsort(np.argsort(COINS))
    rows = zip(COINS, rng.permutation(2000), ranks, strict=True)
    ids = [form.format(label=y, n=n, word=["cat", "dog"][y], rank=rank) for y, n, rank in rows]
    said = warnings(COINS, ids=ids)
    assert "ids predict" in said
    assert "row order" not in said


def test_a_trend_is_no_leak_when_the_split_follows_time():
    assert warnings(np.sort(NUMBERS), times=np.arange(2000.0), plan=SplitPlan(by_time=True)) == ""


def test_copies_are_named_unless_they_share_a_group():
    source = np.minimum(np.arange(2000), 1997)
    features = pl.DataFrame({"text": [f"sentence {i}" for i in source]})
    assert "2 repeat the inputs" in warnings(COINS, features=features)
    assert warnings(COINS, features=features, groups=source) == ""


def test_a_class_too_rare_for_a_part_is_named():
    assert "class `c`" in warnings(np.where(np.arange(2000) % 300, COINS, 2))


def test_a_small_set_is_offered_fewer_parts():
    assert "half for ranking and half in reserve" in warnings(COINS[:400])
    assert warnings(COINS[:400], plan=SplitPlan(0, 0.5, 0.5)) == ""
    assert "every row in the reserve" in warnings(COINS[:8])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "metric",
    ["accuracy", "macro_f1", "mcc", "roc_auc", "log_loss", "rmse", "r2", "pinball@0.1,0.9"],
)
def test_resolution_follows_the_rows_and_the_looks(metric, classes):
    number = get_metric(metric).kind == TaskKind.NUMBER
    data = dataset(NUMBERS if number else np.arange(2000) % classes, metric=metric)
    feedback, ranking, reserve = resolution(data.spec, data.labels, SplitPlan(), Policy()).parts
    assert (feedback.rows, ranking.rows, reserve.rows) == (500, 500, 1000)
    assert ranking.difference / reserve.difference == pytest.approx(2**0.5, rel=0.08)
    assert feedback.luck > ranking.luck > reserve.luck == 0


def test_resolution_of_accuracy_is_that_of_a_75_percent_model():
    data = dataset(COINS)
    parts = resolution(data.spec, data.labels, SplitPlan(), Policy(budget=None)).parts
    assert parts[0].standard_error == pytest.approx((0.75 * 0.25 / 500) ** 0.5, rel=0.06)
    assert parts[0].luck is None


def test_a_measured_quantity_scored_by_exact_match_is_named():
    def said(values):
        rows = "".join(f"r{i},{value}\n" for i, value in enumerate(values))
        labelled = read_labels(
            f"id,label\n{rows}".encode(), LabelPlan((TaskPlan(None, "accuracy"),))
        )
        return " ".join(map(str, advise(labelled, SplitPlan())))

    assert "mae or rmse" in said(NUMBERS)
    assert "mae or rmse" not in said(rng.permutation(2000))  # whole answers, as to sums
