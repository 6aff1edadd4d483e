"""Checks a co-steward's answers, and records them like those of the server's own custodian."""

from collections.abc import Mapping
from uuid import UUID

from django.utils.text import get_valid_filename

from apps.audit import services as audit
from apps.audit.models import Log
from apps.benchmarks.models import Benchmark, Custody, Release, Stage
from apps.benchmarks.services import releases
from apps.benchmarks.writing import record_signed, writing
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.preregistration.models import SignOff
from apps.scoring import results
from apps.scoring.steward_api.replayed import Replayed, replayed
from apps.stewardship import corrections
from apps.stewardship.closing import record_closing, record_finals
from apps.stewardship.models import Rotation
from apps.stewardship.rescoring import record_rescore
from apps.submissions.models import Attempt, Job, Status
from emma.custody.statements import PublishedFiles, Signed, files_digest
from emma.errors import BadInput, Violation
from emma.ledger.events.attempts import AttemptRanked, FinalScored
from emma.ledger.events.corrections import ScoresCorrected
from emma.ledger.events.oversight import Rescored
from emma.ledger.events.registrations import SignOffConfirmed
from emma.ledger.events.releases import ReleaseSealed, RowsReused, SecretPublished
from emma.ledger.signing import signed_by
from emma.steward.messages import (
    Answer,
    Batch,
    Closed,
    Compared,
    Corrected,
    Declined,
    Judged,
    Opened,
    Outcome,
    Sealed,
    Single,
    Stated,
    statements_of,
)


def record_batch(benchmark: Benchmark, batch: Batch) -> Outcome:
    """Record the co-steward's answers, each in its own transaction so uploads can go on."""
    try:
        with replayed(benchmark.log_id) as replay:
            refusals = [_try(benchmark, answer, batch.after, replay) for answer in batch.answers]
    except Violation as violation:
        raise BadInput(f"This benchmark's log breaks a rule. {violation}") from None
    return Outcome(tuple(refusals))


def _try(benchmark: Benchmark, answer: Answer, after: int, replay: Replayed) -> str | None:
    try:
        with writing(benchmark) as log:
            release = _signers_release(benchmark, answer)
            replay.catch_up(log)
            if replay.signed_at.get(statements_of(answer)[-1].signature, -1) < after:
                _record(log, release, answer)
                log.refresh_from_db()
                replay.catch_up(log)
    except (BadInput, Violation) as error:
        return str(error)
    return None


def _signers_release(benchmark: Benchmark, answer: Answer) -> Release:
    statements = statements_of(answer)
    first = statements[0].statement
    held = benchmark.releases.filter(custody=Custody.STEWARD)
    release = held.filter(uid=_uuid(first.release)).first()
    if release is None or (release.stage == Stage.DRAFT and not isinstance(first, ReleaseSealed)):
        raise BadInput("This benchmark has no such release in a co-steward's custody.")
    key = (first if isinstance(first, ReleaseSealed) else release.seal).signing_key
    for signed in statements:
        try:
            valid = signed_by(key, signed.statement, signed.signature)
        except ValueError:  # a value with no canonical form, such as NaN
            valid = False
        if not valid or signed.statement.release != str(release.uid):
            raise BadInput("The statement is not signed by the release's custodian.")
    return release


def _record(log: Log, release: Release, answer: Answer) -> None:
    match answer:
        case Sealed(seal, reused):
            releases.record_seal(release, seal)
            if reused:
                Rotation.objects.filter(release=release).update(reused_rows=reused)
                releases.record_past(log, release, RowsReused(str(release.uid), reused), None)
        case Opened(opening):
            _check_files(opening)
            releases.record_opening(release, opening)
        case Judged(judgement):
            verdict = judgement.signed.statement
            if judgement.concerns.digest != verdict.concerns_digest:
                raise BadInput("These are not the concerns that the verdict commits to.")
            results.record_judgement(log, _attempt(release, verdict.attempt), judgement)
        case Closed(finals, closed):
            for each in closed.statement.lost:
                _attempt(release, each)
            record_closing(log, release, finals, closed)
        case Corrected(correction, reason):
            corrections.record_stewards(log, release, correction, reason)
        case Stated(signed):
            _record_single(log, release, signed.statement, signed.signature)


def _record_single(log: Log, release: Release, statement: Single, signature: str) -> None:
    match statement:
        case SignOffConfirmed():
            _confirm(log, release, Signed(statement, signature))
        case AttemptRanked():
            attempt = _attempt(release, statement.attempt)
            results.record_ranking(log, attempt, Signed(statement, signature))
        case FinalScored():
            releases.expect(release, Stage.CLOSED)
            record_finals(log, release, [Signed(statement, signature)])
        case Rescored():
            record_rescore(log, release, Signed(statement, signature))
        case ScoresCorrected():
            corrections.record_scores(log, release, Signed(statement, signature))
        case SecretPublished():
            record_signed(log, Signed(statement, signature))
        case Compared():
            kind = LeaderboardRow.Kind.TEST if statement.closed else LeaderboardRow.Kind.BOARD
            lineup = board.lineup_of(release, kind)
            board.record_comparison(release, kind, lineup, statement.attempts, statement.comparison)
        case Declined():
            _decline(log, release, statement)


def _check_files(opening: PublishedFiles) -> None:
    if files_digest(opening.files) != opening.signed.statement.files_digest:
        raise BadInput("These are not the files that the opening commits to.")
    if any(not name[:1].isalnum() or name != get_valid_filename(name) for name in opening.files):
        raise BadInput("A published file needs a plain name.")


def _confirm(log: Log, release: Release, signed: Signed[SignOffConfirmed]) -> None:
    approval = SignOff.objects.filter(
        record__uid=_uuid(signed.statement.registration), record__release=release, approved=True
    )
    if release.opened_at or not approval.update(confirmed=True):
        raise BadInput("Only an approved registration can be confirmed, before the opening.")
    record_signed(log, signed)


def _decline(log: Log, release: Release, declined: Declined) -> None:
    attempt = _attempt(release, declined.attempt)
    kind = Job.Kind.RANK if declined.ranking else Job.Kind.JUDGE
    job = Job(kind=kind, release=release, attempt=attempt, error=declined.cause)
    results.record_failure(log, job, declined.lost and str(_uuid(declined.lost)))
    if not (declined.ranking or declined.lost):
        attempt.detail = f"{declined.cause} The attempt was not spent."
        attempt.save(update_fields=["detail"])


def _attempt(release: Release, uid: str) -> Attempt:
    if attempt := release.attempts.filter(uid=_uuid(uid)).first():
        return attempt
    raise BadInput("This release has no such attempt.")


def _uuid(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise BadInput("That is not an id.") from None


def record_heartbeat(benchmark: Benchmark, waits: Mapping[UUID, str]) -> None:
    """Note when the co-steward's worker called, and why each attempt is held back."""
    held = benchmark.releases.filter(custody=Custody.STEWARD)
    with writing(benchmark) as log:
        held.update(custodian_seen_at=log.now)
        pending = Attempt.objects.filter(release__in=held, status=Status.PENDING)
        changed = [
            Attempt(pk=pk, detail=waits.get(uid, ""))
            for pk, uid, detail in pending.values_list("pk", "uid", "detail")
            if detail != waits.get(uid, "")
        ]
        Attempt.objects.bulk_update(changed, ["detail"], batch_size=200)


def record_cosignature(benchmark: Benchmark, note: str, key: str) -> None:
    """Store a co-signature, if its key has sealed one of this benchmark's releases."""
    if not benchmark.releases.filter(custody=Custody.STEWARD, sealed__signing_key=key).exists():
        raise BadInput("No release of this benchmark is sealed with that key.")
    audit.cosign(benchmark.log, note, key)
