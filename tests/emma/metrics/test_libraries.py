from importlib.metadata import version

import numpy as np
import pytest

from emma import Holdout
from emma.answers import draft_task
from emma.errors import BadInput
from emma.metrics import MetricChanged, check_sealed_metrics, libraries
from emma.metrics.numbers import Mae
from emma.scoring import SCORER_VERSION, scorer_version
from emma.spec import Spec


@pytest.fixture
def sealed(monkeypatch):
    monkeypatch.setattr(Mae, "libraries", ("numpy",))
    monkeypatch.setattr(Mae, "example", lambda _: (np.arange(3.0), np.ones(3)))
    return Spec((draft_task("label", "mae"),))


def test_a_library_is_sealed_with_its_version(sealed):
    assert sealed.tasks[0].libraries == (f"numpy=={version('numpy')}",)
    assert scorer_version(sealed) == SCORER_VERSION


def test_an_upgrade_that_scores_alike_goes_on_and_is_named_in_each_result(sealed, monkeypatch):
    monkeypatch.setattr(libraries, "_version", lambda _: "99.0")
    check_sealed_metrics(sealed)
    assert scorer_version(sealed) == f"{SCORER_VERSION} numpy==99.0"


def test_an_upgrade_that_scores_otherwise_stops_scoring(sealed, monkeypatch):
    monkeypatch.setattr(libraries, "_version", lambda _: "99.0")
    monkeypatch.setattr(Mae, "row_scores", lambda _, labels, guesses: labels - guesses)
    with pytest.raises(MetricChanged, match=f"pip install numpy=={version('numpy')}"):
        check_sealed_metrics(sealed)


def test_a_missing_library_names_the_extra_that_brings_it(monkeypatch):
    monkeypatch.setattr(Mae, "libraries", ("not-installed",))
    monkeypatch.setattr(Mae, "extra", "vision")
    with pytest.raises(BadInput, match=r"needs not-installed. Run `pip install 'emma\[vision\]'`"):
        draft_task("label", "mae")


def test_a_metric_that_does_not_fit_the_answer_is_refused_with_those_that_do():
    with pytest.raises(BadInput, match=r"`rmse` does not score .* Choose from: accuracy"):
        Holdout([0, 1] * 50, "rmse", answer="class")
