"""All that the rules know: one release, one team, and that team's attempts on that release."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum

from emma.terms import Policy, Terms

# The edition of the rules. A release follows version 1 until its log adopts a later one.
#   2: An upload that arrived by the deadline may be logged just after it. A pending attempt can be
#      promoted or picked. The default final entry may be an attempt that was never promoted.
# A choice that an organiser makes belongs in the sealed `Terms` instead.
VERSION = 2


class ReleaseStage(IntEnum):
    DRAFT = 0
    SEALED = 1
    OPENING = 2
    OPEN = 3
    CLOSING = 4
    CLOSED = 5


class AttemptStatus(StrEnum):
    PENDING = "pending"
    SCORED = "scored"
    REFUSED = "refused"
    FAILED = "failed"  # by the server's or the custodian's own fault


class TeamKind(StrEnum):
    TEAM = "team"
    OPERATOR = "operator"  # has, or once had, an operator among its members
    BASELINE = "baseline"


@dataclass(frozen=True, slots=True)
class ReleaseState:
    stage: ReleaseStage
    terms: Terms | None  # None until the release is sealed
    policy: Policy  # the cap and the budget; the number of ranking looks is in the terms
    deadline: datetime | None = None
    version: int = VERSION
    late_scoring: bool = False  # the operator has turned on scoring after close


def should_adopt_rules(stage: ReleaseStage, version: int) -> bool:
    """Return whether a release should move to the latest rules. Once closing, it keeps its own."""
    return version < VERSION and stage < ReleaseStage.CLOSING


@dataclass(slots=True)
class TeamProfile:
    """What holds for a team on every release of a benchmark."""

    name: str  # for messages; the log knows a team only by its id
    kind: TeamKind = TeamKind.TEAM
    disqualified: bool = False
    merged_into: str | None = None
    admitted: bool = True  # to ranking looks, a rank and a test score
    withdrawn: bool = False  # only a baseline can be


@dataclass(slots=True)
class AttemptState:
    id: str
    status: AttemptStatus = AttemptStatus.PENDING
    spent_at: datetime | None = None  # set while it counts against the cap and the budget
    score: float | None = None  # the validation score, as it was disclosed
    has_predictions: bool = False  # it was judged, and is not a model that failed to run
    promoted: bool = False  # it holds one of the team's ranking looks
    ranked_at: int | None = None  # any number that grows in the order in which attempts are ranked
    ranking_score: float | None = None
    late: bool = False  # it was sent for scoring after close

    @property
    def awaits_ranking(self) -> bool:
        return self.promoted and self.status is AttemptStatus.SCORED and self.ranked_at is None


@dataclass(slots=True)
class TeamState:
    """What one team has done on one release.

    The counts are worked out once, from the attempts given. A caller that keeps the state, as the
    replay does, changes attempts through the methods, so that no step reads the whole history.
    """

    team: TeamProfile
    attempts: dict[str, AttemptState] = field(default_factory=dict)  # by id, oldest first
    grants: list[datetime] = field(default_factory=list)  # when each extra slot was given
    pick: str | None = None  # the attempt that the team last picked as its final entry
    spent: list[datetime] = field(init=False)  # when each slot was spent, in order
    looks: int = field(init=False)  # scored attempts, before close
    ranking_looks: int = field(init=False)  # promoted attempts, ranked yet or not

    def __post_init__(self) -> None:
        self.set_attempts(self.attempts.values())

    def set_attempts(self, attempts: Iterable[AttemptState]) -> None:
        self.attempts = {attempt.id: attempt for attempt in attempts}
        own = self.attempts.values()
        self.spent = sorted(attempt.spent_at for attempt in own if attempt.spent_at)
        self.looks = sum(each.status is AttemptStatus.SCORED and not each.late for each in own)
        self.ranking_looks = sum(attempt.promoted for attempt in own)

    def ranked(self) -> list[AttemptState]:
        """The attempts that the custodian has ranked, in the order in which it did."""
        ranked = (attempt for attempt in self.attempts.values() if attempt.ranked_at is not None)
        return sorted(ranked, key=lambda attempt: attempt.ranked_at or 0)

    def accept(self, attempt: AttemptState, now: datetime) -> None:
        """Mark an attempt as pending, and spend a slot. It is new, or its appeal was upheld."""
        self._refund(attempt)
        self.attempts[attempt.id] = attempt
        attempt.status, attempt.spent_at = AttemptStatus.PENDING, now
        insort(self.spent, now)

    def settle(
        self, attempt: AttemptState, status: AttemptStatus, *, spent: bool, promoted: bool
    ) -> None:
        """Record a pending attempt's outcome. `promoted` comes from `holds_ranking_look`."""
        attempt.status = status
        self.looks += status is AttemptStatus.SCORED and not attempt.late
        self.set_promoted(attempt, promoted)
        if not spent:
            self._refund(attempt)

    def set_promoted(self, attempt: AttemptState, promoted: bool) -> None:
        self.ranking_looks += promoted - attempt.promoted
        attempt.promoted = promoted

    def _refund(self, attempt: AttemptState) -> None:
        if attempt.spent_at is not None:
            del self.spent[bisect_left(self.spent, attempt.spent_at)]
            attempt.spent_at = None
