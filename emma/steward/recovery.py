"""Brings a journal from a backup up to date, from the steward's own statements in the log."""

from typing import Any

from emma.custody.statements import Judgement, Signed
from emma.errors import BadInput
from emma.ledger import entries
from emma.ledger.events.attempts import AttemptJudged, AttemptRanked, FinalScored
from emma.ledger.events.corrections import LabelsCorrected
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.replay.records import LoggedRelease
from emma.models import ModelFailed
from emma.steward.own_records import Look
from emma.steward.scoring import Scoring
from emma.steward.steward import Steward


def recover(steward: Steward) -> None:
    """Add the statements that the journal lacks. A release sealed after the backup is lost."""
    missing = steward.log.signed_at.keys() - steward.records.signatures
    for data, _ in list(steward.journal.entries(0)) if missing else ():
        entry = entries.decode(data)
        if entry.signature in missing and not isinstance(entry.event, ReleaseSealed):
            signed: Signed[Any] = Signed(entry.event, entry.signature)
            release = steward.log.releases.get(signed.statement.release)
            if release and steward.holds(release):
                with steward.journal.transaction():
                    _recover_statement(steward, release, signed)


def _recover_statement(steward: Steward, release: LoggedRelease, signed: Signed[Any]) -> None:
    held = steward.held(release)
    match statement := signed.statement:
        case AttemptJudged():
            attempt, scoring = release.attempts[statement.attempt], Scoring(steward, release)
            scoring.fetch(attempt)
            try:
                held.predictions.produce_and_keep(attempt.id, attempt.digest, late=attempt.late)
            except ModelFailed:
                if attempt.has_predictions:
                    raise
            at = steward.log.accepted[release.id, attempt.id].time
            appealed = attempt.id in steward.records.releases[release.id].latest
            judgement = Judgement(signed, held.monitor.no_concerns(attempt.id))
            number = scoring.number(attempt)
            steward.records.add(
                Look(release.id, attempt.id, attempt.sender, number, at, appealed, judgement)
            )
            return
        case LabelsCorrected():
            raise BadInput(
                f"Release {release.number}'s labels were corrected after this copy of the journal "
                "was made, so it lacks them. Go on from a later copy."
            )
        # These two are worked out again for the vectors that they leave in the store.
        case AttemptRanked():
            held.rank(statement.team, statement.attempt, [statement.attempt])
        case FinalScored():
            held.score_final(statement.team, statement.attempt)
    steward.records.keep_signed(signed)
