"""Events that correct labels, or that withdraw a baseline, a slot, a release or a benchmark."""

from emma.ledger.events import Event, Statement
from emma.ledger.events.attempts import AttemptRanked
from emma.stats.figures import Figure
from emma.values import Value


class Change(Value, frozen=True):
    """A correction's row counts and hashes. The counts never single out one part of the split."""

    number: int  # a release's corrections are counted from 1
    previous: str  # the commitment to the labels that it corrects
    commitment: str
    changed: int
    dropped: int
    reason_digest: str

    @property
    def summary(self) -> str:
        rows = f"{self.changed:,} row{'' if self.changed == 1 else 's'}"
        return f"{rows} changed and {self.dropped:,} dropped"


class CorrectionProposed(Event, frozen=True, tag="correction.proposed"):
    """The operator sent a corrected file, and was told how many of its rows differ."""

    release: str
    change: Change


class CorrectionDecided(Event, frozen=True, tag="correction.decided"):
    """The co-steward's answer to a proposal, where the operator has custody."""

    release: str
    change: Change
    confirmed: bool


class LabelsCorrected(Statement, frozen=True, tag="labels.corrected"):
    """New labels supersede the old, with the same split. Each team is now owed its new scores."""

    release: str
    change: Change


class NewScores(Value, frozen=True):
    attempt: str
    figure: Figure | None = None  # the validation score or, after close, the test score
    ranking: Figure | None = None
    lost: bool = False  # its upload is lost, so it has no score


class ScoresCorrected(Statement, frozen=True, tag="scores.corrected"):
    """A team's earlier scores, computed again on the corrected labels.

    It spends nothing, and scores no attempt that had no score before.
    """

    release: str
    team: str
    number: int
    scores: tuple[NewScores, ...]  # of its scored attempts or, after close, of its final entry
    row: AttemptRanked | None = None  # before close, if the team has a ranked attempt


class BaselineWithdrawn(Event, frozen=True, tag="baseline.withdrawn"):
    """A baseline was withdrawn. It leaves the open board, and is not scored on the reserve."""

    team: str


class SlotTakenBack(Event, frozen=True, tag="slot.taken_back"):
    """The operator took back the team's latest extra slot, which was unused."""

    release: str
    team: str


class ReleaseDiscarded(Event, frozen=True, tag="release.discarded"):
    """A release was discarded before any team had submitted to it.

    Its number is free again, and its pre-registrations are void.
    """

    release: str
    number: int
    opened: bool  # so its inputs had been published
    registrations: int


class BenchmarkDeleted(Event, frozen=True, tag="benchmark.deleted"):
    """The benchmark was deleted. This is the last entry of its log.

    It keeps the facts that a later benchmark with the same slug or inputs logs as `StartedAgain`.
    """

    benchmark: str
    operators: tuple[str, ...]
    inputs_digest: str  # of what it published, if it opened
    opened: bool
    registrations: int


class StartedAgain(Event, frozen=True, tag="benchmark.started_again"):
    """A deleted benchmark had the same slug or inputs. This records where its log ended."""

    origin: str
    size: int
    root: str
    opened: bool
    registrations: int
