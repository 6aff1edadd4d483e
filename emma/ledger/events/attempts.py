"""Uploads and what became of them."""

from datetime import datetime
from typing import Annotated

import msgspec

from emma.errors import Reason, Refusal
from emma.ledger.events import Event, Statement
from emma.stats.figures import Figure
from emma.values import Value


class UploadRefused(Event, frozen=True, tag="upload.refused"):
    release: str
    team: str
    reason: Reason


class Origin(Value, frozen=True):
    """The attempt with which a model was first uploaded."""

    release: str
    attempt: str


class AttemptAccepted(Event, frozen=True, tag="attempt.accepted"):
    """An upload was accepted. It holds a slot, unless it later fails or is refused for free."""

    release: str
    team: str
    attempt: str
    digest: str  # salted, of the parsed predictions or the model file
    provenance_digest: str
    registration: str | None = None
    carried_from: Origin | None = None  # in place of an upload
    # When its last byte arrived. It is given only if the entry is dated after the deadline.
    received_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    late: bool = False  # sent after close, for a validation score on the reserve


class UploadRestored(Event, frozen=True, tag="upload.restored"):
    """An upload that was missing or damaged is in storage again, and matches its logged hash."""

    release: str
    attempt: str


class AttemptJudged(Statement, frozen=True, tag="attempt.judged"):
    release: str
    attempt: str
    digest: str
    scorer_version: str
    spent: bool
    figure: Figure | None = None  # the validation score, where the release has a feedback part
    refusal: Refusal | None = None
    # A hash of the collusion flags. Salted and always there, it hides whether any were raised.
    concerns_digest: str = ""


def may_be_final(verdict: AttemptJudged) -> bool:
    """Return whether there are predictions to score on the reserve. A failed model has none."""
    return verdict.refusal is None or verdict.refusal.reason is not Reason.MODEL


class AttemptFailed(Event, frozen=True, tag="attempt.failed"):
    """The server failed to score an attempt, so its slot is refunded."""

    release: str
    attempt: str


class PromotionRequested(Event, frozen=True, tag="attempt.promoted"):
    """Spends a ranking look. A team's first scored attempt is ranked without this event."""

    release: str
    attempt: str


class PromotionFailed(Event, frozen=True, tag="promotion.failed"):
    """The server failed to rank an attempt, so its ranking look is refunded."""

    release: str
    attempt: str


class AttemptRanked(Statement, frozen=True, tag="attempt.ranked"):
    """The team's row on the board, after this attempt was scored on the ranking rows."""

    release: str
    team: str
    attempt: str
    ranking_looks: int
    figure: Figure | None = None  # None where the metric is undefined
    best: str | None = None  # the team's best ranked attempt
    board: Figure | None = None
    correction: str = ""  # which labels it was scored on: see `ReleaseSealed.correction`


class FinalChosen(Event, frozen=True, tag="final.chosen"):
    release: str
    team: str
    attempt: str


class FinalScored(Statement, frozen=True, tag="final.scored"):
    release: str
    team: str
    attempt: str
    figure: Figure | None = None
    ship: bool | None = None
    # The co-steward scored it before the server was restored to a state with another final entry.
    repeated: bool = False
    correction: str = ""
    # The entries whose code failed on the reserve, in order. If all did, the last is `attempt`.
    failed: tuple[str, ...] = ()

    @property
    def tried(self) -> list[str]:
        return [*self.failed] if self.attempt in self.failed[-1:] else [*self.failed, self.attempt]
