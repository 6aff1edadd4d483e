"""The co-steward's worker: fetch the log, do the work that it asks for, co-sign it, repeat."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NoReturn

from emma.ledger.entries import event_type
from emma.models import RunnerUnavailable
from emma.steward.messages import Answer, Compared, Opened, statements_of
from emma.steward.pending_work import PendingWork
from emma.steward.remote import AccessDenied, ServerUnavailable
from emma.steward.rescoring import requested
from emma.steward.steward import Steward

HEARTBEAT = timedelta(seconds=30)
POLL_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30
_BATCH, _BATCH_SECONDS = 100, 1

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, steward: Steward) -> None:
        self._steward, self._pause = steward, POLL_SECONDS
        self._idle_since: tuple[tuple[int, int], datetime] | None = None

    def run(self) -> NoReturn:
        """Work until `Stopped` or `AccessDenied`, and wait while the server is unavailable."""
        while True:
            time.sleep(self.take_turn())

    def take_turn(self) -> float:
        """Do all that is owed, and return how many seconds to wait before the next turn."""
        try:
            self.catch_up()
        except ServerUnavailable as error:
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
            logger.warning("%s Trying again in %g s.", error, self._pause)
        else:
            if self._pause > POLL_SECONDS:
                logger.info("The server is back.")
            self._pause = POLL_SECONDS
        return self._pause

    def catch_up(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        """Answer one batch of pending work, and return whether there was any."""
        steward = self._steward
        with steward.locked():
            state, now = (steward.log.size, steward.records.size), steward.clock()
            if (
                self._idle_since
                and self._idle_since[0] == state
                and abs(now - self._idle_since[1]) < HEARTBEAT
            ):
                return False
            work, waits = PendingWork(steward), steward.journal.get("waits", dict[str, str]) or {}
            # Bands and re-scoring read the board, so they wait until it has stopped moving.
            answers = self._gather(work.answers()) or self._gather(work.bands()) or self._rescore()
            self._keep_waits(work.waits, waits)
            if answers:
                self._send(answers, work)
            else:
                steward.report()
                self._idle_since = state, now
        return bool(answers)

    def _gather(self, due: Iterator[Answer]) -> list[Answer]:
        """Make one batch of answers, and commit them to the journal before any is sent."""
        answers, until, cut_short = [], time.monotonic() + _BATCH_SECONDS, None
        with self._steward.journal.transaction():
            try:
                for answer in due:
                    answers.append(answer)
                    full = len(answers) == _BATCH or isinstance(answer, Opened)
                    if full or time.monotonic() > until:
                        break
            except (ServerUnavailable, AccessDenied, RunnerUnavailable) as error:
                cut_short = error
        if cut_short and not answers:
            raise cut_short
        return answers

    def _rescore(self) -> list[Answer]:
        try:
            return self._gather(requested(self._steward))
        except (
            ServerUnavailable,
            AccessDenied,
            RunnerUnavailable,
        ) as error:  # none need hold up scoring
            logger.warning("Re-scoring has to wait. %s", error)
            return []

    def _keep_waits(self, waits: dict[str, str], before: dict[str, str]) -> None:
        pending = {each for release in self._steward.own_releases() for each in release.pending}
        waits = {attempt: reason for attempt, reason in waits.items() if attempt in pending}
        if waits != before:
            self._steward.journal.set("waits", waits)
        if waits.keys() - before.keys():
            logger.warning("Attempts held back: %d. See `emma steward review`.", len(waits))

    def _send(self, answers: list[Answer], work: PendingWork) -> None:
        steward, size = self._steward, self._steward.log.size
        refusals = steward.deliver(answers)
        steward.report()
        kinds = Counter(event_type(statements_of(answer)[-1].statement) for answer in answers)
        logger.info("Sent %s.", ", ".join(f"{kind} ({count})" for kind, count in kinds.items()))
        refusal = next((each for each in refusals if each is not None), None)
        if event_type(Compared) in kinds and refusal is None:
            steward.journal.set("compared", work.compared)
        elif steward.log.size == size:
            raise ServerUnavailable(
                f"The server did not record an answer: {refusal or 'it gave no cause.'}"
            )
        elif refusal:  # the log moved meanwhile, and the next pass sees what is owed now
            logger.warning("The server did not record an answer: %s", refusal)
