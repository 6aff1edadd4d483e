import numpy as np
import pandas as pd
import polars as pl
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from emma.errors import BadInput
from emma.models import Signature, check_model, practice_batch
from emma.models.packing import combine
from emma.scenes import get_generator

pytestmark = [pytest.mark.usefixtures("in_process"), pytest.mark.filterwarnings("ignore")]

UNSORTED = ("wood", "concrete", "metal")
CLASSIFIERS = [
    LogisticRegression(),
    RandomForestClassifier(4, random_state=0),
    GradientBoostingClassifier(n_estimators=3, random_state=0),
    MLPClassifier((5,), max_iter=10, random_state=0),
    KNeighborsClassifier(3),
    GaussianNB(),
]


def targets(rows, classes):
    return np.array(classes)[rows["a"].rank().to_numpy().astype(int) * len(classes) // 61]


def assert_predicts_alike(exported, fitted, signature, rows, classes, own_rows):
    names = list(map(str, classes))
    chosen = check_model(exported, signature("class", names, rows), rows)["label"]
    assert [classes[place] for place in chosen] == list(fitted.predict(own_rows))
    shares = check_model(exported, signature("probability", names, rows), rows)["label"]
    own = fitted.predict_proba(own_rows)[:, [list(fitted.classes_).index(c) for c in classes]]
    np.testing.assert_allclose(shares, own if len(classes) > 2 else own[:, 1], atol=1e-4)


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize(
    ("classes", "dtype", "zipmap"),
    [(UNSORTED, np.float32, True), (UNSORTED, np.float64, False), ((0, 1), np.float64, True)],
)
def test_a_classifier_predicts_as_it_does_at_home(
    estimator, classes, dtype, zipmap, rows, signature
):
    inputs = rows.to_numpy().astype(dtype)
    fitted = estimator.fit(inputs, targets(rows, classes))
    exported = to_onnx(fitted, inputs[:1], options={"zipmap": zipmap}).SerializeToString()
    assert_predicts_alike(exported, fitted, signature, rows, classes, inputs)


@pytest.mark.parametrize("classes", [(False, True), (3, 1, 2), ("yes", "no")])
def test_classes_go_by_name_and_not_by_position(classes, rows, signature):
    inputs = rows.to_numpy()
    fitted = LogisticRegression().fit(inputs, targets(rows, classes))
    exported = to_onnx(fitted, inputs[:1]).SerializeToString()
    assert_predicts_alike(exported, fitted, signature, rows, classes, inputs)


@pytest.mark.parametrize("estimator", [Ridge(), DecisionTreeRegressor(), MLPRegressor(max_iter=5)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_regressor_predicts_as_it_does_at_home(estimator, dtype, rows, signature):
    inputs = rows.to_numpy().astype(dtype)
    exported = to_onnx(estimator.fit(inputs, inputs[:, 0] ** 2), inputs[:1]).SerializeToString()
    predicted = check_model(exported, signature(), rows)["label"]
    np.testing.assert_allclose(predicted, estimator.predict(inputs), atol=1e-4)
    with pytest.raises(BadInput, match="a probability or a logit"):
        check_model(exported, signature("probability", "01"), rows)


@pytest.mark.parametrize("estimator", [SVC(), LinearSVC()])
def test_margins_choose_a_class_but_are_no_probabilities(estimator, rows, signature):
    inputs, classes = rows.to_numpy().astype(np.float32), ("no", "yes")
    exported = to_onnx(estimator.fit(inputs, targets(rows, classes)), inputs[:1])
    chosen = check_model(exported.SerializeToString(), signature("class", classes), rows)["label"]
    assert np.array(classes)[chosen].tolist() == estimator.predict(inputs).tolist()
    with pytest.raises(BadInput, match="probabilit"):
        check_model(exported.SerializeToString(), signature("probability", classes), rows)


def test_encoded_classes_are_refused_rather_than_guessed(rows, signature):
    inputs = rows.to_numpy()
    exported = to_onnx(LogisticRegression().fit(inputs, targets(rows, (0, 1, 2))), inputs[:1])
    with pytest.raises(BadInput, match=r"model's classes are \['0', '1', '2'\]"):
        check_model(exported.SerializeToString(), signature("class", "123"), rows)


@pytest.fixture
def table(rows):
    return rows.select(
        pl.col("a").alias("length (cm)"),
        (pl.col("b") * 3).cast(int).alias("2nd"),
        pl.when(pl.col("c") > 0).then(pl.lit("red")).otherwise(pl.lit("grün")).alias("colour"),
    )


def encoding_pipeline(table, rows, unknown):
    frame = pd.DataFrame(table.to_dict(as_series=False))[["colour", "2nd", "length (cm)"]]
    encoder = (OneHotEncoder(handle_unknown=unknown), ["colour"])
    columns = make_column_transformer(encoder, remainder="passthrough")
    fitted = make_pipeline(columns, LogisticRegression()).fit(frame, targets(rows, UNSORTED))
    return fitted, frame, to_onnx(fitted, frame[:1]).SerializeToString()


def test_a_pipeline_on_a_data_frame_takes_its_columns_by_name(table, rows, signature):
    fitted, frame, exported = encoding_pipeline(table, rows, "ignore")
    assert_predicts_alike(exported, fitted, signature, table, UNSORTED, frame)


def test_an_encoder_that_would_fail_on_a_new_category_fails_the_free_check(table, rows, signature):
    wanted = signature("class", UNSORTED, table)
    with pytest.raises(BadInput, match="handle_unknown='ignore'"):
        check_model(encoding_pipeline(table, rows, "error")[2], wanted, practice_batch(wanted))


def test_a_text_classifier_runs_where_no_locale_file_can_be_opened(signature, monkeypatch):
    monkeypatch.undo()  # a real child
    texts, classes = ["Good film", "bad FILM", "so good", "too bad"], ("neg", "pos")
    fitted = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, classes[::-1] * 2)
    exported = to_onnx(fitted, initial_types=[("text", StringTensorType([None, 1]))])
    rows = pl.DataFrame({"review": [*texts, "", "unseen", "GOOD café"]})
    wanted = signature("probability", classes, rows)
    shares = check_model(exported.SerializeToString(), wanted, rows)["label"]
    np.testing.assert_allclose(shares, fitted.predict_proba(rows["review"])[:, 1], atol=1e-5)


def test_a_model_for_each_task_combines_into_one(signature):
    scenes = get_generator("radio").public("train", 200)
    inputs, labels = scenes.features.to_numpy(), scenes.labels.values
    fitted = {
        "angle": Ridge(),
        "line_of_sight": MLPClassifier((5,), max_iter=10, random_state=0),
        "material": RandomForestClassifier(3, random_state=0),
    }
    for task in scenes.spec.tasks:
        values = labels[task.name]
        fitted[task.name].fit(inputs, np.array(task.classes)[values] if task.classes else values)
    joined = combine({k: to_onnx(v, inputs[:1]).SerializeToString() for k, v in fitted.items()})
    wanted = Signature(signature(features=scenes.features).features, scenes.spec)
    predicted = check_model(joined, wanted, scenes.features)
    np.testing.assert_allclose(predicted["angle"], fitted["angle"].predict(inputs), atol=1e-3)
    sight = fitted["line_of_sight"].predict_proba(inputs)[:, 1]
    np.testing.assert_allclose(predicted["line_of_sight"], sight, atol=1e-4)
    materials = np.array(scenes.spec.tasks[2].classes)[predicted["material"]]
    assert materials.tolist() == fitted["material"].predict(inputs).tolist()
