"""Removes, for good, every right of this process that running a model does not need."""

import ctypes
import math
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38
_NOBODY = 65534


def confine(seconds: float, memory_bytes: int, parent: int) -> None:
    """Limit CPU time and memory, give up root, and forbid new files, sockets and processes."""
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        _limit(resource.RLIMIT_AS, pages * resource.getpagesize() + memory_bytes)
        _leave_root()
        _prctl(_PR_SET_NO_NEW_PRIVS, 1)
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # after the change of user, which clears it
    if os.getppid() != parent:
        sys.exit("The parent has already ended.")
    # No new file, socket, process or thread, and no dump of the inputs after a crash.
    for kind in (
        resource.RLIMIT_NOFILE,
        resource.RLIMIT_FSIZE,
        resource.RLIMIT_NPROC,
        resource.RLIMIT_CORE,
    ):
        _limit(kind, 0)
    # The timer is exact, and the kernel's limit holds even if the timer is tampered with.
    _limit(resource.RLIMIT_CPU, math.ceil(time.process_time() + seconds) + 1)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _limit(kind: int, most: int) -> None:
    _, inherited = resource.getrlimit(kind)
    if inherited != resource.RLIM_INFINITY:
        most = min(most, inherited)
    resource.setrlimit(kind, (most, most))


def _leave_root() -> None:
    """Become the user `nobody` where that is allowed, since root could lift its own limits."""
    with suppress(OSError):
        os.setgroups([])
        os.setgid(_NOBODY)
        os.setuid(_NOBODY)


def _prctl(option: int, value: int) -> None:
    arguments = map(ctypes.c_ulong, (value, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(option, *arguments):
        raise OSError(ctypes.get_errno(), "prctl failed")
