"""Makes a metric of a notebook's own function, or of a scikit-learn scorer.

What the function does not declare is established on made-up labels, or else asked for. Whichever
type of answer is found, the function is given the user's own values.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from emma.answers import answer_type, metric_for, type_named
from emma.answers.adapter import HAVE_CLASSES, Adapter
from emma.answers.base import one_column
from emma.answers.cells import ArrayCells
from emma.data import Labels
from emma.errors import BadInput
from emma.metrics import metric_names, metric_of
from emma.metrics.calling import Function
from emma.metrics.own import OwnMetric
from emma.metrics.plugins import Plugin, from_function
from emma.metrics.real_answers import made_up
from emma.secret import random_words, secret_order
from emma.spec import MAX_CLASSES, SOLE_TASK, Spec, Task, TaskKind

_EXAMPLE_ROWS = 2000
_SAY_WHICH = 'Give `answer=`, such as "class", "probability", "number" or "text".'


class OwnFunctions:
    """The functions of one `Holdout`. `metrics` holds them under the names that its task uses."""

    def __init__(self, labels: Any, classes: Sequence[object] | None, *, weighted: bool) -> None:
        self.metrics: dict[str, Plugin] = {}
        self.classes = None if classes is None else list(classes)
        self.remedy = ""  # for predictions that are not of the type that was established
        self._ranked: Adapter | None = None
        self._labels, self._weighted = labels, weighted

    def name(
        self, metric: str | Function, answer: str | None, higher: bool | None, also: Sequence[Any]
    ) -> tuple[str, list[str]]:
        """Return the names of the ranked metric and of the secondary ones."""
        if isinstance(metric, str) and higher is not None:
            raise BadInput(f"`higher_is_better` is for a function. `{metric}` has its direction.")
        ranked = self._add(metric, [answer] if answer else [], higher, is_secondary=False)
        kind = (self.metrics.get(ranked) or metric_for(ranked, answer)).kind
        kinds = list(filter(None, (kind, type_named(kind).implies)))
        return ranked, [self._add(each, kinds, None, is_secondary=True) for each in also]

    def take_error(self) -> Exception | None:
        """Return the exception, if any, that the main metric's function raised, and forget it."""
        if self._ranked is None:
            return None
        error, self._ranked.error = self._ranked.error, None
        return error

    def _add(
        self, function: str | Function, answers: Sequence[str], higher: Any, *, is_secondary: bool
    ) -> str:
        """Add a function to `metrics`, and return its name there. A string is returned as is.

        `answers` lists the answer types to try, unless the function declares its own. If it is
        empty, the types are guessed from the labels.
        """
        if isinstance(function, str):
            return function
        name = _name_of(function)
        while name in self.metrics or name in metric_names():
            name = f"own_{name}"
        if declared := getattr(function, "answer", None) or getattr(function, "kind", None):
            answers = [declared]
        distinct = self._distinct() if not answers or set(answers) & HAVE_CLASSES else []
        higher = getattr(function, "higher_is_better", None) if higher is None else higher
        causes = []
        for answer in answers or self._likely(distinct):
            values = [*(self.classes or ()), *distinct] if answer in HAVE_CLASSES else []
            adapter = Adapter(function, values, weighted=self._weighted)
            adapter.answer = str(answer)
            classes = tuple(str(each).strip() for each in self.classes or values)
            try:
                metric = self._fitted(name, adapter, classes, higher)
            except BadInput as error:
                causes.append(f"With {answer} answers: {error}")
                continue
            if len(answers) != 1 and _takes_quantities(metric, adapter):
                continue
            if answer == TaskKind.PROBABILITY:
                if not self.classes and isinstance(distinct[0], str) and is_secondary:
                    raise BadInput(f"Give `classes=`, in the order in which `{name}` takes them.")
                self.classes = self.classes or distinct  # in scikit-learn's order
                metric.needs_positive_class = True  # which keeps that order
                metric.uses_order_only = _uses_order_only(metric)
            if not answers:
                self.remedy = f"`{name}` was taken to score {answer} answers. {_SAY_WHICH}"
            self.metrics[name] = metric
            self._ranked = self._ranked if is_secondary else adapter
            return name
        raise BadInput(
            f"`{name}` cannot be used as it is. It is called as f(labels, predictions), and right "
            f"predictions must score best. {_SAY_WHICH * (not answers)}\n" + "\n".join(causes)
        )

    def _fitted(self, name: str, adapter: Adapter, classes: tuple[str, ...], higher: Any) -> Plugin:
        try:
            return _tried_out(name, adapter, classes, higher)
        except BadInput:
            if adapter.answer != TaskKind.NUMBER or hasattr(adapter, "example"):
                raise
            # A tolerance, such as "within 50 metres", sees no mistake among small numbers.
            if not (numbers := [v for v in self._distinct() if isinstance(v, int | float)]):
                raise
        adapter.example = (np.quantile(np.array(numbers, float), np.linspace(0.05, 0.95, 10)),) * 2
        return _tried_out(name, adapter, classes, higher)

    def _distinct(self) -> list[Any]:
        try:
            column = one_column(self._labels, "labels")
            cells = ArrayCells(column)  # an empty label is reported when the labels are read
            return sorted(set(column[~cells.texts.rows_with("")].tolist()))
        except (BadInput, TypeError):
            raise BadInput(f"The labels are not all texts or all numbers. {_SAY_WHICH}") from None

    def _likely(self, distinct: Sequence[Any]) -> Sequence[str]:
        are_few = len(distinct) <= MAX_CLASSES
        if distinct and not isinstance(distinct[0], int | float):
            if not are_few or 2 * len(distinct) > len(self._labels):
                raise BadInput(f"The labels do not look like classes. {_SAY_WHICH}")
            return TaskKind.CLASS, TaskKind.PROBABILITY
        if not (distinct and are_few) or not all(float(value).is_integer() for value in distinct):
            return (TaskKind.NUMBER,)
        if len(distinct) == 2:
            return TaskKind.CLASS, TaskKind.PROBABILITY, TaskKind.NUMBER
        return TaskKind.CLASS, TaskKind.NUMBER, TaskKind.PROBABILITY


def behaviour(spec: Spec, labels: Labels) -> str:
    """Return a text that changes if one of the user's metric functions is edited.

    It holds each function's direction and its score for some fixed, poor predictions. A digest of
    the code would miss a changed global, and would change with a comment.
    """
    [ranked], scores = spec.tasks, []
    rows = labels.values[SOLE_TASK][secret_order(b"", "rows", len(labels))[:_EXAMPLE_ROWS]]
    share = random_words(b"", "shares", len(rows)) / 2**64
    for task in ranked, *ranked.secondary:
        if isinstance(metric := metric_of(task), OwnMetric):
            answers = answer_type(task)
            right = answers.perfect(rows)
            others = np.roll(right, 1, axis=0)
            if answers.graded:
                guesses = (share * right.T + (1 - share) * others.T).T
            else:
                guesses = np.where(share < 0.6, right, others)
            scores.append(f"{metric.score(rows, guesses):.6g} {metric.higher_is_better}")
    return " ".join(sorted(scores))


def _tried_out(name: str, adapter: Adapter, classes: tuple[str, ...], higher: Any) -> Plugin:
    """Wrap the function as a metric, and test it on made-up labels. Raise `BadInput` if it fails.

    If `higher` is None, work out from those tests whether a higher score is better.
    """
    higher = True if adapter.is_scorer and higher is None else higher
    errors = []
    for adapter.higher_is_better in (True, False) if higher is None else (higher,):
        task = Task(SOLE_TASK, adapter.answer, name, classes)
        metric = from_function(name, adapter).for_task(task)
        try:
            perfect = metric.trial.perfect
        except BadInput as error:
            errors.append(error)
            continue
        sign = 1 if adapter.higher_is_better else -1
        if higher is not None or all(
            sign * score <= sign * perfect for score in _constant_scores(adapter, classes)
        ):
            return metric
    fails_either_way = len(errors) == 2 and str(errors[0]) == str(errors[1])
    if higher is None and not fails_either_way:
        raise BadInput("Its direction is unclear. Give `higher_is_better=True` or `False`.")
    raise errors[0]


def _constant_scores(adapter: Adapter, classes: tuple[str, ...]) -> Iterator[float]:
    """Yield the function's scores for up to two constant predictions on the example labels.

    They check its direction: a signed error looks like a loss until the predictions err the other
    way.
    """
    labels, right = getattr(adapter, "example", None) or made_up(adapter.answer, classes)
    for row in 0, -1:
        constant = [right[row]] * len(right)
        with suppress(Exception):  # undefined for a constant, as a correlation is
            like = np.array(constant) if isinstance(right, np.ndarray) else constant
            if math.isfinite(score := np.mean(adapter(labels, like, classes))):
                yield score


def _takes_quantities(metric: Plugin, adapter: Adapter) -> bool:
    """Whether a function that accepts classes such as 0 and 1 really treats them as numbers.

    It does if predictions that are off by a tiny amount score almost as well as exact ones.
    """
    if metric.kind != TaskKind.CLASS:
        return False
    classes = adapter.values_of(metric.classes)
    labels = np.resize(classes, max(20, 2 * len(classes)))
    try:
        near = labels + 1e-9 * (labels.mean() + 0.1 - labels)
        scores = [np.mean(adapter.score(labels, each, classes)) for each in (labels, near)]
    except Exception:
        return False
    gap = abs(metric.trial.perfect - metric.trial.half_wrong)
    return bool(abs(scores[0] - scores[1]) < gap / 100)


def _uses_order_only(metric: Plugin) -> bool:
    """Whether a two-class metric depends only on the order of the predictions, as ROC AUC does."""
    if len(metric.classes) != 2:
        return False
    chances, luck = (random_words(b"", "chances", 1000) / 2**64).reshape(2, -1)
    labels = (luck < chances).astype(int)
    return len({metric.score(labels, each) for each in (chances, chances**3, chances / 9)}) == 1


def _name_of(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")
    if found := not name and re.match(r"make_scorer\((\w+)", text := repr(function)):
        name = "neg_" * ("greater_is_better=False" in text) + found[1]
    return name if name.isidentifier() else "metric"
