"""The custodian, which seals releases. It runs in the server or on the co-steward's machine."""

import threading

import msgspec
import numpy as np
from cachetools import LRUCache
from msgspec.structs import replace

from emma.custody.held import HeldRelease
from emma.custody.keys import CustodyKeys, Seeds
from emma.custody.statements import Signed
from emma.custody.storage import ReleaseStore, Store, labels_folder
from emma.custody.vault import Generated, Vault, freeze
from emma.data import Dataset
from emma.errors import BadInput, TooLarge
from emma.ledger.digests import ids_digest
from emma.ledger.events.releases import ReleaseSealed
from emma.models import RunnerUnavailable, require_runtime, signature_of
from emma.models.code import with_environment
from emma.secret import new_secret
from emma.stats.split import fitted
from emma.storable import require_storable
from emma.terms import CodeTerms, Part, Terms, Track

MAX_GENERATED_ROWS = 200_000  # opening builds all their inputs in memory
_RELEASES_IN_MEMORY = 8


def why_track_cannot_run(track: Track) -> str | None:
    try:
        if track is Track.MODELS:
            require_runtime()
        elif track is Track.CODE:
            with_environment(CodeTerms())
    except RunnerUnavailable as error:
        return str(error)
    return None


def check_source(source: Dataset | Generated, track: Track) -> None:
    if cause := why_track_cannot_run(track):
        raise BadInput(cause)
    has_ids_column = (
        isinstance(source, Dataset) and source.features is not None and "id" in source.features
    )
    if has_ids_column and track is not Track.MODELS:
        raise BadInput("An input column cannot be named `id`, as the ids are. Rename it.")
    if track.runs_uploads and isinstance(source, Dataset):
        signature_of(source)
    if isinstance(source, Generated) and source.rows > MAX_GENERATED_ROWS:
        raise TooLarge(f"A generated set may have at most {MAX_GENERATED_ROWS:,} rows.")


class Custodian:
    """Holds the keys and the storage for any number of releases."""

    def __init__(self, seeds: Seeds, store: Store) -> None:
        self.keys = CustodyKeys(seeds)
        self._store = store
        self._held: LRUCache[str, HeldRelease] = LRUCache(_RELEASES_IN_MEMORY)
        self._lock = threading.Lock()

    def seal(
        self, release: str, source: Dataset | Generated, terms: Terms
    ) -> Signed[ReleaseSealed]:
        """Draw a secret and the split, store them, and sign a hash of them, the rows and terms."""
        require_storable(msgspec.to_builtins(terms), "The name of a class, column or environment")
        if terms.track.runs_uploads and isinstance(source, Dataset):
            signature_of(source)
        if terms.track is Track.CODE:
            terms = replace(terms, code=with_environment(terms.code or CodeTerms()))
        if isinstance(source, Dataset):
            terms = replace(terms, split=fitted(terms.split, source.labels))
        vault, dataset = freeze(source, terms, new_secret())
        self.release_store(release).put("vault", msgspec.msgpack.encode(vault))
        feedback, ranking, reserve, _ = np.bincount(vault.parts, minlength=len(Part)).tolist()
        seal = ReleaseSealed(
            release=release,
            signing_key=self.keys.signing.public,
            encryption_key=self.keys.encryption_key,
            terms=vault.logged_terms,
            commitment=vault.commitment(dataset),
            ids_digest=ids_digest(dataset.ids),
            rows=len(dataset.ids),
            part_rows=(feedback, ranking, reserve),
            generator=vault.generator,
            ids_only=isinstance(source, Dataset)
            and source.features is None
            and terms.track is Track.PREDICTIONS,
        )
        return Signed(seal, self.keys.signer(seal.signing_key).sign(seal))

    def hold(self, seal: ReleaseSealed) -> HeldRelease:
        """Load the release that a logged seal describes, and keep it in memory between jobs."""
        with self._lock:
            if seal.commitment not in self._held:
                self._held[seal.commitment] = self.hold_uncached(seal)
            return self._held[seal.commitment]

    def hold_uncached(self, seal: ReleaseSealed) -> HeldRelease:
        """Load the release from storage, and check it against its seal."""
        return HeldRelease(seal, self.vault(seal), self.release_store(seal.release))

    def load_rows(self, seal: ReleaseSealed) -> Dataset:
        return self.vault(seal).load_rows(seal, features=True)

    def vault(self, seal: ReleaseSealed) -> Vault:
        stored = self.release_store(seal.release).get(f"{labels_folder(seal)}vault")
        return msgspec.msgpack.decode(stored, type=Vault)

    def keep(self, seal: ReleaseSealed, vault: Vault) -> None:
        """Store corrected labels, unless they are the sealed ones again."""
        if seal.correction:
            stored = msgspec.msgpack.encode(vault)
            self.release_store(seal.release).put(f"{labels_folder(seal)}vault", stored)

    def release_store(self, release: str) -> ReleaseStore:
        return ReleaseStore(release, self.keys, self._store)
