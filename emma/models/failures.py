"""The two ways that a run ends without predictions: the model's fault, or the server's."""

from enum import StrEnum


class Failure(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    ERROR = "error"
    OUTPUT = "output"


_WORDING = {
    Failure.TIME: "ran out of time",
    Failure.MEMORY: "ran out of memory",
    Failure.ERROR: "stopped with an error",
    Failure.OUTPUT: "gave an invalid prediction",
}


class ModelFailed(Exception):
    """A failure on held-out inputs. It holds a category and nothing else from the run."""

    def __init__(self, category: Failure) -> None:
        super().__init__(category)
        self.category = category

    def __str__(self) -> str:
        return f"The model {_WORDING[self.category]} on the held-out inputs."


class RunnerUnavailable(RuntimeError):
    """The process that runs models could not start. No byte of the model was read."""
