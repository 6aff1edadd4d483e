"""Gives the predictions of each attempt: those uploaded, or those that its model or code made."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np
from cachetools import LRUCache, cached
from msgspec.structs import replace

from emma import models
from emma.custody.keys import Tampered
from emma.custody.storage import ReleaseStore
from emma.data import Array, Dataset, Predictions, size_in_bytes, take
from emma.ledger.digests import pack, unpack
from emma.models.code import run_code
from emma.models.inputs import held_out_inputs
from emma.models.limits import at_a_round_time
from emma.secret import secret_order
from emma.terms import Part, Terms, Track

_CACHE_BYTES = 128 * 2**20


def _size(predictions: Predictions) -> int:
    return sum(map(size_in_bytes, predictions.values()))


class AttemptPredictions:
    """`of(attempt)` returns the predictions of an attempt that has already been judged.

    Code sees all the rows of a run at once, so it is given the reserve only at close, in a run of
    its own. Its predictions have a place for every row all the same: the places of the rows that it
    was not given hold a filler, which is never scored.
    """

    def __init__(
        self,
        terms: Terms,
        store: ReleaseStore,
        with_inputs: Callable[[], Dataset],
        secret: bytes,
        parts: Array,
    ) -> None:
        self._terms, self._store, self._with_inputs = terms, store, with_inputs
        self._secret, self._parts = secret, parts
        # The query audit reads all of a team's earlier attempts for each new one.
        memory: LRUCache[str, Predictions] = LRUCache(_CACHE_BYTES, _size)
        self.of = cached(memory, key=str, lock=threading.Lock())(self._read)

    def produce(self, attempt: str, digest: str, *, final: bool = False) -> Predictions:
        """Check the upload against the log's hash, and return its predictions.

        This runs a model or code, and may then raise `ModelFailed`. `final` asks for the reserve.
        """
        upload = self._store.upload(attempt)
        if upload.digest != digest:
            raise Tampered(f"Attempt {attempt} is not the upload that the log records.")
        if self._terms.track is Track.PREDICTIONS:
            return unpack(upload.content)
        if self._terms.track is Track.MODELS:
            assert self._dataset.features is not None  # checked when the release was sealed
            signature = models.signature_of(self._dataset)
            return models.run_model(upload.content, signature, self._dataset.features)
        if final:  # no padding of the run time: what it could leak comes too late to use
            return self._run_code(upload.content, final=True)
        self._store.put(f"digests/{attempt}", digest.encode())  # to check the upload at close
        with at_a_round_time():
            return self._run_code(upload.content, final=False)

    def produce_and_keep(self, attempt: str, digest: str, *, late: bool) -> Predictions:
        """Produce a new attempt's predictions. After close, code is run on the reserve."""
        if late and self._terms.track is Track.CODE:
            with at_a_round_time():
                predictions = self.produce(attempt, digest, final=True)
            self._store.put(f"reserve predictions/{attempt}", pack(predictions))
        else:
            predictions = self.produce(attempt, digest)
        self._keep(attempt, predictions)
        return predictions

    def _keep(self, attempt: str, predictions: Predictions) -> None:
        """Store a model's predictions. They stay in custody, as they could reveal the inputs."""
        if self._terms.track.runs_uploads:
            self._store.put(f"predictions/{attempt}", pack(predictions))

    def answered(self, predictions: Predictions, *, late: bool = False) -> Predictions:
        """Return the predictions without the filler for rows that the code was not given."""
        if self._terms.track is not Track.CODE:
            return predictions
        return take(predictions, (self._parts == Part.RESERVE) == late)

    def to_audit(self, attempt: str, *, late: bool) -> Callable[[], Predictions] | None:
        """Return a function that loads an earlier attempt's predictions for the query audit.

        Return None if the new attempt is late code, and the earlier one has no reserve predictions.
        """
        if not (late and self._terms.track is Track.CODE):
            return lambda: self.answered(self.of(attempt))
        try:
            content = self._store.get(f"reserve predictions/{attempt}")
        except FileNotFoundError:
            return None
        return (lambda: self.answered(unpack(content), late=True)) if content else None

    def on_reserve(self, attempt: str) -> Predictions | None:
        """The predictions of a final entry, or None if it is code that fails on the reserve.

        The outcome is stored, so that a close that is cut short runs no entry twice.
        """
        if self._terms.track is not Track.CODE:
            return self.of(attempt)
        name = f"reserve predictions/{attempt}"
        try:
            content = self._store.get(name)
        except FileNotFoundError:
            digest, content = self._store.get(f"digests/{attempt}").decode(), b""
            with suppress(models.ModelFailed):
                content = pack(self.produce(attempt, digest, final=True))
            self._store.put(name, content)
        return unpack(content) if content else None

    def _run_code(self, code: bytes, *, final: bool) -> Predictions:
        terms, count = self._terms.code, len(self._parts)
        assert terms is not None
        order = secret_order(self._secret, "order for code", count)
        rows = order[(self._parts[order] == Part.RESERVE) == final]
        if final:  # a larger reserve gets more time
            terms = replace(terms, seconds=terms.seconds * max(len(rows) / (count - len(rows)), 1))
        given = run_code(code, terms, self._terms.spec, held_out_inputs(self._dataset.take(rows)))
        places = np.zeros(count, np.intp)
        places[rows] = np.arange(len(rows))
        return take(given, places)

    def _read(self, attempt: str) -> Predictions:
        if self._terms.track.runs_uploads:
            return unpack(self._store.get(f"predictions/{attempt}"))
        return unpack(self._store.upload(attempt).content)

    @cached_property
    def _dataset(self) -> Dataset:
        return self._with_inputs()
