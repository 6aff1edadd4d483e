"""Builds bubblewrap's command line, starts it, and makes sure that no process is left behind."""

import math
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from emma.home import home
from emma.sandbox.environments import Environment, own_environment
from emma.sandbox.limits import Limits, RunnerUnavailable
from emma.sandbox.system_calls import compiled_filter

SCRATCH = "/tmp"  # the only place that a run can write to
OUTPUT = f"{SCRATCH}/output.csv"

_NOBODY = "65534"
_START_SECONDS = 60
# The server goes first. Beside a busy thread a run still gets 29% of a processor, which is enough
# to use up its time before WALL_FACTOR stops it.
_NICENESS = "4"
_OLDEST_LINUX = (5, 14)  # from here on, the limit on processes counts each user namespace apart
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/usr/share/fonts", "/usr/share/zoneinfo", "/etc/alternatives", "/etc/ld.so.cache"),
    "/sys/devices/system/cpu",  # numerical libraries look up the processor's caches
)
# /dev/full reads as zeros too, and unlike /dev/zero it cannot be mapped as shared memory.
_DEVICES = {"null": "null", "zero": "full", "random": "random", "urandom": "urandom"}
_LINKS = {
    "/dev/shm": SCRATCH,
    "/dev/fd": "/proc/self/fd",
    **{f"/dev/std{name}": f"/proc/self/fd/{n}" for n, name in enumerate(("in", "out", "err"))},
}
_VARIABLES = {
    "PATH": "/usr/bin:/bin",
    "HOME": SCRATCH,
    "TMPDIR": SCRATCH,
    "USER": "nobody",
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",  # so that a second run gives the same answers
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # Left alone, each of these libraries starts a thread for every core of the machine.
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")},
    "POLARS_MAX_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
}
# Says that the sandbox is ready, and holds the code back until it is being watched.
_WAIT = "printf R && read -r go"
_ENTER_COPY = f"cp -R . {SCRATCH}/work && cd {SCRATCH}/work"


@dataclass(frozen=True)
class Sandbox:
    process: subprocess.Popen[bytes]  # with pipes to its standard input and output
    proc: int  # a descriptor of its own /proc
    scratch: int  # a descriptor of its scratch folder, which keeps the files when it has ended
    first: int  # a descriptor of its first process

    def kill(self) -> None:
        """End every process in it, and wait until the last has gone."""
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self.first, signal.SIGKILL)
        _wait_to_read(self.first, None)


def why_unavailable() -> str | None:
    """Why this machine has no sandbox and how to get one, or None if it has."""
    try:
        require()
    except RunnerUnavailable as error:
        return str(error)
    return None


def require(environment: Environment | None = None) -> None:
    """Raise `RunnerUnavailable`, with the remedy, unless this Python starts in the sandbox."""
    _try_out(environment or own_environment(), _program())


@cache  # a failure is not kept, so the remedy needs no restart
def _try_out(environment: Environment, program: str) -> None:
    with started(["-c", ""], Limits(), environment, keep_errors=True) as sandbox:
        said, _ = sandbox.process.communicate()
        if sandbox.process.returncode:
            raise RunnerUnavailable(
                f"{environment.python} does not start in the sandbox: {_text(said)} "
                "Make its files readable by every user."
            )


@contextmanager
def started(
    arguments: Sequence[str],
    limits: Limits,
    environment: Environment,
    *,
    folders: Mapping[str, Path] | None = None,
    variables: Mapping[str, str] | None = None,
    keep_errors: bool = False,
    in_copy: bool = False,
) -> Iterator[Sandbox]:
    """Start Python with these arguments. It ends with the block, or with the calling thread.

    The caller must watch its time and its total memory, as `run` does.
    """
    program = _program()
    start = 'exec "$@"' if keep_errors else 'exec "$@" 2>/dev/null'
    script = " && ".join([_WAIT, *[_ENTER_COPY] * in_copy, start])
    with ExitStack() as stack:
        rules = stack.enter_context(tempfile.TemporaryFile())
        rules.write(compiled_filter())
        rules.seek(0)
        paths = _outermost([*map(Path, _SYSTEM), *environment.paths])
        visible = {str(path): path for path in paths} | dict(folders or {})
        command = [
            *(_as_nobody(program, list(visible.values())) if os.geteuid() == 0 else ()),
            *(program, "--unshare-all", "--unshare-user", "--disable-userns"),
            *("--die-with-parent", "--new-session", "--hostname", "sandbox"),
            *("--seccomp", str(rules.fileno()), *_file_system(visible, limits)),
            *("--chdir", next(iter(folders or [SCRATCH])), "--", *_limited(limits)),
            *("sh", "-c", script, "sh", environment.python, *arguments),
        ]
        process = stack.enter_context(
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd="/",
                env=_VARIABLES | dict(variables or {}),
                pass_fds=[rules.fileno()],
                start_new_session=True,
            )
        )
        stack.callback(process.kill)
        try:
            sandbox = _attach(process, stack)
        except OSError as error:
            raise RunnerUnavailable(f"The sandbox cannot be watched: {error}.") from None
        yield sandbox


def _program() -> str:
    if sys.platform != "linux":
        raise RunnerUnavailable("The sandbox needs Linux.")
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < _OLDEST_LINUX:
        raise RunnerUnavailable("The sandbox needs Linux {}.{} or later.".format(*_OLDEST_LINUX))
    if not (program := shutil.which("bwrap")):
        raise RunnerUnavailable("The sandbox needs bubblewrap. Install it: apt install bubblewrap")
    return program


def _attach(process: subprocess.Popen[bytes], stack: ExitStack) -> Sandbox:
    """Wait until the sandbox is ready, open what is needed to watch it, and let its code start."""
    assert process.stdin
    assert process.stdout
    pipe = process.stdout.fileno()
    said = os.read(pipe, 4096) if _wait_to_read(pipe, _START_SECONDS) else b""
    if said != b"R":
        process.kill()
        raise RunnerUnavailable(
            f"The sandbox did not start: {_text(said + process.stdout.read())} It needs bubblewrap "
            "0.8 or later, and the right to make user namespaces. See docs/sandbox.md."
        )
    line = [process.pid]
    while child := Path(f"/proc/{line[-1]}/task/{line[-1]}/children").read_text():
        line.append(int(child))
    *_, first, waiting = line

    def kept(descriptor: int) -> int:
        stack.callback(os.close, descriptor)
        return descriptor

    proc, scratch = (
        kept(os.open(f"/proc/{waiting}/root{folder}", os.O_DIRECTORY))
        for folder in ("/proc", SCRATCH)
    )
    sandbox = Sandbox(process, proc, scratch, kept(os.pidfd_open(first)))
    stack.callback(sandbox.kill)
    # If the machine does run out of memory, the kernel is to end the run and not the server.
    Path(f"/proc/{waiting}/oom_score_adj").write_text("1000")
    _lower_session(waiting)
    os.write(process.stdin.fileno(), b"\n")
    return sandbox


def _lower_session(pid: int) -> None:
    """Lower the CPU priority of the process's session, through its autogroup.

    Linux may share processors between sessions first, and then `nice` alone does nothing.
    """
    group = Path(f"/proc/{pid}/autogroup")
    for _ in range(10 * group.exists()):
        with suppress(BlockingIOError):  # the kernel takes ten such changes a second
            group.write_text(_NICENESS)
            return
        time.sleep(0.1)


def _as_nobody(program: str, paths: Sequence[Path]) -> list[str]:
    """Return the command prefix with which root starts the sandbox as the user `nobody`.

    Root itself would ignore the limit on processes. `nobody` may be unable to reach `paths`, such
    as those under /root, so an outer sandbox first mounts them where it can.
    """
    return [
        *(program, "--unshare-pid", "--die-with-parent", "--dev", "/dev", "--dir", "/tmp"),
        # The kernel lets the inner sandbox mount a /proc only if a whole one is in view.
        *("--proc", "/proc", "--bind", "/proc", "/whole-proc"),
        *(word for path in _outermost([*paths, Path(program)]) for word in _mounted(path, path)),
        *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--"),
        *("setpriv", "--reuid", _NOBODY, "--regid", _NOBODY, "--clear-groups", "--inh-caps=-all"),
    ]


def _file_system(visible: Mapping[str, Path], limits: Limits) -> Iterator[str]:
    yield from ("--proc", "/proc", "--size", str(limits.disk_bytes), "--tmpfs", SCRATCH)
    for name, real in _DEVICES.items():
        yield from ("--dev-bind", f"/dev/{real}", f"/dev/{name}")
    for link, target in _LINKS.items():
        yield from ("--symlink", target, link)
    private = home()
    for inside, path in visible.items():
        yield from _mounted(path, Path(inside))
        if private.exists() and private.is_relative_to(real_path := path.resolve()):
            hidden = str(inside / private.relative_to(real_path))
            yield from ("--tmpfs", hidden, "--remount-ro", hidden)
    yield from ("--remount-ro", "/proc", "--remount-ro", "/")


def _mounted(path: Path, inside: Path) -> tuple[str, ...]:
    # Folders that a mount makes for itself would be closed to other users.
    return "--dir", str(inside.parent), "--ro-bind", str(path), str(inside)


def _limited(limits: Limits) -> list[str]:
    """Return the command prefix that sets the run's priority and the kernel's resource limits.

    It runs inside the user namespace, so the limit on processes counts only this run's.
    """
    return [
        *("nice", "-n", _NICENESS, "prlimit"),
        f"--nproc={limits.processes + 1}",  # one is bubblewrap's
        f"--cpu={math.ceil(limits.seconds) + 1}",
        # Stops one huge request at once. Libraries reserve much more than they use.
        f"--data={2 * limits.memory_bytes}",
        *("--nofile=256", "--core=0", "--"),
    ]


def _outermost(paths: Sequence[Path]) -> list[Path]:
    """Those of the paths that exist, and lie in no other."""
    found = {path for path in paths if path.exists()}
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _wait_to_read(descriptor: int, seconds: float | None) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(seconds and seconds * 1000))


def _text(said: bytes) -> str:
    return " ".join(said.decode(errors="replace").split())[-300:].rstrip(".") + "."
