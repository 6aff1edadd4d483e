"""Filing a pre-registration, deciding on one, withdrawing it and lifting its embargo."""

from apps.accounts import mail
from apps.accounts.access import require
from apps.accounts.models import User
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.people import members_of
from apps.benchmarks.services.entrants import bind_members
from apps.benchmarks.writing import record as log_event
from apps.benchmarks.writing import writing, writing_to
from apps.preregistration.models import PreRegistration, SignOff
from apps.preregistration.rules import may_decide, owns
from apps.preregistration.selectors import BEFORE_OPENING, stewards_of, why_it_does_not_count
from emma.errors import BadInput
from emma.ledger.events.registrations import (
    Registered,
    RegistrationDecided,
    RegistrationPublished,
    RegistrationWithdrawn,
)
from emma.secret import new_secret, salted_digest

MOST_PER_TEAM = 100  # on one release: each is an email to the co-steward, and theirs to read


def register(
    record: PreRegistration, release: Release, entrant: Entrant, by: User
) -> PreRegistration:
    """Save a new record and log its hash. If it amends another, `record.previous` names that."""
    with writing_to(release) as (log, release):
        if release.stage not in BEFORE_OPENING:
            raise BadInput(f"{release} has opened, so it is too late to pre-register.")
        record.release, record.entrant, record.author = release, bind_members(log, entrant), by
        own = release.registrations.filter(entrant=record.entrant)
        if own.count() >= MOST_PER_TEAM:
            raise BadInput(f"A team can file {MOST_PER_TEAM} pre-registrations for one release.")
        if previous := record.previous:
            if not own.filter(pk=previous.pk, withdrawn_at=None).exists():
                raise BadInput("That version is withdrawn, or of another team or release.")
            if PreRegistration.objects.filter(previous=previous).exists():
                raise BadInput("That version has been amended already. Amend the latest one.")
            record.version = previous.version + 1
        record.salt, record.created_at = new_secret(), log.now
        record.content_hash = salted_digest(record.salt, record.content)
        event = Registered(
            str(record.uid),
            str(release.uid),
            str(record.entrant.uid),
            record.content_hash,
            previous=str(previous.uid) if previous else None,
            model_digest=record.model_digest or None,
        )
        record.entry = log_event(log, event, by)
        record.save()
        mail.send(stewards_of(release.benchmark), "preregistration/filed.txt", {"record": record})
    return record


def decide(
    record: PreRegistration, *, steward: User, seen_hash: str, approve: bool, comment: str = ""
) -> SignOff:
    """Approve or return exactly the content that the steward read."""
    with writing(record.release.benchmark) as log:
        record = PreRegistration.objects.get(pk=record.pk)
        require(may_decide, steward, record)
        if seen_hash != record.content_hash or not record.is_intact:
            raise BadInput("This is not the content that you read. Reload it and read it again.")
        if record.withdrawn_at or hasattr(record, "sign_off"):
            raise BadInput("This version has been withdrawn or decided already.")
        if not (approve or comment.strip()):
            raise BadInput("Say in the comment what the team should change, and then return it.")
        entry = log_event(log, RegistrationDecided(str(record.uid), seen_hash, approve), steward)
        sign_off = SignOff.objects.create(
            record=record, steward=steward, approved=approve, comment=comment, entry=entry
        )
        context = {"record": record, "fault": why_it_does_not_count(record)}
        mail.send(members_of(record.entrant), "preregistration/decided.txt", context)
    return sign_off


def withdraw(record: PreRegistration, by: User) -> None:
    """Withdraw a registration. Its hash stays in the log, and the co-steward can still read it."""
    with writing(record.release.benchmark) as log:
        record.refresh_from_db()
        require(owns, by, record)
        if record.attempts.exists():
            raise BadInput("An attempt cites this pre-registration, so it cannot be withdrawn.")
        if not record.withdrawn_at:
            log_event(log, RegistrationWithdrawn(str(record.uid)), by)
            record.withdrawn_at = log.now
            record.save(update_fields=["withdrawn_at"])


def lift_embargo(record: PreRegistration, by: User) -> None:
    with writing(record.release.benchmark) as log:
        record.refresh_from_db()
        require(owns, by, record)
        if record.embargoed:
            log_event(log, RegistrationPublished(str(record.uid)), by)
            record.embargoed = False
            record.save(update_fields=["embargoed"])
