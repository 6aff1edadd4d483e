"""Metrics for ranked lists, as trec_eval defines them. Each is a mean over the queries.

A label holds `(document, grade)` for each relevant document, best first. Any other document counts
as not relevant, whether or not it was judged. A prediction is one text in which a line break leads
each document, which takes a sixth of the memory of a tuple.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import compress, count
from typing import Any

import numpy as np

from emma.data import Array, ragged
from emma.errors import BadInput
from emma.metrics.base import MeanMetric
from emma.spec import Option

MOST_RANKED = 10_000
# The query audit compares lists this far down, where nearly all of the score is decided.
_HEAD = 10

RELEVANCE = Option(
    "relevance",
    "The lowest grade that counts as relevant",
    {"1": "1, as in trec_eval", "2": "2, as for TREC Deep Learning's passages", "3": "3"},
)
GAIN = Option(
    "gain",
    "What a relevant document is worth",
    {"linear": "its grade, as in trec_eval", "exponential": "2 to the power of its grade, less 1"},
)
DIVISOR = Option(
    "map_divisor",
    "What MAP at a cut-off divides a query's summed precisions by",
    {
        "field": "as trec_eval does for qrels and other grades, and as Kaggle does for lists",
        "trec": "the number of relevant documents, as trec_eval does",
        "kaggle": "that number or the cut-off, whichever is less, as Kaggle does",
    },
)

Hits = Iterable[tuple[int, float]]  # the rank, from 1, and gain of each relevant document found


def documents(prediction: str, depth: int = MOST_RANKED) -> list[str]:
    return prediction.split("\n", depth + 1)[1 : depth + 1]


class _RankingMetric(MeanMetric):
    kind, tested_against = "ranking", ("pytrec-eval-terrier==0.5.11",)
    options: Sequence[Option] = (RELEVANCE,)
    listed: Sequence[str]
    needs_cutoff = False

    def __init__(self, parameter: str | None = None) -> None:
        self.depth = MOST_RANKED
        if parameter is None and not self.needs_cutoff:
            return
        if not (parameter and parameter.isdecimal() and 0 < float(parameter) <= MOST_RANKED):
            raise BadInput(
                f"Give `{self.name}` a cut-off from 1 to {MOST_RANKED:,}, as in `{self.name}@10`."
            )
        self.depth = int(parameter)
        self.name, self.title = f"{self.name}@{self.depth}", f"{self.title}@{self.depth}"

    @classmethod
    def listed_names(cls) -> Sequence[str]:
        return cls.listed

    def prepare(self, labels: Array) -> list[tuple[dict[str, float], float]]:
        """Each query's gain for each relevant document, and what its credit is divided by."""
        gains = [self.gains(judged) for judged in labels]
        return [(each, self.divisor(list(each.values())) if each else 1.0) for each in gains]

    def row_scores(self, labels: Any, predictions: Array) -> Array:
        scores = np.zeros(len(predictions))
        for row, (gains, divisor) in enumerate(labels):
            listed, left = documents(predictions[row], self.depth), dict(gains)
            # A document that is listed again takes up a rank, and earns nothing.
            ranks = compress(count(1), map(left.__contains__, listed))
            hits = ((rank, left.pop(listed[rank - 1])) for rank in ranks)
            scores[row] = self.credit(hits) / divisor
        return scores

    def gains(self, judged: Sequence[tuple[str, float]]) -> dict[str, float]:
        lowest = int(self.option(RELEVANCE))
        return {document: 1.0 for document, grade in judged if grade >= lowest}

    @abstractmethod
    def credit(self, hits: Hits) -> float: ...

    def divisor(self, gains: list[float]) -> float:
        return len(gains)

    def views(self, predictions: Array) -> list[Array]:
        depths = sorted({min(self.depth, _HEAD), self.depth} - {MOST_RANKED})
        return [ragged("\n".join(documents(each, d)) for each in predictions) for d in depths]


class Ndcg(_RankingMetric):
    """Discounted cumulative gain as a share of the ideal list's (Järvelin and Kekäläinen, 2002)."""

    name, title, listed, options = "ndcg", "nDCG", ("ndcg@10",), (GAIN,)

    def gains(self, judged: Sequence[tuple[str, float]]) -> dict[str, float]:
        if self.option(GAIN) == "linear":
            return dict(judged)
        return {document: math.expm1(grade * math.log(2)) for document, grade in judged}

    def credit(self, hits: Hits) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in hits)

    def divisor(self, gains: list[float]) -> float:
        return self.credit(enumerate(gains[: self.depth], 1))


class MeanAveragePrecision(_RankingMetric):
    """The precision at each relevant document, averaged over them all."""

    name, title, listed = "map", "MAP", ("map", "map@10")
    options: Sequence[Option] = (RELEVANCE, DIVISOR)

    def __init__(self, parameter: str | None = None) -> None:
        super().__init__(parameter)
        if parameter is None:
            self.options = (RELEVANCE,)

    def credit(self, hits: Hits) -> float:
        return sum(found / rank for found, (rank, _) in enumerate(hits, 1))

    def divisor(self, gains: list[float]) -> float:
        return min(len(gains), self.depth) if self.option(DIVISOR) == "kaggle" else len(gains)


class ReciprocalRank(_RankingMetric):
    """One over the rank of the first relevant document."""

    name, title, listed = "mrr", "MRR", ("mrr", "mrr@10")

    def credit(self, hits: Hits) -> float:
        return next((1 / rank for rank, _ in hits), 0.0)

    def divisor(self, gains: list[float]) -> float:
        return 1.0


class Recall(_RankingMetric):
    """The share of the relevant documents that are within the cut-off."""

    name, title, listed = "recall", "Recall", ("recall@100",)
    needs_cutoff = True

    def credit(self, hits: Hits) -> float:
        return len(list(hits))

    def views(self, predictions: Array) -> list[Array]:
        found = (sorted(set(documents(each, self.depth))) for each in predictions)
        return [ragged(map("\n".join, found))]
