"""Says when a release's secret may be published, and rebuilds the release from that secret."""

import re

from emma.custody.keys import Tampered
from emma.custody.vault import Generated, freeze
from emma.data import Dataset
from emma.ledger.events.releases import ReleaseSealed
from emma.scoring import HoldoutScorer
from emma.terms import Track


def why_secret_is_withheld(seal: ReleaseSealed, *, closed: bool) -> str | None:
    if seal.generator is None:
        return "The secret of a labelled file regenerates nothing, so it is never published."
    if seal.terms.pass_or_fail:
        return "Under pass-or-fail no figure is ever released, and the secret would give them all."
    if not closed:
        return "The release has not closed, and its secret gives every label."
    return None


def regenerate(seal: ReleaseSealed, published: str) -> tuple[Dataset, HoldoutScorer]:
    """Raises `Tampered` unless the rows, the split and the terms are those that were sealed."""
    if seal.generator is None or not re.fullmatch("[0-9a-f]{64}", published):
        raise Tampered("What was published is not the secret of a generated set.")
    secret = bytes.fromhex(published)
    vault, _ = freeze(Generated(seal.generator, seal.rows), seal.terms, secret)
    dataset = vault.load_rows(seal, features=seal.terms.track is Track.MODELS)
    return dataset, HoldoutScorer(seal.terms, dataset.labels, vault.parts, secret)
