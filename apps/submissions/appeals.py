"""A team appeals a refusal by the query audit, and the co-steward or an operator rules."""

from datetime import datetime

from django.utils import timezone

from apps.accounts import mail
from apps.accounts.access import require
from apps.accounts.models import User
from apps.benchmarks.models import Release
from apps.benchmarks.people import members_of
from apps.benchmarks.rules import role_of
from apps.benchmarks.services.entrants import bind_members
from apps.benchmarks.writing import record, writing_to
from apps.preregistration.selectors import stewards_of
from apps.submissions import queue
from apps.submissions.models import Appeal, Attempt, Flag, Job, Status
from apps.submissions.rules import judges_of, may_rule_on, owns
from apps.submissions.states import granted, team_state
from emma import rules
from emma.errors import BadInput, Reason, Refusal
from emma.ledger.events.oversight import AppealDecided, AppealFiled
from emma.secret import new_secret, salted_digest


def why_no_appeal(attempt: Attempt) -> str | None:
    if Appeal.objects.filter(attempt=attempt).exists():
        return f"{attempt} has been appealed already."
    if (attempt.status, attempt.reason) != (Status.REFUSED, Reason.CONTEXT):
        return "Only a refusal by the query audit can be appealed."
    if rules.refuse_if_closed(attempt.release.state, timezone.now()):
        return "This release has closed, so it is too late to appeal."
    if not judges_of(attempt).exists():
        return "An operator cannot rule on their own side. Invite a co-steward to hear the appeal."
    return None


def file_appeal(attempt: Attempt, *, by: User, text: str) -> Appeal:
    """File an appeal. The log holds only a salted digest of its text."""
    with writing_to(attempt.release) as (log, release):
        attempt = release.attempts.get(pk=attempt.pk)
        require(owns, by, attempt)
        bind_members(log, attempt.entrant)
        if obstacle := why_no_appeal(attempt):
            raise BadInput(obstacle)
        salt = new_secret()
        digest = salted_digest(salt, text.encode())
        record(log, AppealFiled(str(release.uid), str(attempt.uid), digest), by)
        appeal = Appeal.objects.create(
            attempt=attempt, by=by, text=text, salt=salt, filed_at=log.now
        )
        page = "desk_appeals" if stewards_of(release.benchmark).exists() else "manage_appeals"
        mail.send(judges_of(attempt), "submissions/appeal.txt", {"appeal": appeal, "page": page})
    return appeal


def decide_appeal(appeal: Appeal, *, steward: User, upheld: bool, ruling: str = "") -> Appeal:
    """Rule on an appeal, which settles its flag. An upheld attempt is scored with no audit."""
    with writing_to(appeal.attempt.release) as (log, release):
        appeal = Appeal.objects.select_related("attempt__entrant").get(pk=appeal.pk)
        attempt = appeal.attempt
        require(may_rule_on, steward, attempt)
        if appeal.decision != Appeal.Decision.OPEN:
            raise BadInput(f"This appeal has been {appeal.decision} already.")
        if upheld and (refusal := _refuse_upholding(release, attempt, log.now)):
            raise BadInput(refusal.detail)
        record(log, AppealDecided(str(release.uid), str(attempt.uid), upheld), steward)
        appeal.decision = Appeal.Decision.UPHELD if upheld else Appeal.Decision.REJECTED
        appeal.ruling, appeal.steward, appeal.decided_at = ruling, steward, log.now
        appeal.ruled_as = role_of(steward, release.benchmark) or ""
        appeal.save()
        Flag.objects.filter(attempt=attempt, kind=Reason.CONTEXT, resolved_at=None).update(
            resolution=f"The {appeal.ruled_as} {appeal.decision} the team's appeal. {ruling}",
            resolved_at=log.now,
        )
        if upheld:
            attempt.status, attempt.reason, attempt.detail = Status.PENDING, "", ""
            attempt.appeal_upheld, attempt.spent_at = True, log.now
            attempt.save(update_fields=["status", "reason", "detail", "appeal_upheld", "spent_at"])
            queue.enqueue(Job.Kind.JUDGE, release, attempt)
        mail.send(members_of(attempt.entrant), "submissions/ruling.txt", {"appeal": appeal})
    return appeal


def _refuse_upholding(release: Release, attempt: Attempt, now: datetime) -> Refusal | None:
    state = team_state(release, attempt.entrant)
    state.grants = granted(release, attempt.entrant)
    return rules.refuse_upheld_appeal(release.state, state, state.attempts[str(attempt.uid)], now)
