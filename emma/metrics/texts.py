"""What the metrics of text share, and those that compare short answers.

A label is a tuple of references. A prediction is a text, or a tuple of samples. The statistics of
a row's samples are averaged, so the interval rests on the number of rows.
"""

import math
import re
import string
from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np

from emma.data import Array, ragged, row_keys
from emma.metrics import scripts
from emma.metrics.base import SumMetric
from emma.metrics.ngrams import lengths
from emma.spec import Option

AUTO = "auto"  # an option that the references settle before it is sealed
NORMALISE = Option(
    "normalise",
    "What an exact match ignores",
    {
        "squad": "Letter case, punctuation and the words a, an and the, as in SQuAD",
        "none": "Only spaces around the answer",
    },
)
WORDS = Option(
    "words",
    "How text divides into words",
    {
        AUTO: "As suits the references",
        "spaces": "At spaces",
        "characters": "At spaces, and at each character of Chinese, Japanese or Thai",
    },
)
NUMBER = Option(
    "number",
    "Which number is the answer",
    {"last": "The last number in the text", "only": "The text must be a number and nothing else"},
)
_BLOCK = 500  # rows that are worked on together, which keeps the working memory small
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NUMBER = re.compile(
    r"(?P<sign>[-−+]?)\\?[$€£]?(?P<inner>[-−]?)"
    r"(?P<digits>(?:(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?)"
    r"(?:/(?P<below>[1-9]\d*))?\\?[%€]?"
)
_BETWEEN_NUMBERS = re.compile(r"[\s=:*#{}。：]+")
_LONGEST_NUMBER = 200


class TextMetric(SumMetric):
    """By default, the mean over the rows of one statistic."""

    kind = "text"

    def suited(self, references: Sequence[str]) -> str:
        """Choose the value of an option that is set to `AUTO`, to suit these references."""
        return "characters" if scripts.lacks_spaces(references) else "spaces"

    @abstractmethod
    def view(self, text: str) -> Hashable:
        """Return what the metric uses of a text, such as its words. Equal views score equally."""

    def index(self, references: list[list[Any]]) -> Any:
        """Prepare a block of rows, given the views of each row's references."""
        return references

    @abstractmethod
    def compare(self, index: Any, rows: Array, answers: list[Any]) -> Array:
        """Compare the answers' views with their references, and return one array per statistic.

        `index` is what `self.index` made of a block of rows, and `rows` gives each answer's row in
        that block.
        """

    def score(self, totals: Array, count: float) -> float:
        return float(totals[0] / count)

    def prepare(self, labels: Array) -> list[Any]:
        blocks = (labels[start : start + _BLOCK] for start in range(0, len(labels), _BLOCK))
        return [self.index([list(map(self.view, row)) for row in block]) for block in blocks]

    def row_statistics(self, labels: list[Any], predictions: Array) -> Array:
        blocks = []
        for start, index in zip(range(0, len(predictions), _BLOCK), labels, strict=True):
            samples = list(map(samples_of, predictions[start : start + _BLOCK]))
            sizes = lengths(samples)
            views = list(map(self.view, chain.from_iterable(samples)))
            found = self.compare(index, np.repeat(np.arange(len(sizes)), sizes), views)
            blocks.append(np.add.reduceat(found, sizes.cumsum() - sizes, axis=1) / sizes)
        return np.concatenate(blocks, axis=1)

    def views(self, predictions: Array) -> list[Array]:
        return [row_keys(ragged(map(self._view_of_samples, predictions)))]

    def _view_of_samples(self, prediction: str | tuple[str, ...]) -> object:
        if isinstance(prediction, str):
            return self.view(prediction)
        views = Counter(map(self.view, prediction))
        if len(views) == 1:
            return next(iter(views))
        common = math.gcd(*views.values())  # only each sample's share counts
        return sorted((repr(view), count // common) for view, count in views.items())

    def example(self) -> tuple[Array, Array]:
        rows = {
            "The U.S. paid $1,250.50 (&quot;net) in 2019-20.": "the U.S. paid  $1,250.50, net",
            "Die Straße war naß – l'été, 東京で!": "Die Straße war naß - l’été, 東京 で",
            "Dogs were running\tover well-kept lawns, again.": "A dog runs over well-kept lawns",
            "Nothing was said.": "",
        }
        return ragged((text, text[5:]) for text in rows), ragged(rows.values())


class BestMatch(TextMetric):
    """Each answer scores what it does against the reference that suits it best."""

    @abstractmethod
    def similarity(self, answer: Any, reference: Any) -> float: ...

    def compare(self, index: list[list[Any]], rows: Array, answers: list[Any]) -> Array:
        pairs, similarity = zip(answers, rows.tolist(), strict=True), self.similarity
        return np.array([[max([similarity(a, each) for each in index[row]]) for a, row in pairs]])


class _RightOrWrong(TextMetric):
    is_share_of_rows = True

    def compare(self, index: list[list[Any]], rows: Array, answers: list[Any]) -> Array:
        pairs = zip(answers, rows.tolist(), strict=True)
        return np.array([[answer in index[row] for answer, row in pairs]], np.float64)


class ExactMatch(_RightOrWrong):
    """The share of answers that equal a reference (Rajpurkar et al. 2016)."""

    name, title = "exact_match", "Exact match"
    options = (NORMALISE,)

    def view(self, text: str) -> str:
        return text if self.option(NORMALISE) == "none" else " ".join(_squad_words(text))


class TokenF1(BestMatch):
    """The F1 of the words that an answer shares with a reference (Rajpurkar et al. 2016)."""

    name, title = "token_f1", "Token F1"
    options = (WORDS,)

    def view(self, text: str) -> tuple[str, ...]:
        words = _squad_words(text)
        if self.option(WORDS) == "characters":
            words = scripts.spaced(" ".join(words)).split()
        return tuple(sorted(words))

    def similarity(self, answer: tuple[str, ...], reference: tuple[str, ...]) -> float:
        if answer == reference:
            return 1.0
        distinct = set(answer)
        shared = len(distinct.intersection(reference))
        if shared and len(distinct) < len(answer):
            shared = (Counter(answer) & Counter(reference)).total()
        return 2 * shared / (len(answer) + len(reference))


class NumericMatch(_RightOrWrong):
    """The share of answers whose number equals that of a reference, as in GSM8K."""

    name, title = "numeric_match", "Numeric match"
    options = (NUMBER,)

    def fault(self, reference: str) -> str | None:
        if _number(_final_answer(reference)) is None:
            return "Give a number, such as 1,250.5, alone or after ####. Or use exact_match."
        return None

    def prepare(self, labels: Array) -> list[Any]:
        return super().prepare(ragged(tuple(map(_final_answer, row)) for row in labels))

    def view(self, text: str) -> str | None:
        words = _BETWEEN_NUMBERS.split(text) if self.option(NUMBER) == "last" else [text]
        return next(filter(None, map(_number, reversed(words))), None)

    def index(self, references: list[list[Any]]) -> Any:
        return [list(filter(None, row)) for row in references]


def samples_of(prediction: str | tuple[str, ...]) -> tuple[str, ...]:
    return (prediction,) if isinstance(prediction, str) else prediction


def _squad_words(text: str) -> list[str]:
    """Return the words after SQuAD's normalisation, but keep articles if there is no other word.

    Otherwise the multiple-choice answer `A` would vanish, and an empty answer would match it.
    """
    plain = _PUNCTUATION.sub("", text.lower())
    return _ARTICLES.sub(" ", plain).split() or plain.split()


def _final_answer(solution: str) -> str:
    return solution.rpartition("####")[2].strip()


def _number(word: str) -> str | None:
    """Return a number as a reduced fraction, so that `$1,250.00` and `1250` both give `1250/1`.

    Return None if the word is not a number.
    """
    word = word.lstrip("([\"'`_").rstrip(")]\"'`_.,;!?$\\")
    if len(word) > _LONGEST_NUMBER or not (found := _NUMBER.fullmatch(word)):
        return None
    value = Decimal(found["digits"].replace(",", ""))
    if found["below"]:
        value /= Decimal(found["below"])
    above, below = value.as_integer_ratio()
    return f"{-above if found['inner'] or found['sign'] in ('-', '−') else above}/{below}"
