"""Packs the final entries' files for the organiser, if the sealed terms told teams so."""

import re
import zipfile
from collections.abc import Iterable
from typing import IO

from emma.custody.storage import LostUpload, ReleaseStore
from emma.errors import BadInput
from emma.formats.reader import extension_of
from emma.terms import Terms, Track

_ENDINGS = {Track.MODELS: ".onnx", Track.CODE: ".zip"}


def file_stem(name: str, team: str) -> str:
    """A team's name as a file's, with the start of its id, since two names may become one."""
    return re.sub(r"\W+", "-", f"{name[:50]}-{team[:8]}").lstrip("-")


def write_final_files(
    target: IO[bytes], terms: Terms, store: ReleaseStore, entries: Iterable[tuple[str, str]]
) -> None:
    """Write a zip. Each entry is a file's stem and an attempt. `lost.txt` names those lost."""
    if not terms.shares_entries:
        raise BadInput("The sealed terms did not tell teams that the organiser gets their files.")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        lost = []
        for stem, attempt in entries:
            try:
                upload = store.upload(attempt)
            except LostUpload:
                lost.append(stem)
                continue
            file = upload.content if terms.track.runs_uploads else upload.original
            archive.writestr(stem + (_ENDINGS.get(terms.track) or extension_of(file)), file)
        if lost:
            archive.writestr("lost.txt", "\n".join(lost))
