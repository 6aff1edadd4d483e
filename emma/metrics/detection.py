"""COCO's average precision, as `COCOeval` in pycocotools defines it: all areas, 100 detections.

A prediction is an image's `Objects`, from the highest score down. A label is the image's place in
the order of ids, by which COCO breaks ties between scores, and then its `Objects`.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from emma.data import Array, ragged, row_keys
from emma.errors import BadInput
from emma.metrics.base import ALIKE, Measurement, Metric, Rows
from emma.metrics.masks import Mask

MOST_DETECTIONS = 100  # of one category in one image
_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)
# AP is too high on few images, and higher still on half of them. The interval allows for a bias of
# this many times that rise. It would be 2.4 if the bias fell with the root of the number of images,
# but a category with one object cannot be halved.
_BIAS_ALLOWANCE = 3
_FAINT = 0.02  # of the highest score


class Objects(NamedTuple):
    categories: tuple[str, ...] = ()
    # Five float64 for each: x, y, width, height, and then the score, or in a label 1 for a crowd.
    numbers: bytes = b""
    masks: tuple[bytes, ...] = ()  # empty unless a metric uses them

    @property
    def table(self) -> Array:
        return np.frombuffer(self.numbers, "<f8").reshape(-1, 5)


class _Flat:
    """The objects of all images, concatenated into arrays with one entry for each object."""

    def __init__(self, images: Sequence[Objects], codes: dict[str, int]) -> None:
        names = [each[0] for each in images]
        self.image = np.repeat(np.arange(len(images)), list(map(len, names)))
        self.category = np.array([codes.get(name, -1) for name in chain(*names)], np.intp)
        table = Objects(numbers=b"".join(each[1] for each in images)).table
        self.boxes, self.value = table[:, :4], table[:, 4]
        self.masks = list(chain(*(each[2] for each in images)))
        self.group = self.image * (len(codes) + 1) + self.category + 1


class _Truth(_Flat):
    def __init__(self, labels: Array) -> None:
        images = [objects for _, objects in labels]
        names = sorted(set(chain(*(each[0] for each in images))))
        self.codes = {name: code for code, name in enumerate(names)}
        super().__init__(images, self.codes)
        self.place = np.array([place for place, _ in labels])
        self.is_crowd = self.value > 0
        self.by_group = np.argsort(self.group, kind="stable")
        self.shapes = list(map(Mask, self.masks))
        # For each category: the images that hold it, and how many times. Crowds do not count.
        counted = [self.image[(self.category == c) & ~self.is_crowd] for c in range(len(names))]
        self.holders = list(map(np.unique_counts, counted))


class CocoAp(Metric):
    """The precision at 101 recall levels, averaged over the categories and the IoU thresholds."""

    name, title, kind = "coco_ap", "COCO box AP", "boxes"
    tested_against = ("pycocotools==2.0.11",)

    def __init__(self, parameter: str | None = None) -> None:
        self.thresholds = _THRESHOLDS
        if parameter is not None:
            known = [f"{each:.2f}".rstrip("0") for each in _THRESHOLDS]
            if (value := "0" + parameter.strip("0")) not in known:
                raise BadInput(f"After `{self.name}@`, give one of {', '.join(known)}.")
            self.thresholds = _THRESHOLDS[[known.index(value)]]
            self.name, self.title = f"{self.name}@{value}", f"{self.title} at IoU {value}"

    @classmethod
    def listed_names(cls) -> Sequence[str]:
        return [cls.name, f"{cls.name}@0.5"]

    def prepare(self, labels: Array) -> _Truth:
        return _Truth(labels)

    def measure(self, labels: _Truth, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        found = _Flat(predictions.tolist(), labels.codes)
        hits, ignored = self._match(labels, found)
        order = np.lexsort((labels.place[found.image], -found.value, found.category))
        starts = np.searchsorted(found.category[order], np.arange(len(labels.codes) + 1))
        influence, scores, alone, halved = np.zeros(len(predictions)), [], [], []
        for code, (images, counts) in enumerate(labels.holders):
            if not (total := counts.sum()):
                continue
            own = order[starts[code] : starts[code + 1]]
            score, credit = _average_precision(hits[:, own], ~ignored[:, own], total)
            scores.append(score)
            objects = _in_halves(images) @ counts
            within = _in_halves(found.image[own])[:, None]
            halved.append(_areas_under(hits[:, own] & within, ~ignored[:, own] & within, objects))
            pulls = np.bincount(found.image[own], credit, len(influence)) / total
            pulls[images] -= pulls.sum() * counts / total
            if len(images) == 1:  # leaving out this image leaves out the category
                alone.append((images[0], score))
            else:
                pulls[images] /= 1 - counts / total
            influence += pulls
        if not scores:
            return None
        mean = float(np.mean(scores))
        for image, score in alone:
            influence[image] += score - mean
        whole, *halves = np.ma.masked_invalid(halved).mean(axis=0).compressed()
        bias = _BIAS_ALLOWANCE * max(float(np.mean(halves) - whole), 0)
        return Measurement(mean, (influence - influence.mean()) / len(scores), bias)

    def _match(self, truth: _Truth, found: _Flat) -> tuple[Array, Array]:
        """Match detections to the labelled objects, at each IoU threshold.

        Return two masks with a row for each threshold: the detections that match an object, and
        those that are ignored because they match only a crowd.
        """
        groups = truth.group[truth.by_group]
        first = np.searchsorted(groups, found.group)
        counts = np.searchsorted(groups, found.group, "right") - first
        ones = np.repeat(np.arange(len(counts)), counts)
        others = truth.by_group[np.arange(len(ones)) + (first + counts - counts.cumsum())[ones]]
        shared, area, other_area = self._areas(truth, found, ones, others)
        whole = np.where(truth.is_crowd[others], area, area + other_area - shared)
        overlap = np.divide(shared, whole, out=np.zeros(len(ones)), where=shared > 0)
        passed = (1 << np.searchsorted(self.thresholds, overlap, "right")) - 1  # a bit for each
        # In order of score, a detection takes the free object that it overlaps most, or a crowd.
        pairs = np.array([ones, others, passed, truth.is_crowd[others]])[:, passed > 0]
        pairs = pairs[:, np.lexsort((-pairs[1], -overlap[passed > 0], pairs[3], pairs[0]))]
        hits, ignored, taken = [0] * len(counts), [0] * len(counts), [0] * len(groups)
        for one, other, bits, is_crowd in zip(*pairs.tolist(), strict=True):
            if is_crowd:
                ignored[one] |= bits & ~hits[one]
            else:
                bits &= ~(hits[one] | taken[other])
                hits[one] |= bits
                taken[other] |= bits
        bit = 1 << np.arange(len(self.thresholds))[:, None]
        return np.array(hits, int) & bit > 0, np.array(ignored, int) & bit > 0

    def _areas(self, truth: _Truth, found: _Flat, ones: Array, others: Array) -> Sequence[Array]:
        """For each pair: the area that they share, the detection's area, and the object's."""
        a, b = found.boxes[ones], truth.boxes[others]
        ends = np.minimum(a[:, :2] + a[:, 2:], b[:, :2] + b[:, 2:])
        sides = np.maximum(ends - np.maximum(a[:, :2], b[:, :2]), 0)
        return sides.prod(axis=1), a[:, 2] * a[:, 3], b[:, 2] * b[:, 3]

    def views(self, predictions: Array) -> list[Array]:
        """Return the views (see `Metric.views`), without unknown categories or exact scores.

        Only the order of the detections' scores affects AP.
        """
        known = set(self.task.vocabulary if self.task else ())
        images = [Objects(*each) for each in predictions]
        # Detections with next to no score hardly count, so one view is without them.
        faint = _FAINT * max(each.table[:, 4].max(initial=0) for each in images)
        every, sure = [], []
        for each in images:
            objects = zip(each.categories, self._outlines(each), each.table[:, 4], strict=True)
            counted = [entry for entry in objects if entry[0] in known or not known]
            every.append([entry[:2] for entry in counted])
            sure.append([entry[:2] for entry in counted if entry[2] >= faint])
        keys = row_keys(unordered := ragged(map(sorted, every))).tolist()
        ranked = (ragged(zip(keys, each, strict=True)) for each in _ranks(images, known))
        return [unordered, ragged(every), ragged(sure), *ranked]

    def _outlines(self, objects: Objects) -> Sequence[Sequence[float]]:
        # Whole pixels, cut where few coordinates lie.
        return list(np.floor(objects.table[:, :4] + 0.6183).tolist())


class CocoMaskAp(CocoAp):
    """COCO's average precision, with the overlap of masks in place of that of boxes."""

    name, title = "coco_mask_ap", "COCO mask AP"

    def _areas(self, truth: _Truth, found: _Flat, ones: Array, others: Array) -> Sequence[Array]:
        areas, last, mask = [], -1, Mask(b"")
        for one, other in zip(ones.tolist(), others.tolist(), strict=True):
            if one != last:
                last, mask = one, Mask(found.masks[one])
            shape = truth.shapes[other]
            least = mask.area if truth.is_crowd[other] else max(mask.area, shape.area)
            may_match = shape.most_shared(mask) >= self.thresholds[0] * least - 1
            areas.append((shape.shared(mask) if may_match else 0, mask.area, shape.area))
        return list(np.array(areas).reshape(-1, 3).T)

    def _outlines(self, objects: Objects) -> Sequence[Sequence[float]]:
        return [Mask(each).outline() for each in objects.masks]


def _ranks(images: Sequence[Objects], known: set[str]) -> Iterator[list[bytes]]:
    """For each image: how many detections of the same category outscore each of its own.

    Each list leaves a quarter of the images out of the count. So if one image's scores change, and
    all are rescaled, one of the lists differs in that image alone.
    """
    names = sorted(known or set(chain(*(each.categories for each in images))))
    found = _Flat(images, {name: code for code, name in enumerate(names)})
    kept = found.category >= 0
    image, category = found.image[kept], found.category[kept]
    levels = np.unique(-found.value[kept], return_inverse=True)[1]
    keys, ends = category * len(levels) + levels, np.searchsorted(image, range(1, len(images)))
    keys = keys[np.lexsort((keys, image))]
    for quarter in range(4):
        others = np.sort(keys[image % 4 != quarter])
        above = np.searchsorted(others, keys) - np.searchsorted(others, keys - keys % len(levels))
        yield [each.tobytes() for each in np.split(above, ends)]


def _in_halves(images: Array) -> Array:
    """Return seven masks over `images`: one for the whole set, and six that each select a half."""
    bits = images >> np.arange(3)[:, None] & 1 > 0
    return np.concatenate([np.ones((1, len(images)), bool), bits, ~bits])


def _areas_under(hits: Array, counted: Array, objects: Array) -> Array:
    """Return one category's AP for each set of images, or NaN for a set that lacks the category.

    It is the exact area under the curve, and is not sampled at COCO's 101 recall levels.
    """
    precision = hits.cumsum(2, np.float32) / np.maximum(counted.cumsum(2, np.float32), 1)
    best = np.maximum.accumulate(precision[..., ::-1], axis=2)[..., ::-1]
    areas: Array = (best * hits).sum(axis=2).mean(axis=1) / np.where(objects, objects, np.nan)
    return areas


def _average_precision(hits: Array, counted: Array, objects: int) -> tuple[float, Array]:
    """Return one category's AP, and each detection's credit. The inputs have a row per threshold.

    If it were not sampled at 101 recall levels, AP would be the sum over the hits of the best
    precision from there on, divided by `objects`. The credit is the derivative of that sum with
    respect to a detection's weight.
    """
    rows, size = hits.shape
    right, seen = hits.cumsum(axis=1), np.maximum(counted.cumsum(axis=1), 1)
    precision = right / seen
    best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    places = map(np.searchsorted, right / objects, [_RECALLS] * rows)
    total = sum(row[at[at < size]].sum() for row, at in zip(best, places, strict=True))
    # A peak lends its precision to the hits since the peak before.
    at_peak = np.maximum.accumulate(np.where(precision == best, right, 0), axis=1)
    share = np.diff(at_peak, axis=1, prepend=0) / seen
    later, later_precision = np.stack([share, share * precision])[..., ::-1].cumsum(2)[..., ::-1]
    credit = hits * (best + later) - counted * later_precision
    return float(total) / (rows * len(_RECALLS)), credit.mean(axis=0)
