"""The free check of a model or of code, from public files alone: on the server and at home."""

from collections.abc import Callable

import msgspec

from emma.models.code import Practice, practise
from emma.models.inputs import practice_inputs
from emma.models.runner import check_model
from emma.models.signature import SIGNATURE_FILE, Signature, practice_batch
from emma.terms import Terms


def check_upload(
    file: bytes, terms: Terms, rows: int, download: Callable[[str], bytes | None]
) -> Practice:
    """Raise `BadInput` with all that is wrong. `download` gives a release's file, if it has it."""
    signature = msgspec.json.decode(download(SIGNATURE_FILE) or b"", type=Signature)
    if terms.code:
        return practise(file, terms.code, terms.spec, practice_inputs(signature, download))
    check_model(file, signature, practice_batch(signature), held_out_rows=rows)
    return Practice("")
