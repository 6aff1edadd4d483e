"""What a log has said so far, in the form that `emma.rules` reads."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import singledispatch
from typing import Generic, TypeVar

from emma.errors import Refusal
from emma.ledger.entries import LogEntry
from emma.ledger.events import Event
from emma.ledger.events.attempts import AttemptRanked, FinalScored
from emma.ledger.events.corrections import Change, ReleaseDiscarded, StartedAgain
from emma.ledger.events.governance import LogKeyReplaced
from emma.ledger.events.registrations import Registered
from emma.ledger.events.releases import ReleaseSealed
from emma.rules import AttemptState, ReleaseStage, ReleaseState, TeamProfile, TeamState
from emma.rules.corrections import refuse_correction
from emma.terms import Policy

T = TypeVar("T")


class Forbidden(Exception):
    """An event breaks a rule. `LogState` adds which entry it was."""


def forbid(refusal: Refusal | None) -> None:
    """Raise `Forbidden` if the rulebook refuses what an event says was done."""
    if refusal:
        raise Forbidden(f"the server should have refused it, with “{refusal.detail.rstrip('.')}”")


@dataclass(slots=True, frozen=True)
class Logged(Generic[T]):
    index: int
    event: T


@dataclass(slots=True, kw_only=True)
class LoggedAttempt(AttemptState):
    index: int  # of the entry that accepted it
    sender: str
    team: str  # the sender, or the team that the sender was merged into
    digest: str
    registration: str | None
    appeal_open: bool = False
    appeal_upheld: bool = False


@dataclass(slots=True)
class LoggedTeam(TeamState):
    """One team on one release, with the statements behind its rows on the board."""

    row: Logged[AttemptRanked] | None = None
    final: Logged[FinalScored] | None = None
    merges: int = 0
    restated: int = 0  # the custodian may sign the row again once for each merge
    disputed: bool = False


@dataclass(slots=True)
class LoggedRelease:
    id: str
    number: int
    custody: str
    stage: ReleaseStage = ReleaseStage.DRAFT
    rules_version: int = 1
    seal: ReleaseSealed | None = None
    deadline: datetime | None = None
    superseded_by: str | None = None
    secret: str | None = None
    rows_seen_before: bool = False  # outside the log, or in earlier releases
    late_scoring: bool = False
    imported_looks: dict[int, int] = field(default_factory=dict)  # not withdrawn, by entry
    withdrawn_looks: int = 0
    logged_late: int = 0  # uploads logged after the deadline, which are said to have arrived by it
    unchecked_finals: int = 0  # default final entries that need a metric which is not installed
    attempts: dict[str, LoggedAttempt] = field(default_factory=dict)
    teams: dict[str, LoggedTeam] = field(default_factory=dict)
    # The attempts that the custodian has yet to judge, and to rank, oldest first.
    pending: dict[str, LoggedAttempt] = field(default_factory=dict)
    to_rank: dict[str, LoggedAttempt] = field(default_factory=dict)
    # Final entries that were lost at close, and whether each has been restored since.
    lost_finals: dict[str, bool] = field(default_factory=dict)
    corrections: list[Change] = field(default_factory=list)
    corrected_after_close: bool = False
    proposals: dict[Change, bool] = field(default_factory=dict)  # whether each is confirmed
    to_correct: dict[str, None] = field(default_factory=dict)  # teams that are owed new scores

    @property
    def latest_labels(self) -> str:
        """The commitment to the newest labels. Unlike `seal`, it covers corrections after close."""
        return self.corrections[-1].commitment if self.corrections else self.sealed().commitment

    def attempt(self, attempt_id: str) -> LoggedAttempt:
        if (attempt := self.attempts.get(attempt_id)) is None:
            raise Forbidden(f"attempt {attempt_id!r} was never accepted on this release")
        return attempt

    def sealed(self) -> ReleaseSealed:
        if self.seal is None:
            raise Forbidden(f"release {self.id!r} is not sealed")
        return self.seal

    def require(self, *stages: ReleaseStage) -> None:
        if self.stage not in stages:
            wanted = " or ".join(stage.name.lower() for stage in stages)
            raise Forbidden(f"release {self.id!r} is {self.stage.name.lower()}, not {wanted}")


@dataclass(slots=True)
class LoggedRegistration:
    filed: Registered
    author: str | None
    approved_in_time: bool = False  # before the opening was requested
    confirmed_in_time: bool = False  # by the custodian's key, before it opened the release
    withdrawn: bool = False


class LoggedBenchmark:
    """A benchmark as its log describes it so far.

    Teams and the policy belong to the benchmark. What a team has spent is counted for each release.
    """

    def __init__(self) -> None:
        self.benchmark: str | None = None
        self.policy = Policy()
        self.releases: dict[str, LoggedRelease] = {}
        self.teams: dict[str, TeamProfile] = {}
        self.registrations: dict[str, LoggedRegistration] = {}
        self.roles: dict[str, str] = {}  # by holder, the longest held first
        self.former_roles: dict[str, str] = {}
        self.stewards_removed_by_server = 0
        self.handovers: list[LogKeyReplaced] = []
        self.discarded: set[str] = set()
        # What was given up after its inputs had been published, or a registration filed.
        self.false_starts: list[ReleaseDiscarded | StartedAgain] = []

    def release_state(self, release: LoggedRelease) -> ReleaseState:
        terms = release.seal.terms if release.seal else None
        version, late = release.rules_version, release.late_scoring
        return ReleaseState(release.stage, terms, self.policy, release.deadline, version, late)

    def has_live_reused_rows(self) -> bool:
        live = (each for each in self.releases.values() if each.stage is not ReleaseStage.CLOSED)
        return any(each.rows_seen_before for each in live)

    def refuse_correction(self, release: LoggedRelease) -> Refusal | None:
        return refuse_correction(
            self.release_state(release),
            generated=bool(release.seal and release.seal.generator),
            made=len(release.corrections),
            unfinished=bool(release.to_correct),
        )

    def team_state(self, release: LoggedRelease, team_id: str) -> LoggedTeam:
        """The team on this release, which starts with nothing spent."""
        if team_id not in release.teams:
            release.teams[team_id] = LoggedTeam(self.team(team_id))
        return release.teams[team_id]

    def require_not_removed(self, actor: str | None) -> None:
        if actor in self.former_roles:
            raise Forbidden("it is the act of someone whose role had ended")

    def release(self, release_id: str) -> LoggedRelease:
        if (release := self.releases.get(release_id)) is None:
            raise Forbidden(f"release {release_id!r} was never drafted")
        return release

    def team(self, team_id: str) -> TeamProfile:
        if (team := self.teams.get(team_id)) is None:
            raise Forbidden(f"team {team_id!r} never entered")
        return team

    def registration(self, registration_id: str) -> LoggedRegistration:
        if (registration := self.registrations.get(registration_id)) is None:
            raise Forbidden(f"registration {registration_id!r} was never filed")
        return registration

    def successor(self, team_id: str) -> str:
        """The team that this one counts for, after any merges."""
        while (team := self.teams.get(team_id)) and team.merged_into is not None:
            team_id = team.merged_into
        return team_id

    def owner(self, release: LoggedRelease, team_id: str) -> str:
        """The team that has this team's row. A merge leaves a closed release as it was."""
        return team_id if team_id in release.teams else self.successor(team_id)

    def pre_registered(self, registration: LoggedRegistration) -> bool:
        custody = self.releases[registration.filed.release].custody
        confirmed = registration.confirmed_in_time or custody == "operator"
        return registration.approved_in_time and confirmed and not registration.withdrawn


@singledispatch
def apply(event: Event, state: LoggedBenchmark, entry: LogEntry) -> None:
    """Check an event against the state, and then record it there.

    The modules beside this one register a function for each kind of event that has a rule.
    """
