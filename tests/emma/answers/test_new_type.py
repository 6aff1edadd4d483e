"""A new answer type needs one file and its registration. This is such a file."""

import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from emma import Holdout, Policy, answers, metrics
from emma.advice import advise
from emma.answers.base import AnswerType, Items
from emma.data import ragged
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.formats.sample import sample_file
from emma.guard.similarity import SimilarityIndex
from emma.ledger.digests import pack, unpack
from emma.metrics.base import SumMetric
from emma.scoring import evaluate
from emma.spec import Option
from emma.terms import SplitPlan
from tests import world


class Tags(AnswerType):
    name, title = "tags", "some tags"

    def parse(self, value):
        tags = value.split() if isinstance(value, str) else value
        if not all(isinstance(tag, str) and tag.isalpha() for tag in tags):
            raise ValueError("Use letters alone.")
        return tuple(sorted(set(tags)))

    def read_file(self, raw, ids):
        if not raw.startswith(b"#tags\n"):
            return None
        rows = dict(line.split("=") for line in raw.decode().splitlines()[1:])
        ids = list(rows if ids is None else ids)
        return Items(ids, [rows.get(name, "") for name in ids])


class TagF(SumMetric):
    name, title, kind = "tag_f", "Tag F", "tags"
    options = (Option("scale", "Scale", {"one": "From 0 to 1", "half": "From 0 to 0.5"}),)

    def __init__(self, parameter=None):
        self.name, self.beta = f"tag_f@{parameter}", float(parameter)

    def prepare(self, labels):
        return list(map(set, labels))

    def row_statistics(self, labels, predictions):
        pairs = zip(labels, predictions, strict=True)
        return np.array([(len(gold & set(sent)), len(gold), len(sent)) for gold, sent in pairs]).T

    def score(self, totals, count):
        hits, gold, sent = totals
        scale = 0.5 if self.task.option("scale") == "half" else 1
        return scale * (1 + self.beta**2) * hits / (self.beta**2 * gold + sent)


@pytest.fixture(autouse=True)
def registered():
    answers.TYPES.append(Tags)
    metrics.METRICS.append(TagF)
    yield
    answers.TYPES.remove(Tags)
    metrics.METRICS.remove(TagF)
    metrics.installed_metric.cache_clear()


TRUTH = np.random.default_rng(0).random((600, 5)) < 0.3
PLAN = LabelPlan((TaskPlan(None, "tag_f@1"),))


def model(seed):
    return TRUTH ^ (np.random.default_rng(seed).random(TRUTH.shape) < 0.1)


def nudged(seed):
    marks = model(seed)
    marks[7, 0] ^= True
    return marks


def lists(marks):
    return [[tag for tag, marked in zip("edcba", row, strict=True) if marked] for row in marks]


def as_csv(column, marks):
    rows = (f"row-{i},{' '.join(tags)}\n" for i, tags in enumerate(lists(marks)))
    return f"id,{column}\n{''.join(rows)}".encode()


def own_format(marks):
    rows = (f"row-{i}={' '.join(tags)}\n" for i, tags in enumerate(lists(marks)) if tags)
    return f"#tags\n{''.join(rows)}".encode()


def f1(marks):
    return 2 * (marks & TRUTH).sum() / (marks.sum() + TRUTH.sum())


@pytest.mark.parametrize("file", [as_csv("prediction", model(1)), own_format(model(1))])
@pytest.mark.parametrize(("options", "scale"), [((), 1), ((("scale", "half"),), 0.5)])
def test_it_is_read_and_scored_with_its_sealed_options(file, options, scale):
    plan = LabelPlan((TaskPlan(None, "tag_f@1", options=options),))
    data = read_labels(as_csv("label", TRUTH), plan)
    estimate = evaluate(data.spec, data.labels, read_predictions(file, data.spec, data.ids))
    assert estimate.score == pytest.approx(scale * f1(model(1)))
    hits, mentions = (model(1) & TRUTH).sum(1), model(1).sum(1) + TRUTH.sum(1)
    left_out = scale * 2 * (hits.sum() - hits) / (mentions.sum() - mentions)
    assert estimate.standard_error == pytest.approx(left_out.std() * 599**0.5, rel=0.01)


def test_it_has_a_format_for_labels_a_sample_file_advice_and_a_free_check():
    data = read_labels(own_format(TRUTH), PLAN)
    assert data.labels.values["label"].tolist() == [tuple(t[::-1]) for t in lists(TRUTH) if t]
    assert advise(data, SplitPlan(0, 0, 1)) == []
    sample = read_predictions(sample_file(data.spec, data.ids), data.spec, data.ids)
    assert set(sample["label"]) == {()}
    with pytest.raises(BadInput, match=r"`a 5` for id `.*` is not some tags. Use letters alone"):
        read_predictions(f"#tags\n{data.ids[0]}=a 5".encode(), data.spec, data.ids)


def test_a_holdout_scores_audits_and_recognises_it():
    holdout = Holdout(lists(TRUTH), "tag_f@1", Policy(per_day=None), seed=0)
    first = holdout.submit(lists(model(1)))
    assert first.score == pytest.approx(f1(model(1)), abs=0.06)
    assert holdout.submit([" ".join(tags[::-1]) for tags in lists(model(1))]).looks == 1
    assert "single row" in holdout.submit(lists(nudged(1))).detail
    assert holdout.submit(lists(TRUTH)).score == 1
    holdout.promote(3)
    assert holdout.close()["team"].score == 1


def test_it_is_stored_whole_and_compared_across_teams():
    values = ragged([("a", ("b", 1)), (), "text", b"\x00", ("c", 0.5)])
    assert unpack(pack({"label": values}))["label"].tolist() == values.tolist()
    data, now = read_labels(as_csv("label", TRUTH), PLAN), datetime.now(UTC)
    index = SimilarityIndex(data.spec, b"secret")
    first, copy, other = (
        index.sketch(read_predictions(as_csv("prediction", marks), data.spec, data.ids))
        for marks in (model(1), nudged(1), model(2))
    )
    index.add("owls", "1", first, now)
    assert [concern.kind for concern in index.concerns("cats", copy, None, now)] == ["near_copy"]
    assert index.concerns("cats", other, None, now) == []


def test_the_co_steward_can_check_it():
    tags = answers.answer_type(read_labels(as_csv("label", TRUTH), PLAN).spec.tasks[0])
    assert tags.is_valid(ragged([("a", "b"), ()]), 2)
    assert not tags.is_valid(ragged([("b", "a"), ()]), 2)
    assert not tags.is_valid(ragged([5, ()]), 2)


@pytest.mark.django_db
def test_it_goes_through_custody_from_sealing_to_a_test_score():
    release = world.opened(labels=as_csv("label", TRUTH), metric="tag_f@1")
    user = world.person(team="Owls")
    scored = world.submit(user, release, own_format(model(1)))
    assert scored.figure.score == pytest.approx(f1(model(1)), abs=0.06)
    assert world.submit(user, release, own_format(nudged(1))).reason == "context"
    release = world.close(release)
    assert release.rows.get(kind="test").score == pytest.approx(f1(model(1)), abs=0.04)
    world.replay(release.benchmark)


def test_nothing_else_asks_which_type_or_metric_it_has():
    asks = re.compile(
        r"(task\w*|metric)\.(kind|metric|name) (==|!=|is|in|not in) [\"(T]|= TaskKind"
    )
    root = Path(answers.__file__).parents[2]
    sources = [path for top in ("emma", "apps") for path in (root / top).rglob("*.py")]
    sources += (root / "templates").rglob("*.html")
    outside = [path for path in sources if path.parent.name not in ("answers", "metrics")]
    assert len(outside) > 100
    assert [path for path in outside if asks.search(path.read_text())] == []
