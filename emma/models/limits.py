"""The time and memory that a model may use, and the errors for a run that gives no predictions."""

from enum import StrEnum

from emma.values import Value

MIB = 2**20
# The time limit counts CPU time, so that a busy server does not fail an honest model.
# A run is also stopped when its wall-clock time reaches this many times the limit.
WALL_FACTOR = 4
MAX_ANSWER_BYTES = 1024  # of one text prediction


class Limits(Value, frozen=True):
    seconds: float = 60  # for all held-out rows
    check_seconds: float = 10  # for the practice batch
    memory_bytes: int = 2048 * MIB  # beyond what the runtime and the inputs take
    model_bytes: int = 100 * MIB


class FailureKind(StrEnum):
    """Why a run failed. This is all that may be said about a run on held-out inputs."""

    TIME = "time"
    MEMORY = "memory"
    ERROR = "error"
    OUTPUT = "output"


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


class RunnerUnavailable(RuntimeError):
    """The process that runs models could not start. No byte of the model was read."""
