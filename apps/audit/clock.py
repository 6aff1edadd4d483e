"""Tells a jump of the clock from time that really passed, since a log's time never runs back.

The clock is compared with the machine's uptime, which nobody can set. Both move on while a server
is idle. After a reboot there is nothing to compare with, so the clock is trusted.
"""

import sys
import time
import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
from django.conf import settings
from django.utils import timezone

from emma.disk import replacing
from emma.errors import BadInput

TOLERANCE_SECONDS = 120


class ClockJumped(BadInput):
    def __init__(self) -> None:
        super().__init__(
            "The server's clock has jumped ahead, so nothing was changed. Try again shortly. The "
            f"new time is accepted once it has held for {settings.EMMA_CLOCK_WAIT // 60} minutes."
        )


class _Trusted(NamedTuple):
    boot: str
    started: float  # when the machine did, by the clock that is believed
    doubted: float = 0  # the same, by a clock that has jumped
    doubted_since: float = 0  # an uptime


def uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


class Watch:
    """Detects jumps of the clock. A file keeps its state, for commands and restarted servers."""

    def __init__(self) -> None:
        boot = Path("/proc/sys/kernel/random/boot_id")
        self._boot = boot.read_text() if boot.exists() else str(uuid.uuid4())
        self._known: _Trusted | None = None

    def jump(self, now: datetime) -> float:
        """Return by how many seconds `now` is ahead of the trusted time, or 0 if it is not."""
        if not settings.EMMA_CLOCK_WAIT:
            return 0
        up = uptime()
        started, known = now.timestamp() - up, self._known
        if known and not known.doubted and abs(started - known.started) < 1:
            return 0
        known = self._stored() or known
        if known is None or abs(started - known.started) <= TOLERANCE_SECONDS:
            known = _Trusted(self._boot, started)
        elif abs(started - known.doubted) > TOLERANCE_SECONDS:
            known = known._replace(doubted=started, doubted_since=up)
        elif up - known.doubted_since >= settings.EMMA_CLOCK_WAIT:
            known = _Trusted(self._boot, started)
        if known != self._known:
            self._known = known
            with suppress(OSError), replacing(settings.EMMA_HOME / "clock") as file:
                file.write(msgspec.json.encode(known))
        return max(started - known.started, 0)

    def _stored(self) -> _Trusted | None:
        try:
            found = msgspec.json.decode((settings.EMMA_HOME / "clock").read_bytes(), type=_Trusted)
        except (OSError, ValueError):
            return None
        return found if found.boot == self._boot else None


watch = Watch()


def has_jumped() -> bool:
    return watch.jump(timezone.now()) > 0


def checked_now() -> datetime:
    """Return the time for a permanent record. Raise `ClockJumped` if the clock jumped ahead."""
    if watch.jump(now := timezone.now()):
        raise ClockJumped
    return now


def steady_now() -> datetime:
    """The time less any jump, for deciding what has fallen due."""
    now = timezone.now()
    return now - timedelta(seconds=watch.jump(now))
