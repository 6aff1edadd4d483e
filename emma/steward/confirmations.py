"""Log entries that hand out looks, and so count only once the co-steward has confirmed them.

They are sign-offs, looser limits, extra slots, upheld appeals, baselines and extra teams.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TypeAlias

from emma.guard import AntiOverfit
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.events.governance import PolicyChanged, SlotGranted, TeamAdmitted
from emma.ledger.events.oversight import AppealDecided
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.replay.records import LoggedAttempt, LoggedRelease
from emma.rules import AttemptStatus, ReleaseStage
from emma.steward.log_index import LogIndex, SeenEntry
from emma.steward.own_records import OwnRecords
from emma.terms import Policy

Question: TypeAlias = SeenEntry[
    RegistrationDecided | PolicyChanged | SlotGranted | AppealDecided | TeamAdmitted
]


@dataclass(frozen=True)
class Wait:
    """The attempt stays pending, and its team is told why."""

    reason: str


@dataclass(frozen=True)
class Decline:
    """The attempt fails without being spent."""

    cause: str


class Confirmations:
    """A snapshot of the log and the steward's decisions. Make a new one when either changes."""

    def __init__(self, log: LogIndex, records: OwnRecords, accepted_size: int) -> None:
        self._log, self._records = log, records
        # A baseline is a look for the operator outside its team's cap and pre-registration.
        teams = (team for team, seen in log.admissions.items() if not seen.event.baseline)
        allowed = set(islice(teams, records.team_limit))
        self._extra_teams = {
            team: seen for team, seen in log.admissions.items() if team not in allowed
        }
        self._limits: list[tuple[int, Policy]] = []
        self._looser: list[SeenEntry[PolicyChanged]] = []
        self.agreed_limits = Policy()  # the loosest limits that the steward has agreed to
        for seen in log.policies:
            asked = Policy(seen.event.per_day, seen.event.budget)
            if seen.index < accepted_size or self.answer_to(seen):
                self.agreed_limits = asked
            self._limits.append((seen.index, _stricter(asked, self.agreed_limits)))
            if self._limits[-1][1] != asked:
                self._looser.append(seen)

    def answer_to(self, question: Question) -> bool | None:
        """True if the steward confirmed the entry, False if they declined it, or else None."""
        return self._records.decisions.get(question.leaf)

    def questions(self) -> list[Question]:
        """The entries that the steward has yet to confirm or decline, in the log's order."""
        log = self._log
        asked: list[Question] = [*self._looser, *self._extra_teams.values()]
        asked += [seen for seen in log.grants if self._is_live(seen.event.release)]
        asked += [
            seen
            for (release, attempt), seen in log.appeals.items()
            if self._is_live(release)
            and log.releases[release].attempts[attempt].status is AttemptStatus.PENDING
        ]
        asked += [seen for release in log.releases.values() for seen in self.sign_offs(release)]
        return sorted(
            (seen for seen in asked if self.answer_to(seen) is None), key=lambda s: s.index
        )

    def sign_offs(self, release: LoggedRelease) -> Iterator[SeenEntry[RegistrationDecided]]:
        """The approved registrations that can still be confirmed, as the release is not open."""
        if release.stage >= ReleaseStage.OPEN or self._records.releases[release.id].opened:
            return
        for registration, seen in self._log.sign_offs.items():
            found = self._log.registrations[registration]
            standing = found.approved_in_time and not found.withdrawn
            if found.filed.release == release.id and standing and self._is_live(release.id):
                yield seen

    def slot(
        self, release: LoggedRelease, attempt: LoggedAttempt, now: datetime
    ) -> datetime | Wait | Decline:
        """The time from which the steward counts the attempt, or why it must wait or fail."""
        admitted = self.answer_to(self._log.admissions[attempt.sender])
        if admitted is False:
            return Decline("The co-steward declined to admit this team.")
        if admitted is None and attempt.sender in self._extra_teams:
            return Wait("It waits for the co-steward to confirm your team, as it is a new one.")
        if attempt.appeal_upheld:
            appeal = self._log.appeals[release.id, attempt.id]
            if self.answer_to(appeal) is None:
                return Wait("It waits for the co-steward to confirm the appeal's outcome.")
            return (
                appeal.time
                if self.answer_to(appeal)
                else Decline("The co-steward declined the appeal.")
            )
        return self._within_limits(self._log.accepted[release.id, attempt.id], now)

    def _within_limits(
        self, sent: SeenEntry[AttemptAccepted], now: datetime
    ) -> datetime | Wait | Decline:
        release, teams = sent.event.release, self._log.merged_teams(sent.event.team, sent.index)
        spent = [look.at for look in self._records.releases[release].looks_of(teams) if look.spent]
        grants = [
            seen
            for seen in self._log.grants
            if seen.event.release == release and seen.event.team in teams
        ]
        granted = [seen.time for seen in grants if self.answer_to(seen)]
        earlier = (policy for index, policy in reversed(self._limits) if index < sent.index)
        policy = next(earlier, _stricter(Policy(), self.agreed_limits))
        for moment in (sent.time, now):
            if not AntiOverfit.check_limits(policy, spent, moment, granted):
                return moment
        if any(self.answer_to(seen) is None for seen in grants):
            return Wait("It waits for the co-steward to confirm your team's extra slot.")
        if any(self.answer_to(seen) is None for seen in self._looser):
            return Wait("It waits for the co-steward to confirm the looser cap or budget.")
        return Decline("By the co-steward's own count, this attempt is over the cap or the budget.")

    def _is_live(self, release: str) -> bool:
        found = self._log.releases[release]
        mine = self._records.releases[release].seal or found.stage is ReleaseStage.DRAFT
        return bool(mine) and found.custody == "steward" and found.stage is not ReleaseStage.CLOSED


def _stricter(one: Policy, other: Policy) -> Policy:
    def least(*limits: int | None) -> int | None:
        return min((limit for limit in limits if limit is not None), default=None)

    return Policy(least(one.per_day, other.per_day), least(one.budget, other.budget))
