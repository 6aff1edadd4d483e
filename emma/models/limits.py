"""What a model may use."""

from emma.values import Value

MIB = 2**20
# Time is counted on the processor, so that a busy server does not fail an honest model.
# The clock is a backstop, at this many times the limit.
WALL_FACTOR = 4
MAX_ANSWER_BYTES = 1024  # of one text prediction


class Limits(Value, frozen=True):
    seconds: float = 60  # for all held-out rows
    check_seconds: float = 10  # for the practice batch
    memory_bytes: int = 2048 * MIB  # beyond what the runtime and the inputs take
    model_bytes: int = 100 * MIB
