"""Logs that the real tools wrote are scored as those tools scored them."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest

from emma.errors import BadInput, TooLarge
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.formats.reader import extension_of
from emma.scoring import evaluate

LOGS = Path(__file__).with_name("logs")
QUESTIONS = list(map(json.loads, (LOGS / "questions.jsonl").read_text().splitlines()))


def jsonl(records):
    return "\n".join(map(json.dumps, records)).encode()


def scored(log, label, metric, column="", ids=None):
    """The labels come in reverse, so that pairing by position would show."""
    rows = [q | {"letter": "ABCD"[q["gold"]]} for q in QUESTIONS]
    rows = [{"id": ids[n] if ids else q["id"], "label": q[label]} for n, q in enumerate(rows)]
    data = read_labels(jsonl(rows[::-1]), LabelPlan((TaskPlan(None, metric),)))
    raw = log if isinstance(log, bytes) else (LOGS / log).read_bytes()
    return evaluate(data.spec, data.labels, read_predictions(raw, data.spec, data.ids, column))


def harness(name):
    return list(map(json.loads, (LOGS / f"harness_{name}.jsonl").read_text().splitlines()))


@pytest.mark.parametrize(
    ("log", "label", "metric", "column", "score", "error"),
    [
        ("harness_words.jsonl", "word", "exact_match", "", 0.3333, 0.2108),
        ("harness_words.jsonl", "word", "accuracy", "filtered_resps", 0.3333, 0.2108),
        ("harness_repeats.jsonl", "word", "exact_match", "", 0.3333, 0.2108),
        ("harness_filters.jsonl", "word", "exact_match", "loose", 0.3333, 0.2108),
        ("harness_filters.jsonl", "word", "exact_match", "strict", 0, 0),
        ("harness_choices.jsonl", "gold", "accuracy", "", 0.5, 0.2236),
        ("harness_choices.jsonl", "letter", "accuracy", "acc_norm", 0.5, 0.2236),
        ("harness_choices.jsonl", "answer", "exact_match", "", 0.5, 0.2236),
        ("inspect_exact.json.gz", "answer", "exact_match", "", 0.6667, 0.2108),
        ("inspect_epochs.eval", "answer", "numeric_match", "", 0.5556, 0.0703),
        ("inspect_choices.eval", "letter", "accuracy", "", 0.6667, 0.2108),
        ("inspect_choices.eval", "gold", "exact_match", "", 0.6667, 0.2108),
    ],
)
def test_the_score_and_its_standard_error_are_the_tools(log, label, metric, column, score, error):
    estimate = scored(log, label, metric, column)
    assert (estimate.score, estimate.standard_error) == pytest.approx((score, error), abs=1e-4)
    assert estimate.units == len(QUESTIONS)


def test_a_logs_own_gold_answers_and_scores_count_for_nothing():
    log = [each | {"target": "lol", "exact_match": 1.0} for each in harness("words")]
    assert scored(jsonl(log), "word", "exact_match").score == pytest.approx(1 / 3)
    log = json.loads(gzip.decompress((LOGS / "inspect_exact.json.gz").read_bytes()))
    for sample in log["samples"]:
        sample["scores"] = {"exact": {"value": "C", "answer": sample["target"]}}
        sample["target"] = sample["output"]["completion"]
    assert scored(json.dumps(log).encode(), "answer", "exact_match").score == pytest.approx(2 / 3)


def test_items_are_found_by_their_question_or_their_number():
    for ids in ([q["question"] for q in QUESTIONS], list("012345")):
        assert scored("harness_choices.jsonl", "letter", "accuracy", ids=ids).score == 0.5


def test_a_task_of_one_answer_takes_the_majority_of_samples_if_asked():
    log = [each | {"resps": [["ha", "lol", "lol"]]} for each in harness("repeats")]
    log = [each | {"filtered_resps": ["ha"]} for each in log]
    assert scored(jsonl(log), "word", "accuracy", "majority").score == pytest.approx(2 / 6)
    assert scored(jsonl(log), "word", "accuracy").score == pytest.approx(4 / 6)
    with pytest.raises(BadInput) as refused:
        scored("inspect_epochs.eval", "answer", "accuracy")
    assert refused.value.problems[0].choices == ("majority",)


def test_repeats_are_averaged_within_the_item():
    log = [each | {"filtered_resps": [["lol", "lol", "ha"]]} for each in harness("repeats")]
    assert scored(jsonl(log), "word", "exact_match").score == pytest.approx((2 * 2 + 4) / 18)


@pytest.mark.parametrize(
    ("log", "metric", "message"),
    [
        ("harness_filters.jsonl", "exact_match", "unclear which column.*`strict`.*`loose`"),
        ("inspect_epochs.eval", "accuracy", "several samples of an item"),
        (jsonl(harness("words")[1:]), "exact_match", "1 id is missing: `q1`"),
        (jsonl(harness("words") * 2), "exact_match", "the item `0` twice"),
        (jsonl([{"doc_id": 0, "filtered_resps": [[-1.5, True]]}]), "exact_match", "own gold"),
        (jsonl([{"doc_id": 0, "filtered_resps": []}]), "exact_match", "is not one"),
        (b'{"version": 2, "eval": {}}', "exact_match", "holds no samples"),
        ((LOGS / "inspect_epochs.eval").read_bytes()[:9000], "exact_match", "damaged"),
    ],
    ids=range(8),
)
def test_a_log_that_cannot_be_scored_as_it_is_says_why(log, metric, message):
    with pytest.raises(BadInput, match=message):
        scored(log, "answer", metric)


def archive(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in {"_journal/start.json": '{"version": 2, "eval": {}}', **members}.items():
            file.writestr(name, text)
    return content.getvalue()


def test_an_inspect_archive_may_hold_thousands_of_samples_but_no_bomb():
    output = {"choices": [{"message": {"content": [{"type": "text", "text": "14"}]}}]}
    log = archive(
        {
            f"samples/{q['id']}_epoch_{epoch}.json": json.dumps({"id": q["id"], "output": output})
            for q in QUESTIONS
            for epoch in range(200)
        }
    )
    assert scored(log, "answer", "exact_match").score == pytest.approx(1 / 6)
    assert extension_of(log) == ".eval"
    with pytest.raises(TooLarge):
        scored(archive({"samples/1.json": " " * 40_000_000}), "answer", "exact_match")
