"""The entries that give out looks, and so count only on the steward's own word."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TypeAlias

from emma.guard.cap import allowance
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.events.governance import PolicyChanged, SlotGranted, TeamAdmitted
from emma.ledger.events.oversight import AppealDecided
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.replay.records import LoggedAttempt, LoggedRelease
from emma.rules import Stage, Status
from emma.steward.logbook import Logbook, Seen
from emma.steward.memory import Memory
from emma.terms import Policy

Question: TypeAlias = Seen[
    RegistrationDecided | PolicyChanged | SlotGranted | AppealDecided | TeamAdmitted
]


@dataclass(frozen=True)
class Wait:
    reason: str


@dataclass(frozen=True)
class No:
    cause: str


class Consent:
    """The log and the steward's decisions as they stand. Make a new one when either changes."""

    def __init__(self, log: Logbook, memory: Memory, accepted_size: int) -> None:
        self._log, self._memory = log, memory
        # A baseline is a look for the operator outside its team's cap and pre-registration.
        teams = (team for team, seen in log.admissions.items() if not seen.event.baseline)
        allowed = set(islice(teams, memory.team_limit))
        self._extra_teams = {
            team: seen for team, seen in log.admissions.items() if team not in allowed
        }
        self._limits: list[tuple[int, Policy]] = []
        self._looser: list[Seen[PolicyChanged]] = []
        self.ceiling = Policy()  # the loosest limits that the steward has agreed to
        for seen in log.policies:
            asked = Policy(seen.event.per_day, seen.event.budget)
            if seen.index < accepted_size or self.word(seen):
                self.ceiling = asked
            self._limits.append((seen.index, _stricter(asked, self.ceiling)))
            if self._limits[-1][1] != asked:
                self._looser.append(seen)

    def word(self, question: Question) -> bool | None:
        return self._memory.decisions.get(question.leaf)

    def questions(self) -> list[Question]:
        """Those that the steward has yet to answer, in the log's order."""
        log = self._log
        asked: list[Question] = [*self._looser, *self._extra_teams.values()]
        asked += [seen for seen in log.grants if self._is_live(seen.event.release)]
        asked += [
            seen
            for (release, attempt), seen in log.appeals.items()
            if self._is_live(release)
            and log.releases[release].attempts[attempt].status is Status.PENDING
        ]
        asked += [seen for release in log.releases.values() for seen in self.sign_offs(release)]
        return sorted((seen for seen in asked if self.word(seen) is None), key=lambda s: s.index)

    def sign_offs(self, release: LoggedRelease) -> Iterator[Seen[RegistrationDecided]]:
        """The approvals that can still be made to count."""
        if release.stage >= Stage.OPEN or self._memory.records[release.id].opened:
            return
        for registration, seen in self._log.sign_offs.items():
            found = self._log.registrations[registration]
            standing = found.approved_in_time and not found.withdrawn
            if found.filed.release == release.id and standing and self._is_live(release.id):
                yield seen

    def slot(
        self, release: LoggedRelease, attempt: LoggedAttempt, now: datetime
    ) -> datetime | Wait | No:
        """From when the attempt holds a slot in the steward's own count, if it may have one."""
        admitted = self.word(self._log.admissions[attempt.sender])
        if admitted is False:
            return No("The co-steward declined to admit this team.")
        if admitted is None and attempt.sender in self._extra_teams:
            return Wait("It waits for the co-steward to confirm your team, as it is a new one.")
        if attempt.appeal_upheld:
            appeal = self._log.appeals[release.id, attempt.id]
            if self.word(appeal) is None:
                return Wait("It waits for the co-steward to confirm the appeal's outcome.")
            return appeal.time if self.word(appeal) else No("The co-steward declined the appeal.")
        return self._within_limits(self._log.accepted[release.id, attempt.id], now)

    def _within_limits(self, sent: Seen[AttemptAccepted], now: datetime) -> datetime | Wait | No:
        release, teams = sent.event.release, self._log.family(sent.event.team, sent.index)
        spent = [look.at for look in self._memory.records[release].looks_of(teams) if look.spent]
        grants = [
            seen
            for seen in self._log.grants
            if seen.event.release == release and seen.event.team in teams
        ]
        granted = [seen.time for seen in grants if self.word(seen)]
        earlier = (policy for index, policy in reversed(self._limits) if index < sent.index)
        policy = next(earlier, _stricter(Policy(), self.ceiling))
        for moment in (sent.time, now):
            if not allowance(policy, spent, moment, granted).refusal():
                return moment
        if any(self.word(seen) is None for seen in grants):
            return Wait("It waits for the co-steward to confirm your team's extra slot.")
        if any(self.word(seen) is None for seen in self._looser):
            return Wait("It waits for the co-steward to confirm the looser cap or budget.")
        return No("By the co-steward's own count, this attempt is over the cap or the budget.")

    def _is_live(self, release: str) -> bool:
        found = self._log.releases[release]
        mine = self._memory.records[release].seal or found.stage is Stage.DRAFT
        return bool(mine) and found.custody == "steward" and found.stage is not Stage.CLOSED


def _stricter(one: Policy, other: Policy) -> Policy:
    def least(*limits: int | None) -> int | None:
        return min((limit for limit in limits if limit is not None), default=None)

    return Policy(least(one.per_day, other.per_day), least(one.budget, other.budget))
