"""The base class of metrics, and two subclasses for the usual cases: a sum and a mean."""

import contextlib
import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from emma.data import Array, class_codes
from emma.errors import BadInput
from emma.spec import Option, Task
from emma.stats.intervals import Bounds

UNIT = (0.0, 1.0)
POSITIVE = (0.0, math.inf)
UP_TO_ONE = (-math.inf, 1.0)
SIGNED = (-1.0, 1.0)
# A class with a smaller share of the rows is rare.
RARE_CLASS = 0.05


class Measurement(NamedTuple):
    """A score and each row's influence on it.

    Counting row i `w[i]` times moves the score by about `w @ influence`, and the influences add
    up to zero. Standard errors, resamples and paired tests all follow from that, for any metric.
    """

    score: float
    influence: Array
    # A class with no miss shows no spread, yet the next sample may have one: by up to this much.
    unseen: float = 0.0


class Rows(NamedTuple):
    """What is known of the rows besides their labels."""

    weights: Array | None = None  # only a metric that `takes_weights` uses them
    blocks: Array | None = None  # the rows that a jackknife leaves out together
    groups: Array | None = None

    def weigh(self, values: Array) -> Array:
        """The values as floats, each times its row's weight."""
        return values.astype(np.float64) if self.weights is None else values * self.weights

    def shares(self, count: int) -> Array:
        """Each row's share of all the weight."""
        return (
            np.full(count, 1 / count) if self.weights is None else self.weights / self.weights.sum()
        )


ALIKE = Rows()


class Metric(ABC):
    """A metric's base class. Subclass it directly only to give your own formula for influences."""

    name: str
    title: str
    kind: str  # the name of the answer type that it scores
    higher_is_better: bool = True
    bounds: Bounds = UNIT
    unit = 1.0  # 100 for a score in percent
    has_measured_unit = False  # then `unit` holds even for a score with no bounds
    options: Sequence[Option] = ()
    identity = ""  # of code from outside EMMA; it is sealed, and scoring stops if it changes
    libraries: Sequence[str] = ()  # the distributions that define it; their versions are sealed
    tested_against: Sequence[str] = ()  # as `name==version`, if EMMA computes the score itself
    extra = ""  # the extra of `emma` that installs them, if they are not always installed

    takes_weights = False
    needs_blocks = False
    is_share_of_rows = False  # each row is right or wrong, and the score is the share that is right
    uses_order_only = False  # any increasing function of the predictions gets the same score
    is_logarithmic = False  # one confident mistake can outweigh hundreds of rows
    needs_class_indexes = False  # hashes of open answers would not do
    needs_class_names = False  # nor would they if the organiser asked for open answers
    needs_class_order = False  # the classes are a scale, such as low, medium and high
    needs_positive_class = False  # of two classes, it matters which is the last
    takes_many_classes = True
    scores_unknown = True  # whether an answer that is none of the classes can count as wrong
    takes_samples = True  # whether a row may have several texts, whose scores are averaged
    weighs_classes = False  # a row counts for more if its class is rare
    fewest_classes = 2
    ranks_classes = False  # only the order of the classes within each row counts
    probe_rows = 0  # a file that is constant but for so few rows gets a score about those alone
    columns: tuple[str, ...] = ()  # if it needs several numbers for each row, such as quantiles

    task: Task | None = None

    def __init__(self, parameter: str | None = None) -> None:
        """`parameter` is what follows the @ in a name such as `ndcg@10`."""
        if parameter is not None:
            raise BadInput(f"The metric `{self.name}` takes no parameter after an @.")

    @classmethod
    def listed_names(cls) -> Sequence[str]:
        """The names to offer in lists of metrics. One with a parameter lists its usual values."""
        return [cls.name]

    def for_task(self, task: Task) -> Self:
        """A copy that knows the task's classes and its sealed options."""
        bound = copy.copy(self)
        bound.task = task
        return bound

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes if self.task else ()

    def option(self, option: Option) -> str:
        """Return the task's sealed value for the option, or else the option's first choice."""
        return (self.task and self.task.option(option.name)) or next(iter(option.choices))

    @property
    def task_bounds(self) -> Bounds:
        """The range of the score, where the task narrows it."""
        return self.bounds

    def unfit_column(self, name: str) -> str:
        """Say why a column's name shows that it holds the wrong predictions, or else return ""."""
        return ""

    def unfit(self, values: Array, *, are_labels: bool) -> tuple[Array, str] | None:
        """Return a mask of unscorable values and a remedy, or None if any number can be scored."""
        return None

    def fault(self, reference: str) -> str | None:
        """Return a remedy if no answer could match this reference, or else None."""
        return None

    def example(self) -> tuple[Array, Array] | None:
        """Some awkward labels and predictions, which an upgraded library must score alike.

        Their score is sealed, so they may never change. With none, no other version is accepted.
        """
        return None

    def prepare(self, labels: Array) -> Any:
        """Work that depends on the labels alone. It is done once, and `measure` gets the result."""
        return labels

    @abstractmethod
    def measure(self, labels: Any, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        """Return the score and each row's influence on it, or None if the metric is undefined."""

    def heaviest_share(self, labels: Array, weights: Array) -> float:
        """Return the largest share of the score that any single row controls through its weight."""
        share = float(weights.max() / weights.sum())
        if not self.weighs_classes:
            return share
        codes = class_codes(labels)
        counts, masses = np.bincount(codes), np.bincount(codes, weights)
        beyond_usual = weights / np.where(masses, masses, 1)[codes] - 1 / counts[codes]
        return max(share, float(beyond_usual.max() / np.count_nonzero(masses)))

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        """The baseline: one answer for every row. `perfect` holds predictions that are right."""
        codes = class_codes(labels)
        row = int(np.argmax(codes == np.bincount(codes).argmax()))
        return np.broadcast_to(perfect[row : row + 1], perfect.shape)

    def views(self, predictions: Array) -> list[Array]:
        """The predictions without what the metric ignores, such as results past its cut-off.

        The query audit and the cross-team flags measure distance in the first view. A change to a
        single row is refused in any of them.
        """
        return [predictions]

    # The query audit and the cross-team flags see no labels. The methods below tell them roughly
    # how good a model is from its disclosed score. The defaults suit most metrics.

    def shortfall(self, score: float) -> float:
        """How far the score is from a perfect one, in units of `unit`."""
        perfect = self.bounds[self.higher_is_better]
        return abs(perfect - score) / self.unit if math.isfinite(perfect) else 1.0

    def error_rate(self, score: float, minority: Callable[[], float]) -> float:
        """Estimate the share of rows that are wrong, from the score.

        `minority()` gives the share of predictions that differ from the commonest one.
        """
        return self.shortfall(score)

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        """A row's typical error, where predictions are quantities that vary by `spread`."""
        return self.shortfall(score)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        """Estimate the model's error as a share of the error of guessing.

        `contrast` is the share of rows on which an unrelated model would give a different answer.
        """
        return self.shortfall(score)

    def may_have_rare_class(self, score: float, minority: float) -> bool:
        """Whether a held-out set that is nearly all of one class could give this score."""
        return True


class SumMetric(Metric):
    """A function of statistics that are summed over the rows, as most metrics are."""

    takes_weights = True

    @abstractmethod
    def row_statistics(self, labels: Any, predictions: Array) -> Sequence[Array] | Array:
        """One array for each statistic, with a value for each row."""

    @abstractmethod
    def score(self, totals: Array, count: float) -> float:
        """The score of `count` rows whose statistics add up to `totals`. NaN if undefined."""

    def gradient(self, totals: Array, count: float) -> Array:
        """The score's derivative by each statistic's mean. By default, from central differences."""
        slopes = np.zeros(len(totals))
        for index in np.flatnonzero(totals):  # a step from zero could leave the score's domain
            step = np.zeros(len(totals))
            step[index] = 1e-6 * totals[index]
            rise = self.score(totals + step, count) - self.score(totals - step, count)
            slopes[index] = rise / (2 * step[index]) * count
        return slopes

    def measure(self, labels: Any, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        statistics, weights = self.row_statistics(labels, predictions), rows.weights
        count = len(predictions) if weights is None else float(weights.sum())
        totals = np.array([s.sum() if weights is None else s @ weights for s in statistics], float)
        if math.isnan(score := float(self.score(totals, count))):
            return None
        slopes = self.gradient(totals, count) / count
        influence = statistics[0] * slopes[0]
        for values, slope in zip(statistics[1:], slopes[1:], strict=True):
            influence += values * slope
        influence -= totals @ slopes / count
        return Measurement(score, influence if weights is None else influence * weights)


class MeanMetric(Metric):
    """The mean of a score for each row: the simplest sum, which needs no gradient."""

    takes_weights = True

    @abstractmethod
    def row_scores(self, labels: Any, predictions: Array) -> Array:
        """Return each row's score, in a new array of floats.

        The caller overwrites it, because at a million rows a copy would double the time.
        """

    def measure(self, labels: Any, predictions: Array, rows: Rows = ALIKE) -> Measurement:
        return mean_of_rows(self.row_scores(labels, predictions), rows)


def mean_of_rows(values: Array, rows: Rows) -> Measurement:
    """Return the weighted mean of `values` and each row's influence. This overwrites `values`."""
    mean = float(np.average(values, weights=rows.weights))
    values -= mean
    values /= len(values) if rows.weights is None else rows.weights.sum()
    return Measurement(mean, values if rows.weights is None else values * rows.weights)


def number_after_at(parameter: str | None, example: str, *, below: float) -> float:
    """The number in a name such as `fbeta@2`."""
    with contextlib.suppress(ValueError):
        if 0 < (number := float(parameter or "")) < below:
            return number
    raise BadInput(f"Give a number above 0 and below {below:g} after an @, as in `{example}`.")


def unseen_misses(rows: float) -> float:
    """Return the highest error rate that fits this many rows with no error (Wilson, 95%)."""
    return 3.84 / (rows + 3.84)
