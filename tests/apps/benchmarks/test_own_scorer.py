"""A release that is scored by the organiser's own file."""

import hashlib
import json

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone

from apps.benchmarks.custody import embedded
from apps.benchmarks.downloads import Download
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.releases import open_release
from apps.scoring.worker import work
from apps.stewardship import corrections
from apps.stewardship.models import Rotation
from apps.stewardship.rotation import NewRows, rotate
from apps.submissions.models import Job
from emma import sandbox
from emma.advice import resolution
from emma.errors import BadInput
from emma.formats.files import read_path
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.metrics.scorer import Uploaded, read_scorer
from emma.terms import Policy, SplitPlan, Terms
from tests import scorers, world

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("needs_sandbox")]

FUSSY = scorers.EXAMPLE.replace(
    "    return",
    "    assert len(labels) < 100 or (labels == predictions).mean() > 0.3, labels\n    return",
)


def opened(source):
    plan = LabelPlan((TaskPlan(None, "scorer", scorer=read_scorer(source.encode())),))
    rows = read_labels(world.labels_file(), plan)
    return open_release(
        create_benchmark(Benchmark(slug="pets", title="Pets"), rows, Terms(rows.spec))
    )


def test_it_is_carried_through_a_crash_an_outage_a_correction_and_rotation(monkeypatch):
    shown, real = [], Uploaded._numbers

    def spy(metric, data, blocks):
        shown.append(len(data["labels"]))
        return real(metric, data, blocks)

    monkeypatch.setattr(Uploaded, "_numbers", spy)
    release, ada, bob = opened(FUSSY), world.person(team="Owls"), world.person(team="Larks")
    assert Download(release, "scorer.py").read() == FUSSY.encode()

    crashed = world.submit(bob, release, world.predictions(2, accuracy=0.1))
    waiting = world.submit(ada, release, world.predictions(1), score=False)
    with monkeypatch.context() as broken:
        broken.setattr(sandbox, "why_unavailable", lambda: "The sandbox needs bubblewrap.")
        embedded.cache_clear()
        work()
        assert "no attempt is spent" in Job.objects.get(attempt=waiting).error
    Job.objects.update(available_at=timezone.now())
    work()
    verdicts = [
        e.event
        for e in release.benchmark.log.entries.order_by("index")
        if hasattr(e.event, "spent")
    ]
    assert [(v.attempt, v.spent, bool(v.figure)) for v in verdicts] == [
        (str(crashed.uid), True, False),
        (str(waiting.uid), True, True),
    ]
    assert verdicts[0].refusal.detail == "The metric is undefined for these predictions."

    draft = corrections.compare(world.fresh(release), world.corrected_file(), "Relabelled")
    corrections.go_ahead(corrections.propose(world.fresh(release), draft, None))
    work()
    rows = NewRows(world.labels_file().replace(b"row-", b"new-"))
    rotate(world.fresh(release).benchmark, rows, window_days=0)
    work()
    exact = scorers.expected(
        world.guesses(1), scorers.reserve_rows(release), world.corrected_truth()
    )
    assert release.rows.get(kind="test", attempt=waiting).score == pytest.approx(exact, abs=0.005)
    second = release.benchmark.releases.get(number=2)
    assert second.terms.spec.scorer.sha256 == hashlib.sha256(FUSSY.encode()).hexdigest()
    assert "COSTS" not in json.dumps(second.sealed)
    assert set(shown) == set(release.seal.part_rows)  # never two parts at once
    world.replay(release.benchmark)


def test_rotation_can_bring_a_scorer():
    operator = world.person()
    benchmark, client = world.opened(operator=operator).benchmark, world.browser_of(operator)

    def rotate_with(source):
        rows = world.SimpleUploadedFile("new.csv", world.labels_file().replace(b"row-", b"new-"))
        scorer = world.SimpleUploadedFile("cost.py", source.encode())
        data = {"action": "rotate", "cause": Rotation.Cause.values[1], "window": 7}
        address = reverse("rotation", args=[benchmark.slug])
        return client.post(address, {**data, "labels": rows, "scorer": scorer})

    assert "Line 1 is not Python" in rotate_with("def score(").text
    assert rotate_with(scorers.EXAMPLE).status_code == 302
    sealed = benchmark.releases.get(number=2).terms.spec.scorer
    assert sealed.sha256 == hashlib.sha256(scorers.EXAMPLE.encode()).hexdigest()


def test_a_scorer_that_fails_its_trial_is_not_blamed_on_the_labelled_file(tmp_path):
    (labels := tmp_path / "labels.csv").write_bytes(world.labels_file())
    own = read_scorer(scorers.EXAMPLE.replace("= False", "= True").encode())
    plan = LabelPlan((TaskPlan("label", "scorer", scorer=own),))
    with pytest.raises(BadInput, match=r"^The scorer fails on made-up labels"):
        read_path(labels, lambda raw: read_labels(raw, plan))


def test_the_forecast_runs_the_scorer_again_only_for_other_labels(monkeypatch):
    plan = LabelPlan((TaskPlan("label", "scorer", scorer=read_scorer(scorers.EXAMPLE.encode())),))
    rows, runs = read_labels(world.labels_file(), plan), []
    monkeypatch.setattr(Uploaded, "_numbers", lambda *given: runs.append(given))
    some, others = (rows.labels.take(np.arange(start, start + 77)) for start in (0, 1))
    resolution(rows.spec, some, SplitPlan(), Policy())
    first = len(runs)
    resolution(rows.spec, some, SplitPlan(0, 0.5, 0.5), Policy())
    assert len(runs) == first > 0
    resolution(rows.spec, others, SplitPlan(), Policy())
    assert len(runs) == 2 * first


def test_a_scorer_that_holds_the_labels_is_not_published():
    truth = {f"row-{row}": name for row, name in enumerate(world.CLASSES[world.TRUTH].tolist())}
    with pytest.raises(BadInput, match=r"scorer\.py"):
        opened(f"{scorers.EXAMPLE}\nTRUTH = {truth}")


def test_a_scorer_that_fails_on_the_real_labels_is_not_sealed_and_quotes_none():
    with pytest.raises(BadInput, match="fails on these labels") as refused:
        opened(FUSSY.replace("> 0.3", "> 1"))
    assert "dog" not in str(refused.value)
