"""The objects in each image: boxes, with their masks where a metric uses them.

`emma.metrics.detection` says how they are stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

import msgspec
import numpy as np

from emma.answers import coco, run_lengths
from emma.answers.base import AnswerType, Items
from emma.answers.cells import Cells
from emma.answers.lists import decoded, flag_other_names, with_vocabulary
from emma.answers.masks import other_sizes
from emma.data import Array, ragged
from emma.metrics import metric_of
from emma.metrics.detection import MOST_DETECTIONS, CocoMaskAp, Objects
from emma.problems import Report
from emma.spec import Task

MOST_OBJECTS = 10_000  # in one image
FARTHEST = 100_000  # in pixels
_FORM = 'Give a list of objects such as `{"category_id": 1, "bbox": [x, y, w, h], "score": 0.9}`.'


class _Object(msgspec.Struct):
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: Any = None
    score: float | None = None
    iscrowd: bool = False


class BoxAnswers(AnswerType):
    name, title = "boxes", "a list of detected objects"
    takes_lists = True

    @cached_property
    def _uses_masks(self) -> bool:
        tasks = self.task, *self.task.secondary
        return any(isinstance(metric_of(task), CocoMaskAp) for task in tasks)

    def description(self) -> tuple[str, Sequence[str]]:
        phrase = f"Scored {'masks' if self._uses_masks else 'boxes'}, as COCO's results in JSON"
        names = sorted(self.task.vocabulary, key=lambda name: (len(name), name))
        return f"{phrase}, of the categories" if names else phrase, names

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        names: list[str] = []
        for value in labels.values():
            with suppress(ValueError):  # `read_labels` reports it
                names += (str(each.category_id) for each in _objects(_image(value)["annotations"]))
        return with_vocabulary(self.task, names, least_rows=1)

    def parse(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, tuple) and len(value) == 3 and isinstance(value[1], bytes):
            return self._detections(self._checked(value))
        objects = _objects(value)
        if any(each.score is None for each in objects):
            raise ValueError("Give each object a `score`.")
        return self._detections(self._stored(objects, [each.score for each in objects]))

    def parse_label(self, value: Any) -> tuple[int, tuple[Any, ...]]:
        image = _image(value)
        objects = _objects(image["annotations"])
        stored = self._stored(objects, [each.iscrowd for each in objects], image.get("size"))
        return int(image.get("place", 0)), tuple(stored)

    def _stored(self, objects: list[_Object], values: list[Any], size: Any = None) -> Objects:
        masks, rows = [], []
        for each, value in zip(objects, values, strict=True):
            box: Sequence[float] | None = each.bbox
            if self._uses_masks or (not box and each.segmentation):
                masks.append(run_lengths.from_coco(each.segmentation, size))
                box = box or run_lengths.bounding_box(masks[-1])
            if not box or len(box) != 4:
                raise ValueError("Give each object a `bbox` of four numbers: x, y, width, height.")
            rows.append((*box, value))
        names = tuple(str(each.category_id) for each in objects)
        numbers = np.array(rows, "<f8").tobytes()
        return _in_range(Objects(names, numbers, tuple(masks) if self._uses_masks else ()))

    def _checked(self, value: tuple[Any, ...]) -> Objects:
        names, numbers, masks = msgspec.convert(value, Objects)
        if len(numbers) != 40 * len(names) or len(masks) != len(names) * self._uses_masks:
            raise ValueError(_FORM)
        if len(names) > MOST_OBJECTS:
            raise ValueError(_FORM)
        return _in_range(Objects(names, numbers, tuple(map(run_lengths.checked, masks))))

    def _detections(self, objects: Objects) -> tuple[Any, ...]:
        """Sort detections by falling score, and keep at most `MOST_DETECTIONS` per category."""
        order = np.argsort(-objects.table[:, 4], stable=True).tolist()
        if len(order) > MOST_DETECTIONS:
            ranks: dict[str, Iterator[int]] = defaultdict(count)
            order = [at for at in order if next(ranks[objects.categories[at]]) < MOST_DETECTIONS]
        return _take(objects, order)

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        predictions = super().read_predictions(columns, report)
        flag_other_names(self.task, (each[0] for each in predictions if each), report)
        return predictions

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        return coco.read_file(raw, ids)

    def strata(self, labels: Array) -> Array:
        return np.array([len(objects[0]) for _, objects in labels], np.float64)

    def perfect(self, labels: Array) -> Array:
        images = (Objects(*objects) for _, objects in labels)
        return ragged(
            _take(each, np.flatnonzero(each.table[:, 4] == 0).tolist()) for each in images
        )

    def mismatch(self, labels: Array, predictions: Array) -> str | None:
        pairs = zip(labels, predictions, strict=True)
        return other_sizes((a[2][0], b[2][0]) for (_, a), b in pairs if a[2] and b[2])


def _image(value: Any) -> Mapping[str, Any]:
    value = decoded(value)
    return (
        value if isinstance(value, Mapping) and "annotations" in value else {"annotations": value}
    )


def _objects(value: Any) -> list[_Object]:
    is_text, value = isinstance(value, str), decoded(value) or []
    if isinstance(value, Sequence) and not isinstance(value, str) and len(value) > MOST_OBJECTS:
        raise ValueError(f"Give an image at most {MOST_OBJECTS:,} objects.")
    try:
        if not is_text:
            value = msgspec.to_builtins(value, builtin_types=[bytes], enc_hook=lambda v: v.tolist())
        return msgspec.convert(value, list[_Object], strict=False)
    except (msgspec.ValidationError, AttributeError, RecursionError):
        raise ValueError(_FORM) from None


def _in_range(objects: Objects) -> Objects:
    table = objects.table
    is_near = np.abs(table[:, :4]).max(initial=0) <= FARTHEST and table[:, 2:4].min(initial=0) >= 0
    if not (is_near and np.isfinite(table[:, 4]).all()):
        raise ValueError(
            f"Give a finite score, and a box within {FARTHEST:,} pixels whose width and height are "
            "not negative."
        )
    return objects


def _take(objects: Objects, order: list[int]) -> tuple[Any, ...]:
    names, masks = objects.categories, objects.masks
    return (
        tuple(names[at] for at in order),
        objects.table[order].tobytes(),
        tuple(masks[at] for at in order) if masks else (),
    )
