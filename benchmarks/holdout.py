"""Times a Holdout that keeps 200 looks in a file: `python benchmarks/holdout.py`. CPU time."""

import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from emma import Holdout, Policy
from emma.holdout import TuningWarning


def milliseconds(action, *arguments, **keywords):
    start = time.process_time()
    action(*arguments, **keywords)
    return (time.process_time() - start) * 1000


def measure(rows, path):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)

    def look(holdout):
        return milliseconds(holdout.submit, labels ^ (rng.random(rows) > 0.75))

    holdout = Holdout(labels, policy=Policy(None, None), path=path)
    looks = [look(holdout) for _ in range(200)]
    return {
        "20th look": statistics.median(looks[15:24]),
        "200th look": statistics.median(looks[-9:]),
        "reopening": statistics.median(milliseconds(Holdout, labels, path=path) for _ in range(5)),
        "first look after that": look(Holdout(labels, path=path)),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", TuningWarning)
    with tempfile.TemporaryDirectory() as folder:
        for rows in 10_000, 100_000:
            for name, taken in measure(rows, Path(folder, str(rows))).items():
                print(f"{rows:,} rows, {name}: {taken:.1f} ms")
