"""The replayed log, with indexes of the entries that the co-steward's worker looks up."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from emma.ledger.entries import LogEntry
from emma.ledger.events import Event
from emma.ledger.events.attempts import AttemptAccepted, PromotionRequested
from emma.ledger.events.corrections import ReleaseDiscarded, SlotTakenBack
from emma.ledger.events.governance import (
    AdmissionGranted,
    LogKeyReplaced,
    PolicyChanged,
    SlotGranted,
    TeamEntered,
    TeamsMerged,
)
from emma.ledger.events.oversight import AppealDecided, Rescored, RescoreRequested
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.events.releases import LateScoringSet
from emma.ledger.replay import LogState
from emma.ledger.replay.signatures import SignedEvent, check_signature
from emma.ledger.tree import leaf_hash

E = TypeVar("E", bound=Event, covariant=True)


@dataclass(frozen=True, slots=True)
class SeenEntry(Generic[E]):
    index: int
    leaf: bytes
    time: datetime  # the entry's date, corrected if this machine's clock shows it to be false
    event: E


class LogIndex(LogState):
    def __init__(self) -> None:
        super().__init__(self._check)
        self._checked_before = False
        self.signed_at: dict[str, int] = {}  # by signature, the last entry that bears it
        self.policies: list[SeenEntry[PolicyChanged]] = []
        self.new_keys: list[SeenEntry[LogKeyReplaced]] = []
        self.grants: list[SeenEntry[SlotGranted]] = []
        self.admissions: dict[str, SeenEntry[TeamEntered | AdmissionGranted]] = {}  # by team
        self.sign_offs: dict[str, SeenEntry[RegistrationDecided]] = {}  # by registration
        self.rescores: dict[tuple[str, str], int] = {}  # unanswered, by release and team
        self.late_scoring: dict[str, SeenEntry[LateScoringSet]] = {}  # by release, the last yes
        # These three by release and attempt.
        self.accepted: dict[tuple[str, str], SeenEntry[AttemptAccepted]] = {}
        self.appeals: dict[tuple[str, str], SeenEntry[AppealDecided]] = {}  # upheld
        self.promoted: dict[tuple[str, str], int] = {}
        self._absorbed: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)

    def add(self, data: bytes, time: datetime, *, checked_before: bool = False) -> LogEntry:
        self._checked_before = checked_before
        entry = self.feed(data)
        index, leaf = entry.index, leaf_hash(data)
        if entry.signature:
            self.signed_at[entry.signature] = index
        match event := entry.event:
            case PolicyChanged():
                self.policies.append(SeenEntry(index, leaf, time, event))
            case LogKeyReplaced():
                self.new_keys.append(SeenEntry(index, leaf, time, event))
            case SlotGranted():
                self.grants.append(SeenEntry(index, leaf, time, event))
            case LateScoringSet(allowed=True):
                self.late_scoring[event.release] = SeenEntry(index, leaf, time, event)
            case SlotTakenBack():
                own = {(event.release, team) for team in self.merged_teams(event.team)}
                latest = [g for g in self.grants if (g.event.release, g.event.team) in own][-1]
                self.grants.remove(latest)
            case ReleaseDiscarded():
                self.grants = [g for g in self.grants if g.event.release != event.release]
                self.appeals = {k: v for k, v in self.appeals.items() if k[0] != event.release}
                self.sign_offs = {
                    r: s for r, s in self.sign_offs.items() if r in self.registrations
                }
            case TeamEntered(waiting=False):
                self.admissions[event.team] = SeenEntry(index, leaf, time, event)
            case AdmissionGranted():
                self.admissions[event.team] = SeenEntry(index, leaf, time, event)
                if event.release and event.attempt:
                    self.promoted[event.release, event.attempt] = index
            case RegistrationDecided(approved=True):
                self.sign_offs.setdefault(event.registration, SeenEntry(index, leaf, time, event))
            case AttemptAccepted():
                self.accepted[event.release, event.attempt] = SeenEntry(index, leaf, time, event)
            case AppealDecided(upheld=True):
                self.appeals[event.release, event.attempt] = SeenEntry(index, leaf, time, event)
            case PromotionRequested():
                self.promoted[event.release, event.attempt] = index
            case TeamsMerged():
                self._absorbed[event.into].append((index, event.team))
            case RescoreRequested():
                self.rescores[event.release, event.team] = index
            case Rescored():
                for team in self.merged_teams(event.team):
                    self.rescores.pop((event.release, team), None)
        return entry

    def merged_teams(self, team: str, at: int | None = None) -> set[str]:
        """The teams that count as one with this one: now, or when entry `at` was written."""
        until = self.size if at is None else at
        while (into := self.teams[team].merged_into) and self._merged(team, into) < until:
            team = into
        merged = [team]
        for member in merged:
            merged += [each for index, each in self._absorbed[member] if index < until]
        return set(merged)

    def admitted_as(self, team: str) -> tuple[str, int] | None:
        """Return the admitted team that this one is or was merged into, or None if there is none.

        It comes with the index of the entry from which that admission covers this team.
        """
        since = 0
        while team not in self.admissions:
            if team not in self.teams or (into := self.teams[team].merged_into) is None:
                return None
            team, since = into, max(since, self._merged(team, into))
        return team, max(since, self.admissions[team].index)

    def _merged(self, team: str, into: str) -> int:
        return next(index for index, each in self._absorbed[into] if each == team)

    def _check(self, signed: SignedEvent) -> None:
        if not self._checked_before:
            check_signature(signed)
