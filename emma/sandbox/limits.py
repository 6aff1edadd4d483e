"""What a run may use, and the ways in which it can fail."""

from enum import StrEnum

from emma.values import Value

MIB = 2**20
# A time limit counts CPU time, so that a busy server does not fail honest code.
# A run is also stopped when its wall-clock time reaches this many times the limit.
WALL_FACTOR = 4


class Limits(Value, frozen=True):
    """Each limit is for all the processes of one run together."""

    seconds: float = 60
    memory_bytes: int = 2048 * MIB  # its files count too, since they are kept in memory
    processes: int = 64  # threads count too
    disk_bytes: int = 512 * MIB
    output_bytes: int = 256 * MIB
    log_bytes: int = 64 * 1024  # the end of what it prints is kept


class FailureKind(StrEnum):
    """Why a run failed. This is all that may be said about a run on held-out inputs."""

    TIME = "time"
    MEMORY = "memory"
    ERROR = "error"
    OUTPUT = "output"


class RunnerUnavailable(RuntimeError):
    """The process that runs a model or code could not start. That is never the sender's fault."""
