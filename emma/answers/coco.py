"""COCO's JSON: a file of annotations as labels, and a list of results as predictions.

Each image becomes a row, whose cell is JSON again. For a prediction it is the list of its results.
For a label it is `{"place", "size", "annotations"}`, where `place` is its rank among the ids.
"""

import re
from collections.abc import Iterable, Sequence

import msgspec

from emma.answers.base import Items
from emma.errors import TooLarge
from emma.problems import refusal

MOST_OBJECTS = 5_000_000
_STARTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\[\s*+[{\]]|\{)")
_REMEDY = "Write it in COCO's format, with a JSON library."


class _Image(msgspec.Struct):
    id: int | str
    file_name: str = ""
    height: int | float | None = None
    width: int | float | None = None


class _File(msgspec.Struct):
    annotations: list[msgspec.Raw] = []
    images: list[_Image] = []


class _Object(msgspec.Struct):
    image_id: int | str


def read_file(raw: bytes, ids: Iterable[str] | None) -> Items | None:
    if not (start := _STARTS.match(raw)):
        return None
    raw, is_list = raw[start.start(1) :], start[1] != b"{"
    if is_list:
        if not (start[1].endswith(b"]") or (b'"image_id"' in raw and b'"category_id"' in raw)):
            return None
    elif b'"images"' not in raw and not (b'"annotations"' in raw and b'"image_id"' in raw):
        return None
    if raw.count(b"{") > 2 * MOST_OBJECTS or raw.count(b'"image_id"') > MOST_OBJECTS:
        raise TooLarge(f"The file has more than {MOST_OBJECTS:,} objects.")
    try:
        if is_list:
            file = _File(msgspec.json.decode(raw, type=list[msgspec.Raw]))
        else:
            file = msgspec.json.decode(raw, type=_File)
        objects: dict[str, list[msgspec.Raw]] = {}
        decode = msgspec.json.Decoder(_Object).decode
        for each in file.annotations:
            objects.setdefault(str(decode(each).image_id), []).append(each)
        return _annotations(file.images, objects) if ids is None else _results(ids, objects)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise refusal(f"The file is not COCO's JSON: {error}.", _REMEDY) from None


def _annotations(images: Sequence[_Image], objects: dict[str, list[msgspec.Raw]]) -> Items:
    if not images:
        raise refusal(
            "The file lists no `images`.", "The labels are COCO's annotations, not results."
        )
    ids = [str(image.id) for image in images]
    if stray := objects.keys() - ids:
        cause = f"Annotations belong to {len(stray):,} images that the file does not list."
        raise refusal(cause, "Add them to `images`, or remove those annotations.")
    in_order = sorted((isinstance(image.id, str), image.id) for image in images)
    places = {str(name): place for place, (_, name) in enumerate(in_order)}
    cells = [
        _json(
            {"place": places[i], "size": (im.height, im.width), "annotations": objects.get(i, [])}
        )
        for i, im in zip(ids, images, strict=True)
    ]
    inputs = {
        name: [str(getattr(image, name) or "") for image in images]
        for name in ("file_name", "height", "width")
        if getattr(images[0], name)
    }
    count = sum(map(len, objects.values()))
    return Items(ids, cells, inputs, note=f"They are COCO's images, with {count:,} annotations.")


def _results(wanted: Iterable[str], objects: dict[str, list[msgspec.Raw]]) -> Items:
    """Return each image's COCO results as a row. An image with no result gets an empty list.

    An image that is not in `wanted` gets a row too, so that a later check reports its id.
    """
    ids, count = list(dict.fromkeys([*wanted, *objects])), sum(map(len, objects.values()))
    note = f"They are {count:,} of COCO's results, for {len(objects):,} images."
    return Items(ids, [_json(objects.get(each, [])) for each in ids], note=note)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
