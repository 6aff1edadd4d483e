"""Flags, appeals, re-scoring, and what a team reports about the use of its own hold-out."""

from enum import StrEnum

from emma.ledger.events import Event, Statement
from emma.stats.figures import Figure


class FlagResolved(Event, frozen=True, tag="flag.resolved"):
    digest: str  # salted, of the flag and the ruling: neither is public


class AppealFiled(Event, frozen=True, tag="appeal.filed"):
    release: str
    attempt: str
    digest: str


class AppealDecided(Event, frozen=True, tag="appeal.decided"):
    """An attempt whose appeal is upheld holds a slot again, and is scored without the audit."""

    release: str
    attempt: str
    upheld: bool


class RescoreRequested(Event, frozen=True, tag="rescore.requested"):
    release: str
    team: str
    cause: str  # "operator_team", "sample" or "nominated"


class Mismatch(StrEnum):
    BOARD = "board"  # it shows something else than the custodian signed
    SCORE = "score"  # the signed figure or verdict could not be reproduced
    UPLOAD = "upload"  # lost, or not the one in the log
    LABELS = "labels"  # lost, or not those that were sealed


class Rescored(Statement, frozen=True, tag="rescore.done"):
    release: str
    team: str
    shown: float | None
    matches: bool
    figure: Figure | None = None  # the one logged at `entry`, if it was reproduced; never a new one
    entry: int | None = None  # of the ranking or final score that was checked
    fault: Mismatch | None = None


class DecisionRecorded(Event, frozen=True, tag="decision.recorded"):
    """A team added, afterwards, which decision it took on the basis of an attempt's score."""

    release: str
    attempt: str
    digest: str


class LooksImported(Event, frozen=True, tag="looks.imported"):
    """Self-reported looks at the release's rows. Its reserve gives no test score from here on."""

    release: str
    looks: int
    digest: str


class LooksWithdrawn(Event, frozen=True, tag="looks.withdrawn"):
    """Looks of one import were reported in error. The reserve still gives no test score."""

    release: str
    imported: int  # the entry of the import
    looks: int
    digest: str
