"""Metrics for sets of labels, as scikit-learn defines them, and for spans, as seqeval does.

An answer is a tuple of distinct members. A span is a member such as `(3, 5, "person")`.
"""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from emma.data import Array
from emma.metrics.base import ALIKE, MeanMetric, Measurement, Metric, Rows, SumMetric
from emma.spec import Option

EMPTY_SETS = Option(
    "empty_sets",
    "What a row scores if its label and its prediction are both empty",
    {"wrong": "0, as in scikit-learn", "right": "1"},
)


class Overlap(NamedTuple):
    """For each row, the size of the label and prediction's intersection, and their summed sizes."""

    shared: Array
    sizes: Array

    def dice(self, both_empty: float) -> Array:
        return _ratio(2 * self.shared, self.sizes, both_empty)

    def jaccard(self, both_empty: float) -> Array:
        return _ratio(self.shared, self.sizes - self.shared, both_empty)


def _ratio(part: Array, whole: Array, otherwise: float) -> Array:
    ratio: Array = np.divide(part, whole, out=np.full(len(part), otherwise), where=whole > 0)
    return ratio


class _OfSets(Metric):
    kind = "set"

    def prepare(self, labels: Array) -> list[frozenset[Any]]:
        return list(map(frozenset, labels))

    def overlap(self, labels: list[frozenset[Any]], predictions: Any) -> Overlap:
        shared = map(len, map(frozenset.intersection, labels, predictions))
        sizes = np.fromiter(map(len, labels), float) + np.fromiter(map(len, predictions), float)
        return Overlap(np.fromiter(shared, float), sizes)

    @property
    def both_empty(self) -> float:
        return float(self.option(EMPTY_SETS) == "right")


class SampleF1(_OfSets, MeanMetric):
    """The mean of each row's F1."""

    name, title, options = "sample_f1", "Mean F1 of each row", (EMPTY_SETS,)

    def row_scores(self, labels: Any, predictions: Array) -> Array:
        return self.overlap(labels, predictions).dice(self.both_empty)


class Jaccard(_OfSets, MeanMetric):
    """The mean of each row's intersection over union."""

    name, title, options = "jaccard", "Jaccard index", (EMPTY_SETS,)

    def row_scores(self, labels: Any, predictions: Array) -> Array:
        return self.overlap(labels, predictions).jaccard(self.both_empty)


class MicroF1(_OfSets, SumMetric):
    """The F1 of all the rows' members together."""

    name, title = "micro_f1", "Micro F1"

    def row_statistics(self, labels: Any, predictions: Array) -> Overlap:
        return self.overlap(labels, predictions)

    def score(self, totals: Array, count: float) -> float:
        return float(2 * totals[0] / totals[1]) if totals[1] else 0.0


class SpanF1(MicroF1):
    """A span is right if its start, its end and its type all are (Tjong Kim Sang, CoNLL-2003)."""

    name, title, kind = "span_f1", "Span F1", "spans"
    tested_against = ("seqeval==1.2.2",)


class MacroF1(_OfSets):
    """The mean F1 of the labels that are true or predicted in some row."""

    name, title = "macro_f1", "Macro F1"
    takes_weights = True

    def measure(self, labels: Any, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        codes: dict[str, int] = {}
        named = list(map(frozenset.union, labels, predictions))
        row = np.repeat(np.arange(len(named)), list(map(len, named)))
        if not len(row):
            return None
        code = np.array([codes.setdefault(name, len(codes)) for name in chain(*named)])
        shared = map(frozenset.intersection, labels, predictions)
        is_hit = [name in hits for each, hits in zip(named, shared, strict=True) for name in each]
        weight = np.ones(len(row)) if rows.weights is None else rows.weights[row]
        hit = weight * is_hit
        hits, mentions = np.bincount(code, hit), np.bincount(code, weight + hit)
        f1 = _ratio(2 * hits, mentions, 0.0)
        score = float(np.sort(f1).mean())  # sorted, since the order of a set varies between runs
        # Leaving out the only row that names a label leaves out the label.
        without = _ratio(2 * (hits[code] - hit), mentions[code] - weight - hit, score)
        influence = np.bincount(row, f1[code] - without, len(named)) / len(f1)
        return Measurement(score, influence - influence.mean())
