"""Brings a journal from a backup up to date, from the steward's own statements in the log."""

from collections.abc import Sequence
from typing import Any

from emma.custody.corrections import Reason, draft_correction
from emma.custody.statements import Judgement, Signed
from emma.errors import BadInput
from emma.formats.corrected import read_for_spec
from emma.ledger import entries
from emma.ledger.events.attempts import AttemptJudged, AttemptRanked, FinalScored
from emma.ledger.events.corrections import LabelsCorrected
from emma.ledger.events.releases import ReleaseSealed
from emma.ledger.replay.records import LoggedRelease
from emma.models import ModelFailed
from emma.steward.messages import Corrected
from emma.steward.own_records import Look
from emma.steward.scoring import Scoring
from emma.steward.steward import Steward


def restore_labels(steward: Steward, files: Sequence[bytes], **columns: str | None) -> None:
    """Rebuild the corrected labels that the journal lacks, from the files used to correct them.

    A file counts only if it gives the hash that the co-steward signed for that correction.
    """
    for release in steward.own_releases():
        first, own = release.sealed().with_labels(""), steward.records.releases[release.id]
        kept = {each.signed.statement.change.commitment for each in own.corrections.values()}
        lacking = {release.sealed().commitment, release.latest_labels} - kept - {first.commitment}
        problems: list[str] = []
        for raw in files if lacking else ():
            try:
                new = read_for_spec(raw, first.terms.spec, **columns)
                draft = draft_correction(steward.custodian, first, 1, new, "")
            except BadInput as error:  # it may be another release's
                problems.append(str(error))
                continue
            if draft and draft.seal.commitment in lacking:
                with steward.journal.transaction():
                    steward.custodian.keep(draft.seal, draft.vault)
                lacking.remove(draft.seal.commitment)
        if lacking:
            number = max(each.number for each in release.corrections if each.commitment in lacking)
            cause = (
                f"This copy of the journal is older than correction {number} of release "
                f"{release.number}, and no file that you gave holds those labels. Add the file "
                "that you corrected with: `emma steward resume --labels FILE`."
            )
            raise BadInput(" ".join([cause, *problems[:1]]))


def recover(steward: Steward) -> None:
    """Copy into the journal the co-steward's logged statements that it lacks.

    A release that was sealed after the backup cannot be recovered.
    """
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
            steward.records.add(Corrected(signed, Reason("", b"")))  # the server has the reason
            return
        # These two are worked out again for the vectors that they leave in the store.
        case AttemptRanked():
            held.rank(statement.team, statement.attempt, [statement.attempt])
        case FinalScored():
            held.score_final(statement.team, statement.attempt)
    steward.records.keep_signed(signed)
