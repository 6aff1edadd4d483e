from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from emma.guard.similarity import SimilarityIndex
from emma.guard.sketches import sketch
from emma.spec import Spec, Task, TaskKind
from emma.stats.figures import Figure

START = datetime(2030, 1, 1, tzinfo=UTC)
SECRET = b"s" * 32


class Watch:
    def __init__(self, kind=TaskKind.CLASS, metric="accuracy"):
        self.crowd = SimilarityIndex(Spec((Task("label", kind, metric, ("a", "b")),)), SECRET)
        self.sent = 0

    def send(self, team, values, score, at=START):
        self.sent += 1
        mark = self.crowd.sketch({"label": values})
        figure = Figure(score, (0, 1), 0.02, 0.01)
        found = self.crowd.concerns(team, mark, figure, at)
        self.crowd.add(team, f"attempt-{self.sent}", mark, at, figure)
        return found


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def flipped(rng, values, count):
    values = values.copy()
    values[rng.choice(len(values), count, replace=False)] ^= 1
    return values


@pytest.mark.parametrize("rows", [500, 2000, 100_000])
def test_near_copy_names_both_teams_and_the_original(rng, rows):
    watch, model = Watch(), rng.integers(2, size=rows)
    watch.send("other", rng.integers(2, size=rows), 0.7)
    watch.send("author", model, 0.7)
    [concern] = watch.send("copier", flipped(rng, model, rows // 100), 0.7)
    assert (concern.kind, concern.teams) == ("near_copy", ("copier", "author"))
    assert concern.attempts == ("attempt-2",)
    assert concern.evidence["share_differing"] == pytest.approx(0.01, abs=0.004)


def test_an_exact_copy_differs_by_a_plain_zero(rng):
    watch, model = Watch(), rng.integers(2, size=2000)
    watch.send("author", model, 0.7)
    [concern] = watch.send("copier", model, 0.7)
    assert "about 0.0% of answers differ" in concern.detail


def test_a_pair_of_teams_is_flagged_once_for_one_file(rng):
    watch, model = Watch(), rng.integers(2, size=2000)
    flags = [watch.send(team, flipped(rng, model, 5), 0.7) for team in "aabab"]
    assert [len(found) for found in flags] == [0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("kind", "metric", "score", "shape"),
    [
        (TaskKind.NUMBER, "rmse", 0.2, 2000),
        (TaskKind.PROBABILITY, "roc_auc", 0.8, 2000),
        (TaskKind.PROBABILITY, "log_loss", 0.6, (2000, 3)),
    ],
)
def test_jitter_and_rescaling_do_not_hide_a_copy(rng, kind, metric, score, shape):
    watch, model = Watch(kind, metric), rng.random(shape)
    watch.send("author", model, score)
    assert not watch.send("rival", model + rng.normal(0, 0.1, shape), score)
    [concern] = watch.send("copier", 0.99 * model + rng.normal(0, 1e-3, shape), score)
    assert concern.teams == ("copier", "author")


@pytest.mark.parametrize("error", [0, 0.001, 0.01, 0.3])
def test_honest_models_raise_nothing_however_strong(rng, error):
    watch, labels = Watch(), rng.integers(2, size=2000)
    for team in range(60):
        assert not watch.send(str(team), flipped(rng, labels, int(2000 * error)), 1 - error)


def test_constant_baselines_raise_nothing():
    watch = Watch()
    assert not any(watch.send(str(team), np.zeros(2000, int), 0.5) for team in range(40))


def test_a_starter_file_sent_by_many_raises_a_handful_of_flags(rng):
    watch, starter = Watch(), rng.integers(2, size=500)
    flags = [c for team in range(200) for c in watch.send(str(team), starter, 0.7)]
    assert [concern.evidence["teams"] for concern in flags] == [2, 3, 5, 9, 17, 33, 65, 129]


@pytest.mark.parametrize(("days_apart", "swarms"), [(0, [5, 10]), (2, [])])
def test_variations_on_one_file_are_a_swarm_if_the_teams_are_new(rng, days_apart, swarms):
    watch, base = Watch(), rng.integers(2, size=2000)
    flags = [
        concern
        for i in range(12)
        for concern in watch.send(
            str(i), flipped(rng, base, 40), 0.7, START + i * timedelta(days_apart)
        )
    ]
    assert [c.evidence["teams"] for c in flags if c.kind == "swarm"] == swarms


def test_a_burst_of_new_teams_that_only_guess_is_flagged(rng):
    watch = Watch()
    flags = [c for i in range(25) for c in watch.send(str(i), rng.integers(2, size=2000), 0.5)]
    assert [(c.kind, c.evidence["teams"]) for c in flags] == [("burst", 10), ("burst", 20)]


def test_a_class_with_a_few_weak_first_attempts_is_no_burst(rng):
    watch = Watch()
    scores = [0.5 if i % 10 == 9 else 0.8 for i in range(40)]
    assert not any(watch.send(str(i), rng.integers(2, size=2000), s) for i, s in enumerate(scores))


def test_a_sketch_is_small_and_depends_on_the_secret(rng):
    spec = Spec((Task("label", TaskKind.NUMBER, "mae"),))
    predictions = {"label": rng.random(200_000)}
    assert len(sketch(spec, predictions, SECRET)) < 300
    assert sketch(spec, predictions, SECRET) != sketch(spec, predictions, b"t" * 32)
