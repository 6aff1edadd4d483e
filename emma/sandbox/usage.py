"""Adds up what all the processes of a sandbox use. The kernel's own limits are for each alone."""

import os
import re
from contextlib import suppress
from pathlib import Path

from emma.sandbox.bubblewrap import Sandbox

_BYTES_A_FILE = 1024  # what the kernel keeps for even an empty one


def cpu_seconds(sandbox: Sandbox) -> float:
    ticks = 0
    for process in _processes(sandbox):
        # The fields after its name include its own time, and that of its children that have ended.
        ticks += sum(map(int, _read(process / "stat").rpartition(b")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def holds_more_than(sandbox: Sandbox, memory_bytes: int) -> bool:
    disk = os.fstatvfs(sandbox.scratch)
    room = memory_bytes - (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    room -= (disk.f_files - disk.f_ffree) * _BYTES_A_FILE
    processes = _processes(sandbox)
    room -= sum(_bytes(each, "status", b"VmPTE|VmSwap") for each in processes)
    # The first sum is quick, but counts a page again for each forked process that shares it.
    if sum(_bytes(each, "status", b"RssAnon") for each in processes) <= room:
        return False
    try:
        return sum(_bytes(each, "smaps_rollup", b"Pss_Anon") for each in processes) > room
    except PermissionError:  # a process can close that file to others
        return True


def _processes(sandbox: Sandbox) -> list[Path]:
    return [each for each in _listed(Path(f"/proc/self/fd/{sandbox.proc}")) if each.name.isdigit()]


def _bytes(process: Path, file: str, fields: bytes) -> int:
    # Ask each thread in turn: a process whose first thread has ended shows no memory itself.
    for thread in _listed(process / "task"):
        if found := re.findall(rb"\n(?:%b):\s+(\d+) kB" % fields, _read(thread / file)):
            return 1024 * sum(map(int, found))
    return 0


def _listed(folder: Path) -> list[Path]:
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        return list(folder.iterdir())
    return []


def _read(file: Path) -> bytes:
    with suppress(FileNotFoundError, ProcessLookupError):
        return file.read_bytes()
    return b""
