"""What the speed benchmarks share: clocks, child processes and the printed table."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from apps.operations import boot
from benchmarks.rig import Rig


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median(work: Callable[[], object], repeats: int) -> float:
    """After one run that is not counted."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


# Linux starts a child's peak memory at its parent's, so a small parent stands in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Run:
    watched = [sys.executable, "-c", _WATCHER, *map(str, command)]
    printed = subprocess.check_output(watched, env=environment, text=True)
    output, _, last = printed.rstrip().rpartition("\n")
    took, kibibytes = map(float, last.split())
    return Run(took, kibibytes * 1024 / 10**6, output)


def installation(stack: ExitStack) -> Rig:
    """A new one in a temporary folder, which this process joins. DATABASE_URL is passed on."""
    rig = stack.enter_context(Rig(Path(stack.enter_context(TemporaryDirectory()))))
    if database := os.environ.get("DATABASE_URL"):
        rig.environment["DATABASE_URL"] = database
    rig.environment["EMMA_WRITE_RATE"] = "1000000/m"
    # An installed package has its bytecode already.
    rig.environment.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.clear()
    os.environ.update(rig.environment)
    boot.ready()
    return rig


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds * 1000:.2g} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_machine() -> None:
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    print(
        f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
        f"{database}, load average {os.getloadavg()[0]:.1f}."
    )
