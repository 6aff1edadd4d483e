"""Metrics of longer text: translations, summaries and transcripts.

Each field's library divides the text into tokens, and sacrebleu turns counts into scores. The
counting is done here, so that the references are indexed once. Tests hold it to the libraries.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np

from emma.data import Array
from emma.metrics import scripts
from emma.metrics.base import POSITIVE
from emma.metrics.ngrams import NgramIndex, lengths, ngram_totals
from emma.metrics.texts import AUTO, WORDS, BestMatch, TextMetric
from emma.spec import Option

PERCENT = (0.0, 100.0)
TOKENIZER = Option(
    "tokenizer",
    "BLEU's tokeniser",
    {
        AUTO: "As suits the references",
        "13a": "sacrebleu's default, for scripts with spaces",
        "zh": "For Chinese",
        "char": "Each character, as for Japanese or Thai",
        "intl": "Sets apart the punctuation of any script",
        "none": "The text is tokenised already",
    },
)
CASE = Option("case", "Letter case", {"mixed": "It counts", "lower": "It is ignored"})
ROUGE_WORDS = Option(
    "rouge_words",
    "ROUGE's words",
    {
        AUTO: "As suits the references",
        "ascii": "rouge-score's default, which keeps only a to z and digits",
        "stemmed": "The same, with Porter's stemmer for English",
        "unicode": "Letters and digits of any script",
    },
)


class _Cased(TextMetric):
    def cased(self, text: str) -> str:
        return text.lower() if self.option(CASE) == "lower" else text


class Bleu(_Cased):
    """Corpus BLEU (Papineni et al. 2002), with sacrebleu's defaults (Post 2018)."""

    name, title = "bleu", "BLEU"
    bounds, unit = PERCENT, 100.0
    options, libraries = (TOKENIZER, CASE), ("sacrebleu",)
    ORDERS = 4

    def suited(self, references: Sequence[str]) -> str:
        if not scripts.lacks_spaces(references):
            return "13a"
        return "zh" if scripts.is_chinese(references) else "char"

    @cached_property
    def _library(self) -> Any:
        from sacrebleu.metrics.bleu import BLEU

        return BLEU(tokenize=self.option(TOKENIZER).replace(AUTO, "13a"))

    def view(self, text: str) -> tuple[str, ...]:
        text, tokenize = self.cased(text), self._library.tokenizer
        if self._library.tokenizer_signature != "13a":
            return tuple(tokenize(text).split())
        # 13a looks no further than the next space, and leaves letters and digits alone.
        words = [word if word.isalnum() else tokenize(word) for word in text.split(" ")]
        return tuple(" ".join(words).split())

    def index(self, references: list[list[Any]]) -> Any:
        rows = np.repeat(np.arange(len(references)), lengths(references))
        ngrams = NgramIndex(list(chain.from_iterable(references)), rows, self.ORDERS)
        return ngrams, [sorted(map(len, row)) for row in references]

    def compare(self, index: Any, rows: Array, answers: list[Any]) -> Array:
        (ngrams, reference_sizes), sizes = index, lengths(answers)
        closest = [
            min(reference_sizes[row], key=lambda each: abs(each - size))
            for row, size in zip(rows.tolist(), sizes.tolist(), strict=True)
        ]
        return np.vstack([ngrams.matches(answers, rows), ngram_totals(sizes, self.ORDERS), closest])

    def score(self, totals: Array, count: float) -> float:
        correct, total = totals[:-1].reshape(2, -1).tolist()
        # It takes whole lengths, but uses only their ratio. Weights and samples give fractions.
        sizes = (round(size * 2**60) for size in (total[0], float(totals[-1])))
        found = self._library.compute_bleu(correct, total, *sizes, "exp")
        return float(found.score)


class Chrf(_Cased):
    """chrF2 (Popović 2015), as sacrebleu has it: each answer counts against its best reference."""

    name, title = "chrf", "chrF"
    bounds, unit = PERCENT, 100.0
    options, tested_against = (CASE,), ("sacrebleu==2.6.0",)
    ORDERS = 6

    def _f_score(self, counts: Array) -> Array:
        """Return chrF, from 0 to 100, for counts of character n-grams.

        The last axis has three counts for each n: in the answer, in the reference, and in both.
        """
        given, expected, matched = (counts[..., place::3] for place in range(3))
        counted = (given > 0) & (expected > 0)
        orders = np.maximum(counted.sum(axis=-1), 1)
        precision, recall = (
            (matched / np.where(counted, total, np.inf)).sum(axis=-1) / orders
            for total in (given, expected)
        )
        both = 4 * precision + recall
        scores: Array = 100 * (5 * precision * recall / np.where(both, both, 1))
        return scores

    def view(self, text: str) -> str:
        return "".join(self.cased(text).split())

    def index(self, references: list[list[Any]]) -> Any:
        texts = list(chain.from_iterable(references))
        ngrams = NgramIndex(texts, np.arange(len(texts)), self.ORDERS)
        return ngrams, lengths(texts), lengths(references)

    def compare(self, index: Any, rows: Array, answers: list[Any]) -> Array:
        ngrams, reference_sizes, counts = index
        firsts = (counts.cumsum() - counts)[rows]
        best, best_scores = np.zeros((len(rows), 3 * self.ORDERS)), np.full(len(rows), -1.0)
        for turn in range(counts.max()):
            left = np.flatnonzero(counts[rows] > turn)
            texts, references = [answers[place] for place in left], firsts[left] + turn
            expected = ngram_totals(reference_sizes[references], self.ORDERS)
            given = ngram_totals(lengths(texts), self.ORDERS) * (expected > 0)
            found = np.array([given, expected, ngrams.matches(texts, references)])
            found = found.T.reshape(len(left), -1)
            scores = self._f_score(found)
            wins = scores > best_scores[left]
            best[left[wins]], best_scores[left[wins]] = found[wins], scores[wins]
        return best.T

    def score(self, totals: Array, count: float) -> float:
        return float(self._f_score(totals))


class RougeL(BestMatch):
    """The mean F1 of the longest common subsequence of words (Lin 2004), as in rouge-score."""

    name, title = "rouge_l", "ROUGE-L"
    options, libraries = (ROUGE_WORDS,), ("rouge-score", "rapidfuzz")

    def suited(self, references: Sequence[str]) -> str:
        return "unicode" if scripts.is_beyond_ascii(references) else "ascii"

    @cached_property
    def _words(self) -> Callable[[str], Sequence[str]]:
        if self.option(ROUGE_WORDS) == "unicode":
            return scripts.unicode_words
        if self.option(ROUGE_WORDS) == "stemmed":
            from rouge_score.tokenizers import DefaultTokenizer  # brings NLTK, which is slow

            stem = lru_cache(1 << 16)(DefaultTokenizer(use_stemmer=True).tokenize)
            return lambda text: list(chain.from_iterable(map(stem, text.split())))
        from rouge_score.tokenize import tokenize

        return lambda text: tokenize(text, None)

    @cached_property
    def _common(self) -> Callable[[Any, Any], int]:
        from rapidfuzz.distance import LCSseq

        return LCSseq.similarity

    def view(self, text: str) -> tuple[str, ...]:
        return tuple(self._words(text))

    def similarity(self, answer: Sequence[str], reference: Sequence[str]) -> float:
        return 2 * self._common(answer, reference) / (len(answer) + len(reference) or 1)


class _ErrorRate(_Cased):
    """Edits over the references' length, as in jiwer. Of several references, the nearest counts."""

    higher_is_better, bounds = False, POSITIVE
    libraries = ("jiwer", "rapidfuzz")

    def compare(self, index: list[list[Any]], rows: Array, answers: list[Any]) -> Array:
        from rapidfuzz.distance.Levenshtein import distance

        nearest = [
            min([(distance(each, answer), len(each)) for each in index[row]])
            for answer, row in zip(answers, rows.tolist(), strict=True)
        ]
        return np.array(nearest, np.float64).T

    def score(self, totals: Array, count: float) -> float:
        return float(totals[0] / totals[1]) if totals[1] else math.nan


class Wer(_ErrorRate):
    name, title = "wer", "Word error rate"
    options = (WORDS, CASE)

    @cached_property
    def _words(self) -> Callable[[str], Any]:
        from jiwer import wer_default

        return wer_default

    def view(self, text: str) -> tuple[str, ...]:
        text = self.cased(text)
        if self.option(WORDS) == "characters":
            text = scripts.spaced(text)
        # jiwer's rules differ from a plain split only for tabs and other unusual spaces.
        return tuple(text.split() if text.isprintable() else self._words(text)[0])


class Cer(_ErrorRate):
    name, title = "cer", "Character error rate"
    options = (CASE,)

    def view(self, text: str) -> str:
        return self.cased(text)
