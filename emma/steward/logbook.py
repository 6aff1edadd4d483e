"""The replayed log, with what the worker must look up in it beyond the rules."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from emma.ledger.entries import Entry
from emma.ledger.events.attempts import AttemptAccepted, PromotionRequested
from emma.ledger.events.base import Event
from emma.ledger.events.governance import PolicyChanged, SlotGranted, TeamAdmitted, TeamsMerged
from emma.ledger.events.oversight import AppealDecided, Rescored, RescoreRequested
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.replay import LogState
from emma.ledger.replay.signatures import SignedEvent, check_signature
from emma.ledger.tree import leaf_hash

E = TypeVar("E", bound=Event, covariant=True)


@dataclass(frozen=True, slots=True)
class Seen(Generic[E]):
    index: int
    leaf: bytes
    time: datetime  # the entry's own, as far as this machine's clock bears it out
    event: E


class Logbook(LogState):
    def __init__(self) -> None:
        super().__init__(self._check)
        self._checked_before = False
        self.signed_at: dict[str, int] = {}  # by signature, the last entry that bears it
        self.policies: list[Seen[PolicyChanged]] = []
        self.grants: list[Seen[SlotGranted]] = []
        self.admissions: dict[str, Seen[TeamAdmitted]] = {}  # by team
        self.sign_offs: dict[str, Seen[RegistrationDecided]] = {}  # by registration
        self.rescores: dict[tuple[str, str], int] = {}  # unanswered, by release and team
        # These three by release and attempt.
        self.accepted: dict[tuple[str, str], Seen[AttemptAccepted]] = {}
        self.appeals: dict[tuple[str, str], Seen[AppealDecided]] = {}  # upheld
        self.promoted: dict[tuple[str, str], int] = {}
        self._absorbed: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)

    def take(self, data: bytes, time: datetime, *, checked_before: bool = False) -> Entry:
        self._checked_before = checked_before
        entry = self.feed(data)
        index, leaf = entry.index, leaf_hash(data)
        if entry.signature:
            self.signed_at[entry.signature] = index
        match event := entry.event:
            case PolicyChanged():
                self.policies.append(Seen(index, leaf, time, event))
            case SlotGranted():
                self.grants.append(Seen(index, leaf, time, event))
            case TeamAdmitted():
                self.admissions[event.team] = Seen(index, leaf, time, event)
            case RegistrationDecided(approved=True):
                self.sign_offs.setdefault(event.registration, Seen(index, leaf, time, event))
            case AttemptAccepted():
                self.accepted[event.release, event.attempt] = Seen(index, leaf, time, event)
            case AppealDecided(upheld=True):
                self.appeals[event.release, event.attempt] = Seen(index, leaf, time, event)
            case PromotionRequested():
                self.promoted[event.release, event.attempt] = index
            case TeamsMerged():
                self._absorbed[event.into].append((index, event.team))
            case RescoreRequested():
                self.rescores[event.release, event.team] = index
            case Rescored():
                for team in self.family(event.team):
                    self.rescores.pop((event.release, team), None)
        return entry

    def family(self, team: str, at: int | None = None) -> set[str]:
        """The teams that count as one with this one: now, or when entry `at` was written."""
        until = self.size if at is None else at
        while (into := self.teams[team].merged_into) and self._merged(team, into) < until:
            team = into
        family = [team]
        for member in family:
            family += [each for index, each in self._absorbed[member] if index < until]
        return set(family)

    def _merged(self, team: str, into: str) -> int:
        return next(index for index, each in self._absorbed[into] if each == team)

    def _check(self, signed: SignedEvent) -> None:
        if not self._checked_before:
            check_signature(signed)
