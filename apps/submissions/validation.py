"""Checks an upload before it is accepted. No label is read, so a refusal costs no attempt."""

import hashlib
import io
import logging
import threading
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import IO, Any, TypeAlias

import polars as pl
from cachetools import LRUCache, cached
from django.utils import timezone
from msgspec.structs import replace

from apps.accounts.models import User
from apps.benchmarks.custody import files, public_name
from apps.benchmarks.models import Entrant, Release
from apps.preregistration.models import PreRegistration
from apps.preregistration.selectors import registrations, why_it_does_not_count
from apps.submissions import limits
from apps.submissions.forms import AttemptDetailsForm, is_ticked
from apps.submissions.practice import practise
from emma import models
from emma.custody.compression import compress, pieces_of
from emma.custody.statements import SAMPLE_FILE
from emma.errors import BadInput, Reason, Refusal, TooLarge
from emma.formats.predictions import read_prediction_file, room_for
from emma.formats.sample import read_sample_ids
from emma.ledger.digests import pack_in_pieces
from emma.metrics import MetricChanged, check_sealed_metrics
from emma.models.code import PracticeFailed, read_code
from emma.secret import new_secret, salted_digest, salted_hash

logger = logging.getLogger(__name__)

FILE_FAULTS = MetricChanged, BadInput, models.RunnerUnavailable, limits.Busy

File: TypeAlias = bytes | IO[bytes]  # a request's large upload stays on disk


def as_stream(file: File) -> IO[bytes]:
    return io.BytesIO(file) if isinstance(file, bytes) else file


@dataclass(frozen=True, repr=False)
class Checked:
    """A file that passed the format check."""

    pieces: Iterable[bytes]  # of the packed predictions, or of the model; they can be read once
    read_as: str = ""  # the line that says how predictions were read
    output: str = ""  # what code printed in its practice run


@dataclass(frozen=True, repr=False)
class Content:
    """The packed predictions or the model, as they are stored."""

    compressed: bytes
    size: int
    fingerprint: str
    salt: bytes
    digest: str  # the hash that the log records, under that salt

    @classmethod
    def of(cls, checked: Checked) -> "Content":
        salt = new_secret()
        plain, salted, sizes = hashlib.sha256(), salted_hash(salt), []

        def hashed(piece: bytes) -> bytes:
            plain.update(piece)
            salted.update(piece)
            sizes.append(len(piece))
            return piece

        compressed = compress(map(hashed, checked.pieces))
        return cls(compressed, sum(sizes), plain.hexdigest(), salt, salted.hexdigest())

    def is_logged_as(self, digest: str, salt: bytes) -> bool:
        return salted_digest(salt, pieces_of(self.compressed)) == digest


@dataclass(frozen=True, repr=False)
class Valid:
    content: Content
    details: Mapping[str, str]
    read_as: str = ""


def refusal_for(error: Exception) -> Refusal:
    """Turn one of `FILE_FAULTS` into a refusal for the file's sender."""
    if isinstance(error, MetricChanged):
        return Refusal(Reason.SERVER, f"Tell the operator. {error}")
    if isinstance(error, BadInput):
        reason = Reason.TOO_LARGE if isinstance(error, TooLarge) else Reason.SCHEMA
        refusal = Refusal(reason, str(error), problems=error.problems)
        printed = error.output if isinstance(error, PracticeFailed) else ""
        return replace(refusal, evidence={"output": printed}) if printed else refusal
    if isinstance(error, limits.Busy):
        detail = "The server is reading other large files. Send yours again in a moment."
        return Refusal(Reason.SERVER, detail, timezone.now() + timedelta(seconds=10))
    logger.error("An upload cannot be run. %s", error)
    detail = "This server cannot run uploads now. Tell its operator: its log says why."
    return Refusal(Reason.SERVER, detail)


class SubmissionValidator:
    def __init__(self, release: Release) -> None:
        self._release = release

    def validate(
        self,
        file: File,
        fields: Mapping[str, Any],
        sender: User | None = None,
        *,
        is_late: bool = False,
    ) -> Valid | Refusal:
        skip = is_ticked(fields, "skip_practice")
        checked = self.schema(as_stream(file), fields, sender, run_code=not (skip or is_late))
        if isinstance(checked, Refusal):
            return checked
        form = AttemptDetailsForm(fields, required=self._release.benchmark.required_provenance)
        if not form.is_valid():
            faults = (f"{name}: {errors[0]}" for name, errors in form.errors.items())
            return Refusal(Reason.PROVENANCE, " ".join(faults))
        return Valid(Content.of(checked), form.cleaned_data, checked.read_as)

    def schema(
        self,
        file: IO[bytes],
        fields: Mapping[str, Any],
        sender: User | None = None,
        *,
        run_code: bool = True,
    ) -> Checked | Refusal:
        """The free format check."""
        release = self._release
        try:
            check_sealed_metrics(release.terms.spec)
            if not release.takes_models:
                return self._read_predictions(file, fields.get("prediction_column") or "")
            file.seek(0)
            model = file.read()
            if release.takes_code and not run_code:
                read_code(model)
                return Checked([model])
            practice = practise(release, model, sender)
        except FILE_FAULTS as error:
            return refusal_for(error)
        if isinstance(practice, Refusal):
            return practice
        return Checked([model], practice.summary, practice.output)

    def _read_predictions(self, file: IO[bytes], column: str) -> Checked:
        spec, ids = self._release.terms.spec, _published_ids(self._release)
        read = limits.read_within(
            room_for(spec, len(ids)), file, lambda: read_prediction_file(file, spec, ids, column)
        )
        return Checked(pack_in_pieces(read.predictions), read.read_as)

    def pre_registration(
        self, entrant: Entrant, cited: str, valid: Valid
    ) -> PreRegistration | Refusal | None:
        """Check the registration that an attempt cites. The operator's team must cite one."""
        if not cited:
            if entrant.kind != Entrant.Kind.OPERATOR:
                return None
            return Refusal(
                Reason.PRE_REGISTRATION,
                "The operator's team must give the `pre_registration_id` of a registration that "
                "the co-steward approved before this release was opened.",
            )
        record = self._own_registration(entrant, cited)
        if record is None:
            return Refusal(
                Reason.PRE_REGISTRATION,
                "Your team has no pre-registration with that id on this release.",
            )
        fault = why_it_does_not_count(record)
        if self._release.takes_models and record.model_digest not in (
            "",
            valid.content.fingerprint,
        ):
            fault = fault or "commits to another model file than this one"
        if fault:
            return Refusal(Reason.PRE_REGISTRATION, f"That pre-registration {fault}.")
        return record

    def _own_registration(self, entrant: Entrant, cited: str) -> PreRegistration | None:
        try:
            uid = uuid.UUID(cited.strip())
        except ValueError:
            return None
        return registrations().filter(uid=uid, release=self._release, entrant=entrant).first()


@cached(LRUCache(16), key=lambda release: release.uid, lock=threading.Lock())
def _published_ids(release: Release) -> pl.Series:
    return read_sample_ids(files.read(public_name(release, SAMPLE_FILE)))
