"""The free check of a model or code. It needs only public files, so a team can also run it."""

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
    """Try an uploaded model or code on practice inputs, or raise `BadInput` with every problem.

    `rows` is the number of held-out rows. `download` returns one of the release's public files by
    name, or None if there is no such file.
    """
    signature = msgspec.json.decode(download(SIGNATURE_FILE) or b"", type=Signature)
    if terms.code:
        return practise(file, terms.code, terms.spec, practice_inputs(signature, download))
    check_model(file, signature, practice_batch(signature), held_out_rows=rows)
    return Practice("")
