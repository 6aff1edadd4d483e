"""What anyone can do with a published secret: make the release again, and score on it."""

import re

from emma.custody.keys import Tampered
from emma.custody.vault import Generated, freeze
from emma.data import Dataset
from emma.ledger.events.releases import ReleaseSealed
from emma.scoring import HoldoutScorer
from emma.terms import Track


def regenerate(seal: ReleaseSealed, published: str) -> tuple[Dataset, HoldoutScorer]:
    """Raises `Tampered` unless the rows, the split and the terms are those that were sealed."""
    if seal.generator is None or not re.fullmatch("[0-9a-f]{64}", published):
        raise Tampered("What was published is not the secret of a generated set.")
    secret = bytes.fromhex(published)
    vault, _ = freeze(Generated(seal.generator, seal.rows), seal.terms, secret)
    dataset = vault.materialise(seal, features=seal.terms.track is Track.MODELS)
    return dataset, HoldoutScorer(seal.terms, dataset.labels, vault.parts, secret)
