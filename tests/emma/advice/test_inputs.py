import io
import zipfile

import numpy as np
import polars as pl
import pytest

from emma.advice.inputs import merge_inputs
from emma.advice.publishing import check_rows
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan

ROWS = 300
rng = np.random.default_rng(0)
IDS, CODES, NUMBERS = np.arange(ROWS), rng.integers(0, 3, ROWS), rng.normal(size=ROWS)
CLASSES, WORDS = np.array(["cat", "dog", "owl"])[CODES], [f"word {i * 7}" for i in IDS]


def csv(**columns):
    return pl.DataFrame(columns).write_csv().encode()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def merged(raw, labels=CLASSES, metric="accuracy", name="inputs.csv"):
    plan = LabelPlan((TaskPlan(None, metric),))
    dataset = merge_inputs(read_labels(csv(id=IDS, label=labels), plan), plan, name, raw)
    if dataset:
        check_rows(dataset).enforce(allow_unchecked=False)
    return dataset


def test_a_table_is_matched_by_id_and_keeps_its_text():
    order = rng.permutation(ROWS)
    dataset = merged(csv(row=IDS, id=order, code=[f"{i:04}.50" for i in order]))
    assert dataset.features["code"].to_list() == [f"{i:04}.50" for i in IDS]


@pytest.mark.parametrize(
    ("labels", "metric", "column"),
    [
        (CLASSES, "accuracy", {"animal": CLASSES}),
        (CLASSES, "accuracy", {"code": 2 - CODES}),
        (CLASSES, "accuracy", {"Label": np.where(IDS < 20, CLASSES, "")}),
        (WORDS, "accuracy", {"reply": [word.upper() for word in WORDS]}),
        (NUMBERS, "rmse", {"y": NUMBERS.astype(np.float32)}),
    ],
)
def test_a_column_of_labels_is_refused_under_any_name_or_code(labels, metric, column):
    with pytest.raises(BadInput, match="holds the labels"):
        merged(csv(id=IDS, x=rng.random(ROWS), **column), labels, metric)


def test_a_strong_feature_and_a_placeholder_are_not_the_labels():
    strong = np.where(rng.random(ROWS) < 0.9, CODES, 0)
    assert merged(csv(id=IDS, strong=strong, label=[-1] * ROWS)).features.width == 2


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (csv(id=IDS[1:], x=NUMBERS[1:]), "lack the ids `0`"),
        (csv(id=[*IDS, 5], x=[*NUMBERS, 0.0]), "repeat the ids `5`"),
        (csv(x=NUMBERS, y=NUMBERS), "no column with"),
        (csv(id=IDS, x=NUMBERS) + b"7,a,b,c\n", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_inputs_that_cannot_be_published_safely_are_refused(raw, cause):
    with pytest.raises(BadInput, match=cause):
        merged(raw)


def test_other_files_are_left_as_they_are():
    assert merged(zipped(**{f"{i}.png": b"\x89PNG\0" for i in range(3)}), name="x.zip") is None
    assert merged(zipped(**{"1.png": b"\x89PNG\0", "a.csv": csv(id=IDS, x=NUMBERS)})) is None
    assert merged(b"\x93NUMPY\0", name="x.npy") is None
