"""Tells whether a run shared this machine with a run on hidden data.

Two runs at once can signal to each other in more ways than can be closed: through file locks, free
memory or the processor's caches. So what a run prints is safe to show only if it had no such peer.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from emma.home import home


def _marker() -> Path:
    """Locked while a hidden run lasts, and touched when one ends."""
    return home() / "hidden-runs.lock"


@contextmanager
def hidden_run() -> Iterator[None]:
    import fcntl  # here, since Windows has none, and the light install imports this package

    home().mkdir(0o700, parents=True, exist_ok=True)
    with _marker().open("a") as marker:
        fcntl.flock(marker, fcntl.LOCK_SH)
        try:
            yield
        finally:
            os.utime(marker.fileno())


def watch_for_hidden_runs() -> Callable[[], bool]:
    """Return a function that says whether any hidden run has been under way since this call."""
    before = _last_ended()
    return lambda: _is_under_way() or _last_ended() != before


def _last_ended() -> int | None:
    return _marker().stat().st_mtime_ns if _marker().exists() else None


def _is_under_way() -> bool:
    import fcntl  # as above

    try:
        with _marker().open() as marker:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
