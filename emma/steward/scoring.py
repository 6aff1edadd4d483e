"""Scores attempts on the co-steward's machine, and enforces the limits by its own records."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from emma import rules
from emma.custody.held import HeldRelease
from emma.custody.keys import Tampered
from emma.custody.statements import Judgement, Signed
from emma.custody.storage import LostUpload, upload_path
from emma.ledger.events.attempts import FinalScored
from emma.ledger.events.releases import ReleaseClosed
from emma.ledger.replay.records import LoggedAttempt, LoggedRelease
from emma.models import RunnerUnavailable
from emma.steward.confirmations import Confirmations, Decline, Wait
from emma.steward.messages import Answer, Closed, Declined, Judged, Stated
from emma.steward.own_records import Look
from emma.steward.steward import Steward
from emma.steward.uploads import check_upload

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Scoring:
    def __init__(self, steward: Steward, release: LoggedRelease) -> None:
        self._steward, self._release = steward, release
        self._log, self._records = steward.log, steward.records
        self._record = steward.records.releases[release.id]

    @property
    def _held(self) -> HeldRelease:
        return self._steward.held(self._release)

    def has_judged(self, attempt: LoggedAttempt) -> bool:
        look = self._record.latest.get(attempt.id)
        return look is not None and (look.appealed or not attempt.appeal_upheld)

    def judge(self, attempt: LoggedAttempt, confirmations: Confirmations) -> Answer | Wait:
        look = self._record.latest.get(attempt.id)
        if look is None or not self.has_judged(attempt):
            outcome = self._look(attempt, confirmations)
            if not isinstance(outcome, Look):
                return outcome if isinstance(outcome, Wait) else self._decline(attempt, outcome)
            look = outcome
        if look.judgement is None:
            return self._decline(attempt, Decline("The co-steward's machine could not score it."))
        if (look.sender, look.judgement.signed.statement.digest) != (
            attempt.sender,
            attempt.digest,
        ):
            return self._decline(
                attempt, Decline("The co-steward knows another attempt by this id.")
            )
        return Judged(Judgement(look.judgement.signed, look.judgement.concerns))

    def rank(self, attempt: LoggedAttempt, confirmations: Confirmations) -> Answer | Wait:
        release, record = self._release, self._record
        if attempt.id not in record.ranked:
            if no := confirmations.admission(attempt):
                return no if isinstance(no, Wait) else self._decline(attempt, no, ranking=True)
            asked = self._log.promoted.get((release.id, attempt.id), attempt.index)
            spent = record.ranked_by(self._log.merged_teams(attempt.sender, asked))
            counted = attempt.id in record.sent_by[attempt.sender]
            left = rules.ranking_looks_left(self._log.release_state(release), len(spent))
            if not (left and counted):
                cause = Decline("By the co-steward's own count, the team has no ranking look left.")
                return self._decline(attempt, cause, ranking=True)
        return self._ranking(attempt)

    def restatements(self) -> Iterator[Answer]:
        """Sign a new row for each merged team, from the ranking looks of all its former teams."""
        for team, state in self._release.teams.items():
            if state.restated < state.merges and state.row:
                row, ranked = state.row.event, self._steward.ranked(self._release, team)
                if row.team != team or row.ranking_looks < len(ranked):
                    yield self._ranking(self._release.attempts[row.attempt])

    def close(self, confirmations: Confirmations) -> Answer | Wait:
        """Score the final entries. If that was done before, send the same scores again."""
        release, due = self._log.release_state(self._release), {}
        for team, state in self._release.teams.items():
            if state.final is None and (entries := rules.entries_to_run(release, state)):
                answers = (confirmations.admission(self._release.attempts[e]) for e in entries)
                if isinstance(no := next(filter(None, answers), None), Wait):
                    return no
                if not no:
                    due[team] = entries
        finals, lost = [], []
        for team, entries in due.items():
            try:
                if final := self.fetching_lost(partial(self._final, team, entries)):
                    finals.append(final)
            except LostUpload as error:
                lost.append(error.attempt)
        logged = sum(state.final is not None for state in self._release.teams.values())
        closed = self._held.sign(ReleaseClosed(self._release.id, logged + len(finals), tuple(lost)))
        self._records.keep_signed(*finals, closed)
        return Closed(tuple(finals), closed)

    def restored_finals(self) -> Iterator[Answer]:
        """Score the final entries that were lost at close, and that the server has again."""
        for attempt, is_restored in self._release.lost_finals.items():
            team = self._release.attempts[attempt].team
            if is_restored and (state := self._release.teams[team]).final is None:
                entries = rules.entries_to_run(self._log.release_state(self._release), state)
                with suppress(LostUpload):
                    if final := self.fetching_lost(partial(self._final, team, entries)):
                        self._records.keep_signed(final)
                        yield Stated(final)

    def fetching_lost(self, work: Callable[[], T]) -> T:
        """Return `work()`. If it finds an upload lost or damaged, fetch that again and retry.

        Raise `LostUpload` if the server's copy does not match the log's hash either.
        """
        journal = self._steward.journal
        while True:
            try:
                return work()
            except LostUpload as lost:
                name = upload_path(self._release.id, lost.attempt)
                if (attempt := self._release.attempts.get(lost.attempt)) is None:
                    raise  # the server was restored to before it
                journal.write(name, self._steward.remote.upload(attempt.id))
                try:
                    self.fetch(attempt)
                except Tampered:
                    journal.discard(name)
                    raise lost from None

    def decline_for_loss(self, attempt: LoggedAttempt, lost: str) -> Answer:
        no = Decline("An upload that it needs is lost, on the co-steward's machine and the server.")
        return self._decline(attempt, no, ranking=attempt.awaits_ranking, lost=lost)

    def fetch(self, attempt: LoggedAttempt) -> None:
        """Fetch, check and keep an upload, so the server cannot swap it. May raise `Tampered`."""
        steward, release = self._steward, self._release
        store = steward.custodian.release_store(release.id)
        name = upload_path(release.id, attempt.id)
        if origin := self._log.accepted[release.id, attempt.id].event.carried_from:
            store.link(attempt.id, origin)
        elif not steward.journal.holds(name):
            steward.journal.write(name, steward.remote.upload(attempt.id))
        try:
            upload = store.upload(attempt.id)
        except (Tampered, FileNotFoundError):
            raise Tampered("The server's copy of the upload is lost or damaged.") from None
        cited = self._log.registrations.get(attempt.registration or "")
        model_digest = cited.filed.model_digest if cited else None
        check_upload(upload, release.sealed(), attempt.digest, model_digest)

    def number(self, attempt: LoggedAttempt) -> int:
        return list(self._release.teams[attempt.team].attempts).index(attempt.id) + 1

    def _look(self, attempt: LoggedAttempt, confirmations: Confirmations) -> Look | Wait | Decline:
        at = confirmations.slot(self._release, attempt, self._steward.clock())
        if isinstance(at, Wait | Decline):
            return at
        try:
            self.fetch(attempt)
        except Tampered as error:
            if attempt.id not in self._record.latest:
                self._steward.journal.discard(upload_path(self._release.id, attempt.id))
            return Decline(str(error))
        held, judgement = self._held_with_monitor(), None
        if attempt.late:  # the labels may have been corrected since the close
            seal = self._release.sealed().with_labels(self._release.latest_labels)
            held = self._steward.custodian.hold(seal)
        accepted = self._log.accepted[self._release.id, attempt.id].event
        history = [
            (look.number, look.verdict)
            for look in self._record.looks_of(self._log.merged_teams(attempt.team))
            if look.verdict and look.attempt != attempt.id
        ]
        try:
            judgement = held.judge(
                replace(accepted, team=attempt.team),
                at,
                history,
                appeal_upheld=attempt.appeal_upheld,
            )
        except RunnerUnavailable as error:
            logger.warning("Code cannot be run here: %s", error)
            return Wait("It waits for the co-steward's machine, which cannot run models just now.")
        except (Tampered, OSError, MemoryError, sqlite3.Error):
            raise  # this machine's fault, and not the attempt's
        except Exception:
            logger.exception("Attempt %s could not be scored.", attempt.id)
        number, appealed = self.number(attempt), attempt.appeal_upheld
        look = Look(self._release.id, attempt.id, attempt.sender, number, at, appealed, judgement)
        self._records.add(look)
        return look

    def _held_with_monitor(self) -> HeldRelease:
        """Load the release, and index every attempt so far for the collusion check."""
        held, looks = self._held, self._record.looks
        for position in range(held.monitor.seen_until + 1, len(looks)):
            look = looks[position]
            if look.judgement and (sketch := look.judgement.sketch):
                team = self._log.successor(look.sender)
                figure = look.judgement.signed.statement.figure
                held.monitor.watch(position, team, look.attempt, sketch, look.at, figure)
        return held

    def _ranking(self, attempt: LoggedAttempt) -> Answer:
        ranked = self._steward.ranked(self._release, attempt.team)
        signed = self._held.rank(
            attempt.team, attempt.id, list(dict.fromkeys([*ranked, attempt.id]))
        )
        self._records.keep_signed(signed)
        return Stated(signed)

    def _final(self, team: str, entries: list[str]) -> Signed[FinalScored] | None:
        if not self._record.closed:
            return self._held.score_final(team, *entries)
        # The server was restored to before the close, and the reserve is not opened twice.
        for attempt in self._release.teams[team].attempts.values():
            if attempt.has_predictions and (earlier := self._record.finals.get(attempt.id)):
                if (tried := earlier.statement.tried) == entries[: len(tried)]:
                    return earlier
                return self._held.sign(replace(earlier.statement, repeated=True))
        is_owed = not self._record.lost_finals.isdisjoint(entries)
        return self._held.score_final(team, *entries) if is_owed else None

    def _decline(
        self, attempt: LoggedAttempt, no: Decline, *, ranking: bool = False, lost: str = ""
    ) -> Answer:
        logger.warning("Declined attempt %s of team %s: %s", attempt.id, attempt.team, no.cause)
        declined = Declined(self._release.id, attempt.id, ranking, no.cause, lost)
        return Stated(self._steward.sign(declined))
