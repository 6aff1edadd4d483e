"""How many bits a run can pass to its author through one validation score. See docs/sandbox.md."""

import math

import numpy as np

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.scoring import HoldoutScorer
from emma.spec import MAX_MAGNITUDE
from emma.stats.split import draw_split
from emma.terms import Terms, Track

ROWS = 8000
rng = np.random.default_rng(0)


def scorer(labels, metric):
    text = "id,label\n" + "".join(f"r{row},{label}\n" for row, label in enumerate(labels))
    rows = read_labels(text.encode(), LabelPlan((TaskPlan("label", metric),)))
    terms = Terms(rows.spec, track=Track.MODELS)
    split = draw_split(rows.spec, rows.labels, terms.split, b"secret")
    held = HoldoutScorer(terms, rows.labels, split, b"secret")
    return lambda predictions: held.score({"label": predictions}).score


def bits_through_accuracy():
    """At most: every score that can be shown, as if the code knew the labels."""
    labels = rng.integers(0, 2, ROWS)
    score, draws = scorer(labels, "accuracy"), rng.random(ROWS)
    shown = {score(labels ^ (draws < wrong)) for wrong in np.linspace(0, 1, 4000)}
    return math.log2(len(shown))


def bits_through_error(metric):
    """About: the scores that a constant prediction can show in one decade, in every decade."""
    score = scorer(rng.normal(size=ROWS), metric)
    shown = {score(np.full(ROWS, each)) for each in np.geomspace(1e6, 1e7, 30_000)}
    return math.log2(len(shown) * math.log10(MAX_MAGNITUDE))


if __name__ == "__main__":
    print(f"accuracy: at most {bits_through_accuracy():.1f} bits")
    for name in ("mae", "rmse"):
        print(f"{name}: about {bits_through_error(name):.0f} bits")
