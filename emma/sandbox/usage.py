"""Adds up what all the processes of a sandbox use, since the kernel's limits are per process.

Each system call here, and each name in a listing, takes the GIL from the server's other threads
once more. So a measurement makes as few as it can.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from emma.sandbox.bubblewrap import Sandbox

_BYTES_A_FILE = 1024  # what the kernel keeps for even an empty one


class Usage(NamedTuple):
    cpu_seconds: float
    room: int  # bytes of memory that are left at least, and negative only if it holds too much


def look(sandbox: Sandbox, memory_bytes: int) -> Usage:
    processes = [name for name in _listed(sandbox, "") if name.isdigit()]
    ticks = 0
    for process in processes:
        # The fields after its name include its own time, and that of its children that have ended.
        ticks += sum(map(int, _read(sandbox, f"{process}/stat").rpartition(b")")[2].split()[11:15]))
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), _room(sandbox, processes, memory_bytes))


def _room(sandbox: Sandbox, processes: list[str], memory_bytes: int) -> int:
    disk = os.fstatvfs(sandbox.scratch)
    room = memory_bytes - (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    room -= (disk.f_files - disk.f_ffree) * _BYTES_A_FILE
    sizes = [_sizes(sandbox, each, "status") for each in processes]
    room -= sum(each.get(b"VmPTE", 0) + each.get(b"VmSwap", 0) for each in sizes)
    # The first sum is quick, but counts a page again for each forked process that shares it.
    if (held := sum(each.get(b"RssAnon", 0) for each in sizes)) <= room:
        return room - held
    try:
        sizes = [_sizes(sandbox, each, "smaps_rollup") for each in processes]
    except PermissionError:  # a process can close that file to others
        return room - held
    return room - sum(each.get(b"Pss_Anon", 0) for each in sizes)


def _sizes(sandbox: Sandbox, process: str, file: str) -> dict[bytes, int]:
    """Return the memory figures in one of a process's /proc files, in bytes by name.

    A process whose first thread has ended shows none itself, so its other threads are read.
    """

    def of(thread: str) -> dict[bytes, int]:
        found = re.findall(rb"\n(\w+):\s+(\d+) kB", _read(sandbox, f"{thread}/{file}"))
        return {name: 1024 * int(size) for name, size in found}

    if sizes := of(process):
        return sizes
    threads = (f"{process}/task/{each}" for each in _listed(sandbox, f"{process}/task"))
    return next(filter(None, map(of, threads)), {})


def _listed(sandbox: Sandbox, folder: str) -> list[str]:
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        return os.listdir(f"/proc/self/fd/{sandbox.proc}/{folder}")  # noqa: PTH208
    return []


def _read(sandbox: Sandbox, file: str) -> bytes:
    with suppress(FileNotFoundError, ProcessLookupError):
        descriptor = os.open(file, os.O_RDONLY, dir_fd=sandbox.proc)
        try:
            return os.read(descriptor, 2**16)  # the kernel gives these files in one piece
        finally:
            os.close(descriptor)
    return b""
