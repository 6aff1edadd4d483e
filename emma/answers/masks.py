"""One mask for each row. `emma.metrics.masks` says how it is stored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emma.answers import coco, run_lengths
from emma.answers.base import AnswerType, Items
from emma.answers.cells import Cells
from emma.answers.lists import decoded, members, read_objects
from emma.data import Array, ragged
from emma.metrics.masks import Mask


class MaskAnswers(AnswerType):
    name, title = "mask", "a mask"
    takes_lists = True

    def description(self) -> tuple[str, Sequence[str]]:
        return "A mask in runs: Kaggle's pairs of first pixel and length, or COCO's JSON", ()

    def parse(self, value: Any, size: Any = None) -> bytes:
        """Return a mask in its stored form. Several COCO objects give the union of their masks."""
        if isinstance(value, bytes):
            return run_lengths.checked(value)
        if getattr(value, "ndim", 0) == 2:
            return run_lengths.from_pixels(np.asarray(value))
        if isinstance(value := decoded(value), Mapping):
            value = [value]
        if isinstance(value, list) and all(isinstance(each, Mapping) for each in value):
            shapes = (each.get("segmentation", each) for each in value)
            return run_lengths.union([run_lengths.from_coco(each, size) for each in shapes])
        numbers = members(value, " ,")
        return b"" if numbers == ["-1"] else run_lengths.from_kaggle(numbers)  # SIIM's empty mask

    def parse_label(self, value: Any) -> bytes:
        if isinstance(value, str | Mapping):
            value = decoded(value)
        if isinstance(value, Mapping) and "annotations" in value:
            return self.parse(value["annotations"], value.get("size"))
        return self.parse(value)

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        return coco.read_file(raw, ids) or read_objects(raw, lambda answer: "counts" in answer)

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        is_stack = getattr(values, "ndim", 1) == 3
        return super().cells_of(ragged(np.asarray(values)) if is_stack else values, role)

    def strata(self, labels: Array) -> Array:
        return np.array([Mask(label).area for label in labels])

    def mismatch(self, labels: Array, predictions: Array) -> str | None:
        return other_sizes(zip(labels, predictions, strict=True))


def other_sizes(pairs: Iterable[tuple[bytes, bytes]]) -> str | None:
    if count := sum(Mask(label).is_other_size(Mask(mask)) for label, mask in pairs):
        return f"In {count:,} rows a mask has another `size` than the image, and counts as wrong."
    return None
