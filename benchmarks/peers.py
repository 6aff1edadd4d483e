"""One side of a scoring comparison, in a process of its own: `python -m benchmarks.peers JOB DIR`.

It prints the seconds that the work took after its imports, the score and any interval. Each job
imports only what it needs, so that the process's peak memory is its own.
"""

import sys
import time
from pathlib import Path

import numpy as np

RESAMPLES = 1000


def write_files(folder, rows):
    """Text ids, binary labels and probabilities, with the predictions in another order."""
    import polars as pl

    rng = np.random.default_rng()
    labels = rng.integers(0, 2, rows)
    chances = 1 / (1 + np.exp(0.5 - labels - rng.normal(size=rows)))
    ids = "row-" + pl.Series(rng.permutation(rows)).cast(pl.String)
    table = pl.DataFrame({"id": ids, "label": labels, "prediction": chances})
    folder.mkdir()
    table.select("id", "label").write_csv(folder / "labels.csv")
    table.select("id", "prediction")[rng.permutation(rows)].write_csv(folder / "predictions.csv")
    np.savez(folder / "arrays.npz", labels=labels, chances=chances)
    return folder


def emma_files(folder):
    from emma.formats.labels import read_labels
    from emma.formats.plan import LabelPlan, TaskPlan
    from emma.formats.predictions import read_predictions
    from emma.scoring import evaluate

    def work():
        plan = LabelPlan((TaskPlan(None, "roc_auc"),))
        held = read_labels((folder / "labels.csv").read_bytes(), plan)
        predicted = read_predictions((folder / "predictions.csv").read_bytes(), held.spec, held.ids)
        estimate = evaluate(held.spec, held.labels, predicted)
        return estimate.score, *estimate.interval

    return work


def pandas_files(folder):
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    def work():
        labels = pd.read_csv(folder / "labels.csv")
        both = labels.merge(pd.read_csv(folder / "predictions.csv"), on="id")
        return (roc_auc_score(both["label"], both["prediction"]),)

    return work


def emma_interval(folder):
    from emma.formats.arrays import from_arrays, predictions_from_array
    from emma.scoring import evaluate

    labels, chances = np.load(folder / "arrays.npz").values()

    def work():
        spec, held = from_arrays(labels, "roc_auc", None, None)
        estimate = evaluate(spec, held, predictions_from_array(chances, spec, len(labels)))
        return estimate.score, *estimate.interval

    return work


def scipy_interval(folder):
    from scipy.stats import bootstrap
    from sklearn.metrics import roc_auc_score

    data = tuple(np.load(folder / "arrays.npz").values())

    def work():
        found = bootstrap(
            data, roc_auc_score, paired=True, n_resamples=RESAMPLES, method="percentile"
        )
        return roc_auc_score(*data), *found.confidence_interval

    return work


if __name__ == "__main__":
    job = globals()[sys.argv[1]](Path(sys.argv[2]))
    start = time.perf_counter()
    figures = job()
    print(time.perf_counter() - start, *figures)
