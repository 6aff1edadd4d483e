"""A release's public files. Labels are never among them."""

import io
from dataclasses import dataclass
from typing import IO

import msgspec
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404

from apps.accounts.access import Visitor
from apps.benchmarks.custody import files, public_name
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.rules import may_fetch_data
from apps.benchmarks.selectors import get_release
from emma import models
from emma.custody.statements import REQUIREMENTS_FILE, SAMPLE_FILE, SCORER_FILE
from emma.formats.sample import INPUTS_FILE
from emma.models.signature import SIGNATURE_FILE

PRACTICE_BATCH = "practice-batch.csv"

_BLOCK_BYTES = 256 * 1024
_PURPOSES = {
    SAMPLE_FILE: "Every id, in the form to send. Put your predictions in it.",
    INPUTS_FILE: "The inputs to predict from.",
    SIGNATURE_FILE: "What a model is given, and what it must return.",
    PRACTICE_BATCH: "Made-up rows of the right types. The free check runs your model on them.",
}
_FOR_CODE = {REQUIREMENTS_FILE: "The packages that your code can import."}
_SCORER = {SCORER_FILE: "The metric, to read and to score with at home."}
_GENERATED = {
    "train.csv": "Labelled scenes to train on.",
    "practice.csv": "Labelled scenes to check your model on.",
}


@dataclass(frozen=True)
class Download:
    release: Release
    name: str

    @property
    def size(self) -> int | None:
        size: int | None = self.release.files.get(self.name)
        return size

    @property
    def purpose(self) -> str:
        return own_files(self.release).get(self.name, "")

    @property
    def path(self) -> str:
        """The file's name with its release number, since releases can have files of one name."""
        return f"release {self.release.number}/{self.name}"

    def read(self) -> bytes:
        with self._open() as file:
            return file.read()

    def response(self) -> FileResponse:
        """Send the file as an attachment, so that a browser never runs an uploaded page."""
        response = FileResponse(
            self._open(),
            as_attachment=True,
            filename=self.name,
            content_type="application/octet-stream",
        )
        response.block_size = _BLOCK_BYTES
        return response

    def _open(self) -> IO[bytes]:
        if self.name in self.release.files:
            return default_storage.open(public_name(self.release, self.name))
        batch = models.practice_batch(published_signature(self.release))
        return io.BytesIO(batch.write_csv().encode())


def own_files(release: Release) -> dict[str, str]:
    """Return the file names that EMMA reserves, each with what the file is for."""
    generated = _GENERATED if not release.sealed or release.seal.generator else {}
    code = _FOR_CODE if not release.sealed or release.takes_code else {}
    scorer = _SCORER if not release.sealed or release.terms.spec.scorer else {}
    return _PURPOSES | generated | code | scorer


def downloads_of(release: Release) -> list[Download]:
    if not release.opened_at:
        return [Download(release, name) for name in release.practice_files]
    names = set(release.files)
    if release.takes_models and not release.takes_code:
        names.add(PRACTICE_BATCH)
    own = [name for name in own_files(release) if name in names]
    return [Download(release, name) for name in [*own, *sorted(names.difference(own))]]


def published_files(benchmark: Benchmark) -> list[Download]:
    """Return every release's inputs and added downloads, to check a new release against them."""
    stored = [Download(each, name) for each in benchmark.releases.all() for name in each.files]
    return [each for each in stored if not each.purpose or each.name == INPUTS_FILE]


def get_download(user: Visitor, slug: str, number: int, name: str) -> Download:
    download = Download(get_release(user, slug, number), name)
    if download not in downloads_of(download.release):
        raise Http404
    return download


def may_download(user: Visitor, download: Download) -> bool:
    return may_fetch_data(user, download.release.benchmark)


def published_signature(release: Release) -> models.Signature:
    content = files.read(public_name(release, SIGNATURE_FILE))
    return msgspec.json.decode(content, type=models.Signature)
