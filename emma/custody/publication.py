"""What is published of a release: its files when it opens, and perhaps its secret after close."""

import re

import msgspec

from emma import models
from emma.custody.keys import Tampered
from emma.custody.statements import REQUIREMENTS_FILE, SAMPLE_FILE, SCORER_FILE
from emma.custody.vault import Generated, freeze
from emma.data import Dataset
from emma.formats.sample import input_files, sample_file
from emma.ledger.events.releases import ReleaseSealed
from emma.models.signature import SIGNATURE_FILE
from emma.scenes import get_generator, labelled_csv
from emma.scoring import HoldoutScorer

TRAINING_ROWS, PRACTICE_ROWS = 8000, 2000


def public_files(dataset: Dataset, seal: ReleaseSealed) -> dict[str, bytes]:
    """Return the files that opening publishes. None holds a held-out label."""
    files = {}
    if seal.terms.track.runs_uploads:
        files[SIGNATURE_FILE] = msgspec.json.encode(models.signature_of(dataset))
    else:
        files[SAMPLE_FILE] = sample_file(dataset.spec, dataset.ids)
        if dataset.features is not None:
            files |= input_files(dataset.spec, dataset.ids, dataset.features)
    if seal.terms.code:
        files[REQUIREMENTS_FILE] = seal.terms.code.requirements.encode()
    if dataset.spec.scorer:
        files[SCORER_FILE] = dataset.spec.scorer.source.encode()
    if seal.generator:
        generator = get_generator(seal.generator)
        files["train.csv"] = labelled_csv(generator.public("train", TRAINING_ROWS))
        files["practice.csv"] = labelled_csv(generator.public("practice", PRACTICE_ROWS))
    return files


def why_secret_is_withheld(seal: ReleaseSealed, *, closed: bool) -> str | None:
    """Return why the release's secret may not be published, or None if it may."""
    if seal.generator is None:
        return "The secret of a labelled file regenerates nothing, so it is never published."
    if seal.terms.pass_or_fail:
        return "Under pass-or-fail no figure is ever released, and the secret would give them all."
    if not closed:
        return "The release has not closed, and its secret gives every label."
    return None


def regenerate(seal: ReleaseSealed, published: str) -> tuple[Dataset, HoldoutScorer]:
    """Rebuild a release from its published secret. Raise `Tampered` unless it fits the seal."""
    if seal.generator is None or not re.fullmatch("[0-9a-f]{64}", published):
        raise Tampered("What was published is not the secret of a generated set.")
    secret = bytes.fromhex(published)
    vault, _ = freeze(Generated(seal.generator, seal.rows), seal.terms, secret)
    dataset = vault.load_rows(seal, features=seal.terms.track.runs_uploads)
    return dataset, HoldoutScorer(seal.terms, dataset.labels, vault.parts, secret)
