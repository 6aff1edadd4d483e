"""Times one attempt's validation score by an uploaded scorer, beside the built-in MAE.

It prints the median of five, by the clock. Run it as `python benchmarks/scorer.py`.
"""

import statistics
import time

import numpy as np

from emma.answers import draft_task
from emma.data import Labels
from emma.metrics import tried_out
from emma.metrics.scorer import read_scorer
from emma.scoring.evaluation import Evaluator
from emma.spec import SCORER, SOLE_TASK, Spec

SOURCE = """
def score(labels, predictions):
    return abs(labels - predictions){}

score.answer, score.higher_is_better = "number", False
"""
WAYS = {"built in": None, "a value for each row": "", "one score": ".mean()"}


def main() -> None:
    for rows in 1_000, 10_000, 100_000, 1_000_000:
        labels, predictions = np.random.default_rng(0).normal(size=(2, rows))
        for way, ending in WAYS.items():
            own = None if ending is None else read_scorer(SOURCE.format(ending).encode())
            task = tried_out(draft_task(SOLE_TASK, SCORER if own else "mae", scorer=own))
            evaluator, times = Evaluator(Spec((task,)), Labels({SOLE_TASK: labels})), []
            for _ in range(5):
                started = time.perf_counter()
                assert evaluator.score({SOLE_TASK: predictions})
                times.append(time.perf_counter() - started)
            print(f"{rows:>9,} rows, {way}: {1000 * statistics.median(times):,.1f} ms")


if __name__ == "__main__":
    main()
