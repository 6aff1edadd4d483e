"""The library's errors, and `Refusal`, which is returned when a rule forbids a request."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from itertools import groupby

from emma.values import Value


class Problem(Value, frozen=True):
    """One thing wrong with an input, and what to do about it."""

    cause: str
    remedy: str = ""
    line: int | None = None
    id: str | None = None
    choices: tuple[str, ...] = ()  # the columns of which the sender must name one

    def __str__(self) -> str:
        place = f"Line {self.line}: " if self.line is not None else ""
        return f"{place}{self.cause} {self.remedy}".strip()


class BadInput(ValueError):
    """Input that its sender can mend. Holds every problem found, not just the first."""

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        self.problems = (Problem(problems),) if isinstance(problems, str) else tuple(problems)
        super().__init__("\n".join(_lines(self.problems)))


def _lines(problems: Sequence[Problem]) -> Iterator[str]:
    """Yield a line for each problem, giving a remedy that repeats only once."""
    for _, alike in groupby(problems, lambda problem: problem.remedy):
        first, *others = alike
        yield str(first)
        yield from (str(Problem(other.cause, line=other.line)) for other in others)


class TooLarge(BadInput):
    """Input past a stated limit of size or nesting."""


class BadScorer(BadInput):
    """A fault in the organiser's scorer, and not in the file that was being read at the time."""


class Reason(StrEnum):
    """Why an attempt has no score."""

    SCHEMA = "schema"
    TOO_LARGE = "too_large"
    PROVENANCE = "provenance"
    PRE_REGISTRATION = "pre_registration"
    RATE_LIMIT = "rate_limit"
    BUDGET = "budget"
    CLOSED = "closed"
    CONTEXT = "context"
    UNDEFINED = "undefined"
    MODEL = "model"
    SERVER = "server"
    STATUS = "status"  # the attempt is in no state to be promoted or picked


class Refusal(Value, frozen=True):
    """A request's refusal. It is returned, since raising it would roll back its log entry."""

    reason: Reason
    detail: str
    retry_at: datetime | None = None
    problems: tuple[Problem, ...] = ()
    evidence: dict[str, float | int | str] = {}


class Unverified(Exception):
    """A log, checkpoint, receipt or stamp is not what it claims to be."""


class Violation(Unverified):
    """An entry of a log that the rules forbid."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"Entry {index}: {cause}")
        self.index = index
        self.cause = cause
