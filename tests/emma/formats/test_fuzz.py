import gzip
import json
import random
from collections import Counter

import numpy as np
import polars as pl

from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.spec import Spec, Task, TaskKind

ROUNDS = 1200
IDS = pl.Series(["a", "007", "2"])
RECORDS = [{"id": i, "label": n % 2, "day": "14/03/2024"} for n, i in enumerate(IDS)]
SEEDS = [
    "id,label,day\na,1,2024-01-31\n007,0,3 May 2021\n2,1,2024Q1\n",
    'Title\n\n"";"id";"label";"day"\n1;"a";1,0;3\n2;"007";0;4\n3;"2";1;5\n',
    "a 1\n007 0\n2 1\n",
    "id\t0\t1\t2\na\t.5\t.5\t0\n007\t1\t0\t0\n2\t0\t0\t1\nTotal\t1.5\t.5\t1",
    "\n".join(map(json.dumps, RECORDS)),
    json.dumps({"results": RECORDS}),
    json.dumps({"a": [1, 0, 0], "007": [0, 1, 0], "2": [0, 0, 1]}),
    json.dumps({"columns": ["label"], "index": list(IDS), "data": [[1], [0], [1]]}),
    json.dumps({"id": list(IDS), "label": [1, 0, 1]}),
    json.dumps([["a", 1], ["007", 0], ["2", 1]]),
]
PIECES = [
    *",;\t| \n\r\"'#[]{}:.-01*\0\\é²٣",
    "\ufeff",
    "null",
    "nan",
    "1e999",
    "id",
    "label",
    "9" * 30,
]
PIECES += ["[]", "{}", '""', "true", "^a$", "\\ud800", "```", "\n\n", "=======\n", "column 1"]
TASKS = [
    Task("label", TaskKind.CLASS, "accuracy"),
    Task("label", TaskKind.CLASS, "accuracy", ("0", "1")),
    Task("label", TaskKind.PROBABILITY, "brier", ("0", "1")),
    Task("label", TaskKind.PROBABILITY, "log_loss", ("0", "1", "2")),
    Task("label", TaskKind.NUMBER, "mae"),
]


def mutated(raw, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 3, 8])):
        start = rng.randrange(len(raw) + 1)
        piece = rng.choice([rng.choice(PIECES).encode()] * 6 + [rng.randbytes(1), b"", raw[start:]])
        raw = raw[:start] + piece + raw[start + rng.choice([0, 0, 1, 1, 3, 12, 999]) :]
    return raw


def as_predictions(raw, task, rng):
    values = read_predictions(raw, Spec((task,)), IDS)["label"]
    assert len(values) == len(IDS)
    assert np.isfinite(values).all()
    if task.kind == TaskKind.PROBABILITY:
        assert ((values >= 0) & (values <= 1)).all()


def as_labels(raw, task, rng):
    roles = rng.choice([{}, {}, {"time": "day"}, {"group": "day"}, {"features": ("day",)}])
    dataset = read_labels(raw, LabelPlan((TaskPlan(None, task.metric, task.classes),), **roles))
    assert len(set(dataset.ids) - {None}) == len(dataset.labels) > 0
    assert np.isfinite(dataset.labels.values["label"]).all()


def test_a_damaged_file_gives_a_sound_result_or_a_clear_refusal(zipped):
    outcomes = Counter()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        raw = mutated(rng.choice(SEEDS).encode(), rng)
        if seed % 8 == 0:
            raw = mutated(rng.choice([gzip.compress(raw, mtime=0), zipped({"a.csv": raw})]), rng)
        try:
            rng.choice([as_predictions, as_labels])(raw, rng.choice(TASKS), rng)
            outcomes["read"] += 1
        except BadInput as error:
            outcomes["refused" if 10 < len(str(error)) < 10_000 else "unclear"] += 1
    assert outcomes.keys() == {"read", "refused"}
    assert outcomes["read"] > ROUNDS / 20
