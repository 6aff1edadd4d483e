"""Keeps the co-steward's copy of the server's log, and checks each new entry before storing it."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NoReturn
from uuid import UUID

from emma.errors import Unverified
from emma.ledger import checkpoints, entries, handovers
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.entries import LogEntry
from emma.ledger.events import Statement
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.tree import Frontier
from emma.steward.journal import Journal
from emma.steward.log_index import LogIndex
from emma.steward.messages import LogPage
from emma.steward.own_records import OwnRecords
from emma.steward.remote import Remote

TOLERANCE = timedelta(minutes=5)  # between the server's clock and this machine's
EVIDENCE_FILE = "last-checkpoint.txt"
_NOTE_THE_TIME_EVERY = timedelta(minutes=1)
_IDS = ("release", "attempt", "team", "registration")


class Stopped(Exception):
    """The server did what an honest one never does. Nothing is signed until the steward resumes."""


class LogFollower:
    """New entries must extend the last checkpoint, keep the rules and be plausibly dated."""

    def __init__(
        self,
        journal: Journal,
        remote: Remote,
        records: OwnRecords,
        log_key: str,
        own_key: str,
        clock: Callable[[], datetime],
    ) -> None:
        self._journal, self._remote, self._records = journal, remote, records
        self._log_key, self._own_key, self._clock = log_key, own_key, clock
        self.log = LogIndex()

    @property
    def checkpoint(self) -> str | None:
        return self._journal.get("checkpoint", str)

    @property
    def stopped(self) -> str | None:
        return self._journal.get("stopped", str)

    @property
    def accepted_size(self) -> int:
        """How many entries the log had at `emma steward init`. Those need no confirmation."""
        return self._journal.get("accepted_size", int) or 0

    def stop(self, cause: str) -> NoReturn:
        self._journal.set("stopped", cause)
        raise Stopped(cause)

    def refresh(self) -> None:
        """Read the entries that other commands have added to the journal."""
        for data, time in self._journal.entries(self.log.size):
            self.log.add(data, time, checked_before=True)
        note = self.checkpoint
        if note and checkpoints.parse(note).root != self.log.tree.root():
            self._reload()  # another command has accepted a rewritten log

    def sync(self) -> None:
        """Fetch and check the server's new entries. Raises `Stopped`."""
        if cause := self.stopped:
            raise Stopped(cause)
        more = True
        while more:
            asked_at = self._clock()
            page = self._remote.log(self.log.size)
            try:
                self._check_extends(page)
                self._take(page)
            except Unverified as error:
                self._reload()
                self.stop(str(error))
            except BaseException:
                self._reload()  # or the next entries would be stored after a gap
                raise
            more = page.more and bool(page.entries)
        last = self._journal.get("looked_at", datetime)
        if page.entries or last is None or abs(asked_at - last) > _NOTE_THE_TIME_EVERY:
            self._journal.set("looked_at", asked_at)

    def rewind(self) -> int:
        """Drop the entries that the server's log no longer has, and return their number."""
        ours, shared = list(self._journal.entries(0)), 0
        for (data, _), theirs in zip(ours, self._servers_entries(), strict=False):
            if data != theirs:
                break
            shared += 1
        if not shared:
            raise Stopped("The server's log shares no entry with yours: it is another benchmark's.")
        if shared < len(ours):
            with self._journal.transaction():
                self._journal.drop_entries(shared)
                self._journal.unset("checkpoint")
                self._journal.set("accepted_size", min(self.accepted_size, shared))
                self._journal.set("looked_at", ours[shared - 1][1])
            self._reload()
        return len(ours) - shared

    def _servers_entries(self) -> Iterator[bytes]:
        start = 0
        while found := self._remote.log(start).entries:
            yield from found
            start += len(found)

    def _reload(self) -> None:
        self.log = LogIndex()
        for data, time in self._journal.entries(0):
            self.log.add(data, time, checked_before=True)

    def _check_extends(self, page: LogPage) -> None:
        claimed = verified_page(page, self._log_key)
        tree = Frontier(self.log.size, self.log.tree.packed())
        for data in page.entries:
            tree.append(data)
        origin = self._log_key.partition("+")[0]
        if claimed == Checkpoint(origin, tree.size, tree.root()):
            return
        evidence = self._journal.home / EVIDENCE_FILE
        if note := self.checkpoint:
            evidence.touch(mode=0o600)
            evidence.write_text(note, encoding="utf-8")
        if claimed.size < self.log.size:
            fault = f"has {claimed.size:,} entries, so it was restored to an older state or cut"
        else:
            fault = "has another history, so entries were changed, dropped or moved"
        raise Unverified(
            f"The server's log does not extend the checkpoint of {self.log.size:,} entries that "
            f"this machine last saw. It {fault}. That checkpoint, which the server signed, is in "
            f"{evidence}: show it with `emma verify --since`."
        )

    def _take(self, page: LogPage) -> None:
        if not page.entries and self.checkpoint and page.handovers == tuple(self.log.handovers):
            return
        # A new entry must be dated between our previous fetch of the log and this one.
        looked_at = self._journal.get("looked_at", datetime)
        latest = self._clock() + TOLERANCE
        start, taken, alarms = self.log.size, [], []
        for data in page.entries:
            before, entry = self.log.time, entries.decode(data)
            _check_ids(entry)
            time = min(entry.time, latest)
            if entry.time > latest and entry.time != before:
                alarms.append(_misdated(entry, "that is still in the future"))
            if looked_at and entry.time < looked_at - TOLERANCE:
                time = min(looked_at, latest)
                alarms.append(_misdated(entry, f"it was not in the log at {_shown(looked_at)}"))
            self.log.add(data, time)
            taken.append((data, time))
            alarms += self._custody_alarms(entry)
        logged = tuple(self.log.handovers)
        if logged != (page.handovers[: len(logged)] if page.more else page.handovers):
            raise Unverified("The server signs with another key than the one that its log names.")
        with self._journal.transaction():
            self._journal.add_entries(start, taken)
            self._journal.set("checkpoint", page.checkpoint)
            if alarms:
                self._journal.set("stopped", alarms[0])
        if alarms:
            raise Stopped(alarms[0])

    def _custody_alarms(self, entry: LogEntry) -> Iterator[str]:
        event = entry.event
        if not isinstance(event, Statement):
            return
        release = self.log.releases[event.release]  # type: ignore[attr-defined]
        if release.sealed().signing_key == self._own_key:
            if release.custody != "steward":
                raise Unverified(f"Entry {entry.index}: your seal is logged as the operator's.")
            if entry.signature not in self._records.signatures:
                yield (
                    f"Entry {entry.index} bears your signature, but is not in this journal. Either "
                    "this is an older copy of the journal, or your key is in use elsewhere."
                )
        elif isinstance(event, ReleaseSealed) and self.accepted_size:
            yield f"Entry {entry.index}: release {release.number} is sealed with another key."


def verified_page(page: LogPage, pinned: str) -> Checkpoint:
    """Check a page's checkpoint against the pinned key, or the one that it handed over to."""
    current = page.handovers[-1].new if page.handovers else pinned
    keys = handovers.keys_of(checkpoints.parse(page.checkpoint).origin, page.handovers, current)
    if page.handovers and checkpoints.public_key(pinned) not in keys:
        raise Unverified(f"The server's log key is not the pinned {pinned}.")
    return checkpoints.verified(page.checkpoint, current)


def _check_ids(entry: LogEntry) -> None:
    """Refuse an id that is not a UUID, since ids become file names and parts of addresses."""
    for name in _IDS:
        if (value := getattr(entry.event, name, None)) is not None and not _is_uuid(value):
            raise Unverified(f"Entry {entry.index}: its {name} is not an id that EMMA makes.")


def _is_uuid(text: str) -> bool:
    try:
        return str(UUID(text)) == text
    except ValueError:
        return False


def _misdated(entry: LogEntry, fact: str) -> str:
    return (
        f"Entry {entry.index} is dated {_shown(entry.time)}, but {fact}. Either it is falsely "
        "dated, or one of the two machines' clocks is wrong."
    )


def _shown(time: datetime) -> str:
    return time.isoformat(" ", "seconds")
