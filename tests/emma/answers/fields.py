"""Small made-up sets in each field's own files, and shorthands for reading and scoring them."""

import json

import numpy as np
from pycocotools import mask as coco_mask

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_prediction_file
from emma.scoring import evaluate

ROWS, SIDE = 60, 24


def labelled(raw, metric, answer=None, **options):
    plan = TaskPlan(None, metric, options=tuple(options.items()), answer=answer)
    return read_labels(encoded(raw), LabelPlan((plan,)))


def read(dataset, raw):
    return read_prediction_file(encoded(raw), dataset.spec, dataset.ids)


def score(labels, predictions, metric, answer=None, **options):
    dataset = labelled(labels, metric, answer, **options)
    return evaluate(dataset.spec, dataset.labels, read(dataset, predictions).predictions).score


def encoded(file):
    if isinstance(file, list | dict):
        file = json.dumps(file)
    return file.encode() if isinstance(file, str) else file


def table(cells, column="prediction", prefix="row"):
    return f"id,{column}\n" + "".join(f'{prefix}-{7 * i},"{c}"\n' for i, c in enumerate(cells))


def label_sets(seed, rows=ROWS):
    chosen = np.random.default_rng(seed).random((rows, 6)) < 0.35
    return [[name for name, on in zip("abcdef", row, strict=True) if on] for row in chosen]


def tags(seed, rows=ROWS, choices=("O", "O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC")):
    rng = np.random.default_rng(seed)
    return [rng.choice(choices, 3 + row % 7).tolist() for row in range(rows)]


def conll(sentences, word="w", gap="\t"):
    return "".join(
        "".join(f"{word}{row}x{at}{gap}{tag}\n" for at, tag in enumerate(sentence)) + "\n"
        for row, sentence in enumerate(sentences)
    )


def judgements(seed, rows=ROWS, first=300):
    rng = np.random.default_rng(seed)
    return {
        str(first + 3 * row): {f"d{d}": int(rng.integers(-1, 4)) for d in rng.permutation(40)[:12]}
        for row in range(rows)
    }


def results(seed, rows=ROWS):
    """With many ties, some of them only in single precision."""
    rng = np.random.default_rng(seed)
    return {
        str(300 + 3 * row): {
            f"d{d}": int(rng.integers(-3, 9)) + float(rng.choice([0, 1e-12]))
            for d in rng.permutation(50)[:30]
        }
        for row in range(rows)
    }


def qrels(queries):
    return "".join(f"{q} 0 {d} {g}\n" for q, each in queries.items() for d, g in each.items())


def run(queries):
    return "".join(f"{q} Q0 {d} 1 {s} me\n" for q, each in queries.items() for d, s in each.items())


def pixels(seed, rows=ROWS):
    return np.random.default_rng(seed).random((rows, 7, 5)) < 0.4


def kaggle_runs(mask):
    edges = np.flatnonzero(np.diff(mask.ravel("F").astype(int), prepend=0, append=0)) + 1
    edges[1::2] -= edges[::2]
    return " ".join(map(str, edges))


def coco_runs(mask):
    runs = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def _shape(box):
    x, y, w, h = box
    mask = np.zeros((SIDE, SIDE), bool)
    mask[y : y + h, x : x + w] = True
    return coco_runs(mask)


def annotations(seed, rows=ROWS, first=900):
    """Boxes that overlap one another, as triangles and as runs, with some crowds."""
    rng, objects = np.random.default_rng(seed), []
    images = [first + 5 * int(row) for row in rng.permutation(rows)]
    for image in np.repeat(images, rng.integers(0, 5, rows)).tolist():
        x, y, w, h = box = [*rng.integers(0, 5, 2).tolist(), *rng.integers(8, 14, 2).tolist()]
        crowd = int(rng.random() < 0.15)
        corners = [[x, y + 2.5, x + 3, y, x + w, y, x + w, y + h, x, y + h]]
        shape = _shape(box) if crowd else corners
        found = {"image_id": image, "category_id": int(rng.integers(1, 4)), "bbox": box}
        objects.append({**found, "id": len(objects) + 1, "area": w * h, "iscrowd": crowd})
        objects[-1]["segmentation"] = shape
    return {
        "info": {},
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "height": SIDE, "width": SIDE} for i in images
        ],
        "annotations": objects,
        "categories": [{"id": category} for category in range(1, 5)],
    }


def detections(truth, seed, form="bbox"):
    rng, found = np.random.default_rng(seed), []
    for each in truth["annotations"] * 2:
        box = (each["bbox"] + rng.integers(0, 3, 4)).tolist()
        category = each["category_id"] if rng.random() < 0.8 else int(rng.integers(1, 5))
        entry = {"image_id": each["image_id"], "category_id": category}
        entry |= {
            "score": int(rng.integers(1, 10)) / 10,
            form: box if form == "bbox" else _shape(box),
        }
        found.append(entry)
    return found


TRUTH = annotations(0)
FILES = {
    "sample_f1": (
        table(map(" ".join, label_sets(0)), "label"),
        table(map(" ".join, label_sets(1))),
    ),
    "span_f1": (conll(tags(0)), conll(tags(1))),
    "ndcg@10": (qrels(judgements(0)), run(results(1))),
    "dice": (
        table(map(kaggle_runs, pixels(0)), "label"),
        table(map(kaggle_runs, pixels(1))),
    ),
    "coco_ap": (TRUTH, detections(TRUTH, 1)),
    "coco_mask_ap": (TRUTH, detections(TRUTH, 1, "segmentation")),
}
