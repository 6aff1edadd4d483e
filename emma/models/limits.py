"""The time and memory that a model may use, and the errors for a run that gives no predictions."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from emma.sandbox import MIB, FailureKind
from emma.values import Value

MAX_ANSWER_BYTES = 1024  # of one text prediction


class Limits(Value, frozen=True):
    seconds: float = 60  # for all held-out rows
    check_seconds: float = 10  # for the practice batch
    memory_bytes: int = 2048 * MIB  # beyond what the runtime and the inputs take
    model_bytes: int = 100 * MIB


_WORDING = {
    FailureKind.TIME: "ran out of time",
    FailureKind.MEMORY: "ran out of memory",
    FailureKind.ERROR: "stopped with an error",
    FailureKind.OUTPUT: "gave an invalid prediction",
}


class ModelFailed(Exception):
    """The model failed on held-out inputs. The error holds a category and no other detail."""

    def __init__(self, category: FailureKind) -> None:
        super().__init__(category)
        self.category = category

    def __str__(self) -> str:
        return f"The model {_WORDING[self.category]} on the held-out inputs."


@contextmanager
def at_a_round_time() -> Iterator[None]:
    """Delay the end of the block until 1, 2, 4, 8… seconds after its start.

    Otherwise a model could leak held-out data through how long it runs.
    """
    started = time.monotonic()
    try:
        yield
    finally:
        wait_for_a_round_time(started)


def wait_for_a_round_time(started: float) -> None:
    elapsed = time.monotonic() - started
    time.sleep(2 ** math.ceil(math.log2(max(elapsed, 1))) - elapsed)
