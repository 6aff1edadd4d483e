import os

import numpy as np
import polars as pl
import pytest
from onnx import parser

from emma.data import Dataset, Labels
from emma.models import runner, signature_of
from emma.spec import Spec, Task, TaskKind

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def rows():
    return pl.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), schema=["a", "b", "c"])


@pytest.fixture(scope="session")
def signature(rows):
    def make(kind="number", classes=(), features=rows):
        metric = {"number": "mae", "class": "accuracy", "probability": "brier"}[kind]
        spec = Spec((Task("label", TaskKind(kind), metric, tuple(classes)),))
        return signature_of(Dataset(spec, pl.Series(), Labels({}), features))

    return make


@pytest.fixture(scope="session")
def model():
    """Builds a model from ONNX's text form."""

    def make(body, inputs="float[N,3] x", outputs="float[N,1] y", functions=""):
        opsets = '"": 17, "ai.onnx.ml": 1, "mine": 1, "com.microsoft": 1'
        header = f"<ir_version: 9, opset_import: [{opsets}]>"
        text = f"{header} g ({inputs}) => ({outputs}) {{ {body} }} {functions}"
        return parser.parse_model(text).SerializeToString()

    return make


@pytest.fixture
def in_process(monkeypatch):
    """Runs the child's code here, for harmless models: a process for each would be slow."""
    from emma.models.child.__main__ import reply  # here, once telemetry is off

    monkeypatch.setattr(runner, "ask_child", lambda request, _: reply(request))
