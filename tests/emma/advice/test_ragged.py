"""Labels that are texts, lists, masks or boxes are found in whatever is to be published."""

import gzip
import json

import numpy as np
import pytest

from emma.advice.publishing import check_files, check_rows
from tests.emma.answers import fields as f
from tests.emma.answers.fields import encoded, labelled, table

JUDGED, TRUTH, SETS = f.judgements(0), f.annotations(0), f.label_sets(0)
RUNS = list(map(f.kaggle_runs, f.pixels(0)))
WORDS = np.random.default_rng(0).choice([f"word{n}" for n in range(500)], (4, f.ROWS, 9))
FIRST, SECOND, SOURCE, OTHER = ([" ".join(row) for row in each] for each in WORDS)
IDS = [f"row-{7 * row}" for row in range(f.ROWS)]


def records(**columns):
    rows = zip(IDS, *columns.values(), strict=True)
    return "\n".join(json.dumps(dict(zip(["id", *columns], row, strict=True))) for row in rows)


def long_form(queries):
    rows = (f"{q},{d},{g}\n" for q, each in queries.items() for d, g in each.items())
    return "qid,doc,rel\n" + "".join(rows)


LABELS = {
    "span_f1": f.conll(f.tags(0)),
    "ndcg@10": f.qrels(JUDGED),
    "coco_mask_ap": TRUTH,
    "sample_f1": table(map(" ".join, SETS), "label"),
    "dice": table(RUNS, "label"),
    "bleu": "\n".join(FIRST),
    "token_f1": records(label=list(zip(FIRST, SECOND, strict=True))),
}
LEAKS = [
    *LABELS.items(),
    ("span_f1", f.conll(f.tags(5), "train") + f.conll(f.tags(0)[:20], gap=" NN ")),
    ("ndcg@10", gzip.compress(encoded(f.qrels(f.judgements(1, first=1000) | JUDGED)))),
    ("ndcg@10", f.qrels(dict(list(JUDGED.items())[:6]))),
    ("ndcg@10", f.run(JUDGED)),
    ("ndcg@10", JUDGED),
    ("ndcg@10", long_form(JUDGED)),
    ("coco_mask_ap", TRUTH | {"annotations": TRUTH["annotations"][::-1], "categories": []}),
    ("sample_f1", records(topics=[row[::-1] for row in SETS])),
    (
        "sample_f1",
        "id,tag\n" + "".join(f"{i},{t}\n" for i, r in zip(IDS, SETS, strict=True) for t in r),
    ),
    ("dice", records(shape=list(map(f.coco_runs, f.pixels(0))))),
    ("bleu", "\n".join(OTHER + FIRST[::-1])),
    ("bleu", "\n".join(map("\t".join, zip(SOURCE, FIRST, strict=True)))),
    ("token_f1", records(hint=[text.upper() for text in SECOND])),
]
HARMLESS = [
    ("span_f1", f.conll(f.tags(5), "train")),
    ("span_f1", f.conll([["O"] * len(row) for row in f.tags(0)])),
    ("ndcg@10", f.qrels(f.judgements(1, first=1000))),
    ("ndcg@10", f.run(f.results(1))),
    ("ndcg@10", "".join(f"{query}\t{text}\n" for query, text in zip(JUDGED, SOURCE, strict=True))),
    ("coco_mask_ap", f.annotations(1, first=5000)),
    ("coco_mask_ap", {"images": TRUTH["images"], "categories": TRUTH["categories"]}),
    ("sample_f1", table(map(" ".join, f.label_sets(1)), "label", "train")),
    ("sample_f1", table(map(" ".join, f.label_sets(1)))),
    ("dice", table(["1 1"] * f.ROWS)),
    ("bleu", "\n".join(f"{text} in {day} days" for day, text in enumerate(SOURCE))),
    (
        "token_f1",
        records(context=[f"{a} {b} {c}" for a, b, c in zip(SOURCE, FIRST, OTHER, strict=True)]),
    ),
]


def findings(metric, file):
    return check_files([labelled(LABELS[metric], metric)], [("download", encoded(file))])


@pytest.mark.parametrize(("metric", "file"), LEAKS, ids=lambda value: str(value)[:14])
def test_a_download_with_the_labels_is_refused(metric, file):
    assert findings(metric, file).leaks


@pytest.mark.parametrize(("metric", "file"), HARMLESS, ids=lambda value: str(value)[:14])
def test_inputs_training_data_and_baselines_pass(metric, file):
    found = findings(metric, file)
    assert found.leaks + found.unchecked == ()


def test_some_of_each_querys_judgements_need_a_persons_word():
    some = {query: dict(list(grades.items())[:3]) for query, grades in JUDGED.items()}
    assert findings("ndcg@10", f.qrels(some)).unchecked


@pytest.mark.parametrize("metric", LABELS)
def test_the_ids_and_inputs_of_each_field_may_be_published(metric):
    found = check_rows(labelled(LABELS[metric], metric))
    assert found.leaks + found.unchecked == ()
