"""Reads a mask from Kaggle's runs, COCO's runs or COCO's polygons, into its stored form.

Everything is checked here, and no mask is expanded into pixels. Only a label's polygons reach
native code.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emma.data import Array

MOST_PIXELS = 2**31 - 1
MOST_RUNS = 1_000_000
LONGEST_OUTLINE = 1_000_000  # in pixels; drawing a polygon takes memory in proportion
_TOO_MANY = f"Give a mask at most {MOST_RUNS:,} runs, within {MOST_PIXELS:,} pixels."
_DAMAGED = "Give `counts` as pycocotools writes them: they must add up to the `size`."
# For each character of compressed counts: whether it ends a number or more follow, and its digit.
# The last digit of a number has a sign.
_KINDS = b"?" * 48 + b"." * 32 + b"+" * 32 + b"?" * 144
_DIGITS = bytes([*[0] * 48, *range(16), *range(240, 256), *range(32), *[0] * 144])

Size = tuple[int, int]
UNKNOWN = (0, 0)


def stored(edges: Array, size: Size = UNKNOWN) -> bytes:
    """Pack the starts and ends of runs into a mask's stored form.

    Runs that touch or overlap are joined, and empty ones dropped, so that a mask has just one form.
    """
    if len(edges) > 2 * MOST_RUNS or edges.max(initial=0) > MOST_PIXELS:
        raise ValueError(_TOO_MANY)
    if not (edges[1:] > edges[:-1]).all():
        runs = edges.reshape(-1, 2)[edges[1::2] > edges[::2]]
        starts, ends = np.sort(runs, axis=0).T
        gaps = np.flatnonzero(starts[1:] > ends[:-1])
        edges = np.sort(np.concatenate([starts[:1], starts[gaps + 1], ends[gaps], ends[-1:]]))
    return np.concatenate([size, edges]).astype("<i4").tobytes() if len(edges) else b""


def checked(mask: bytes) -> bytes:
    """Validate and normalise bytes that claim to be a stored mask, or raise `ValueError`."""
    numbers = np.frombuffer(mask, "<i4")
    if len(mask) % 8 or numbers.min(initial=0) < 0:
        raise ValueError(_DAMAGED)
    return stored(numbers[2:], (numbers[0], numbers[1])) if mask else b""


def union(masks: Sequence[bytes]) -> bytes:
    if len(masks := [mask for mask in masks if mask]) < 2:
        return b"".join(masks)
    if len({mask[:8] for mask in masks}) > 1:
        raise ValueError("Give the masks of one image the same `size`.")
    return checked(masks[0][:8] + b"".join(mask[8:] for mask in masks))


def from_kaggle(numbers: Sequence[str]) -> bytes:
    """Read a mask from Kaggle's runs: pairs of a first pixel, counted from 1, and a length."""
    if len(numbers) > 2 * MOST_RUNS:
        raise ValueError(_TOO_MANY)
    remedy = "Give pairs of whole numbers: a run's first pixel, counted from 1, and its length."
    try:
        runs = np.array(numbers, np.int64).reshape(-1, 2).clip(-1, 2 * MOST_PIXELS)
    except (ValueError, OverflowError):
        raise ValueError(remedy) from None
    runs[:, 0] -= 1
    if runs.min(initial=0) < 0:
        raise ValueError(remedy)
    return stored(runs.cumsum(axis=1).ravel())


def from_pixels(pixels: Array) -> bytes:
    """Read a mask from a matrix of 0 and 1, column by column as Kaggle and COCO count pixels."""
    if not np.isin(pixels, (0, 1)).all():
        raise ValueError("Give each pixel 0 or 1, not a probability or a class.")
    changes = np.diff(pixels.ravel("F").astype(np.int8), prepend=0, append=0)
    return stored(np.flatnonzero(changes), size_of(pixels.shape))


def size_of(size: Any) -> Size:
    try:
        height, width = map(int, size)
    except (ValueError, TypeError, OverflowError):
        height = width = 0
    if not (height > 0 and 0 < height * width <= MOST_PIXELS):
        raise ValueError(
            f"Give the height and the width, of at most {MOST_PIXELS:,} pixels in all."
        )
    return height, width


def from_coco(segmentation: Any, size: Any = None) -> bytes:
    """Read a mask from `{"size", "counts"}`, or from polygons if the image's `size` is given."""
    if isinstance(segmentation, list) and size is not None:
        return _from_polygons(segmentation, size_of(size))
    if not isinstance(segmentation, Mapping):
        raise ValueError("Give each `segmentation` its `size` and `counts`, as pycocotools does.")
    size, counts = size_of(segmentation.get("size")), segmentation.get("counts")
    try:
        if isinstance(counts, str | bytes):
            lengths = _decompress(counts.encode() if isinstance(counts, str) else counts)
        else:
            lengths = np.array(counts, np.int64)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(_DAMAGED) from None
    if lengths.ndim != 1 or not len(lengths) or lengths.view(np.uint64).max() > MOST_PIXELS:
        raise ValueError(_DAMAGED)
    edges = lengths.cumsum()
    if edges[-1] != size[0] * size[1]:
        raise ValueError(_DAMAGED)
    return stored(edges[: len(edges) // 2 * 2], size)


def _decompress(text: bytes) -> Array:
    """Decode COCO's compressed `counts` into run lengths, as `rleFrString` in maskApi.c does.

    Each character holds five bits of a number, and a sixth that says whether more follow.
    """
    kinds = text[: 14 * MOST_RUNS].translate(_KINDS)
    if b"?" in kinds or b"+" * 7 in kinds or not kinds.endswith(b"."):
        raise ValueError(_DAMAGED)
    digits = np.frombuffer(text[: len(kinds)].translate(_DIGITS), np.int8)
    starts = (np.frombuffer(b"." + kinds[:-1], np.uint8) == ord(".")).nonzero()[0]
    first = np.zeros(len(digits), np.int64)
    first[starts] = starts
    places = np.arange(len(digits)) - np.maximum.accumulate(first)
    counts: Array = np.add.reduceat(digits << 5 * places, starts)
    for parity in counts[1::2], counts[2::2]:  # from the fourth on, each adds to the one two before
        parity.cumsum(out=parity)
    return counts


def _from_polygons(polygons: list[Any], size: Size) -> bytes:
    try:
        from pycocotools import mask as coco_mask
    except ModuleNotFoundError:  # in the light install
        raise ValueError("Polygons need pycocotools. Run `pip install pycocotools`.") from None

    remedy = (
        "Give a polygon as x and y for each corner, near the image, and with an outline of at "
        f"most {LONGEST_OUTLINE:,} pixels."
    )
    try:
        shapes = [np.array(polygon, np.float64).reshape(-1, 2) for polygon in polygons]
    except (ValueError, TypeError, OverflowError):
        raise ValueError(remedy) from None
    shapes = [corners for corners in shapes if len(corners) > 2]
    if not all((np.abs(corners) <= LONGEST_OUTLINE).all() for corners in shapes):
        raise ValueError(remedy)
    if sum(np.abs(each - np.roll(each, 1, axis=0)).sum() for each in shapes) > LONGEST_OUTLINE:
        raise ValueError(remedy)
    drawn = coco_mask.frPyObjects([s.ravel().tolist() for s in shapes], *size) if shapes else []
    return union([from_coco(each) for each in drawn])


def bounding_box(mask: bytes) -> tuple[float, float, float, float]:
    """As `toBbox` in pycocotools: x, y, width and height."""
    if not mask:
        return 0, 0, 0, 0
    numbers = np.frombuffer(mask, "<i4")
    height = numbers.item(0)
    tops = numbers[2::2] % height
    y, end = tops.min().item(), (numbers[3::2] - numbers[2::2] + tops).max().item()
    if end > height:  # a run goes on into the next column
        y, end = 0, height
    x = numbers.item(2) // height
    return x, y, (numbers.item(-1) - 1) // height - x + 1, end - y
