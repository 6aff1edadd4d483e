"""What the co-steward has scored, signed and confirmed, by its own records.

These are kept apart from the log, so the server cannot win a look back by dropping an entry.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

from emma.custody.statements import Judgement, Signed
from emma.ledger.events import Statement
from emma.ledger.events.attempts import AttemptJudged, AttemptRanked, FinalScored, may_be_final
from emma.ledger.events.corrections import ScoresCorrected
from emma.ledger.events.oversight import Rescored
from emma.ledger.events.registrations import SignOffConfirmed
from emma.ledger.events.releases import (
    ReleaseClosed,
    ReleaseOpened,
    SecretPublished,
)
from emma.steward.journal import Journal
from emma.steward.messages import Corrected, Sealed
from emma.values import Value

DEFAULT_UNADMITTED_ATTEMPTS = 500  # on each release, for all such teams together


class Look(Value, frozen=True, tag=True):
    """An attempt that reached the custodian."""

    release: str
    attempt: str
    sender: str
    number: int
    at: datetime  # by this machine's clock
    appealed: bool
    judgement: Judgement | None  # None if scoring broke off, which counts as a look too

    @property
    def verdict(self) -> AttemptJudged | None:
        return self.judgement.signed.statement if self.judgement else None

    @property
    def spent(self) -> bool:
        return self.verdict is None or self.verdict.spent

    @property
    def is_junk(self) -> bool:
        """Whether the attempt was not spent, and has no predictions to score on the reserve."""
        return self.verdict is not None and not (self.spent or may_be_final(self.verdict))


KeptStatement: TypeAlias = (
    SignOffConfirmed
    | ReleaseOpened
    | AttemptRanked
    | FinalScored
    | ReleaseClosed
    | Rescored
    | SecretPublished
    | ScoresCorrected
)


class SignedStatements(Value, frozen=True, tag="Said"):
    signed: tuple[Signed[KeptStatement], ...]


class ConfirmedOrDeclined(Value, frozen=True, tag="Decision"):
    entry: bytes  # its leaf hash, so that the decision cannot be moved to another entry
    confirmed: bool


class TeamLimit(Value, frozen=True, tag=True):
    teams: int


class UnadmittedLimit(Value, frozen=True, tag=True):
    attempts: int


Note: TypeAlias = (
    Sealed | Corrected | Look | SignedStatements | ConfirmedOrDeclined | TeamLimit | UnadmittedLimit
)


@dataclass
class ReleaseRecord:
    """The steward's own counts for one release."""

    seal: Sealed | None = None
    opened: bool = False
    closed: bool = False
    lost_finals: set[str] = field(default_factory=set)  # not scored at close, and so still owed
    looks: list[Look] = field(default_factory=list)
    latest: dict[str, Look] = field(default_factory=dict)  # by attempt
    sent_by: defaultdict[str, dict[str, Look]] = field(default_factory=lambda: defaultdict(dict))
    ranked: dict[str, int] = field(default_factory=dict)  # by attempt, its place in the order
    finals: dict[str, Signed[FinalScored]] = field(default_factory=dict)  # by attempt
    rescored: dict[int | None, Signed[Rescored]] = field(default_factory=dict)  # by row's entry
    corrections: dict[int, Corrected] = field(default_factory=dict)  # by number

    def looks_of(self, teams: set[str]) -> list[Look]:
        looks = (look for team in sorted(teams) for look in self.sent_by[team].values())
        return sorted(looks, key=lambda look: look.at)

    def ranked_by(self, teams: set[str]) -> list[str]:
        ranked = (look.attempt for look in self.looks_of(teams) if look.attempt in self.ranked)
        return sorted(ranked, key=self.ranked.__getitem__)


class OwnRecords:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.size = 0
        self.releases: defaultdict[str, ReleaseRecord] = defaultdict(ReleaseRecord)
        self.decisions: dict[bytes, bool] = {}
        self.team_limit = 0
        self.unadmitted_limit = DEFAULT_UNADMITTED_ATTEMPTS
        self.signatures: set[str] = set()

    def refresh(self) -> None:
        """Read the notes that other commands have added to the journal."""
        for note in self._journal.notes(self.size, Note):
            self._take(note)

    def add(self, note: Note) -> None:
        self._journal.add_note(note)
        self._take(note)

    def keep_signed(self, *signed: Signed[KeptStatement]) -> None:
        """Record statements as signed. Call this before they are sent."""
        if not self.signatures.issuperset(each.signature for each in signed):
            self.add(SignedStatements(signed))

    def _take(self, note: Note) -> None:
        self.size += 1
        match note:
            case Sealed():
                self.releases[note.signed.statement.release].seal = note
                self.signatures.add(note.signed.signature)
            case Corrected():
                made = note.signed.statement
                self.releases[made.release].corrections[made.change.number] = note
                self.signatures.add(note.signed.signature)
            case Look():
                record = self.releases[note.release]
                record.looks.append(note)
                record.latest[note.attempt] = record.sent_by[note.sender][note.attempt] = note
                if note.judgement:
                    self.signatures.add(note.judgement.signed.signature)
            case SignedStatements():
                for signed in note.signed:
                    self.signatures.add(signed.signature)
                    _enter(self.releases[signed.statement.release], signed)
            case ConfirmedOrDeclined():
                self.decisions[note.entry] = note.confirmed
            case TeamLimit():
                self.team_limit = note.teams
            case UnadmittedLimit():
                self.unadmitted_limit = note.attempts


def _enter(record: ReleaseRecord, signed: Signed[Statement]) -> None:
    match statement := signed.statement:
        case ReleaseOpened():
            record.opened = True
        case AttemptRanked():
            record.ranked.setdefault(statement.attempt, len(record.ranked))
        case FinalScored():
            record.finals[statement.attempt] = Signed(statement, signed.signature)
        case ReleaseClosed():
            record.closed = True
            record.lost_finals.update(statement.lost)
        case Rescored():
            record.rescored[statement.entry] = Signed(statement, signed.signature)
