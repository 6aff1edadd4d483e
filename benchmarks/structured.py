"""Time, memory and coverage for spans, rankings and COCO, beside each field's own library.

    python -m benchmarks.structured speed DATA      # DATA holds wnut17, robust03 and coco100
    python -m benchmarks.structured scale
    python -m benchmarks.structured coverage DATA

Times are CPU seconds, the least of several runs. EMMA's time is that of reading the file as it was
sent and scoring it with its interval, against labels that were prepared before, as on a server.
The library is given the same: its labels are loaded first, and it reads and scores the file.
"""

import contextlib
import gzip
import io
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pytrec_eval
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from emma.data import Dataset, take
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.scoring.evaluation import Evaluator

LABELS = {"wnut17": "labels.conll", "robust03": "qrels.txt", "coco100": "labels.json"}
CASES = [
    ("wnut17", "span_f1", "uh_ritual"),
    *(("robust03", m, "MU03rob01.gz") for m in ("ndcg@10", "map", "mrr", "recall@100")),
    ("coco100", "coco_ap", "boxes.json"),
    ("coco100", "coco_mask_ap", "masks.json"),
]
TREC_NAMES = {
    "ndcg@10": "ndcg_cut_10",
    "map": "map",
    "mrr": "recip_rank",
    "recall@100": "recall_100",
}
Job = Callable[[], float]
folder = click.argument("data", type=click.Path(exists=True, path_type=Path))


def load(labels: Path, metric: str) -> Dataset:
    return read_labels(labels.read_bytes(), LabelPlan((TaskPlan(None, metric),)))


def emma_job(labels: Path, metric: str, file: Path) -> Job:
    dataset = load(labels, metric)
    evaluator = Evaluator(dataset.spec, dataset.labels)
    assert evaluator.baseline  # which prepares the labels

    def job() -> float:
        scored = evaluator.score(read_predictions(file.read_bytes(), dataset.spec, dataset.ids))
        assert scored
        return scored.estimate.score

    return job


def library_job(labels: Path, metric: str, file: Path, *, narrowed: bool = False) -> Job:
    if metric in TREC_NAMES:
        name, judged = TREC_NAMES[metric], pytrec_eval.parse_qrel(labels.read_text().splitlines())
        evaluator = pytrec_eval.RelevanceEvaluator(judged, {name})

        def ranking() -> float:
            with (gzip.open if file.suffix == ".gz" else open)(file, "rt") as lines:
                scores = evaluator.evaluate(pytrec_eval.parse_run(lines))
            return float(np.mean([query[name] for query in scores.values()]))

        return ranking
    if metric == "span_f1":
        from seqeval.metrics import f1_score  # it imports scikit-learn, which `scale` would count

        def tags(path: Path) -> list[list[str]]:
            sentences = path.read_text().strip().split("\n\n")
            return [[line.split()[-1] for line in each.split("\n")] for each in sentences]

        true = tags(labels)
        return lambda: f1_score(true, tags(file))
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(labels)

    def coco() -> float:
        with contextlib.redirect_stdout(io.StringIO()):
            run = COCOeval(truth, truth.loadRes(str(file)), "segm" if "mask" in metric else "bbox")
            if narrowed:  # to the one figure, where the default computes twelve
                run.params.areaRng, run.params.maxDets = run.params.areaRng[:1], [100]
            run.evaluate()
            run.accumulate()
        precision = run.eval["precision"][..., 0, -1]
        return float(precision[precision >= 0].mean())

    return coco


def timed(job: Job, repeats: int) -> tuple[float, float]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        score = job()
        times.append(time.process_time() - start)
    return min(times), score


def cases(data: Path) -> Iterator[tuple[Path, str, Path]]:
    for name, metric, file in CASES:
        yield data / name / LABELS[name], metric, data / name / "predictions" / file


@click.group()
def main() -> None: ...


@main.command()
@folder
def speed(data: Path) -> None:
    for case in cases(data):
        (ours, score), (theirs, same) = (timed(job(*case), 7) for job in (emma_job, library_job))
        assert abs(score - same) < 1e-9
        print(f"{case[1]}: {1e3 * ours:.0f} ms against {1e3 * theirs:.0f}, {theirs / ours:.1f}×")
        if "coco" in case[1]:
            theirs, _ = timed(library_job(*case, narrowed=True), 7)
            print(f"  against COCOeval narrowed to this figure: {theirs / ours:.1f}×")


def alone(make: Callable[..., Job], *case: object) -> str:
    seconds, score = timed(make(*case), 3)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"{make.__name__} {seconds:.2f} s, {peak:,.0f} MB at most, score {score:.9f}"


@main.command()
def scale() -> None:
    """Runs of 1,000 results a query. Each is scored in a process of its own, for its memory."""
    rng = np.random.default_rng(0)
    for queries in 700, 7000:
        with TemporaryDirectory() as place:
            labels, file = Path(place, "qrels"), Path(place, "run")
            with labels.open("w") as qrels, file.open("w") as run:
                for query in range(queries):
                    found = (rng.integers(8000, size=1000) + 8000 * rng.permutation(1000)).tolist()
                    qrels.writelines(f"{query} 0 {d} 1\n" for d in found[query % 9 :: 300])
                    run.writelines(
                        f"{query} Q0 {d} {at + 1} {30 - at / 70:.4f} bm25\n"
                        for at, d in enumerate(found)
                    )
            for make in emma_job, library_job:
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    result = process.submit(alone, make, labels, "map", file).result()
                print(f"{queries} queries, {file.stat().st_size / 1e6:.0f} MB: {result}")


@main.command()
@folder
@click.option("--trials", default=1000)
def coverage(data: Path, trials: int) -> None:
    """Take the set as the population, and count how often a resample's interval holds its score."""
    rng = np.random.default_rng(0)
    for labels, metric, file in cases(data):
        dataset = load(labels, metric)
        predictions = read_predictions(file.read_bytes(), dataset.spec, dataset.ids)
        whole, count = Evaluator(dataset.spec, dataset.labels).score(predictions), len(dataset.ids)
        assert whole
        for size in count, count // 4:
            held, bias = 0, 0.0
            for rows in rng.integers(count, size=(trials, size)):
                evaluator = Evaluator(dataset.spec, dataset.labels.take(rows))
                scored = evaluator.score(take(predictions, rows))
                assert scored
                low, high = scored.estimate.interval
                held += low <= whole.estimate.score <= high
                bias += (scored.estimate.score - whole.estimate.score) / trials
            print(f"{metric}, {size} rows: {held / trials:.1%} covered, mean error {bias:+.3f}")


if __name__ == "__main__":
    main()
