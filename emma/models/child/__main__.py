"""Reads one request from standard input, and writes one reply to standard output."""

import os
import sys

import msgspec

from emma.errors import BadInput, Problem
from emma.models.child.confinement import confine
from emma.models.child.execution import answer, warm_up
from emma.models.messages import READY, ModelOutputs, RunRequest, RunStopped
from emma.sandbox import FailureKind

_OUT_OF_MEMORY = ("bad_alloc", "failed to allocate", "arena alloc failed")


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the reply
    warm_up()
    request = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=RunRequest)
    confine(request.seconds, request.memory_bytes, parent=int(sys.argv[1]))
    replies.write(READY)
    replies.flush()
    replies.write(msgspec.msgpack.encode(reply(request)))
    replies.flush()
    os._exit(0)  # tearing the runtime down would only take time


def reply(request: RunRequest) -> ModelOutputs | RunStopped:
    """Run the model, and turn any error into a reply. Only a practice run gets the details."""
    try:
        return answer(request)
    except BadInput as error:
        stopped = RunStopped(FailureKind.ERROR, error.problems)
    except Exception as error:  # onnxruntime's errors have no common base
        words = str(error)
        if isinstance(error, MemoryError) or any(map(words.lower().__contains__, _OUT_OF_MEMORY)):
            return RunStopped(FailureKind.MEMORY)
        stopped = RunStopped(FailureKind.ERROR, (_runtime_problem(words),))
    return stopped if request.practice else RunStopped(stopped.category)


def _runtime_problem(words: str) -> Problem:
    remedy = ""
    if "Unknown Category" in words:
        remedy = "New rows may hold new categories: use OneHotEncoder(handle_unknown='ignore')."
    return Problem(f"onnxruntime could not run the model: {words}", remedy)


if __name__ == "__main__":
    main()
