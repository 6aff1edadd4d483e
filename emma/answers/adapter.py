"""Calls a notebook's own function, or a scikit-learn scorer, with the user's own values."""

import inspect
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from emma.answers.cells import ArrayCells
from emma.answers.spelling import class_finder
from emma.data import Array
from emma.errors import BadInput
from emma.metrics.calling import Function
from emma.spec import TaskKind

HAVE_CLASSES = {TaskKind.CLASS, TaskKind.PROBABILITY}


class Adapter:
    """Calls a function or a scorer in the way that `emma.metrics.calling` expects."""

    answer: str
    higher_is_better: bool
    example: tuple[Any, Any]

    def __init__(self, function: Function, values: Sequence[Any], *, weighted: bool) -> None:
        try:
            parameters = inspect.signature(function).parameters
        except (TypeError, ValueError):
            raise BadInput("Give a metric's name, a function or a scikit-learn scorer.") from None
        self._function, self._values = function, values
        self.error: Exception | None = None  # the last that the function raised
        # By scikit-learn's protocol, a scorer is called as `scorer(estimator, X, y)`.
        extras = [name for name in ("weights", "groups", "classes") if name in list(parameters)[2:]]
        required = [
            each
            for each in parameters.values()
            if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
        ]
        self.is_scorer = len(required) == 3 and required[2].name not in (*extras, "sample_weight")
        self._keywords: dict[str, str] = {name: name for name in extras}
        if weighted and (self.is_scorer or "sample_weight" in parameters):
            self._keywords["weights"] = "sample_weight"
        names = dict.fromkeys(["labels", "predictions", "classes", *self._keywords])
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        for name in "title", "bounds", "example":
            if hasattr(function, name):
                setattr(self, name, getattr(function, name))
        self._by_name: dict[tuple[str, ...], Array] = {}

    def __call__(self, labels: Any, predictions: Any, classes: Sequence[str], **extras: Any) -> Any:
        values: Any = classes
        if classes:  # EMMA knows classes by their text, but `pos_label=1` is not "1"
            values, names = self.values_of(tuple(classes)), np.array(classes)
            order = np.argsort(names)
            labels = values[order[np.searchsorted(names[order], np.asarray(labels, str))]]
            if self.answer == TaskKind.CLASS:
                predictions = np.asarray(predictions, str)
                predictions = values[order[np.searchsorted(names[order], predictions)]]
        return self.score(labels, predictions, values, **extras)

    def score(self, labels: Any, predictions: Any, classes: Any, **extras: Any) -> Any:
        rows = len(labels)
        extras = {"weights": np.ones(rows), "groups": np.arange(rows)} | extras
        extras["classes"] = list(classes)
        given = {own: extras[name] for name, own in self._keywords.items()}
        try:
            # It is also called on made-up rows and on constants, of which the user knows nothing.
            with warnings.catch_warnings(action="ignore"):
                if not self.is_scorer:
                    return self._function(labels, predictions, **given)
                model, inputs = _as_model(self.answer, predictions, np.asarray(classes))
                return self._function(model, inputs, labels, **given)
        except Exception as error:
            self.error = error
            raise

    def values_of(self, classes: tuple[str, ...]) -> Array:
        if classes not in self._by_name:
            find, cells = class_finder(classes), ArrayCells(np.array(self._values, object))
            found = {find(cells.text(row)): value for row, value in enumerate(self._values)}
            self._by_name[classes] = np.array([found.get(*pair) for pair in enumerate(classes)])
        return self._by_name[classes]


def _as_model(answer: str, predictions: Any, classes: Array) -> tuple[Any, Any]:
    """An estimator and inputs from which a scorer gets these predictions."""
    model, order = _echo(answer)(), np.argsort(classes)
    if len(classes):
        model.classes_ = classes[order]
    if answer != TaskKind.PROBABILITY:
        return model, predictions
    chances = np.column_stack([1 - predictions, predictions]) if len(classes) == 2 else predictions
    return model, chances[:, order]


@cache
def _echo(answer: str) -> type:
    from sklearn import base  # only someone who has a scorer has scikit-learn

    role = base.ClassifierMixin if answer in HAVE_CLASSES else base.RegressorMixin

    def predict(_: object, inputs: Array) -> Array:
        return inputs

    predict.__name__ = "predict_proba" if answer == TaskKind.PROBABILITY else "predict"
    return type("Predictions", (role, base.BaseEstimator), {predict.__name__: predict})
