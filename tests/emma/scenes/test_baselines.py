import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from emma.data import Dataset, Labels
from emma.formats.predictions import read_predictions
from emma.models import check_model, signature_of
from emma.scenes import get_generator
from emma.scenes.baselines import BASELINES, train
from emma.scenes.baselines.export import to_onnx
from emma.scenes.baselines.network import activations
from emma.scenes.baselines.training import gradients
from emma.scenes.files import predictions_csv
from emma.scoring import evaluate
from emma.spec import Spec, Task, TaskKind

RADIO = get_generator("radio")


@pytest.fixture(scope="module")
def training():
    return RADIO.public("train", 8000)


@pytest.fixture(scope="module")
def networks(training):
    return {
        name: train(replace(recipe, steps=recipe.steps // 3), training)
        for name, recipe in BASELINES.items()
    }


@pytest.fixture(scope="module")
def held_out():
    return RADIO.held_out(bytes(32), 3000)


def estimate(network, dataset):
    return evaluate(dataset.spec, dataset.labels, network.predict(dataset.features))


def test_each_baseline_clearly_beats_the_simpler_one(networks, held_out):
    constant, linear, backbone = (estimate(each, held_out) for each in networks.values())
    assert constant.interval[1] + 0.2 < linear.interval[0]
    assert linear.interval[1] + 0.1 < backbone.interval[0]


def test_the_backbone_does_worse_in_the_held_out_rooms(networks, held_out):
    practice = estimate(networks["backbone"], RADIO.public("practice", 3000))
    assert estimate(networks["backbone"], held_out).interval[1] + 0.05 < practice.interval[0]


def test_the_constant_is_the_median_and_the_class_shares(networks, training):
    predicted, labels = networks["constant"].predict(training.features), training.labels.values
    np.testing.assert_allclose(predicted["angle"], np.median(labels["angle"]), atol=1e-4)
    np.testing.assert_allclose(predicted["line_of_sight"], labels["line_of_sight"].mean(), 1e-3)
    assert set(predicted["material"]) == {np.bincount(labels["material"]).argmax()}


def test_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    inputs, labels = random.normal(size=(9, 4)), RADIO.public("train", 9).labels.values
    layers = [(random.normal(size=shape), random.normal(size=6)) for shape in [(4, 6), (6, 6)]]

    def loss(weights):
        out = activations([(weights.reshape(4, 6), layers[0][1]), layers[1]], inputs)[-1]
        sight = log_softmax(out[:, 1:3], axis=1)[range(9), labels["line_of_sight"]]
        material = log_softmax(out[:, 3:], axis=1)[range(9), labels["material"]]
        return np.mean(abs(out[:, 0] - labels["angle"]) - sight - material)

    slope = gradients(RADIO.spec, layers, inputs, labels)[0]
    np.testing.assert_allclose(slope.ravel(), approx_fprime(layers[0][0].ravel(), loss), atol=1e-4)


def test_the_exported_backbone_predicts_as_the_network_does(networks, held_out):
    network = networks["backbone"]
    exported = check_model(to_onnx(network), signature_of(held_out), held_out.features)
    for name, values in network.predict(held_out.features).items():
        np.testing.assert_allclose(exported[name], values, atol=1e-3)


def test_probabilities_of_many_classes_survive_the_predictions_file():
    tasks = (Task("kind", TaskKind.PROBABILITY, "brier", ("a", "b", "c")), RADIO.spec.tasks[0])
    ids, codes = pl.Series([f"r{row}" for row in range(30)]), np.arange(30, dtype=np.int32) % 3
    features = pl.DataFrame({"x": codes, "unvarying": np.ones(30)})
    dataset = Dataset(Spec(tasks), ids, Labels({"kind": codes, "angle": codes * 2.0}), features)
    predicted = train(replace(BASELINES["linear"], steps=50), dataset).predict(features)
    read = read_predictions(predictions_csv(dataset.spec, ids, predicted), dataset.spec, ids)
    np.testing.assert_allclose(read["kind"], predicted["kind"])
