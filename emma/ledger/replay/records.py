"""What a log has said so far."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Generic, TypeVar

from emma.ledger.events.attempts import AttemptRanked, FinalScored
from emma.ledger.events.registrations import Registered
from emma.ledger.events.releases import ReleaseSealed
from emma.stats.figures import Figure
from emma.terms import Policy

T = TypeVar("T")


class Forbidden(Exception):
    """Raised by a rule before it changes anything. `LogState` adds which entry it was."""


class Stage(IntEnum):
    DRAFT = 0
    SEALED = 1
    OPENING = 2
    OPEN = 3
    CLOSING = 4
    CLOSED = 5


class Status(StrEnum):
    PENDING = "pending"
    SCORED = "scored"
    REFUSED = "refused"
    FAILED = "failed"


class Ranking(StrEnum):
    NONE = "none"
    DUE = "due"  # a look is spent, and the custodian has yet to answer
    DONE = "done"


@dataclass(slots=True, frozen=True)
class Logged(Generic[T]):
    index: int
    event: T


@dataclass(slots=True)
class Team:
    id: str
    operator: bool
    baseline: bool
    disqualified: bool = False
    merged_into: str | None = None


@dataclass(slots=True)
class Attempt:
    id: str
    index: int  # of the entry that accepted it
    sender: str
    team: str  # the sender, or the team that it was merged into
    digest: str
    registration: str | None
    slot: datetime | None = None  # since when it has held one
    status: Status = Status.PENDING
    figure: Figure | None = None
    may_be_final: bool = False  # by its latest verdict
    first: bool = False  # its sender's first scored attempt
    ranking: Ranking = Ranking.NONE
    appeal_open: bool = False
    appeal_upheld: bool = False


@dataclass(slots=True)
class Account:
    """What one team has spent and earned on one release."""

    attempts: list[Attempt] = field(default_factory=list)
    slots: list[datetime] = field(default_factory=list)  # in order
    grants: list[datetime] = field(default_factory=list)
    looks: int = 0  # scored attempts
    ranking_looks: int = 0  # due or done
    row: Logged[AttemptRanked] | None = None
    merges: int = 0
    restated: int = 0  # the row may be restated once for each merge
    chosen: str | None = None
    final: Logged[FinalScored] | None = None
    disputed: bool = False

    def hold(self, attempt: Attempt, now: datetime) -> None:
        self.refund(attempt)
        attempt.slot = now
        self.slots.append(now)

    def refund(self, attempt: Attempt) -> None:
        if attempt.slot is not None:
            del self.slots[bisect_left(self.slots, attempt.slot)]
            attempt.slot = None


@dataclass(slots=True)
class Release:
    id: str
    number: int
    custody: str
    stage: Stage = Stage.DRAFT
    seal: ReleaseSealed | None = None
    deadline: datetime | None = None
    superseded_by: str | None = None
    secret: str | None = None
    has_a_past: bool = False  # its rows were looked at outside the log, or in earlier releases
    attempts: dict[str, Attempt] = field(default_factory=dict)
    accounts: defaultdict[str, Account] = field(default_factory=lambda: defaultdict(Account))
    scored_senders: set[str] = field(default_factory=set)
    # What awaits the custodian, by attempt id, oldest first.
    pending: dict[str, Attempt] = field(default_factory=dict)
    promotions: dict[str, Attempt] = field(default_factory=dict)

    def attempt(self, attempt_id: str) -> Attempt:
        if (attempt := self.attempts.get(attempt_id)) is None:
            raise Forbidden(f"attempt {attempt_id!r} was never accepted on this release")
        return attempt

    def sealed(self) -> ReleaseSealed:
        if self.seal is None:
            raise Forbidden(f"release {self.id!r} is not sealed")
        return self.seal

    def require(self, *stages: Stage) -> None:
        if self.stage not in stages:
            wanted = " or ".join(stage.name.lower() for stage in stages)
            raise Forbidden(f"release {self.id!r} is {self.stage.name.lower()}, not {wanted}")


@dataclass(slots=True)
class Registration:
    filed: Registered
    author: str | None
    approved: bool | None = None
    approved_in_time: bool = False  # before the opening was requested
    confirmed_in_time: bool = False  # by the custodian's key, before it opened the release
    withdrawn: bool = False


class Benchmark:
    """Teams and policy belong to the benchmark; each release has its own counts."""

    def __init__(self) -> None:
        self.benchmark: str | None = None
        self.policy = Policy()  # its ranking looks are not used: those are sealed in the terms
        self.releases: dict[str, Release] = {}
        self.teams: dict[str, Team] = {}
        self.registrations: dict[str, Registration] = {}
        self.roles: dict[str, str] = {}  # by holder, the longest held first
        self.former_roles: dict[str, str] = {}
        self.stewards_removed_by_server = 0

    def require_not_removed(self, actor: str | None) -> None:
        if actor in self.former_roles:
            raise Forbidden("it is the act of someone whose role had ended")

    def release(self, release_id: str) -> Release:
        if (release := self.releases.get(release_id)) is None:
            raise Forbidden(f"release {release_id!r} was never drafted")
        return release

    def team(self, team_id: str) -> Team:
        if (team := self.teams.get(team_id)) is None:
            raise Forbidden(f"team {team_id!r} was never admitted")
        return team

    def registration(self, registration_id: str) -> Registration:
        if (registration := self.registrations.get(registration_id)) is None:
            raise Forbidden(f"registration {registration_id!r} was never filed")
        return registration

    def successor(self, team_id: str) -> str:
        """The team that this one counts for, after any merges."""
        while (team := self.teams.get(team_id)) and team.merged_into is not None:
            team_id = team.merged_into
        return team_id

    def pre_registered(self, registration: Registration) -> bool:
        custody = self.releases[registration.filed.release].custody
        confirmed = registration.confirmed_in_time or custody == "operator"
        return registration.approved_in_time and confirmed and not registration.withdrawn
