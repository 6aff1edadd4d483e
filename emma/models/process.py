"""Starts the child process, sends it one request, and reads its reply without trusting it."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from emma import sandbox
from emma.models.messages import READY, ModelOutputs, RunRequest, RunStopped
from emma.sandbox import WALL_FACTOR, FailureKind, RunnerUnavailable

START_SECONDS = 120
_ANY_MEMORY = 2**50
# The sandbox reports a signal as a shell does.
_OUT_OF_TIME = {code for each in (signal.SIGPROF, signal.SIGXCPU) for code in (-each, 128 + each)}


def ask_child(request: RunRequest, max_reply_bytes: int) -> ModelOutputs | RunStopped:
    """Run the request in a new process. A late, oversized or garbled reply is a failure."""
    with _started(request) as child:
        assert child.stdout
        with _deadline(child, request.seconds * WALL_FACTOR) as late:
            reply = child.stdout.read(max_reply_bytes + 1)
            if len(reply) > max_reply_bytes:
                return RunStopped(FailureKind.OUTPUT)
            child.wait()
    if late.is_set() or child.returncode in _OUT_OF_TIME:
        return RunStopped(FailureKind.TIME)
    try:
        decoded: ModelOutputs | RunStopped = msgspec.msgpack.decode(
            reply, type=ModelOutputs | RunStopped
        )
    except (ValueError, RecursionError):
        return RunStopped(FailureKind.ERROR)
    return decoded


@contextmanager
def _started(request: RunRequest) -> Iterator[subprocess.Popen[bytes]]:
    """Start the child, send the request, and wait until the child has confined itself."""
    with ExitStack() as stack:
        try:
            child = stack.enter_context(_spawn(request))
            stack.callback(child.kill)
            assert child.stdin
            assert child.stdout
            with _deadline(child, START_SECONDS):
                with suppress(BrokenPipeError), child.stdin:
                    child.stdin.write(msgspec.msgpack.encode(request))
                ready = child.stdout.read(len(READY))
        except OSError as error:
            raise RunnerUnavailable(
                f"The process that runs models did not start: {error}"
            ) from None
        if ready != READY:
            raise RunnerUnavailable(
                "The process that runs models ended as it started. "
                "To see why, run: python -m emma.models.child 0 </dev/null. "
                "In the sandbox, EMMA's files must also be readable by every user."
            )
        yield child


@contextmanager
def _spawn(request: RunRequest) -> Iterator[subprocess.Popen[bytes]]:
    """Start the child in the sandbox, if there is one. Either way, it confines itself too."""
    arguments = ["-BPs", "-m", "emma.models.child"]
    variables = {
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "OPENBLAS_NUM_THREADS": "1",
        "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime reports to its maker unless told not to
    }
    if not sandbox.why_unavailable():
        # The child sets tighter limits on itself, once the runtime and the inputs are loaded.
        loose = sandbox.Limits(START_SECONDS + request.seconds, _ANY_MEMORY)
        with sandbox.started(
            [*arguments, "1"],  # its parent there is the sandbox's first process
            loose,
            sandbox.own_environment(),
            folders={"/library/emma": Path(__file__).parents[1]},
            variables=variables | {"PYTHONPATH": f"/library{os.pathsep}{variables['PYTHONPATH']}"},
        ) as started:
            yield started.process
        return
    with (
        tempfile.TemporaryDirectory(prefix="emma-model-") as folder,
        subprocess.Popen(
            [sys.executable, *arguments, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # the runtime's messages can quote inputs
            cwd=folder,
            env=variables,
            start_new_session=True,
        ) as child,
    ):
        yield child


@contextmanager
def _deadline(child: subprocess.Popen[bytes], seconds: float) -> Iterator[threading.Event]:
    """Kill the child if the block outlasts `seconds`. The event tells whether that happened."""
    late = threading.Event()

    def stop() -> None:
        late.set()
        child.kill()

    timer = threading.Timer(seconds, stop)
    timer.daemon = True
    timer.start()
    try:
        yield late
    finally:
        timer.cancel()
