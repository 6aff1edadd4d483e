"""Text metrics: `python -m benchmarks.text DATA [speed|growth|coverage]`.

DATA holds the folders `wmt22_de_en`, `nq_open` and `gsm8k`. Times are CPU times.
"""

import re
import resource
import statistics
import string
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import jiwer
import numpy as np
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from benchmarks.timing import duration, print_table, run
from emma.formats.files import read_path, read_predictions_for
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.metrics import metric_of
from emma.scoring.evaluation import Evaluator
from emma.scoring.units import Units

BIN = Path(sys.executable).parent
WMT = ("wmt22_de_en", "reference.A.txt", "Online-A.txt", None)
NQ = ("nq_open", "labels.jsonl", "FiD.jsonl", "question")
SETS = dict.fromkeys(["bleu", "chrf", "rouge_l", "wer", "cer"], WMT)
SETS |= {"exact_match": NQ, "token_f1": NQ}
SETS["numeric_match"] = ("gsm8k", "labels.jsonl", "6b_finetuning.csv", None)


def load(data, metric):
    folder, labels, file, ids = SETS[metric]
    plan = LabelPlan((TaskPlan(None, metric),), ids)
    dataset = read_path(data / folder / labels, partial(read_labels, plan=plan))
    return dataset, read_predictions_for(dataset, data / folder / "predictions" / file).predictions


def squad_words(text):
    """As SQuAD's script does it, which is no library."""
    punctuation = set(string.punctuation)
    text = "".join(each for each in text.lower() if each not in punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", text).split()


def squad_f1(reference, answer):
    reference, answer = squad_words(reference), squad_words(answer)
    shared = sum((Counter(reference) & Counter(answer)).values())
    return 2 * shared / (len(reference) + len(answer)) if reference or answer else 1


def best_mean(score, labels, answers):
    rows = zip(labels, answers, strict=True)
    return np.mean([max(score(each, answer) for each in row) for row, answer in rows])


def peers(labels, answers):
    first, rouge = [row[0] for row in labels], RougeScorer(["rougeL"])
    mean = partial(best_mean, labels=labels, answers=answers)
    return {
        "bleu": lambda: sacrebleu.corpus_bleu(answers, [first]).score,
        "chrf": lambda: sacrebleu.corpus_chrf(answers, [first]).score,
        "rouge_l": lambda: mean(lambda *pair: rouge.score(*pair)["rougeL"].fmeasure),
        "wer": lambda: jiwer.wer(first, answers),
        "cer": lambda: jiwer.cer(first, answers),
        "exact_match": lambda: mean(lambda a, b: squad_words(a) == squad_words(b)),
        "token_f1": lambda: mean(squad_f1),
    }


def cpu(work):
    """The median of five, each with sacrebleu's memory of earlier texts cleared."""
    times = []
    for _ in range(5):
        for tokenizer in (Tokenizer13a, TokenizerRegexp):
            tokenizer.__call__.cache_clear()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def command_cpu(*command):
    times = []
    for _ in range(5):
        start = children_cpu()
        subprocess.run(command, check=True, capture_output=True)
        times.append(children_cpu() - start)
    return statistics.median(times)


def speed(data):
    yield "Work", "EMMA", "Peer", "Faster by"
    reference, file = data / WMT[0] / WMT[1], data / WMT[0] / "predictions" / WMT[2]
    for metric in ("bleu", "chrf"):
        own = command_cpu(BIN / "emma", "score", reference, file, "--metric", metric)
        peer = command_cpu(BIN / "sacrebleu", reference, "-i", file, "-m", metric, "--confidence")
        yield f"`emma score`, {metric}", duration(own), duration(peer), f"{peer / own:.1f}×"
    for metric in SETS:
        dataset, predictions = load(data, metric)
        library = peers(dataset.labels.values["label"], predictions["label"].tolist()).get(metric)
        if library:
            score = partial(Evaluator(dataset.spec, dataset.labels).score, predictions)
            assert abs(score().estimate.score - library()) < 1e-9
            own, peer = cpu(score), cpu(library)
            yield f"Prepared, {metric}", duration(own), duration(peer), f"{peer / own:.1f}×"


def growth(data):
    """Each text is a real one with its line number added, so that none repeats."""
    yield "`emma score`", "10,000 texts", "100,000 texts"
    with TemporaryDirectory() as folder:
        sources = [data / WMT[0] / WMT[1], data / WMT[0] / "predictions" / WMT[2]]
        files = {rows: [Path(folder, f"{rows}-{n}") for n in (0, 1)] for rows in (10**4, 10**5)}
        for rows, paths in files.items():
            for source, path in zip(sources, paths, strict=True):
                lines = source.read_text().splitlines()
                path.write_text("".join(f"{lines[n % len(lines)]} {n}\n" for n in range(rows)))
        for metric in ("bleu", "chrf", "rouge_l", "wer", "token_f1"):
            yield metric, *(cost(*paths, "--metric", metric) for paths in files.values())


def cost(*arguments):
    start = children_cpu()
    megabytes = run([BIN / "emma", "score", *arguments]).megabytes
    return f"{duration(children_cpu() - start)}, {megabytes:.0f} MB"


def coverage(data, trials=4000, sizes=(100, 500, 2000)):
    """Draw rows with replacement. The true score is that of the whole set."""
    yield "Metric", *(f"{rows:,} rows" for rows in sizes)
    rng = np.random.default_rng(0)
    for name in SETS:
        dataset, predictions = load(data, name)
        metric, labels = metric_of(dataset.spec.tasks[0]), dataset.labels.values["label"]
        each_row = metric.row_statistics(metric.prepare(labels), predictions["label"])
        truth = metric.score(each_row.sum(axis=1), len(labels))
        metric.row_statistics = lambda drawn, _: drawn  # a row's statistics never change
        held = Counter()
        for rows in np.repeat(sizes, trials):
            measured = metric.measure(
                each_row[:, rng.integers(len(labels), size=rows)], range(rows)
            )
            estimate = Units(rows).estimate(measured, metric.bounds, metric.is_share_of_rows)
            held[rows] += estimate.interval[0] <= truth <= estimate.interval[1]
        yield name, *(f"{held[rows] / trials:.1%}" for rows in sizes)


if __name__ == "__main__":
    for part in (speed, growth, coverage):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            table = part(Path(sys.argv[1]))
            print_table(next(table), table)
