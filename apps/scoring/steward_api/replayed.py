"""Checks the co-steward's answers by the verifier's rules, before they are committed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache

from apps.audit import selectors as audit
from apps.audit.models import Log
from emma.ledger.replay import LogState


class Replayed:
    """A replay of one log that reads only new entries. It does not check signatures again."""

    def __init__(self) -> None:
        self._start_again()

    def catch_up(self, log: Log) -> None:
        """Replay the entries that are new. Raises `Violation` if one breaks a rule."""
        state = self._state
        # A rollback or a restore may have taken back entries that were fed.
        if state.size > log.size or state.tree.root() != audit.tree_head(log, state.size).root:
            self._start_again()
        while self._state.size < log.size:
            for data in audit.entries(log, self._state.size):
                entry = self._state.feed(data)
                if entry.signature:
                    self.signed_at[entry.signature] = entry.index

    def _start_again(self) -> None:
        self._state = LogState(check=lambda _: None)
        self.signed_at: dict[str, int] = {}


_idle: LRUCache[int, Replayed] = LRUCache(16)
_lock = threading.Lock()


@contextmanager
def replayed(log_id: int) -> Iterator[Replayed]:
    """Yield an up-to-date replay of the log, cached between requests, for this thread alone.

    It catches up here, before the benchmark's lock is taken.
    """
    with _lock:
        replay = _idle.pop(log_id, None) or Replayed()
    replay.catch_up(Log.objects.get(pk=log_id))
    yield replay
    with _lock:
        _idle[log_id] = replay
