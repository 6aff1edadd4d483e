"""`Steward`, which opens a co-steward's folder: their keys, records and copy of the log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, TypeVar
from uuid import UUID

from emma.custody.custodian import Custodian
from emma.custody.held import HeldRelease
from emma.custody.keys import Tampered
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.ledger import checkpoints
from emma.ledger.entries import event_type
from emma.ledger.events import Statement
from emma.ledger.replay.records import LoggedRelease
from emma.steward.confirmations import Confirmations
from emma.steward.journal import FILE, Journal
from emma.steward.log_follower import LogFollower
from emma.steward.log_index import LogIndex
from emma.steward.messages import MOST_QUESTIONS, Answer, Batch, Presence, is_logged, statements_of
from emma.steward.own_records import OwnRecords
from emma.steward.remote import Remote, ServerUnavailable
from emma.values import Value

S = TypeVar("S", bound=Statement)


class Settings(Value, frozen=True):
    url: str
    slug: str
    token: str
    log_key: str
    seed: bytes

    def __repr__(self) -> str:
        return "Settings(...)"


def _now() -> datetime:
    return datetime.now(UTC)


class Steward:
    def __init__(self, home: Path, clock: Callable[[], datetime] = _now) -> None:
        unset = BadInput(f"{home} is no steward's home yet. Run `emma steward init URL SLUG`.")
        if not (home / FILE).exists():
            raise unset
        self.journal, self.clock = Journal(home), clock
        if not (settings := self.journal.get("settings", Settings)):
            raise unset
        self.settings = settings
        self.remote = Remote(settings.url, settings.slug, settings.token)
        self.custodian = Custodian(settings.seed, self.journal)
        self.key = self.custodian.keys.signing
        self.records = OwnRecords(self.journal)
        self.follower = LogFollower(
            self.journal, self.remote, self.records, settings.log_key, self.key.public, clock
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remote.close()
        self.journal.close()

    @property
    def log(self) -> LogIndex:
        return self.follower.log

    @contextmanager
    def locked(self, *, sync: bool = True) -> Iterator[None]:
        """Lock the journal, and read what is new in it and, with `sync`, in the server's log.

        Every command does this, as the worker may be running too.
        """
        with self.journal.locked():
            self.records.refresh()
            self.follower.refresh()
            if sync:
                self.follower.sync()
            try:
                yield
            except Tampered as error:
                self.follower.stop(
                    f"{error} Check this machine's disk, and its generator's version."
                )

    def confirmations(self) -> Confirmations:
        return Confirmations(self.log, self.records, self.follower.accepted_size)

    def holds(self, release: LoggedRelease) -> bool:
        seal = self.records.releases[release.id].seal
        logged = release.seal and release.seal.with_labels("")
        return seal is not None and seal.signed.statement == logged

    def own_releases(self) -> list[LoggedRelease]:
        return [release for release in self.log.releases.values() if self.holds(release)]

    def held(self, release: LoggedRelease) -> HeldRelease:
        return self.custodian.hold(release.sealed())

    def ranked(self, release: LoggedRelease, team: str) -> list[str]:
        """Return the attempts ranked here for this team, less any that a server's restore lost."""
        looks = self.records.releases[release.id].ranked_by(self.log.merged_teams(team))
        return [each for each in looks if each in release.attempts]

    def sign(self, statement: S) -> Signed[S]:
        return Signed(statement, self.key.sign(statement))

    def deliver(self, answers: Sequence[Answer]) -> list[str | None]:
        """Send answers, and check that those taken were logged. Returns the refusal of each."""
        after = self.log.size
        refusals = self.remote.answer(Batch(after, tuple(answers))).refusals
        self.follower.sync()
        for answer, refusal in zip(answers, refusals, strict=True):
            for signed in statements_of(answer) if refusal is None else ():
                logged = self.log.signed_at.get(signed.signature, -1) >= after
                if is_logged(signed.statement) and not logged:
                    self.follower.stop(
                        f"The server took your statement “{event_type(signed.statement)}”, and "
                        f"left it out of the log from entry {after} on. It still counts here."
                    )
        return list(refusals)

    def deliver_all(self, answers: Sequence[Answer]) -> None:
        """Send answers for a command that runs once: raise if the server refuses any."""
        refusals = self.deliver(answers)
        self.report()
        if refusal := next(filter(None, refusals), None):
            raise ServerUnavailable(f"The server did not record it: {refusal}")

    def report(self) -> None:
        """Co-sign the log as far as it is checked, and say what waits for confirmation."""
        note, own = self.follower.checkpoint, self.own_releases()
        # A signature on the log would vouch for its newest key.
        for seen in self.log.new_keys[-1:]:
            is_new = seen.index >= self.follower.accepted_size
            if is_new and not self.records.decisions.get(seen.leaf):
                note = None
        pending = {attempt for release in own for attempt in release.pending}
        waits = self.journal.get("waits", dict[str, str]) or {}
        self.remote.report(
            Presence(
                (checkpoints.cosign(note, self.key), self.key.public) if note and own else None,
                {UUID(attempt): why for attempt, why in waits.items() if attempt in pending},
                self.log.size,
                tuple(seen.index for seen in self.confirmations().questions()[:MOST_QUESTIONS]),
            )
        )
