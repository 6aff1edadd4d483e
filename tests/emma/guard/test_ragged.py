"""The query audit and the cross-team flags see through changes that a metric ignores."""

from datetime import UTC, datetime

import numpy as np
import pytest

from emma import Holdout
from emma.guard.similarity import SimilarityIndex
from emma.review import review
from emma.terms import Policy
from tests.emma.answers import fields as f
from tests.emma.answers.fields import TRUTH

WORDS = np.random.default_rng(0).choice(list("bcdefghk"), (2, f.ROWS, 4))


def by_image(objects):
    return [[o for o in objects if o["image_id"] == image["id"]] for image in TRUTH["images"]]


def lists(seed):
    return [list(row) for row in f.results(seed).values()]


def split_runs(mask):
    return " ".join(f"{pixel + 1} 1" for pixel in np.flatnonzero(mask.ravel("F"))[::-1])


def rescaled(objects):
    unscored = {"category_id": 99, "score": 0.9, "bbox": [1, 1, 5, 5]}
    faint = {"category_id": 1, "score": 1e-6, "bbox": [1, 1, 5, 5]}
    moved = (o | {"score": o["score"] / 2, "bbox": np.add(o["bbox"], 1e-5)} for o in objects)
    return [*moved, unscored, faint]


GRADES = f.judgements(0).values()
# The labels, a model, another answer for one row, and a change that hardly moves the score.
CASES = {
    "token_f1": (
        list(map(" ".join, WORDS[0])),
        list(map(" ".join, WORDS[1])),
        "z",
        lambda t: f"The {t.upper()}!",
    ),
    "sample_f1": (f.label_sets(0), f.label_sets(1), list("abcdef"), lambda s: s[::-1] * 2),
    "span_f1": (f.tags(0), f.tags(1), ["B-LOC"] * 3, lambda t: [t[0].replace("B-", "I-"), *t[1:]]),
    "ndcg@10": (list(GRADES), lists(1), list("zyxwvutsrq"), lambda d: d[:10] + d[:9:-1]),
    "map": (list(GRADES), lists(1), list("zyxwvutsrq"), lambda d: [*d, "unjudged"]),
    "recall@20": (list(GRADES), lists(1), ["d1"], lambda d: d[:20][::-1]),
    "dice": (f.pixels(0), list(f.pixels(1)), np.ones((7, 5)), split_runs),
    "coco_ap": (
        by_image(TRUTH["annotations"]),
        by_image(f.detections(TRUTH, 1)),
        [{"category_id": 1, "score": 0.8, "bbox": [2, 2, 9, 9]}],
        rescaled,
    ),
}


@pytest.mark.parametrize("metric", CASES)
def test_a_one_row_probe_is_refused_however_it_is_disguised(metric):
    labels, model, other, disguise = CASES[metric]
    holdout, probe = Holdout(labels, metric, Policy(None), seed=0), [other, *model[1:]]
    assert holdout.submit(model).refusal is None
    for attempt in probe, list(map(disguise, probe)):
        assert holdout.submit(attempt).refusal.evidence["pattern"] == "one_row"
    assert holdout.submit(model[::-1]).refusal is None


@pytest.mark.parametrize("metric", CASES)
def test_a_file_that_answers_one_row_is_refused(metric):
    labels, _, other, _ = CASES[metric]
    result = Holdout(labels, metric, seed=0).submit([other] + [""] * (f.ROWS - 1))
    assert result.refusal.evidence["pattern"] == "near_constant"


@pytest.mark.parametrize("image", range(4))
def test_one_images_scores_cannot_hide_among_rescaled_ones(image):
    labels, model, *_ = CASES["coco_ap"]
    holdout = Holdout(labels, "coco_ap", Policy(None), seed=0)
    holdout.submit(model)
    probe = [[o | {"score": o["score"] ** 3 / o["category_id"]} for o in row] for row in model]
    row = [at for at, objects in enumerate(model) if objects][image]
    probe[row] = [o | {"score": o["score"] + 5} for o in probe[row]]
    assert holdout.submit(probe).refusal.evidence["pattern"] == "one_row"
    rescored = [[o | {"score": 1 - o["score"]} for o in row] for row in model]
    assert holdout.submit(rescored).refusal is None


@pytest.mark.parametrize("metric", ["exact_match", "mrr@10"])
def test_one_right_answer_among_junk_shows_only_now_and_then(metric):
    labels = [f"right{row}" for row in range(120)]
    holdout = Holdout(labels, metric, Policy(None, None), split=(0.9, 0, 0.1), seed=0)
    shown = {0: [], 1: []}
    for turn in range(60):
        junk = [f"junk{turn}x{row}" for row in range(120)]
        result = holdout.submit(labels[: turn % 2] + junk[turn % 2 :])
        shown[turn % 2].append((result.score, result.interval))
    assert {score for score, _ in shown[0]} == {0}
    assert 8 <= sum(figure in shown[0] for figure in shown[1]) <= 24
    assert np.mean([score for score, _ in shown[1]]) == pytest.approx(1 / 108, abs=0.004)


def test_endless_small_steps_cannot_hide_past_the_cutoff():
    labels, model, other, _ = CASES["ndcg@10"]
    holdout, refused = Holdout(labels, "ndcg@10", Policy(None), seed=0), 0
    for step in range(0, 40, 2):
        rows = [[*row, f"junk-{step}"] for row in model]
        rows[step : step + 2] = other, other
        refused += bool(holdout.submit(rows).refusal)
    assert refused >= 9


def test_a_copy_with_other_scores_and_another_tail_is_flagged():
    dataset = f.labelled(f.qrels(f.judgements(0, 400)), "ndcg@10")
    found = {q: {d: 99 - at for at, d in enumerate(row)} for q, row in f.results(1, 400).items()}
    copy = {q: {d: s / 7 for d, s in list(row.items())[:15]} for q, row in found.items()}
    index, now = SimilarityIndex(dataset.spec, b"secret"), datetime.now(UTC)
    first, second, unrelated = (
        index.sketch(f.read(dataset, f.run(run)).predictions)
        for run in (found, copy, f.results(2, 400))
    )
    index.add("owls", "1", first, now)
    assert [concern.kind for concern in index.concerns("cats", second, None, now)] == ["near_copy"]
    assert not index.concerns("cats", unrelated, None, now)


@pytest.mark.parametrize(
    ("folder", "labels", "metric"),
    [
        ("wnut17", "labels.conll", "span_f1"),
        ("robust03", "qrels.txt", "map"),
        ("coco100", "labels.json", "coco_ap"),
    ],
)
def test_no_real_file_is_refused(shared, folder, labels, metric):
    dataset = f.labelled((shared / "data" / folder / labels).read_bytes(), metric)
    files = sorted((shared / "data" / folder / "predictions").iterdir())
    looks = [(path.name, f.read(dataset, path.read_bytes()).predictions) for path in files]
    assert not any(each.reason for each in review(dataset.spec, dataset.labels, looks).attempts)
