import numpy as np
import pytest
from django.utils import timezone

from apps.scoring.worker import work
from apps.stewardship.closing import close_release
from apps.submissions.models import Job
from emma import Holdout
from emma.data import Labels
from emma.errors import BadInput, Reason
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.guard import PastAttempt
from emma.guard.distance import step_threshold
from emma.metrics import MetricChanged, check_sealed_metrics, get_metric, metric_names
from emma.scoring import HoldoutScorer, evaluate
from emma.spec import Spec, Task, TaskKind
from emma.stats.figures import Figure
from emma.stats.split import draw_split
from emma.terms import Terms
from tests import world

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

def percent_right(labels, predictions):
    return 100 * (labels == predictions).mean()

def share_wrong(labels, predictions):
    return (labels != predictions).mean()

def steps_off(labels, predictions):
    return abs(labels - predictions).mean()

def last_class_recall(labels, predictions):
    return (predictions[labels == 1] == 1).mean()

for each in percent_right, share_wrong, steps_off, last_class_recall:
    each.kind = "class"

def ranked_probability(labels, chances):
    if chances.ndim == 1:
        return ((chances - labels) ** 2).mean()
    return ((chances.cumsum(1) - (labels[:, None] <= range(chances.shape[1]))) ** 2).mean()

ranked_probability.kind = "probability"

def minus_mean_error(labels, predictions):
    return -mean_error(labels, predictions)
"""
rng = np.random.default_rng(0)
LABELS = Labels({"label": rng.normal(size=4000)})
PREDICTIONS = {"label": LABELS.values["label"] + rng.normal(0, 0.5, 4000)}


@pytest.fixture(autouse=True)
def installed(install_metrics):
    install_metrics(SOURCE)


def spec(metric, environments=()):
    return Spec((Task("label", TaskKind.NUMBER, metric),), environments)


def test_a_plain_function_is_a_metric_and_its_direction_is_found():
    assert "mean_error" in metric_names()
    assert not get_metric("mean_error").higher_is_better
    assert get_metric("hit_rate").higher_is_better
    assert get_metric("hit_rate").kind == TaskKind.CLASS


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


def test_a_holdout_hands_a_plugin_class_indexes():
    labels = ["ham", "spam"] * 100
    assert Holdout(labels, "last_class_recall").submit(["spam"] * 200).score == 1
    assert Holdout(labels, "last_class_recall").submit(["eggs"] * 200).score == 0
    holdout = Holdout([10, 20, 30] * 100, "steps_off", split=(0, 0, 1))
    holdout.submit([30] * 300)
    assert holdout.close()["team"].score == 1


def as_file(column, values):
    return "\n".join([f"id,{column}", *(f"r{i},{v}" for i, v in enumerate(values))]).encode()


def read(labels, metric, **plan):
    return read_labels(as_file("label", labels), LabelPlan((TaskPlan(None, metric, **plan),)))


def test_a_file_with_rare_classes_does_not_hand_a_plugin_hashes_unasked():
    with pytest.raises(BadInput, match="needs a list of the classes"):
        read("abc", "hit_rate")
    assert read("abc", "hit_rate", open_answers=True).spec.tasks[0].classes == ()


@pytest.mark.parametrize("metric", ["steps_off", "ranked_probability"])
def test_the_order_of_named_classes_is_asked_for_where_it_matters(metric):
    scale = ("low", "medium", "high")
    with pytest.raises(BadInput, match="order of the classes"):
        read(scale * 10, metric)
    with pytest.raises(BadInput, match="order of the classes"):
        Holdout(scale * 10, metric)
    assert read(scale * 10, metric, classes=scale).spec.tasks[0].classes == scale
    assert read([10, 2, 1] * 10, metric).spec.tasks[0].classes == ("1", "2", "10")
    assert read(scale * 10, "hit_rate").spec.tasks[0].classes == ("high", "low", "medium")


def test_an_ordinal_metric_scores_in_the_declared_order():
    data = read(["low", "medium", "high"] * 10, "steps_off", classes=("low", "medium", "high"))
    predictions = read_predictions(as_file("prediction", ["medium"] * 30), data.spec, data.ids)
    assert evaluate(data.spec, data.labels, predictions).score == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("metric", "scores", "twin", "twins_scores"),
    [
        ("hit_rate", (0.6, 0.95), "accuracy", (0.6, 0.95)),
        ("percent_right", (60, 95), "accuracy", (0.6, 0.95)),
        ("share_wrong", (0.4, 0.05), "accuracy", (0.6, 0.95)),
        ("mean_error", (0.4, 0.05), "mae", (0.4, 0.05)),
        ("minus_mean_error", (-0.4, -0.05), "mae", (0.4, 0.05)),
    ],
)
def test_the_audit_reads_a_plugins_score_as_it_reads_its_twins(metric, scores, twin, twins_scores):
    values = np.arange(4000) % 2

    def threshold(name, scores):
        task = Task("label", get_metric(name).kind, name)
        figures = [Figure(score, (score, score), 0.01, 0.01) for score in scores]
        history = [PastAttempt(1, lambda: {"label": values}, figure) for figure in figures]
        found = step_threshold(Spec((task,)), task, values, history)
        return found.rows, found.movement

    assert threshold(metric, scores) == pytest.approx(threshold(twin, twins_scores))


def test_the_sealed_identity_follows_the_code_and_not_its_line_ends(install_metrics):
    sealed = read("ab" * 10, "hit_rate").spec
    install_metrics(SOURCE.replace("\n", "\r\n"))
    check_sealed_metrics(sealed)
    for change in {"source": SOURCE + "# more"}, {"source": SOURCE, "helper": "X = 2"}:
        install_metrics(**change)
        with pytest.raises(MetricChanged, match="`hit_rate` is not the one that was sealed"):
            check_sealed_metrics(sealed)
    install_metrics("def other(labels, predictions): pass")
    with pytest.raises(MetricChanged, match="missing"):
        check_sealed_metrics(sealed)
    check_sealed_metrics(spec("mean_error"))  # sealed before there were identities


@pytest.mark.django_db
def test_a_server_with_other_code_stops_and_spends_nothing(install_metrics):
    release, user = world.opened(metric="hit_rate"), world.person(team="Owls")
    waiting = world.submit(user, release, world.predictions(1), score=False)
    install_metrics(
        SOURCE.replace("(labels == predictions).mean()", "(labels != predictions).mean()")
    )

    refusal = world.submit(user, release, world.predictions(2))
    assert refusal.reason is Reason.SERVER
    assert "not the one that was sealed" in refusal.detail
    with pytest.raises(MetricChanged):
        close_release(release)
    for _ in range(7):
        Job.objects.update(available_at=timezone.now())
        work()
    assert "not the one that was sealed" in Job.objects.get(attempt=waiting).error
    assert not release.rows.exists()

    install_metrics(SOURCE)
    Job.objects.update(available_at=timezone.now())
    work()
    assert release.attempts.count() == 1
    assert world.close(release).rows.get(kind="test").score == pytest.approx(0.75, abs=0.06)
