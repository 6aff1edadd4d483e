"""Gives the predictions of each attempt: those uploaded, or those that its model made."""

import threading
from collections.abc import Callable
from functools import cached_property

import polars as pl
from cachetools import LRUCache, cached

from emma import models
from emma.custody.keys import Tampered
from emma.custody.storage import ReleaseStore
from emma.data import Dataset, Predictions, size_in_bytes
from emma.ledger.digests import pack, unpack
from emma.terms import Track

_CACHE_BYTES = 128 * 2**20


def _size(predictions: Predictions) -> int:
    return sum(map(size_in_bytes, predictions.values()))


class AttemptPredictions:
    """`of(attempt)` returns the predictions of an attempt that has already been judged."""

    def __init__(
        self, track: Track, store: ReleaseStore, with_inputs: Callable[[], Dataset]
    ) -> None:
        self._track, self._store, self._with_inputs = track, store, with_inputs
        # The query audit reads all of a team's earlier attempts for each new one.
        memory: LRUCache[str, Predictions] = LRUCache(_CACHE_BYTES, _size)
        self.of = cached(memory, key=str, lock=threading.Lock())(self._read)

    def produce(self, attempt: str, digest: str) -> Predictions:
        """Check the upload against the log's hash, and return its predictions.

        On the model track this runs the model, and may raise `ModelFailed`.
        """
        upload = self._store.upload(attempt)
        if upload.digest != digest:
            raise Tampered(f"Attempt {attempt} is not the upload that the log records.")
        if self._track is Track.PREDICTIONS:
            return unpack(upload.content)
        return models.run_model(upload.content, *self._inputs)

    def keep(self, attempt: str, predictions: Predictions) -> None:
        """Store a model's predictions. They stay in custody, as they could reveal the inputs."""
        if self._track is Track.MODELS:
            self._store.put(f"predictions/{attempt}", pack(predictions))

    def _read(self, attempt: str) -> Predictions:
        if self._track is Track.MODELS:
            return unpack(self._store.get(f"predictions/{attempt}"))
        return unpack(self._store.upload(attempt).content)

    @cached_property
    def _inputs(self) -> tuple[models.Signature, pl.DataFrame]:
        dataset = self._with_inputs()
        assert dataset.features is not None  # checked when the release was sealed
        return models.signature_of(dataset), dataset.features
