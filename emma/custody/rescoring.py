"""Re-scoring: computes a board's row again from the secret and the logged uploads.

A row matches if it shows exactly what the custodian signed, and that figure can be reproduced. The
new figure never leaves custody, and is never compared with a number that the server chose. For a
model that answers differently each time, either would give one more look at the labels.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from emma import models
from emma.custody.custodian import Custodian
from emma.custody.held import HeldRelease
from emma.custody.keys import Tampered
from emma.custody.statements import Signed
from emma.data import Predictions
from emma.ledger.events.attempts import AttemptAccepted, AttemptRanked, FinalScored
from emma.ledger.events.oversight import Mismatch, Rescored
from emma.ledger.events.releases import ReleaseSealed
from emma.stats.figures import Figure
from emma.terms import Track
from emma.values import Value

# In standard errors. A model's arithmetic differs between processors, which can tip a few rows.
MODEL_TOLERANCE = 1 / 3


class ShownRow(Value, frozen=True):
    """What the board shows for a team. The fields are named as in the board's API."""

    score: float | None = None
    interval: tuple[float, float] | None = None
    ship: bool | None = None


@dataclass(frozen=True)
class Claim:
    """A row of the board, with the signed statement and the uploads that it rests on."""

    team: str
    shown: ShownRow
    entry: int  # the place of `statement` in the log
    statement: AttemptRanked | FinalScored  # the one behind the team's row
    uploads: Sequence[AttemptAccepted]  # its ranked attempts in order, or its final entry

    @property
    def figure(self) -> Figure | None:
        statement = self.statement
        return statement.figure if isinstance(statement, FinalScored) else statement.board

    @property
    def due(self) -> ShownRow:
        """What the board should show, according to the signed statement."""
        ship = self.statement.ship if isinstance(self.statement, FinalScored) else None
        figure = self.figure
        return ShownRow(figure.score, figure.interval, ship) if figure else ShownRow(ship=ship)


def rescore(
    custodian: Custodian, seal: ReleaseSealed, claims: Iterable[Claim]
) -> Iterator[Signed[Rescored]]:
    """Check each claim, and yield the signed result.

    Nothing that was cached by the first scoring is used. May raise `RunnerUnavailable`.
    """

    @cache
    def load(correction: str) -> HeldRelease | None:
        try:
            return custodian.hold_uncached(seal.with_labels(correction))
        except (Tampered, FileNotFoundError):
            return None

    for claim in claims:
        held = load(claim.statement.correction)
        fault = _reproduce(held, claim) if held else Mismatch.LABELS
        figure = None if fault else claim.figure
        if not fault and claim.shown != claim.due:
            fault = Mismatch.BOARD
        shown = claim.shown.score
        if seal.terms.pass_or_fail or (shown is not None and not math.isfinite(shown)):
            shown = None
        result = Rescored(seal.release, claim.team, shown, not fault, figure, claim.entry, fault)
        yield Signed(result, custodian.keys.signer(seal.signing_key).sign(result))


def _reproduce(held: HeldRelease, claim: Claim) -> Mismatch | None:
    """Score the claim's uploads again. Return what differs, or None if nothing does."""
    terms, scorer, ship = held.seal.terms, held.scorer, None
    if not claim.uploads:
        return Mismatch.UPLOAD
    try:
        if isinstance(claim.statement, FinalScored):
            if claim.statement.attempt in claim.statement.failed:
                return None  # the row claims no score
            predictions = _predictions(held, claim.uploads[0], final=True)
            fresh = None if terms.pass_or_fail else scorer.test(predictions)
            ship = scorer.verdict(predictions) if terms.ship_rule else None
        else:
            looks = {each.attempt: scorer.rank(_predictions(held, each)) for each in claim.uploads}
            _, fresh = held.board({attempt: look for attempt, look in looks.items() if look})
    except (Tampered, FileNotFoundError):
        return Mismatch.UPLOAD
    except models.ModelFailed:
        return Mismatch.SCORE
    same = ship == claim.due.ship and _agree(fresh, claim.figure, terms.track)
    return None if same else Mismatch.SCORE


def _predictions(held: HeldRelease, upload: AttemptAccepted, *, final: bool = False) -> Predictions:
    try:
        return held.predictions.produce(upload.attempt, upload.digest, final=final)
    except models.ModelFailed:  # try twice: a dispute is permanent, and a server may be busy
        return held.predictions.produce(upload.attempt, upload.digest, final=final)


def _scores(figure: Figure) -> tuple[float, dict[str, float | None]]:
    return figure.score, {name: each.score if each else None for name, each in figure.also}


def _agree(fresh: Figure | None, signed: Figure | None, track: Track) -> bool:
    if fresh is None or signed is None:
        return fresh is signed
    if track is Track.PREDICTIONS:
        return _scores(fresh) == _scores(signed)
    tolerance = max(MODEL_TOLERANCE * signed.standard_error, signed.step, fresh.step)
    return abs(fresh.score - signed.score) <= 1.001 * tolerance
