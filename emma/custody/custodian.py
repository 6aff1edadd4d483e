"""The custodian: one class, at home in the scoring worker or on the co-steward's machine."""

import threading

import msgspec
import numpy as np
from cachetools import LRUCache

from emma.custody.held import HeldRelease
from emma.custody.keys import CustodyKeys
from emma.custody.shelf import Shelf
from emma.custody.statements import Signed
from emma.custody.store import Store
from emma.custody.vault import Generated, Vault, freeze, ids_digest
from emma.data import Dataset
from emma.errors import BadInput
from emma.ledger.events.releases import ReleaseSealed
from emma.secret import new_secret
from emma.terms import Part, Terms, Track

_RELEASES_IN_MEMORY = 8


class Custodian:
    def __init__(self, seed: bytes, store: Store) -> None:
        self.keys = CustodyKeys(seed)
        self._store = store
        self._held: LRUCache[str, HeldRelease] = LRUCache(_RELEASES_IN_MEMORY)
        self._lock = threading.Lock()

    def seal(
        self, release: str, source: Dataset | Generated, terms: Terms
    ) -> Signed[ReleaseSealed]:
        """Draw a new secret and the split, and commit to them, the rows and the terms."""
        if terms.track is Track.MODELS and isinstance(source, Dataset) and source.features is None:
            raise BadInput("A benchmark that takes models needs feature columns to run them on.")
        vault, dataset = freeze(source, terms, new_secret())
        self.shelf(release).put("vault", msgspec.msgpack.encode(vault))
        feedback, ranking, reserve, _ = np.bincount(vault.parts, minlength=len(Part)).tolist()
        seal = ReleaseSealed(
            release=release,
            signing_key=self.keys.signing.public,
            encryption_key=self.keys.encryption_key,
            terms=terms,
            commitment=vault.commitment(dataset),
            ids_digest=ids_digest(dataset.ids),
            rows=len(dataset.ids),
            part_rows=(feedback, ranking, reserve),
            generator=vault.generator,
        )
        return Signed(seal, self.keys.signing.sign(seal))

    def hold(self, seal: ReleaseSealed) -> HeldRelease:
        """The release that the logged seal describes, kept in memory between jobs."""
        with self._lock:
            if seal.commitment not in self._held:
                self._held[seal.commitment] = self.hold_afresh(seal)
            return self._held[seal.commitment]

    def hold_afresh(self, seal: ReleaseSealed) -> HeldRelease:
        shelf = self.shelf(seal.release)
        return HeldRelease(seal, msgspec.msgpack.decode(shelf.get("vault"), type=Vault), shelf)

    def shelf(self, release: str) -> Shelf:
        return Shelf(release, self.keys, self._store)
