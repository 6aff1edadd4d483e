"""Checks an upload before any label is read. The server's format check is only its word."""

import hashlib

import numpy as np

from emma.custody.keys import Tampered
from emma.custody.storage import Upload
from emma.data import Array
from emma.formats.limits import MAX_MAGNITUDE
from emma.ledger.digests import unpack
from emma.ledger.events.releases import ReleaseSealed
from emma.spec import Task, TaskKind
from emma.terms import Track


def check_upload(
    upload: Upload, seal: ReleaseSealed, digest: str, model_digest: str | None
) -> None:
    if upload.digest != digest:
        raise Tampered("The server's copy is not the upload that the log records.")
    if seal.terms.track is Track.MODELS:
        if model_digest and hashlib.sha256(upload.content).hexdigest() != model_digest:
            raise Tampered("The upload is not the model that was registered.")
        return  # a model's outputs are checked where it runs
    try:
        predictions = unpack(upload.content)
    except (ValueError, TypeError, SyntaxError):  # NumPy parses the name of a dtype
        predictions = {}
    tasks = seal.terms.spec.tasks
    complete = predictions.keys() == {task.name for task in tasks}
    if not (complete and all(_fits(task, predictions[task.name], seal.rows) for task in tasks)):
        raise Tampered("The upload holds values that the format check would have refused.")


def _fits(task: Task, values: Array, rows: int) -> bool:
    classes = len(task.classes)
    wide = task.kind is TaskKind.PROBABILITY and classes > 2
    if values.shape != ((rows, classes) if wide else (rows,)):
        return False
    if task.kind is TaskKind.CLASS:
        if not classes:
            return bool(values.dtype == np.int64)
        return bool(values.dtype == np.int32 and values.min() >= 0 and values.max() < classes)
    if values.dtype != np.float64:
        return False
    if task.kind is TaskKind.NUMBER:
        return bool(np.abs(values).max() <= MAX_MAGNITUDE)  # False for NaN
    in_range = values.min() >= 0 and values.max() <= 1
    return bool(in_range and (not wide or np.allclose(values.sum(axis=1), 1)))
