"""Log entries that allow more scores, and so count only once the co-steward has confirmed them.

They are sign-offs, looser limits, extra slots, upheld appeals, baselines, scoring after close, and
admissions past the co-steward's cap. A new log key needs confirming too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeAlias

from emma.guard import AntiOverfit
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.events.governance import (
    AdmissionGranted,
    LogKeyReplaced,
    PolicyChanged,
    SlotGranted,
    TeamEntered,
)
from emma.ledger.events.oversight import AppealDecided
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.events.releases import LateScoringSet
from emma.ledger.replay.records import LoggedAttempt, LoggedRelease
from emma.rules import AttemptStatus, ReleaseStage, TeamKind, refuse_if_not_late
from emma.steward.log_index import LogIndex, SeenEntry
from emma.steward.own_records import OwnRecords
from emma.terms import Policy

Question: TypeAlias = SeenEntry[
    RegistrationDecided
    | PolicyChanged
    | SlotGranted
    | AppealDecided
    | TeamEntered
    | AdmissionGranted
    | LogKeyReplaced
    | LateScoringSet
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
        self._new_keys = [seen for seen in log.new_keys if seen.index >= accepted_size]
        self.teams = self._active_teams()
        undecided = [team for team in self.teams if self.answer_to(log.admissions[team]) is None]
        self._within_cap = set(undecided[: records.team_limit])
        # A baseline is a look for the operator outside its team's cap and pre-registration.
        baselines = [team for team in log.admissions if log.teams[team].kind is TeamKind.BASELINE]
        self._extra_teams = [*baselines, *undecided[records.team_limit :]]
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
        asked: list[Question] = [*self._looser, *(log.admissions[t] for t in self._extra_teams)]
        asked += self._new_keys
        asked += [seen for seen in log.grants if self._is_live(seen.event.release)]
        asked += [
            seen
            for (release, attempt), seen in log.appeals.items()
            if self._is_live(release)
            and log.releases[release].attempts[attempt].status is AttemptStatus.PENDING
        ]
        asked += [seen for release in log.releases.values() for seen in self.sign_offs(release)]
        asked += [
            log.late_scoring[release.id]
            for release in log.releases.values()
            if (release.late_scoring or release.pending) and release.id in log.late_scoring
            if self._records.releases[release.id].seal
        ]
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
        """Return the time at which the attempt spends its slot, or why it must wait or fail."""
        is_admitted = self._log.admitted_as(attempt.sender)
        if held_up := self.admission(attempt) if is_admitted else self._unadmitted_cap(release):
            return held_up
        if attempt.late and (held_up := self._after_close(release)):
            return held_up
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

    def admission(self, attempt: LoggedAttempt) -> Wait | Decline | None:
        """Why the steward does not count the attempt's team as admitted, or None if they do."""
        if (found := self._log.admitted_as(attempt.sender)) is None:
            return Decline("This team is not admitted.")
        answer = self.answer_to(self._log.admissions[found[0]])
        if answer is False:
            return Decline("The co-steward declined to admit this team.")
        if answer or found[0] in self._within_cap:
            return None
        return Wait("It waits for the co-steward to confirm your team, as it is a new one.")

    def unadmitted_attempts(self, release: LoggedRelease) -> int:
        """How many attempts the steward has scored for teams that are still not admitted."""
        return sum(
            look.spent
            for team, looks in self._records.releases[release.id].sent_by.items()
            if not self._log.admitted_as(team)
            for look in looks.values()
        )

    def _after_close(self, release: LoggedRelease) -> Wait | Decline | None:
        # By the steward's own records, since the server could leave the reuse out of its log.
        records, discarded = self._records.releases, self._log.discarded
        live = (own for uid, own in records.items() if not own.closed and uid not in discarded)
        shares_rows = any(own.seal and own.seal.reused_rows for own in live)
        state = replace(self._log.release_state(release), late_scoring=True)  # as when it was sent
        if refusal := refuse_if_not_late(state, shares_rows=shares_rows):
            return Decline(refusal.detail)
        answer = self.answer_to(self._log.late_scoring[release.id])
        if answer is None:
            return Wait("It waits for the co-steward to confirm scoring after close.")
        return None if answer else Decline("The co-steward declined scoring after close.")

    def _unadmitted_cap(self, release: LoggedRelease) -> Wait | Decline | None:
        if self.unadmitted_attempts(release) < self._records.unadmitted_limit:
            return None
        cause = "The co-steward's cap on attempts by teams that are not admitted has been reached."
        if release.stage is ReleaseStage.CLOSING:  # or such a team could hold up the close
            return Decline(cause)
        return Wait(f"{cause} It waits until your team is admitted, or the cap is raised.")

    def _active_teams(self) -> list[str]:
        """Return the admitted teams, baselines aside, with an attempt that is pending or counted.

        They are in the order in which each first had both its admission and such an attempt. So a
        later entry never pushes a team past the co-steward's cap on teams.
        """
        log, sent = self._log, []
        for release in log.releases.values():
            sent += [(each.sender, each.index) for each in release.pending.values()]
            for team, looks in self._records.releases[release.id].sent_by.items():
                if first := next((look for look in looks.values() if not look.is_junk), None):
                    logged = release.attempts.get(first.attempt)
                    sent.append((team, logged.index if logged else 0))
        found = ((log.admitted_as(sender), index) for sender, index in sent)
        starts = sorted((max(index, own[1]), own[0]) for own, index in found if own)
        teams = dict.fromkeys(team for _, team in starts)
        return [team for team in teams if log.teams[team].kind is not TeamKind.BASELINE]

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
