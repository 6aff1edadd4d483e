"""Turns answers of varying size, such as texts, into numbers that the query audit can compare.

A probe could hide one changed row among changes that the metric ignores, such as letter case or
results past the cut-off. So a row gets a hash for each of the metric's views of it, and a last one
for the answer as it was sent.
"""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from emma.data import Array, Predictions, row_keys
from emma.guard.distance import PastAttempt
from emma.metrics import metric_of
from emma.spec import Spec, Task

# Every attempt is compared with all earlier ones, so the hashes live as long as the answers do.
_KNOWN: dict[tuple[int, Task], Array] = {}
_CACHE_BYTES = 128 * 2**20  # of the latest attempts, which one audit reads several times


def fingerprints(task: Task, values: Array) -> Array:
    """Return a column of row hashes for each of the metric's views, and one for the raw answers.

    Answers of a fixed size, such as numbers, are not hashed: their first view is returned.
    """
    if values.dtype != object:
        return metric_of(task).views(values)[0]
    if (known := _KNOWN.get(key := (id(values), task))) is None:
        views = [*metric_of(task).views(values), values]
        known = _KNOWN[key] = np.column_stack(list(map(row_keys, views)))
        weakref.finalize(values, _KNOWN.pop, key, None)
    return known


def comparable(
    spec: Spec, predictions: Predictions, history: Sequence[PastAttempt]
) -> tuple[Predictions, Sequence[PastAttempt]]:
    """The new attempt and the earlier ones, with fingerprints in place of any ragged answers."""

    def converted(load: Callable[[], Predictions]) -> Predictions:
        loaded = load()
        return {task.name: fingerprints(task, loaded[task.name]) for task in spec.tasks}

    new = converted(lambda: predictions)
    if all(values is predictions[name] for name, values in new.items()):
        return predictions, history
    kept_from = len(history) - _CACHE_BYTES // sum(values.nbytes for values in new.values())
    loads = (partial(converted, past.load) for past in history)
    return new, [
        replace(past, load=cache(load) if place >= kept_from else load)
        for place, (past, load) in enumerate(zip(history, loads, strict=True))
    ]
