"""Every type of answer comes back from code in the order in which the code was given its rows."""

import json

import numpy as np
import pytest

from emma.advice.inputs import merge_hidden_inputs
from emma.answers import TYPES, answer_type
from emma.formats.folders import zip_of
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.metrics import get_metric
from emma.models import signature_of
from emma.models.code import practise, run_code, with_environment
from emma.models.inputs import held_out_inputs, practice_inputs
from emma.scoring.evaluation import evaluate
from emma.terms import CodeTerms

pytestmark = pytest.mark.usefixtures("needs_sandbox")

ROWS = 12
SHUFFLED = np.array([7, 2, 9, 4, 0, 11])
# For each metric: the label of row `n`, and a perfect prediction, as Python.
ANSWERS = {
    "accuracy": ("'ab'[n % 2]",) * 2,
    "roc_auc": ("n % 2", "0.1 + 0.8 * (n % 2)"),
    "mae": ("n / 2",) * 2,
    "exact_match": ("f'word {n}'",) * 2,
    "sample_f1": ("['x', 'ab'[n % 2]]",) * 2,
    "span_f1": ("[[n, n + 2, 'PER']]",) * 2,
    "mrr": ("[f'd{n}']", "[f'd{n}', 'other']"),
    "dice": ("dict(size=[4, 4], counts=[n, 2, 14 - n])",) * 2,
    "json_match": ("dict(a=[n], b='x')", "dict(b='x', a=[n + 0.0])"),
    "coco_ap": (
        "[dict(bbox=[9 * n, 0, 5, 5], category_id=1)]",
        "[dict(bbox=[9 * n, 0, 5, 5], category_id=1, score=1)]",
    ),
}
BY_ID = """
import csv, json, sys
rows = csv.DictReader(open(sys.argv[1] + "/inputs.csv"))
with open(sys.argv[2], "w") as out:
    for name, n in ((row["id"], int(row["n"])) for row in rows):
        print(json.dumps(dict(id=name, prediction=ANSWER)), file=out)
"""


def code(source):
    return zip_of({"predict.py": source.encode()})


def is_perfect(source, dataset):
    rows, terms = dataset.take(SHUFFLED), with_environment(CodeTerms())
    predicted = run_code(code(source), terms, rows.spec, held_out_inputs(rows))
    perfect = answer_type(rows.spec.tasks[0]).perfect(rows.labels.values["label"])
    scores = (evaluate(rows.spec, rows.labels, p).score for p in (predicted, {"label": perfect}))
    return next(scores) == next(scores)


def test_these_cases_cover_every_type():
    assert {get_metric(name).kind for name in ANSWERS} == {each.name for each in TYPES}


@pytest.mark.parametrize("metric", ANSWERS)
def test_answers_with_ids(metric):
    label, prediction = ANSWERS[metric]
    lines = (json.dumps({"id": f"r{n}", "label": eval(label)}) for n in range(ROWS))
    plan = LabelPlan((TaskPlan("label", metric),))
    inputs = "id,n\n" + "".join(f"r{n},{n}\n" for n in range(ROWS))
    labelled = read_labels("\n".join(lines).encode(), plan)
    dataset = merge_hidden_inputs(labelled, plan, "inputs.csv", inputs.encode())
    assert is_perfect(BY_ID.replace("ANSWER", prediction), dataset)


def test_lines_without_ids_follow_the_secret_order():
    plan = LabelPlan((TaskPlan(None, "exact_match"),))
    labels, inputs = (
        "".join(f"{word} number {n}\n" for n in range(ROWS)) for word in ("out", "in")
    )
    dataset = merge_hidden_inputs(
        read_labels(labels.encode(), plan), plan, "a.txt", inputs.encode()
    )
    source = (
        "import sys; text = open(sys.argv[1] + '/inputs.txt').read()\n"
        "open(sys.argv[2], 'w').write(text.replace('in ', 'out '))"
    )
    assert is_perfect(source, dataset)
    assert held_out_inputs(dataset.take(SHUFFLED)).ids.to_list() == list("123456")


def test_conll_without_ids_follows_the_secret_order_and_can_be_practised():
    sentences = ("the O\n" * n + f"Name{n} B-PER\n\n" for n in range(1, ROWS + 1))
    dataset = read_labels("".join(sentences).encode(), LabelPlan((TaskPlan(None, "span_f1"),)))
    source = """
import sys
with open(sys.argv[2], "w") as out:
    for word in open(sys.argv[1] + "/inputs.conll").read().splitlines():
        print(word and word + (" B-PER" if word.istitle() else " O"), file=out)
"""
    assert is_perfect(source, dataset)
    made_up = practice_inputs(signature_of(dataset), lambda _: None)
    assert "64 made-up" in practise(code(source), CodeTerms(), dataset.spec, made_up).summary
