"""The vault: the secret, rows and split that sealing fixes, and the check that they are intact."""

import hashlib
import io
from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

from emma.custody.keys import Tampered
from emma.data import Array, Dataset, Labels
from emma.errors import BadInput
from emma.ledger.digests import ids_digest, pack, unpack
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.signing import canonical
from emma.scenes import get_generator
from emma.scoring import HoldoutScorer
from emma.scoring.evaluation import scores_right_answers
from emma.secret import derive, salted_digest, secret_order
from emma.stats.split import draw_split
from emma.terms import Terms


@dataclass(frozen=True)
class Generated:
    """A held-out set that a generator makes from the secret, so that it is never a file."""

    generator: str
    rows: int


class _Table(msgspec.Struct, frozen=True):
    ids: list[str]
    values: bytes
    structure: bytes
    features: bytes  # Parquet, or empty
    files: bytes = b""  # likewise


class Vault(msgspec.Struct, frozen=True):
    """All that is secret about a release.

    The split and the noise floor are stored and not computed again, so that a later change of
    formula cannot alter them.
    """

    secret: bytes
    terms: Terms
    split: bytes
    floor: float
    table: _Table | None = None
    generator: str | None = None

    def __repr__(self) -> str:
        return "Vault(...)"

    @property
    def parts(self) -> Array:
        """The `Part` of each row."""
        return np.frombuffer(self.split, np.int8)

    @property
    def sealed_parts(self) -> Array:
        """The `Part` of each row as sealed. In `parts`, a dropped row has `~part` instead."""
        return np.where(self.parts < 0, ~self.parts, self.parts)

    @property
    def logged_terms(self) -> Terms:
        return msgspec.structs.replace(self.terms, spec=self.terms.spec.with_source(""))

    def commitment(self, dataset: Dataset) -> str:
        """Return the salted hash of the rows, split and terms, which the seal publishes."""
        pieces = (
            ids_digest(dataset.ids).encode(),
            pack(dataset.labels.values),
            pack(dataset.labels.structure),
            self.table.features if self.table else b"",
            self.split,
            canonical([self.terms, self.floor, self.generator]),
            *([self.table.files] if self.table and self.table.files else []),
        )
        digests = b"".join(hashlib.sha256(piece).digest() for piece in pieces)
        return salted_digest(derive(self.secret, "commitment"), digests)

    def load_rows(self, seal: ReleaseSealed, *, features: bool = False) -> Dataset:
        """Return the rows in their published order.

        Raise `Tampered` if they are not those sealed.
        """
        if self.table:
            dataset = _from_table(self.table, self.terms, features)
        else:
            source = Generated(str(self.generator), len(self.split))
            dataset = in_secret_order(source, self.secret, features=features)
        if self.commitment(dataset) != seal.commitment or self.logged_terms != seal.terms:
            raise Tampered("The held-out set is not the one that was sealed.")
        return dataset


def freeze(source: Dataset | Generated, terms: Terms, secret: bytes) -> tuple[Vault, Dataset]:
    """Shuffle the rows and draw their split. Return the new vault and the shuffled rows."""
    dataset = in_secret_order(source, secret, features=False)
    split = draw_split(terms.spec, dataset.labels, terms.split, secret)
    if terms.spec.scorer and not scores_right_answers(terms.spec, dataset.labels, split):
        raise BadInput(
            "The scorer fails on these labels, even where every prediction is right. Its error is "
            "not shown, since it could quote them. Try it on rows like them in `score.example`."
        )
    vault = Vault(
        secret,
        terms,
        split.astype(np.int8).tobytes(),
        HoldoutScorer(terms, dataset.labels, split, secret).floor,
        table=_to_table(dataset) if isinstance(source, Dataset) else None,
        generator=source.generator if isinstance(source, Generated) else None,
    )
    return vault, dataset


def in_secret_order(source: Dataset | Generated, secret: bytes, *, features: bool) -> Dataset:
    """Shuffle the rows, so that their order tells nothing of labels, parts or the file."""
    if isinstance(source, Generated):
        source = get_generator(source.generator).held_out(secret, source.rows, features=features)
    if source.spec.keeps_order:  # files without ids must follow the organiser's own inputs
        return source
    return source.take(secret_order(secret, "row order", len(source.ids)))


def _to_table(dataset: Dataset) -> _Table:
    features, files = io.BytesIO(), io.BytesIO()
    if dataset.features is not None:
        dataset.features.write_parquet(features)
    if dataset.files is not None:
        dataset.files.to_frame().write_parquet(files, statistics=False)
    ids, labels = dataset.ids.to_list(), dataset.labels
    return _Table(
        ids, pack(labels.values), pack(labels.structure), features.getvalue(), files.getvalue()
    )


def _from_table(table: _Table, terms: Terms, features: bool) -> Dataset:
    return Dataset(
        terms.spec,
        pl.Series("id", table.ids, pl.String),
        Labels(unpack(table.values), **unpack(table.structure)),
        pl.read_parquet(table.features) if features and table.features else None,
        files=pl.read_parquet(table.files).to_series() if features and table.files else None,
    )
