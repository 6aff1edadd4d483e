"""Makes the sample of a Holdout's file, with every kind of event in it.

Run `python -m tests.frozen.make_holdout`. A released sample is never made again.
"""

from pathlib import Path

import numpy as np

from emma import Holdout, Policy
from emma.holdout.file import VERSION
from emma.secret import random_words

ROWS = 600
LABELS = (random_words(b"", "labels", ROWS) % 2).astype(int)
TERMS = {
    "metric": "f1",
    "also": "accuracy",
    "groups": np.arange(ROWS) // 2,
    "weights": 1 + np.arange(ROWS) % 2,
    "admits_everyone": False,
}


def model(seed):
    return LABELS ^ (random_words(b"", f"model {seed}", ROWS) % 10 < 3)


if __name__ == "__main__":
    holdout = Holdout(LABELS, path=Path(__file__).with_name(f"holdout-{VERSION}.emma"), **TERMS)
    holdout.submit(model(0), note="First")
    holdout.submit(model(0), note="Again")
    holdout.admit("team")
    holdout.submit(np.r_[1 - model(0)[0], model(0)[1:]])
    holdout.change_policy(Policy(per_day=None))
    holdout.promote(holdout.submit(model(1), note="Zweiter Versuch ✓").attempt)
    holdout.pick_final(1)
    holdout.close()
