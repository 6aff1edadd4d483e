"""Compares each attempt with other teams' attempts, to find teams that copy or act as one."""

import threading
from datetime import datetime

from emma.custody.statements import Concerns
from emma.custody.storage import ReleaseStore
from emma.data import Predictions
from emma.guard.similarity import SimilarityIndex
from emma.secret import derive
from emma.spec import Spec
from emma.stats.figures import Figure


class CollusionMonitor:
    """An in-memory index of a release's attempts.

    It stores nothing itself. The caller keeps each `Judgement.sketch`, and passes them to `watch`
    in log order so that a new process can build the index again.
    """

    def __init__(self, spec: Spec, secret: bytes, store: ReleaseStore) -> None:
        self._index = SimilarityIndex(spec, derive(secret, "crowd"))
        self._secret, self._store = secret, store
        self._lock = threading.Lock()
        self.seen_until = -1  # the log position of the last verdict watched

    def watch(
        self,
        position: int,
        team: str,
        attempt: str,
        sketch: bytes,
        at: datetime,
        figure: Figure | None,
    ) -> None:
        """Add a judged attempt to the index, unless it is there already."""
        with self._lock:
            if position > self.seen_until:
                self._index.add(team, attempt, self._store.decrypt(attempt, sketch), at, figure)
                self.seen_until = position

    def inspect(
        self, team: str, attempt: str, predictions: Predictions, figure: Figure | None, at: datetime
    ) -> tuple[Concerns, bytes]:
        """Return what is suspicious about an attempt, and its encrypted sketch."""
        sketch = self._index.sketch(predictions)
        with self._lock:
            found = tuple(self._index.concerns(team, sketch, figure, at))
        return Concerns(self.no_concerns(attempt).salt, found), self._store.encrypt(attempt, sketch)

    def no_concerns(self, attempt: str) -> Concerns:
        """Return an empty result. It is salted, so its hash does not show that it is empty."""
        return Concerns(derive(self._secret, f"concerns about {attempt}"))
