"""Checks an upload before any label is read, since the server's format check is not trusted."""

import hashlib

from emma.answers import answer_type
from emma.custody.keys import Tampered
from emma.custody.storage import Upload
from emma.ledger.digests import unpack
from emma.ledger.events.releases import ReleaseSealed


def check_upload(
    upload: Upload, seal: ReleaseSealed, digest: str, model_digest: str | None
) -> None:
    if upload.digest != digest:
        raise Tampered("The server's copy is not the upload that the log records.")
    if seal.terms.track.runs_uploads:
        if model_digest and hashlib.sha256(upload.content).hexdigest() != model_digest:
            raise Tampered("The upload is not the model that was registered.")
        return  # a model's outputs are checked where it runs
    try:
        predictions = unpack(upload.content)
    except (ValueError, TypeError, SyntaxError):  # NumPy parses the name of a dtype
        predictions = {}
    tasks = seal.terms.spec.tasks
    complete = predictions.keys() == {task.name for task in tasks}
    valid = (answer_type(task).is_valid(predictions[task.name], seal.rows) for task in tasks)
    if not (complete and all(valid)):
        raise Tampered("The upload holds values that the format check would have refused.")
