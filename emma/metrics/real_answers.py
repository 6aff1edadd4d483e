"""Converts EMMA's stored answers into the plain values that a user-written metric is given."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from emma.data import Array
from emma.metrics.detection import Objects
from emma.metrics.rankings import documents
from emma.spec import Task, TaskKind


class _Form(NamedTuple):
    label: Callable[[Any], object]
    prediction: Callable[[Any], object]
    # A made-up label and its right prediction, given a number and a name that the task has.
    made_up: Callable[[int, str], tuple[object, object]]


def _mask(stored: bytes) -> list[tuple[int, int]]:
    edges = np.frombuffer(stored, "<i4")[2:].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _objects(stored: Any, last: str, convert: Callable[[float], object]) -> list[dict[str, Any]]:
    objects = Objects(*stored)
    rows = zip(objects.categories, objects.table.tolist(), strict=True)
    return [{"category_id": name, "bbox": row[:4], last: convert(row[4])} for name, row in rows]


def _made_up_objects(number: int, name: str) -> tuple[object, object]:
    found = {"category_id": name, "bbox": [50.0 * number, 10.0, 40.0, 40.0]}
    return [found | {"iscrowd": False}], [found | {"score": 0.9}]


_TEXTS = ("the owl hunts at night", "seven red boats", "42", "Rain is likely by noon.")
_FORMS = {
    "text": _Form(list, str, lambda n, _: ([_TEXTS[n]], _TEXTS[n])),
    "set": _Form(list, list, lambda _, name: ([name], [name])),
    "spans": _Form(list, list, lambda n, name: ([(2 * n, 2 * n + 2, name)],) * 2),
    "ranking": _Form(dict, documents, lambda n, _: ({f"d{n}": 1.0}, [f"d{n}", "d9"])),
    "mask": _Form(_mask, _mask, lambda n, _: ([(20 * n, 20 * n + 10)],) * 2),
    "boxes": _Form(
        lambda label: _objects(label[1], "iscrowd", bool),
        lambda found: _objects(found, "score", float),
        _made_up_objects,
    ),
    "json": _Form(
        msgspec.json.decode, msgspec.json.decode, lambda n, name: ({"name": name, "count": n},) * 2
    ),
}
ANSWERS = (*map(str, TaskKind), *_FORMS)


def real_labels(task: Task, labels: Array) -> Any:
    if form := _FORMS.get(task.kind):
        return list(map(form.label, labels))
    return np.array(task.classes, object)[labels] if task.classes else labels


def real_predictions(task: Task, predictions: Array) -> Any:
    if form := _FORMS.get(task.kind):
        return list(map(form.prediction, predictions))
    return real_labels(task, predictions) if task.kind == TaskKind.CLASS else predictions


def made_up(kind: str, names: Sequence[str]) -> tuple[Any, Any]:
    """Make up a few distinct labels and their right predictions, to test a metric on.

    `names` are the task's public classes or vocabulary.
    """
    if form := _FORMS.get(kind):
        names = names or ("alpha", "beta", "gamma", "delta")
        labels, right = zip(
            *(form.made_up(n, names[n * len(names) // 4]) for n in range(4)), strict=True
        )
        return list(labels), list(right)
    if kind == TaskKind.NUMBER:
        return np.arange(1.0, 11), np.arange(1.0, 11)
    classes = np.array(names, object)
    return classes, classes if kind == TaskKind.CLASS else nearly_certain(len(names))


def nearly_certain(classes: int) -> Array:
    """Probabilities for one row of each class in turn."""
    chances = 0.2 / classes + 0.8 * np.eye(classes)
    return chances[:, 1] if classes == 2 else chances
