"""Filing a pre-registration, and deciding on one."""

from apps.accounts.access import require
from apps.accounts.models import User
from apps.benchmarks.models import Entrant, Release, Stage
from apps.benchmarks.services.entrants import take_seats
from apps.benchmarks.writing import record as log_event
from apps.benchmarks.writing import writing, writing_to
from apps.preregistration.models import PreRegistration, SignOff
from apps.preregistration.rules import may_decide
from emma.errors import BadInput
from emma.ledger.events.registrations import Registered, RegistrationDecided
from emma.secret import new_secret, salted_digest


def register(
    record: PreRegistration, release: Release, entrant: Entrant, by: User
) -> PreRegistration:
    """Freeze an unsaved record that holds the content, and `previous` if it amends one."""
    with writing_to(release) as (log, release):
        if release.stage not in (Stage.DRAFT, Stage.SEALED):
            raise BadInput(f"{release} has been unsealed, so it is too late to pre-register.")
        record.release, record.entrant, record.author = release, take_seats(log, entrant), by
        if previous := record.previous:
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
    return record


def decide(
    record: PreRegistration, *, steward: User, seen_hash: str, approve: bool, comment: str = ""
) -> SignOff:
    """Approve or return exactly the content that the steward read."""
    with writing(record.release.benchmark) as log:
        record = PreRegistration.objects.get(pk=record.pk)
        require(may_decide, steward, record)
        stored_hash = salted_digest(bytes(record.salt), record.content)
        if not seen_hash == record.content_hash == stored_hash:
            raise BadInput("This is not the content that you read. Reload it and read it again.")
        if record.withdrawn_at or hasattr(record, "sign_off"):
            raise BadInput("This version has been withdrawn or decided already.")
        entry = log_event(log, RegistrationDecided(str(record.uid), seen_hash, approve), steward)
        return SignOff.objects.create(
            record=record, steward=steward, approved=approve, comment=comment, entry=entry
        )
