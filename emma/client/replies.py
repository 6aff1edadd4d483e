"""What the API answers. Fields that a newer server adds are ignored."""

from datetime import datetime

from msgspec import Struct

from emma.stats.figures import SecondaryScore
from emma.terms import Terms


class Refused(Exception):
    """The server said no. `reason` is a fixed word, and the text says what to do."""

    def __init__(self, status: int, reason: str, detail: str, retry_after: int | None) -> None:
        super().__init__(detail)
        self.status, self.reason, self.retry_after = status, reason, retry_after


class Submission(Struct, frozen=True):
    id: str
    attempt: int
    status: str  # pending, scored, refused or failed
    reason: str | None
    detail: str
    score: float | None  # a validation score
    interval: tuple[float, float] | None
    looks: int | None
    promoted: bool
    ranking_score: float | None
    final: bool
    url: str
    read_as: str = ""  # how the file was read
    also: tuple[SecondaryScore, ...] = ()  # validation scores by the secondary metrics
    admitted: bool = True  # False while the team waits for admission, and so has no rank
    late: bool = False  # it was sent after close, and is never ranked


class PracticeResult(Struct, frozen=True):
    score: float | None  # None if the practice rows have no labels, or the metric is undefined
    interval: tuple[float, float] | None
    read_as: str
    output: str  # what code printed


class Allowance(Struct, frozen=True):
    team: str
    slots_left: int | None
    next_slot: datetime | None
    budget_left: int | None
    ranking_looks_left: int
    final_entry: str | None
    admitted: bool | None = True  # None until the team has entered


class Rule(Struct, frozen=True):
    text: str


class Verdict(Struct, frozen=True):
    release: int
    stage: str
    rule: Rule | None
    follows_the_look: bool
    final_entry: str | None
    ship: bool | None
    score: float | None
    kind: str


class PublishedFile(Struct, frozen=True):
    name: str


class BenchmarkInfo(Struct, frozen=True):
    slug: str
    release: int
    stage: str
    terms: Terms | None
    rows: int | None
    files: tuple[PublishedFile, ...]
