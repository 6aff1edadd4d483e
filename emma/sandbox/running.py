"""Runs code to its end within its limits, and fetches what it wrote without trusting it."""

import os
import selectors
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from emma.sandbox import usage
from emma.sandbox.bubblewrap import OUTPUT, Sandbox, require, started
from emma.sandbox.environments import Environment, own_environment
from emma.sandbox.limits import MIB, WALL_FACTOR, FailureKind, Limits
from emma.sandbox.overlap import hidden_run, watch_for_hidden_runs

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 0.2  # seconds between measurements of a run's usage
_FASTEST_GROWTH = 1024 * MIB * (os.cpu_count() or 1)  # about what can be filled in a second


@dataclass(frozen=True, repr=False)  # a traceback must not print what came from hidden inputs
class Result:
    failure: FailureKind | None  # OUTPUT if it ended well, but left no plain file within the limit
    output: bytes
    log: str
    beside_hidden: bool  # a hidden run was under way meanwhile, and could have signalled to it


def run(
    arguments: Sequence[str],
    limits: Limits,
    *,
    folders: Mapping[str, Path] | None = None,
    environment: Environment | None = None,
    hidden: bool = False,
    in_copy: bool = False,
) -> Result:
    """Run Python with these arguments, or raise `RunnerUnavailable`.

    `folders` maps a path inside the sandbox to a folder that is shown there, read-only. The first
    is the working folder. Make them with `staged`. Set `hidden` if the run is given secret data.
    With `in_copy`, it works in a writable copy of the first folder, which counts against its
    limits.
    """
    environment = environment or own_environment()
    require(environment)
    saw_hidden_run = watch_for_hidden_runs()
    with (
        hidden_run() if hidden else nullcontext(),
        started(
            arguments, limits, environment, folders=folders, keep_errors=True, in_copy=in_copy
        ) as sandbox,
    ):
        log = bytearray()
        failure = _watch(sandbox, limits, log)
        sandbox.kill()
        output = None if failure else _output(sandbox, limits.output_bytes)
    if output is None:
        failure = failure or FailureKind.OUTPUT
    return Result(failure, output or b"", log.decode(errors="replace"), saw_hidden_run())


@contextmanager
def staged(files: Iterable[tuple[str, bytes]]) -> Iterator[Path]:
    """A temporary folder of these files, which a sandbox can be shown and no other user can read.

    Each name must be a relative path that the caller has checked.
    """
    with tempfile.TemporaryDirectory(prefix="emma-run-") as private:
        folder = Path(private, "files")
        folder.mkdir()
        for name, content in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)  # whatever the umask, since the sandbox may be another user
        yield folder


def _watch(sandbox: Sandbox, limits: Limits, log: bytearray) -> FailureKind | None:
    """Collect what the run prints until it ends or passes a limit. Return why it failed, if it did.

    Measuring its usage slows the server, so that is done less often while it is far from a limit.
    """
    process, look_at = sandbox.process, time.monotonic() + _SHORTEST_PAUSE
    deadline = time.monotonic() + limits.seconds * WALL_FACTOR
    assert process.stdin
    assert process.stdout
    process.stdin.close()
    with selectors.DefaultSelector() as events:
        events.register(process.stdout, selectors.EVENT_READ)
        while True:
            if events.select(look_at - time.monotonic()):
                # bubblewrap holds the pipe too, so it closes only when the sandbox has ended.
                if not (printed := os.read(process.stdout.fileno(), 65536)):
                    break
                log += printed
                del log[: max(len(log) - limits.log_bytes, 0)]
            if (now := time.monotonic()) >= look_at:
                spent, room = usage.look(sandbox, limits.memory_bytes)
                if (left := min(deadline - now, limits.seconds - spent)) < 0:
                    return FailureKind.TIME
                if room < 0:
                    return FailureKind.MEMORY
                pause = min(room / _FASTEST_GROWTH, left, _LONGEST_PAUSE)
                look_at = time.monotonic() + max(pause, _SHORTEST_PAUSE)
    if process.wait() == 0:
        return None
    was_refused_memory = b"MemoryError" in log.rstrip().rpartition(b"\n")[2].partition(b":")[0]
    return FailureKind.MEMORY if was_refused_memory else FailureKind.ERROR


def _output(sandbox: Sandbox, most_bytes: int) -> bytes | None:
    """Read the output if it is a plain file. No process is left that could swap it meanwhile."""
    name = Path(OUTPUT).name
    try:
        found = os.stat(name, dir_fd=sandbox.scratch, follow_symlinks=False)
        if not stat.S_ISREG(found.st_mode) or found.st_size > most_bytes:
            return None
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=sandbox.scratch)
    except (FileNotFoundError, PermissionError):
        return None
    with os.fdopen(descriptor, "rb") as file:
        return file.read()
