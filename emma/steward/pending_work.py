"""Finds the work that the log asks of the custodian: seals, openings, scores and bands."""

from collections.abc import Iterable, Iterator
from functools import partial

from emma.custody.storage import LostUpload
from emma.custody.vault import Generated
from emma.ledger.events.registrations import SignOffConfirmed
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.replay.records import LoggedRelease
from emma.rules import ReleaseStage
from emma.steward import corrections
from emma.steward.bands import BoardToCompare, board_to_compare
from emma.steward.confirmations import Wait
from emma.steward.messages import Answer, Compared, Opened, Sealed, Stated
from emma.steward.scoring import Scoring
from emma.steward.steward import Steward


class PendingWork:
    """One pass over the log. It yields answers lazily, so the worker can stop at a full batch."""

    def __init__(self, steward: Steward) -> None:
        self._steward, self._log = steward, steward.log
        self._confirmations = steward.confirmations()
        self.waits = steward.journal.get("waits", dict[str, str]) or {}
        self.compared = steward.journal.get("compared", dict[str, BoardToCompare]) or {}

    def answers(self) -> Iterator[Answer]:
        for release in self._log.releases.values():
            if release.stage is ReleaseStage.DRAFT:
                yield from self._seal(release)
            elif not self._steward.holds(release):
                continue
            elif due := self._correct(release):
                yield from due
            else:
                yield from self._open(release)
                yield from self._score(release)

    def bands(self) -> Iterator[Answer]:
        for release in self._steward.own_releases():
            yield from self._compare(release, closed=False)
            yield from self._compare(release, closed=True)

    def _seal(self, release: LoggedRelease) -> Iterator[Answer]:
        steward = self._steward
        record = steward.records.releases[release.id]
        if not record.seal and (before := predecessor(steward, release)) and before.generator:
            source = Generated(before.generator, before.rows)
            steward.records.add(Sealed(steward.custodian.seal(release.id, source, before.terms)))
        if record.seal and release.custody == "steward":
            yield record.seal

    def _correct(self, release: LoggedRelease) -> Iterable[Answer] | None:
        """Return the answers that a correction of this release's labels still needs, if any.

        They come before other work, so that no team is scored on two sets of labels.
        """
        if not release.to_correct:
            return list(corrections.unsent(self._steward, release))
        # A verdict that was signed on the old labels must be logged before it can be corrected.
        scoring = Scoring(self._steward, release)
        judged = [each for each in release.pending.values() if scoring.has_judged(each)]
        answers = [scoring.judge(each, self._confirmations) for each in judged]
        earlier = [answer for answer in answers if not isinstance(answer, Wait)]
        return earlier or corrections.new_scores(self._steward, release)

    def _open(self, release: LoggedRelease) -> Iterator[Answer]:
        steward, ready = self._steward, release.stage is ReleaseStage.OPENING
        for seen in self._confirmations.sign_offs(release):
            confirmed, event = self._confirmations.answer_to(seen), seen.event
            if confirmed is False or self._log.registrations[event.registration].confirmed_in_time:
                continue
            ready = False
            if confirmed:
                statement = SignOffConfirmed(release.id, event.registration, event.content_hash)
                steward.records.keep_signed(signed := steward.sign(statement))
                yield Stated(signed)
        if ready:
            opening = steward.held(release).open()
            steward.records.keep_signed(opening.signed)
            yield Opened(opening)

    def _score(self, release: LoggedRelease) -> Iterator[Answer]:
        if release.lost_finals:
            yield from Scoring(self._steward, release).restored_finals()
        is_live = release.stage in (ReleaseStage.OPEN, ReleaseStage.CLOSING)
        if not (is_live or release.pending):
            return
        scoring = Scoring(self._steward, release)
        restated = list(scoring.restatements()) if is_live else []
        yield from restated
        for attempt in (*release.to_rank.values(), *release.pending.values()):
            step = scoring.rank if attempt.awaits_ranking else scoring.judge
            try:
                answer = scoring.fetching_lost(partial(step, attempt, self._confirmations))
            except LostUpload as error:
                answer = scoring.decline_for_loss(attempt, error.attempt)
            if isinstance(answer, Wait):
                self.waits[attempt.id] = answer.reason
            else:
                self.waits.pop(attempt.id, None)
                yield answer
        if release.stage is ReleaseStage.CLOSING and not (
            restated or release.pending or release.to_rank
        ):
            closed = scoring.close(self._confirmations)
            if not isinstance(closed, Wait):
                yield closed

    def _compare(self, release: LoggedRelease, *, closed: bool) -> Iterator[Answer]:
        name, field = f"{release.id} {closed}", board_to_compare(self._log, release, closed=closed)
        if field.attempts and self.compared.get(name) != field:
            comparison = self._steward.held(release).compare(
                field.attempts, looks=field.looks, closed=closed, baseline=field.baseline
            )
            self.compared[name] = field
            yield Stated(
                self._steward.sign(Compared(release.id, closed, field.attempts, comparison))
            )


def predecessor(steward: Steward, draft: LoggedRelease) -> ReleaseSealed | None:
    """The seal of the steward's last release, if the draft is also in their custody."""
    own = steward.own_releases()
    return own[-1].seal if own and draft.custody == "steward" else None
