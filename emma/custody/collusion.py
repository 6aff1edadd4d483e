"""Watches a release's attempts for teams that copy each other or act as one."""

import threading
from datetime import datetime

from emma.custody.statements import Concerns
from emma.custody.storage import ReleaseStore
from emma.data import Predictions
from emma.guard.crowd import Crowd
from emma.secret import derive
from emma.spec import Spec
from emma.stats.figures import Figure


class CollusionMonitor:
    """Lives in memory. Its owner stores each `Judgement.sketch`, and feeds them to `watch`."""

    def __init__(self, spec: Spec, secret: bytes, store: ReleaseStore) -> None:
        self._crowd = Crowd(spec, derive(secret, "crowd"))
        self._secret, self._store = secret, store
        self._lock = threading.Lock()
        self.seen_until = -1  # the log position of the last verdict watched

    def watch(self, position: int, team: str, attempt: str, sketch: bytes, at: datetime) -> None:
        with self._lock:
            if position > self.seen_until:
                self._crowd.add(team, attempt, self._store.decrypt(attempt, sketch), at)
                self.seen_until = position

    def inspect(
        self, team: str, attempt: str, predictions: Predictions, figure: Figure | None, at: datetime
    ) -> tuple[Concerns, bytes]:
        sketch = self._crowd.sketch(predictions)
        with self._lock:
            found = tuple(self._crowd.concerns(team, sketch, figure, at))
        return Concerns(self.no_concerns(attempt).salt, found), self._store.encrypt(attempt, sketch)

    def no_concerns(self, attempt: str) -> Concerns:
        return Concerns(derive(self._secret, f"concerns about {attempt}"))
