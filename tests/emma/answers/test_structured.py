"""Sets, spans, rankings, masks and boxes score as their fields' own libraries score them."""

import copy
import csv
import gzip
import json
import re

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2, IOBES
from sklearn import metrics as sklearn
from sklearn.preprocessing import MultiLabelBinarizer

from emma import Holdout
from emma.answers import answer_type, draft_task
from emma.data import ragged
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.sample import sample_file
from emma.ledger.digests import pack, unpack
from emma.metrics import get_metric
from emma.metrics.base import Rows
from emma.scoring import evaluate
from tests.emma.answers import fields as f
from tests.emma.answers.fields import FILES, TRUTH, labelled, read, score, table


@pytest.mark.parametrize(
    ("folder", "labels"),
    [("wnut17", "labels.conll"), ("robust03", "qrels.txt"), ("coco100", "labels.json")],
)
def test_real_files_get_their_published_scores(shared, folder, labels):
    folder = shared / "data" / folder
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        family = "coco_mask_ap" if row["team"] == "masks" else "coco_ap"
        for column in list(row)[2:]:
            metric = {"ap": family, "ap50": f"{family}@0.5"}.get(column, column)
            files = (folder / labels).read_bytes(), (folder / row["file"]).read_bytes()
            assert score(*files, metric) == pytest.approx(float(row[column]), abs=1e-9)


@pytest.mark.parametrize(
    ("metric", "reference", "average"),
    [
        ("sample_f1", sklearn.f1_score, "samples"),
        ("jaccard", sklearn.jaccard_score, "samples"),
        ("micro_f1", sklearn.f1_score, "micro"),
        ("macro_f1", sklearn.f1_score, "macro"),
    ],
)
@given(seed=st.integers(0, 10**6), rows=st.integers(3, 30))
@settings(max_examples=10, derandomize=True, deadline=None)
def test_sets_score_as_in_scikit_learn_with_weights(metric, reference, average, seed, rows):
    true, guess = ([["a", "b"], *f.label_sets(each, rows)] for each in (seed, seed + 1))
    weights = np.random.default_rng(seed).random(rows + 1)
    matrices = map(MultiLabelBinarizer().fit(true + guess).transform, (true, guess))
    expected = reference(*matrices, average=average, sample_weight=weights, zero_division=0)
    ours = get_metric(metric, "set")
    found = ours.measure(ours.prepare(true), ragged(map(tuple, guess)), Rows(weights))
    assert found.score == pytest.approx(expected)


@pytest.mark.parametrize(
    "written",
    [", ".join, "|".join, str, lambda s: str(np.array(s)), lambda s: " ".join(s[::-1] * 2).upper()],
)
def test_a_set_may_be_written_in_any_usual_way(written):
    labels, predictions = FILES["sample_f1"]
    expected = score(labels, predictions, "macro_f1", "set")
    assert score(labels, table(map(written, f.label_sets(1))), "macro_f1", "set") == expected


def test_a_label_may_hold_spaces_where_another_mark_parts_the_set():
    labels = table(["New York|Rome", "Rome"], "label")
    lists = [{"id": "row-0", "prediction": ["rome", "New York"]}, {"id": "row-7", "prediction": []}]
    assert score(labels, lists, "jaccard") == 0.5
    assert score(labels, table(["Rome, New York", "New York"]), "jaccard") == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_spans_score_as_in_seqeval(seed):
    iobes = ("O", "O", "B-A", "I-A", "E-A", "S-A", "B-B", "I-B", "E-B")
    true, guess = f.tags(seed, choices=iobes), f.tags(seed + 9, choices=iobes)
    expected = seqeval.f1_score(true, guess)
    assert score(f.conll(true), f.conll(guess, gap=" "), "span_f1") == pytest.approx(expected)
    guess = [[*row[:2], *other[2:]] for row, other in zip(guess, true, strict=True)]
    strict = score(f.conll(true), f.conll(guess), "span_f1", stray_tags="iobes")
    assert strict == pytest.approx(seqeval.f1_score(true, guess, mode="strict", scheme=IOBES))
    true, guess = f.tags(seed), f.tags(seed + 9)
    strict = score(f.conll(true), f.conll(guess), "span_f1", stray_tags="ignore")
    assert strict == pytest.approx(seqeval.f1_score(true, guess, mode="strict", scheme=IOB2))


def test_conll_as_teams_send_it_reads_as_a_clean_file_does():
    labels, clean = FILES["span_f1"]
    expected = score(labels, clean, "span_f1")
    for file in (
        "\ufeff-DOCSTART- -X- O\n\n# sent_id = 1\n" + clean.replace("\n", "\r\n").rstrip(),
        f.conll(f.tags(1), gap=" NN O ").replace("\n\n", "\n \n\n"),
        "\n\n".join(map("\n".join, f.tags(1))),
        clean.lower().encode("utf-16"),
        re.sub(r"(?<=\S)\n", "\t0.93\n", clean),
        "\n".join(map(" ".join, f.tags(1))),
        f.tags(1),
        f.conll(f.tags(1), gap=" NN B-NP O "),
    ):
        assert score(labels, file, "span_f1") == expected


def test_tokens_and_tags_are_found_among_other_columns():
    def columns(line):
        sentences = (
            "".join(line.format(n=at + 1, word=f"w{row}x{at}", tag=tag) for at, tag in enumerate(s))
            for row, s in enumerate(f.tags(0))
        )
        return "".join(f"# text = O so\n{sentence}\n" for sentence in sentences)

    clean = labelled(f.conll(f.tags(0)), "span_f1")
    for line in "{n}\t{word}\t{tag}\t-\t-\n", "{n} {word} {tag}\n", "{word} NN B-NP {tag}\n":
        dataset = labelled(columns(line), "span_f1")
        assert dataset.features.equals(clean.features)
        assert list(dataset.labels.values["label"]) == list(clean.labels.values["label"])
    for line in "{n} {word} {tag} O\n", "{word} {tag} B-PER\n":
        with pytest.raises(BadInput, match="Two columns of tags"):
            labelled(columns(line), "span_f1")


def test_a_table_with_no_header_and_as_many_tags_in_each_row_is_not_conll():
    rows = "".join(f"{row}\tO B-PER I-PER\n" for row in range(9))
    assert score("id\tlabel\n" + rows, rows, "span_f1") == 1


def test_a_run_of_ms_marco_is_ordered_by_its_ranks():
    qrels = "7\t0\t51\t1\n8\t0\t60\t1\n"
    run = "7\t50\t1\n7\t51\t2\n8\t60\t1\n8\t61\t2\n"
    assert score(qrels, run, "mrr@10") == 0.75
    with pytest.raises(BadInput, match="does not number"):  # these may be scores
        score(qrels, "7\t50\t2\n7\t51\t1\n", "mrr@10")


def test_records_of_masks_keep_their_other_columns():
    records = (
        {"id": row, "file": f"{row}.png", "patient": row // 3, "label": f.coco_runs(mask)}
        for row, mask in enumerate(f.pixels(0))
    )
    plan = LabelPlan((TaskPlan(None, "dice"),), features=("file",), group="patient")
    raw = "\n".join(map(json.dumps, records)).encode()
    dataset = read_labels(raw, plan)
    assert dataset.features.to_dict(as_series=False) == {"file": [f"{n}.png" for n in range(60)]}
    assert len(set(dataset.labels.groups)) == 20
    assert labelled(raw, "dice").features is None


def test_the_interval_of_ap_allows_for_its_bias_on_few_images():
    rng, labels, found = np.random.default_rng(0), [], []
    for _ in range(1500):
        box = {"category_id": int(rng.integers(8)), "bbox": [0, 0, 9, 9]}
        labels.append([box])
        found.append([box | {"bbox": [x, 0, 9, 9], "score": rng.random()} for x in (0, 20, 40)])
    answers = answer_type(draft_task("label", "coco_ap@0.5"))
    labels, found = ragged(map(answers.parse_label, labels)), ragged(map(answers.parse, found))

    def measure(rows):
        return answers.metric.measure(answers.metric.prepare(labels[rows]), found[rows])

    whole, parts = measure(slice(None)), [measure(slice(at, at + 75)) for at in range(0, 1500, 75)]
    bias = np.mean([part.score for part in parts]) - whole.score
    assert bias > 0.05
    assert bias < np.mean([part.unseen for part in parts]) < 2 * bias
    assert whole.unseen < bias / 2


def test_altered_tokens_are_reported_but_a_wrong_order_or_length_is_refused():
    dataset, clean = labelled(FILES["span_f1"][0], "span_f1"), FILES["span_f1"][1]
    assert "tokens differ" in read(dataset, f.conll(f.tags(1), word="v")).read_as
    with pytest.raises(BadInput, match="order is wrong"):
        read(dataset, "\n\n".join(clean.strip().split("\n\n")[::-1]))
    with pytest.raises(BadInput, match="more or fewer tags"):
        read(dataset, clean.partition("\n")[2])
    with pytest.raises(BadInput, match="names that no label has"):
        read(dataset, clean.replace("PER", "0").replace("LOC", "1"))


@pytest.mark.parametrize(
    ("metric", "measure", "level"),
    [
        ("ndcg@10", "ndcg_cut_10", 1),
        ("ndcg", "ndcg", 1),
        ("map", "map", 1),
        ("map", "map", 2),
        ("map@5", "map_cut_5", 1),
        ("mrr", "recip_rank", 3),
        ("recall@20", "recall_20", 1),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_rankings_score_as_in_trec_eval(metric, measure, level, seed):
    judged, found = f.judgements(seed), f.results(seed + 9)
    each = pytrec_eval.RelevanceEvaluator(judged, {measure}, level).evaluate(found)
    expected = np.mean([query[measure] for query in each.values()])
    options = {"relevance": str(level)} if level > 1 else {}
    assert score(f.qrels(judged), f.run(found), metric, **options) == pytest.approx(expected)
    assert score(json.dumps(judged, indent=1), found, metric, **options) == pytest.approx(expected)


def test_a_score_of_minus_zero_ties_with_zero():
    assert score("1 0 b 1\n", "1 Q0 a 1 0.0 me\n1 Q0 b 2 -0.0 me\n", "mrr") == 1


def test_map_at_a_cutoff_divides_as_the_field_of_the_labelled_file_does():
    lists, guess = table(["1 2 3 4", "5"], "label"), table(["1 1 2", "9 5"])
    assert score(lists, guess, "map@3") == pytest.approx(((1 + 2 / 3) / 3 + 1 / 2) / 2)
    as_trec = score(lists, guess, "map@3", map_divisor="trec")
    assert as_trec == pytest.approx(((1 + 2 / 3) / 4 + 1 / 2) / 2)
    assert labelled(FILES["ndcg@10"][0], "map@3").spec.tasks[0].option("map_divisor") == "trec"


def test_a_run_may_be_spaced_any_way_and_leave_out_or_add_queries():
    labels, clean = FILES["ndcg@10"]
    untidy = "\ufeff# a run\n\n" + clean.replace(" ", " \t ").replace("\n", " \r\n\r\n  ")
    assert score(labels, gzip.compress(untidy.encode()), "map") == score(labels, clean, "map")
    assert score(*(each.replace("\n", "\r") for each in (labels, clean)), "map") == score(
        labels, clean, "map"
    )
    file = read(labelled(labels, "map"), clean.replace("303 Q0", "7 Q0"))
    assert "score zero: `303`" in file.read_as
    assert "not scored: `7`" in file.read_as


@pytest.mark.parametrize("metric", ["dice", "iou"])
def test_masks_score_as_their_pixels_do(metric):
    true, guess = f.pixels(0), f.pixels(1)
    true[:9] = guess[5:12] = False
    reference = sklearn.f1_score if metric == "dice" else sklearn.jaccard_score
    flat = (each.reshape(f.ROWS, -1) for each in (true, guess))
    expected = reference(*flat, average="samples", zero_division=1)
    labels = table(map(f.kaggle_runs, true), "label")
    runs = [{"id": f"row-{7 * i}", "mask": f.coco_runs(each)} for i, each in enumerate(guess)]
    for file in table(map(f.kaggle_runs, guess)), runs, "\n".join(map(json.dumps, runs)):
        assert score(labels, file, metric) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "form"), [("coco_ap", "bbox"), ("coco_mask_ap", "segmentation")]
)
@pytest.mark.parametrize("seed", range(3))
def test_objects_score_as_in_pycocotools(metric, form, seed):
    truth = f.annotations(seed, 12)
    found = f.detections(truth, seed, form)
    found += found[:1] * 110  # more than COCO scores
    coco = COCO()
    coco.dataset = copy.deepcopy(truth)
    coco.createIndex()
    theirs = COCOeval(coco, coco.loadRes(copy.deepcopy(found)), form[:4])
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    ours = [score(truth, found, metric + at) for at in ("", "@0.5", "@0.75")]
    assert ours == pytest.approx(theirs.stats[:3], abs=1e-12)


@pytest.mark.parametrize("metric", FILES)
def test_the_sample_file_is_legal_and_wrong_and_answers_survive_custody(metric):
    dataset = labelled(FILES[metric][0], metric)
    spec, labels, answers = dataset.spec, dataset.labels, answer_type(dataset.spec.tasks[0])
    empty = read(dataset, sample_file(spec, dataset.ids)).predictions
    assert evaluate(spec, labels, empty).score == 0
    assert evaluate(spec, labels, {"label": answers.perfect(labels.values["label"])}).score > 0.85
    given = read(dataset, FILES[metric][1]).predictions
    assert answers.is_valid(unpack(pack(given))["label"], f.ROWS)
    assert evaluate(spec, labels, unpack(pack(given))) == evaluate(spec, labels, given)


def _result(**fields):
    return [{"image_id": 900, "category_id": 1, "score": 1, "bbox": [0, 0, 1, 1]} | fields]


def _runs(counts, size=(f.SIDE, f.SIDE)):
    return _result(segmentation={"size": size, "counts": counts})


@pytest.mark.parametrize(
    ("metric", "file", "cause"),
    [
        ("ndcg@10", "300 Q0 d1 1 0.5 me\n300 Q0 d1 2 0.4 me\n", "repeats"),
        ("ndcg@10", "300 Q0 d1 1 0.5 me\n\n300 Q0 d2 2 nan me\n", "(?i)line 3.*no number"),
        ("ndcg@10", "300 Q0 New York 1 0.5 me\n", "no number as its rank"),
        ("ndcg@10", "300 Q0 d1 1 0.5" + " x" * 9999, "first line is longer"),
        ("ndcg@10", "1 Q0 d1 1 0.5 me\n", "None of the run's queries"),
        ("ndcg@10", f.qrels(f.judgements(0)), "are TREC qrels"),
        ("ndcg@10", f.run({300: dict.fromkeys(range(10_001), 1)}), "at most 10,000"),
        ("sample_f1", table(["0 1 0 1"] * f.ROWS), "Name the labels"),
        ("sample_f1", table(["3 7"] * f.ROWS), "names that no label has"),
        ("span_f1", "a O\nb O\nc PERSON\n", "does not end in a tag"),
        ("dice", table(["1 2 3"] * f.ROWS), "pairs of whole numbers"),
        ("dice", table(["0 5"] * f.ROWS), "counted from 1"),
        ("dice", table([f"1 {2**62}"] * f.ROWS), "within 2,147,483,647 pixels"),
        ("coco_ap", _result(image_id=1), "`1` is unknown"),
        ("coco_ap", _result(score=None), "a `score`"),
        ("coco_ap", _result(bbox=[0, 0, -1, 1e300]), "not negative"),
        ("coco_ap", _result() * 10_001, "at most 10,000 objects"),
        ("coco_ap", json.dumps(_result())[:-9], "not COCO's JSON"),
        ("coco_mask_ap", _result(), "`segmentation`"),
        ("coco_mask_ap", _result(segmentation=[[0, 0, 1e9, 0, 0, 1e9]]), "`size` and `counts`"),
        ("coco_mask_ap", _runs("o" * 50), "add up"),
        ("coco_mask_ap", _runs([2**62, 2**62, -(2**63), 576]), "add up"),
        ("coco_mask_ap", _runs([1, 2], (10**6, 10**6)), "at most 2,147,483,647"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_or_huge_file_is_refused_with_its_cause(metric, file, cause):
    with pytest.raises(BadInput, match=cause):
        read(labelled(FILES[metric][0], metric), file)


def test_a_polygon_that_would_exhaust_native_code_is_refused():
    truth = f.annotations(0, 5)
    truth["annotations"][0]["segmentation"] = [[0, 0, 9e5, 0, 0, 9e5]]
    with pytest.raises(BadInput, match="outline of at most"):
        labelled(truth, "coco_mask_ap")


ATOMS = st.one_of(
    st.integers(), st.floats(), st.text("01 B-[]{\n", max_size=6), st.binary(max_size=40), st.none()
)
KEYS = st.sampled_from(["size", "counts", "bbox", "score", "category_id", "annotations", "place"])


@pytest.mark.parametrize("metric", FILES)
@given(
    st.recursive(ATOMS, lambda v: st.lists(v).map(tuple) | st.dictionaries(KEYS, v), max_leaves=6)
)
@settings(max_examples=25, derandomize=True, deadline=None)
def test_whatever_passes_as_an_answer_is_stored_in_one_form(metric, value):
    answers = answer_type(draft_task("label", metric))
    try:
        parsed = answers.parse(value)
    except (ValueError, TypeError):
        return
    assert answers.is_valid(ragged([parsed]), 1)


def _by_image(objects):
    return [[o for o in objects if o["image_id"] == image["id"]] for image in TRUTH["images"]]


@pytest.mark.parametrize(
    ("metric", "labels", "guess"),
    [
        ("sample_f1", [set(row) for row in f.label_sets(0)], f.label_sets(1)),
        ("jaccard", f.pixels(0)[:, 0], f.pixels(1)[:, 0].astype(int)),
        ("span_f1", f.tags(0), [[(0, 1, "PER")]] * f.ROWS),
        ("ndcg@10", list(f.judgements(0).values()), list(f.results(1).values())),
        ("mrr", np.arange(f.ROWS) % 5, np.random.default_rng(0).random((f.ROWS, 9)).argsort()),
        ("dice", f.pixels(0), list(f.pixels(1))),
        ("coco_ap", _by_image(TRUTH["annotations"]), _by_image(f.detections(TRUTH, 1))),
    ],
)
def test_a_holdout_takes_each_type_as_python_holds_it(metric, labels, guess):
    holdout = Holdout(labels, metric, seed=0)
    assert holdout.submit(guess).interval[1] > 0
    assert 0 < holdout.close()["team"].score < 1


def test_the_published_inputs_are_the_tokens_or_the_images_without_labels():
    sentences = labelled(FILES["span_f1"][0], "span_f1")
    files = answer_type(sentences.spec.tasks[0]).input_files(sentences.features.to_dict())
    assert files["inputs.conll"].decode() == re.sub(r"\t.*", "", FILES["span_f1"][0])
    assert labelled(TRUTH, "coco_ap").features.columns == ["file_name", "height", "width"]


def test_masks_are_kept_for_a_secondary_metric():
    plan = LabelPlan((TaskPlan(None, "coco_ap", also=("coco_mask_ap",)),))
    dataset, masks = read_labels(f.encoded(TRUTH), plan), FILES["coco_mask_ap"][1]
    spec, predictions = dataset.spec.secondary["coco_mask_ap"], read(dataset, masks).predictions
    assert evaluate(spec, dataset.labels, predictions).score == score(TRUTH, masks, "coco_mask_ap")
