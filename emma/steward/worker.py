"""The loop: take in the log, answer what it proves to be owed, co-sign, and look again."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NoReturn

from emma.ledger.entries import event_type
from emma.models import RunnerUnavailable
from emma.steward.duties import Duties
from emma.steward.errors import Away, Denied
from emma.steward.messages import Answer, Compared, Opened, statements_of
from emma.steward.rescoring import requested
from emma.steward.steward import Steward

HEARTBEAT = timedelta(seconds=30)
POLL_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30
_BATCH, _BATCH_SECONDS = 100, 1

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, steward: Steward) -> None:
        self._steward = steward
        self._rested: tuple[tuple[int, int], datetime] | None = None

    def run(self) -> NoReturn:
        """Outlasts the server's absence. Ends only with `Stopped` or `Denied`."""
        pause = POLL_SECONDS
        while True:
            try:
                self.catch_up()
            except Away as error:
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                logger.warning("%s Trying again in %g s.", error, pause)
            else:
                if pause > POLL_SECONDS:
                    logger.info("The server is back.")
                pause = POLL_SECONDS
            time.sleep(pause)

    def catch_up(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        """One batch. Returns whether there was one."""
        steward = self._steward
        with steward.turn():
            state, now = (steward.log.size, steward.memory.size), steward.clock()
            if self._rested and self._rested[0] == state and abs(now - self._rested[1]) < HEARTBEAT:
                return False
            duties, waits = Duties(steward), steward.journal.get("waits", dict[str, str]) or {}
            # Bands and re-scoring read the board, so they wait until it has stopped moving.
            answers = self._gather(duties.owed()) or self._gather(duties.bands()) or self._rescore()
            self._keep_waits(duties.waits, waits)
            if answers:
                self._send(answers, duties)
            else:
                steward.report()
                self._rested = state, now
        return bool(answers)

    def _gather(self, owed: Iterator[Answer]) -> list[Answer]:
        """The journal has them all on disk, in one write, before any is sent."""
        answers, until, cut_short = [], time.monotonic() + _BATCH_SECONDS, None
        with self._steward.journal.together():
            try:
                for answer in owed:
                    answers.append(answer)
                    full = len(answers) == _BATCH or isinstance(answer, Opened)
                    if full or time.monotonic() > until:
                        break
            except (Away, Denied, RunnerUnavailable) as error:
                cut_short = error
        if cut_short and not answers:
            raise cut_short
        return answers

    def _rescore(self) -> list[Answer]:
        try:
            return self._gather(requested(self._steward))
        except (Away, Denied, RunnerUnavailable) as error:  # none need hold up scoring
            logger.warning("Re-scoring has to wait. %s", error)
            return []

    def _keep_waits(self, waits: dict[str, str], before: dict[str, str]) -> None:
        pending = {each for release in self._steward.own_releases() for each in release.pending}
        waits = {attempt: reason for attempt, reason in waits.items() if attempt in pending}
        if waits != before:
            self._steward.journal.set("waits", waits)
        if waits.keys() - before.keys():
            logger.warning("Attempts held back: %d. See `emma steward review`.", len(waits))

    def _send(self, answers: list[Answer], duties: Duties) -> None:
        steward, size = self._steward, self._steward.log.size
        refusals = steward.deliver(answers)
        steward.report()
        kinds = Counter(event_type(statements_of(answer)[-1].statement) for answer in answers)
        logger.info("Sent %s.", ", ".join(f"{kind} ({count})" for kind, count in kinds.items()))
        refusal = next((each for each in refusals if each is not None), None)
        if event_type(Compared) in kinds and refusal is None:
            steward.journal.set("compared", duties.compared)
        elif steward.log.size == size:
            raise Away(f"The server did not record an answer: {refusal or 'it gave no cause.'}")
        elif refusal:  # the log moved meanwhile, and the next pass sees what is owed now
            logger.warning("The server did not record an answer: %s", refusal)
