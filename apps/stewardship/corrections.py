"""Correcting a release's labels.

One transaction puts the new labels in force and notes which teams are owed new scores. Each team is
then one job, queued with its attempts, so a crash loses nothing and no job is done twice.
"""

from collections.abc import Sequence

from django.db.models import Q

from apps.accounts import mail
from apps.accounts.access import require
from apps.accounts.models import User
from apps.audit.models import Entry, Log
from apps.benchmarks.custody import embedded
from apps.benchmarks.labelled import plan_of
from apps.benchmarks.models import Custody, Release
from apps.benchmarks.people import overseers_of, people_of
from apps.benchmarks.rules import stewards
from apps.benchmarks.services import publishing
from apps.benchmarks.writing import record, record_signed, writing_to
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.preregistration.selectors import stewards_of
from apps.stewardship.models import CorrectedTeam, Correction
from apps.submissions import queue
from apps.submissions.lost import note_lost
from apps.submissions.models import Attempt, Job
from emma.advice.publishing import Findings
from emma.custody.corrections import Draft, Reason, check_published, draft_correction
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.formats.corrected import read_corrected
from emma.ledger.events.corrections import (
    CorrectionDecided,
    CorrectionProposed,
    LabelsCorrected,
    ScoresCorrected,
)
from emma.ledger.events.releases import ReleaseSealed
from emma.rules.corrections import refuse_correction
from emma.values import to_json

# A proposal tells its sender how many labels differ, which is an exact score on all rows.
MOST_PROPOSALS = 20

State = Correction.State
_OPEN = (State.PROPOSED, State.WAITING)


def why_no_correction(release: Release) -> str | None:
    refusal = refuse_correction(
        release.state,
        generated=bool(release.sealed and release.seal.generator),
        made=release.corrections.filter(state=State.MADE).count(),
        unfinished=teams_waiting(release) > 0,
    )
    if refusal is None and release.custody == Custody.STEWARD:
        return (
            "The co-steward holds the labels. Give them the corrected file, and they run "
            "`emma steward correct --labels FILE`."
        )
    return refusal.detail if refusal else None


def teams_waiting(release: Release) -> int:
    return CorrectedTeam.objects.filter(correction__release=release, entry=None).count()


def open_proposal(release: Release) -> Correction | None:
    return release.corrections.filter(state__in=_OPEN).first()


def latest_labels(release: Release) -> tuple[int, ReleaseSealed]:
    """Return the number of corrections made, and the seal with the newest labels.

    Unlike `release.seal`, this includes corrections that were made after close.
    """
    last = release.corrections.filter(state=State.MADE).last()
    if last is None:
        return 0, release.seal
    return last.change.number, release.seal.with_labels(last.change.commitment)


def compare(
    release: Release, raw: bytes, reason: str = "", *, allow_unchecked: bool = False
) -> Draft | None:
    """Check a corrected file, and store nothing. Returns None if it changes nothing."""
    if obstacle := why_no_correction(release):
        raise BadInput(obstacle)
    made, seal = latest_labels(release)
    new = read_corrected(raw, plan_of(release))
    draft = draft_correction(embedded(), seal, made + 1, new, reason)
    if draft:
        _findings(release, seal, draft.seal, draft).enforce(allow_unchecked=allow_unchecked)
    return draft


def propose(release: Release, draft: Draft, by: User | None) -> Correction:
    """Keep a checked correction until it is confirmed. It takes the place of one that waits."""
    embedded().keep(draft.seal, draft.vault)
    with writing_to(release) as (log, release):
        if (earlier := open_proposal(release)) and earlier.change == draft.change:
            return earlier
        if release.corrections.count() >= MOST_PROPOSALS:
            raise BadInput(f"{release} has had its {MOST_PROPOSALS} corrected files.")
        release.corrections.filter(state__in=_OPEN).update(state=State.DROPPED)
        record(log, CorrectionProposed(str(release.uid), draft.change), by)
        return _create(release, LabelsCorrected(str(release.uid), draft.change), draft.reason)


def go_ahead(correction: Correction) -> Correction:
    """Confirm a correction as the operator. It applies now, or once the co-steward confirms too."""
    release = correction.release
    seen = _check_again(correction)
    with writing_to(release) as (log, release):
        correction = _still_open(correction)
        if correction.state == State.MADE:
            return correction
        if not (stewards_now := stewards_of(release.benchmark)).exists():
            return _make(log, release, correction, seen)
        if correction.state == State.PROPOSED:
            _set_state(correction, State.WAITING)
            mail.send(stewards_now, "stewardship/correction_waits.txt", {"correction": correction})
    return correction


def decide(correction: Correction, steward: User, *, confirm: bool) -> Correction:
    release = correction.release
    seen = _check_again(correction) if confirm else None
    with writing_to(release) as (log, release):
        require(stewards, steward, release.benchmark)
        correction.refresh_from_db()
        if correction.state == (State.MADE if confirm else State.DECLINED):
            return correction
        if correction.state != State.WAITING:
            raise BadInput("This correction no longer waits for you.")
        record(log, CorrectionDecided(str(release.uid), correction.change, confirm), steward)
        if confirm:
            return _make(log, release, correction, seen)
        _set_state(correction, State.DECLINED)
        context = {"correction": correction}
        mail.send(overseers_of(release.benchmark), "stewardship/correction_declined.txt", context)
    return correction


def drop(correction: Correction) -> None:
    with writing_to(correction.release):
        Correction.objects.filter(pk=correction.pk, state__in=_OPEN).update(state=State.DROPPED)


def record_stewards(
    log: Log, release: Release, signed: Signed[LabelsCorrected], reason: Reason
) -> None:
    """Record a correction that the co-steward made on their own machine."""
    if reason.digest != signed.statement.change.reason_digest or "\0" in reason.text:
        raise BadInput("This is not the reason that the correction commits to.")
    _record(log, release, _create(release, signed.statement, reason), signed)


def owe_new_scores(correction: Correction, teams: Sequence[int]) -> None:
    """Note that these teams are to be scored on the corrected labels, and queue that work."""
    owed = (CorrectedTeam(correction=correction, entrant_id=team) for team in teams)
    CorrectedTeam.objects.bulk_create(owed, batch_size=200)
    queue.enqueue_for_teams(Job.Kind.CORRECT, correction.release, teams)


def record_scores(log: Log, release: Release, signed: Signed[ScoresCorrected]) -> None:
    """Record one team's corrected scores. After close, the original scores are not replaced."""
    new = signed.statement
    own = Q(entrant__uid=new.team)
    if not release.is_closed:
        own |= Q(entrant__merged_into__uid=new.team)
    owed = CorrectedTeam.objects.filter(own, correction__release=release, entry=None)
    entry = record_signed(log, signed)
    CorrectedTeam.objects.filter(pk__in=list(owed.values_list("pk", flat=True))).update(entry=entry)
    note_lost(release, [each.attempt for each in new.scores if each.lost])
    if not release.is_closed:
        _replace_scores(release, new, entry)


def _replace_scores(release: Release, new: ScoresCorrected, entry: Entry) -> None:
    found = release.attempts.filter(entrant__uid=new.team).select_related("entrant").defer("sketch")
    attempts = {str(attempt.uid): attempt for attempt in found}
    if not attempts.keys() >= {each.attempt for each in new.scores}:
        raise BadInput("This team has no such attempt.")
    for each in new.scores:
        attempt, figure = attempts[each.attempt], each.figure
        attempt.score, attempt.disclosed = figure.score if figure else None, to_json(figure)
        attempt.ranking_score = each.ranking.score if each.ranking else None
    scored = [attempts[each.attempt] for each in new.scores]
    Attempt.objects.bulk_update(scored, ["score", "disclosed", "ranking_score"], batch_size=100)
    if (row := new.row) and (best := attempts.get(row.best or "")):
        kind, looks = LeaderboardRow.Kind.BOARD, len(scored)
        board.replace_row(
            board.new_row(
                release, kind, best, row.board, entry, looks=looks, ranking_looks=row.ranking_looks
            )
        )
    else:  # an undefined score never ranks
        release.rows.filter(entrant__uid=new.team).delete()
    if not teams_waiting(release):
        queue.enqueue(Job.Kind.COMPARE, release)


def _findings(
    release: Release, old: ReleaseSealed, new: ReleaseSealed, draft: Draft | None = None
) -> Findings:
    if release.is_closed:  # its labels may be public by now
        return Findings()
    custodian = embedded()
    corrected = draft.dataset if draft else custodian.load_rows(new)
    published = publishing.published(release.benchmark)
    return check_published(corrected, custodian.load_rows(old), old.terms.track, published)


def _check_again(correction: Correction) -> object:
    """Check again that no download leaks the corrected labels, as one may have been added.

    Return the state that was checked, for `publishing.expect_state`.
    """
    release, change = correction.release, correction.change
    seen = publishing.checked_state(release.benchmark)
    old, new = (release.seal.with_labels(each) for each in (change.previous, change.commitment))
    _findings(release, old, new).enforce(allow_unchecked=True)
    return seen


def _still_open(correction: Correction) -> Correction:
    correction.refresh_from_db()
    if correction.state in (State.DROPPED, State.DECLINED):
        raise BadInput(f"This correction was {correction.state}. Send the file again.")
    return correction


def _make(log: Log, release: Release, correction: Correction, seen: object) -> Correction:
    change, (made, seal) = correction.change, latest_labels(release)
    if obstacle := why_no_correction(release):
        raise BadInput(obstacle)
    if (change.number, change.previous) != (made + 1, seal.commitment):
        raise BadInput("The labels have changed since this file was checked. Send it again.")
    publishing.expect_state(release.benchmark, seen)
    statement = LabelsCorrected(str(release.uid), change)
    key = embedded().keys.signer(seal.signing_key)
    _record(log, release, correction, Signed(statement, key.sign(statement)))
    return correction


def _record(
    log: Log, release: Release, correction: Correction, signed: Signed[LabelsCorrected]
) -> None:
    correction.entry, correction.after_close = record_signed(log, signed), release.is_closed
    correction.state = State.MADE
    correction.save()
    teams: Sequence[int]
    if release.is_closed:
        tested = release.rows.filter(kind=LeaderboardRow.Kind.TEST)
        teams = list(tested.values_list("entrant", flat=True))
    else:
        release.seal = release.seal.with_labels(correction.change.commitment)
        release.sealed = to_json(release.seal)
        release.save(update_fields=["sealed"])
        attempts = release.attempts.filter(entrant__withdrawn=False).order_by("entrant")
        teams = list(attempts.values_list("entrant", flat=True).distinct())
    owe_new_scores(correction, teams)
    mail.send(people_of(release.benchmark), "stewardship/corrected.txt", {"correction": correction})


def _create(release: Release, statement: LabelsCorrected, reason: Reason) -> Correction:
    stated = to_json(statement.change)
    return release.corrections.create(stated=stated, reason=reason.text, salt=reason.salt)


def _set_state(correction: Correction, state: Correction.State) -> None:
    correction.state = state
    correction.save(update_fields=["state"])
