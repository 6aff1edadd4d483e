"""A team appeals a refusal by the query audit, and the co-steward rules."""

from django.utils import timezone

from apps.accounts import mail
from apps.accounts.access import require
from apps.accounts.models import User
from apps.benchmarks.models import Release, Stage
from apps.benchmarks.people import members_of
from apps.benchmarks.rules import stewards
from apps.benchmarks.services.entrants import bind_members
from apps.benchmarks.writing import record, writing_to
from apps.preregistration.selectors import stewards_of
from apps.submissions import queue
from apps.submissions.models import Appeal, Attempt, Job, Status
from apps.submissions.rules import owns
from apps.submissions.selectors import allowance_of
from apps.submissions.server import refuse_if_closed
from emma.errors import BadInput, Reason
from emma.ledger.events.oversight import AppealDecided, AppealFiled
from emma.secret import new_secret, salted_digest


def why_no_appeal(attempt: Attempt) -> str | None:
    if Appeal.objects.filter(attempt=attempt).exists():
        return f"{attempt} has been appealed already."
    if (attempt.status, attempt.reason) != (Status.REFUSED, Reason.CONTEXT):
        return "Only a refusal by the query audit can be appealed."
    if refuse_if_closed(attempt.release, timezone.now()):
        return "This release has closed, so it is too late to appeal."
    if not stewards_of(attempt.release.benchmark).exists():
        return "This benchmark has no co-steward to hear an appeal. Ask its operator to invite one."
    return None


def file_appeal(attempt: Attempt, *, by: User, text: str) -> Appeal:
    """The text is for the co-steward. The log holds only its salted digest."""
    with writing_to(attempt.release) as (log, release):
        attempt = release.attempts.get(pk=attempt.pk)
        require(owns, by, attempt)
        bind_members(log, attempt.entrant)
        if obstacle := why_no_appeal(attempt):
            raise BadInput(obstacle)
        salt = new_secret()
        digest = salted_digest(salt, text.encode())
        record(log, AppealFiled(str(release.uid), str(attempt.uid), digest), by)
        appeal = Appeal.objects.create(attempt=attempt, text=text, salt=salt, filed_at=log.now)
        mail.send(stewards_of(release.benchmark), "submissions/appeal.txt", {"appeal": appeal})
    return appeal


def decide_appeal(appeal: Appeal, *, steward: User, upheld: bool, ruling: str = "") -> Appeal:
    """An upheld attempt holds a slot again, and is scored without the query audit."""
    with writing_to(appeal.attempt.release) as (log, release):
        require(stewards, steward, release.benchmark)
        appeal = Appeal.objects.select_related("attempt__entrant").get(pk=appeal.pk)
        attempt = appeal.attempt
        if appeal.decision != Appeal.Decision.OPEN:
            raise BadInput(f"This appeal has been {appeal.decision} already.")
        if upheld and (obstacle := _why_not_upheld(release, attempt)):
            raise BadInput(obstacle)
        record(log, AppealDecided(str(release.uid), str(attempt.uid), upheld), steward)
        appeal.decision = Appeal.Decision.UPHELD if upheld else Appeal.Decision.REJECTED
        appeal.ruling, appeal.steward, appeal.decided_at = ruling, steward, log.now
        appeal.save()
        if upheld:
            attempt.status, attempt.reason, attempt.detail = Status.PENDING, "", ""
            attempt.appeal_upheld, attempt.spent_at = True, log.now
            attempt.save(update_fields=["status", "reason", "detail", "appeal_upheld", "spent_at"])
            queue.enqueue(Job.Kind.JUDGE, release, attempt)
        mail.send(members_of(attempt.entrant), "submissions/ruling.txt", {"appeal": appeal})
    return appeal


def _why_not_upheld(release: Release, attempt: Attempt) -> str | None:
    """The daily cap is no obstacle, since the team cannot choose the day of the ruling."""
    team = attempt.entrant
    if release.stage != Stage.OPEN:
        return f"{release} has closed, so this appeal can no longer be upheld."
    if team.disqualified_for:
        return f"“{team}” was disqualified, so this appeal can no longer be upheld."
    if attempt.spent_at is None and allowance_of(release, team).budget_left == 0:
        return (
            f"“{team}” has spent its whole budget, and this would be one look more. "
            "It can be upheld once the operator has granted the team an extra slot."
        )
    return None
