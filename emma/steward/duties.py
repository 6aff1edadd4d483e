"""What the log says that the custodian owes, release by release."""

from collections.abc import Iterator

from emma.custody.vault import Generated
from emma.ledger.events.registrations import SignOffConfirmed
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.replay.records import LoggedRelease
from emma.rules import Stage
from emma.steward.consent import Wait
from emma.steward.messages import Answer, Compared, Opened, Sealed, Stated
from emma.steward.scoring import Scoring
from emma.steward.standings import Field, field_of
from emma.steward.steward import Steward


class Duties:
    """One pass over the log as it stands. Each answer is made only when it is asked for."""

    def __init__(self, steward: Steward) -> None:
        self._steward, self._log = steward, steward.log
        self._consent = steward.consent()
        self.waits = steward.journal.get("waits", dict[str, str]) or {}
        self.compared = steward.journal.get("compared", dict[str, Field]) or {}

    def owed(self) -> Iterator[Answer]:
        for release in self._log.releases.values():
            if release.stage is Stage.DRAFT:
                yield from self._seal(release)
            elif self._steward.holds(release):
                yield from self._unseal(release)
                yield from self._score(release)

    def bands(self) -> Iterator[Answer]:
        for release in self._steward.own_releases():
            yield from self._compare(release, closed=False)
            yield from self._compare(release, closed=True)

    def _seal(self, release: LoggedRelease) -> Iterator[Answer]:
        steward = self._steward
        record = steward.memory.records[release.id]
        if not record.seal and (before := predecessor(steward, release)) and before.generator:
            source = Generated(before.generator, before.rows)
            steward.memory.note(Sealed(steward.custodian.seal(release.id, source, before.terms)))
        if record.seal and release.custody == "steward":
            yield record.seal

    def _unseal(self, release: LoggedRelease) -> Iterator[Answer]:
        steward, ready = self._steward, release.stage is Stage.OPENING
        for seen in self._consent.sign_offs(release):
            word, event = self._consent.word(seen), seen.event
            if word is False or self._log.registrations[event.registration].confirmed_in_time:
                continue
            ready = False
            if word:
                confirmed = SignOffConfirmed(release.id, event.registration, event.content_hash)
                steward.memory.say(signed := steward.sign(confirmed))
                yield Stated(signed)
        if ready:
            opening = steward.held(release).open()
            steward.memory.say(opening.signed)
            yield Opened(opening)

    def _score(self, release: LoggedRelease) -> Iterator[Answer]:
        if release.stage not in (Stage.OPEN, Stage.CLOSING):
            return
        scoring = Scoring(self._steward, release)
        restated = list(scoring.restatements())
        yield from restated
        yield from map(scoring.rank, release.to_rank.values())
        for attempt in release.pending.values():
            answer = scoring.judge(attempt, self._consent)
            if isinstance(answer, Wait):
                self.waits[attempt.id] = answer.reason
            else:
                self.waits.pop(attempt.id, None)
                yield answer
        if release.stage is Stage.CLOSING and not (restated or release.pending or release.to_rank):
            yield scoring.close()

    def _compare(self, release: LoggedRelease, *, closed: bool) -> Iterator[Answer]:
        name, field = f"{release.id} {closed}", field_of(self._log, release, closed=closed)
        if field.attempts and self.compared.get(name) != field:
            comparison = self._steward.held(release).compare(
                field.attempts, looks=field.looks, closed=closed, baseline=field.baseline
            )
            self.compared[name] = field
            yield Stated(
                self._steward.sign(Compared(release.id, closed, field.attempts, comparison))
            )


def predecessor(steward: Steward, draft: LoggedRelease) -> ReleaseSealed | None:
    """The steward's last seal, if this draft is theirs to seal next."""
    own = steward.own_releases()
    return own[-1].seal if own and draft.custody == "steward" else None
