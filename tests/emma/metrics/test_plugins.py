import numpy as np
import pytest

from emma.data import Labels
from emma.errors import BadInput
from emma.metrics import get_metric, metric_names
from emma.scoring import HoldoutScorer, evaluate
from emma.spec import Spec, Task, TaskKind
from emma.stats.split import draw_split
from emma.terms import Terms

SOURCE = """
def mean_error(labels, predictions):
    return abs(labels - predictions).mean()

def hit_rate(labels, predictions):
    return (labels == predictions).mean()

hit_rate.kind = "class"

def flat(labels, predictions):
    return 1.0

def fussy(labels, predictions):
    raise ValueError(f"cannot score {labels}")

fussy.higher_is_better = True
"""
rng = np.random.default_rng(0)
LABELS = Labels({"label": rng.normal(size=4000)})
PREDICTIONS = {"label": LABELS.values["label"] + rng.normal(0, 0.5, 4000)}


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "own_metrics.py").write_text(SOURCE)
    (info := tmp_path / "own_metrics-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own-metrics\nVersion: 1\n")
    points = [
        f"{name} = own_metrics:{name}" for name in ("mean_error", "hit_rate", "flat", "fussy")
    ]
    (info / "entry_points.txt").write_text("\n".join(["[emma.metrics]", *points]))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    get_metric.cache_clear()


def spec(metric, environments=()):
    return Spec((Task("label", TaskKind.NUMBER, metric),), environments)


def test_a_plain_function_is_a_metric_and_its_direction_is_found():
    assert "mean_error" in metric_names()
    assert not get_metric("mean_error").higher_is_better
    assert get_metric("hit_rate").higher_is_better
    assert get_metric("hit_rate").kind is TaskKind.CLASS


@pytest.mark.parametrize("environments", [(), ("a", "b")])
def test_a_plugin_gets_the_score_and_error_of_its_built_in_twin(environments):
    labels = Labels(LABELS.values, environments=np.arange(4000) % 2)
    own, twin = (
        evaluate(spec(m, environments), labels, PREDICTIONS) for m in ("mean_error", "mae")
    )
    assert own.score == pytest.approx(twin.score)
    assert own.standard_error == pytest.approx(twin.standard_error, rel=0.25)


def test_a_plugin_ranks_against_the_baseline():
    terms = Terms(spec("mean_error"))
    scorer = HoldoutScorer(terms, LABELS, draw_split(terms.spec, LABELS, terms.split, b"s"), b"s")
    assert scorer.compare([scorer.rank(PREDICTIONS)], looks=1, closed=False).leader_beats_baseline


def test_a_direction_that_cannot_be_found_is_not_guessed():
    with pytest.raises(BadInput, match="higher_is_better"):
        get_metric("flat")


def test_a_plugin_that_raises_is_undefined_and_quotes_no_label():
    assert evaluate(spec("fussy"), LABELS, PREDICTIONS) is None
