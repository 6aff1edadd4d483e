"""The base classes of answer types. The defaults suit answers that are equal or different."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from emma.answers.cells import ArrayCells, Cells
from emma.data import Array, as_bytes, ragged, row_keys
from emma.errors import BadInput, Problem
from emma.metrics import metric_of
from emma.metrics.base import Metric
from emma.problems import Report
from emma.spec import Option, Task

# How the labels of multiple-choice questions may be written.
_CHOICES = {
    "letter": tuple("ABCDEFGHIJ"),
    "from_1": tuple("123456789"),
    "from_0": tuple("0123456789"),
}


class Items(NamedTuple):
    """The rows that were read from a file in a specialised format, such as CoNLL or COCO."""

    ids: Sequence[str] | None  # None if the items follow the order of the published inputs
    answers: Sequence[str | list[str]]  # as a cell of a table, or a list in JSON, would hold them
    # By column. Those of a labelled file are published. Those of predictions without ids are
    # compared with the published ones.
    inputs: Mapping[str, Sequence[str]] = {}
    unit: str = "line"  # what a message calls an item
    note: str = ""  # a sentence for the sender on how the file was read
    sizes: Sequence[int] = ()  # of labelled items without ids, if an answer must be of that size
    columns: Mapping[str, Sequence[str]] = {}  # any others that a labelled file has, by name


class AnswerType:
    """What the answers to one task look like, and how they are read, stored and compared."""

    name: ClassVar[str]  # stored as `Task.kind`, so it can never change
    title: ClassVar[str]  # completes "Teams predict ..."
    options: ClassVar[Sequence[Option]] = ()
    takes_classes = False
    implies = ""  # another type whose answer follows from this one's, for a secondary metric
    may_be_open = False  # whether `--open-answers` applies
    takes_lists = False  # whether a list in JSON or Parquet reaches `parse` whole, as a list
    takes_lines = False  # whether a file may be plain text with one answer a line
    takes_samples = False  # whether a list of answers counts as samples, which are averaged
    graded = False  # whether it is a `GradedType`
    has_own_unit = False  # whether scores follow the labels' scale, as errors in metres do

    def __init__(self, task: Task) -> None:
        self.task = task

    @classmethod
    def for_task(cls, task: Task) -> "AnswerType":
        return cls(task)

    @cached_property
    def metric(self) -> Metric:
        return metric_of(self.task)

    @property
    def is_open(self) -> bool:
        return False

    @property
    def can_be_surely_wrong(self) -> bool:
        """Whether a team can make up many answers that all score nothing, such as junk text."""
        return not (self.graded or self.task.classes)

    @property
    def choices(self) -> Sequence[str] | None:
        """The possible labels: the classes, or multiple-choice answers such as A, B and C.

        It is empty for free text, and None if they are unknown.
        """
        written = (_CHOICES[name] for name in self.task.notations if name in _CHOICES)
        return self.task.classes or next(written, None)

    def description(self) -> tuple[str, Sequence[str]]:
        """Describe a prediction for a page: a phrase such as "One of", and any names after it."""
        return self.title[0].upper() + self.title[1:], ()

    # Sealing

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        """Return the task, completed with what its labels show, such as the list of classes.

        If the task will be `public`, nothing in it may reveal a row's label.
        """
        return self.task

    def sealed_options(self) -> tuple[tuple[str, str], ...]:
        """Return the options that make a later release score as this one does."""
        return self.task.options

    def warnings(self, labels: Array) -> Iterator[Problem]:
        """What the organiser should know about these labels before they are sealed."""
        return iter(())

    def strata(self, labels: Array) -> Array:
        """Return a value for each row to stratify the split by: an integer category, or a float."""
        if labels.dtype != object:
            return row_keys(labels)
        return np.array([len(as_bytes(label)) for label in labels[:, None]], np.float64)

    # Reading

    def parse(self, value: Any) -> object:
        """Convert a cell's text or a Python object to an answer's stored form (see `emma.data`).

        If it is not a valid answer, raise `ValueError` with a remedy. Parsing the result again must
        not change it.
        """
        raise NotImplementedError

    def parse_label(self, value: Any) -> object:
        """As `parse`, for a label that is not of the same form as a prediction."""
        return self.parse(value)

    def read_labels(self, cells: Cells, report: Report) -> Array:
        return self._read(cells, self.parse_label, report)

    def _read(self, cells: Cells, parse: Callable[[Any], object], report: Report) -> Array:
        answers: list[object] = []
        faults: dict[str, list[int]] = {}
        for row, value in enumerate(cells.values()):
            try:
                answers.append(parse(value))
            except (ValueError, TypeError) as error:
                answers.append("")
                faults.setdefault(str(error), []).append(row)
        for remedy, rows in list(faults.items())[:5]:
            bad = np.bincount(rows, minlength=len(cells)) > 0
            report.flag(bad, cells, f"{{value}} {{row}} is not {self.title}.", remedy)
        return ragged(answers)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        """Parse the predictions from one column, or from one for each name in `self.columns`."""
        return self._read(columns[0], self.parse, report)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns, where a prediction can span several."""
        return ()

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        """Read a file in this type's own format, such as CoNLL. Return None for any other format.

        `ids` are the published ones for a file of predictions, and None for a file of labels.
        """
        return None

    def input_files(self, inputs: Mapping[str, Sequence[Any]]) -> Mapping[str, bytes]:
        """The inputs in this type's own format, by file name, to publish beside `inputs.csv`."""
        return {}

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        """The columns of a list, an array or a data frame that `Holdout` was given."""
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise BadInput("Give a list or an array, with one value for each row.")
        return [ArrayCells(ragged(values))]

    def placeholders(self) -> Mapping[str | None, str]:
        """The sample file's dummy answers by column name. A single column's key is None."""
        return {None: ""}

    def is_valid(self, predictions: Array, rows: int) -> bool:
        """Whether `read_predictions` could have returned this array.

        The co-steward checks this, because they do not trust the server.
        """
        if predictions.dtype != object or predictions.shape != (rows,):
            return False
        try:
            return all(self.parse(answer) == answer for answer in predictions)
        except (ValueError, TypeError):
            return False

    # Scoring

    def perfect(self, labels: Array) -> Array:
        """Predictions that are right in every row."""
        return labels

    def implied(self, predictions: Array) -> Array:
        """The predictions as answers of the type that `implies` names."""
        raise NotImplementedError

    def mismatch(self, labels: Array, predictions: Array) -> str | None:
        """Return a warning if the predictions seem unrelated to the labels.

        It is only for someone who holds the labels.
        """
        return None

    def sketch_codes(self, predictions: Array, random_words: Array) -> Array:
        """A uint64 for each row, which a near copy of these predictions would mostly share."""
        return row_keys(self.metric.views(predictions)[0]).astype(np.uint64)


class GradedType(AnswerType):
    """Answers that are floats, and so can differ by a little or a lot.

    The query audit needs to know how much each row can move the score.
    """

    graded = True
    # Whether honest values may lie ever further out, with no ceiling such as certainty.
    is_unbounded = True

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        return [ArrayCells(one_column(values, role))]

    def deviations(self, predictions: Array) -> Array:
        """How far each prediction lies from a neutral one, such as the median or even odds."""
        raise NotImplementedError

    def stakes(self, predictions: Array, sample: Array) -> Array:
        """Return, for each row of `predictions`, how much its label could change the score.

        Whatever depends on the whole file, such as its median, is estimated from `sample`.
        """
        raise NotImplementedError

    def is_noncommittal(self, answer: Array) -> bool:
        """Whether `answer` is a neutral filler, such as a probability of 0.5.

        The score of a file that is nearly all filler tells only about its few other rows.
        """
        raise NotImplementedError

    def error_size(self, predictions: Array, spread: float, score: float | None) -> float | None:
        """Estimate a row's typical error from the disclosed score and the predictions alone.

        Return None if the predictions should be compared as classes are: equal or different.
        """
        raise NotImplementedError

    def sketch_codes(self, predictions: Array, random_words: Array) -> Array:
        """Return 1 for each row whose value is above a secret quantile, and 0 for the others.

        Rescaling the predictions or adding slight noise leaves most of these codes unchanged.
        """
        if predictions.ndim == 2:
            columns = (random_words >> 32) % predictions.shape[1]
            predictions = predictions[np.arange(len(predictions)), columns]
        above: Array = predictions > np.sort(predictions)[random_words % len(predictions)]
        return above.astype(np.uint64)


def choice_notation(labels: Iterable[str]) -> tuple[str, ...]:
    """Say whether all labels could be multiple-choice answers, such as A, B, C or 1, 2, 3.

    Return the name of the first notation that fits, or nothing, as `Task.notations` stores it.
    """
    distinct = set(map(str.upper, labels))
    return tuple(name for name, choices in _CHOICES.items() if distinct <= set(choices))[:1]


def as_array(values: Any) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
            array = np.asarray(values, dtype=object)  # or NumPy would turn a NaN into "nan"
    except (ValueError, TypeError):
        raise BadInput("The values do not form an array: their rows differ in length.") from None
    if array.ndim == 0 or array.size == 0:
        raise BadInput("Give a list or an array, with one value for each row.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def one_column(values: Any, role: str) -> Array:
    if (array := as_array(values)).ndim != 1:
        raise BadInput(f"The {role} need one value for each row, not the shape {array.shape}.")
    return array


def quantile(values: Array, share: float) -> float:
    """The value at that place in sorted order, with no interpolation."""
    index = int(share * len(values))
    return float(np.partition(values, index)[index])
