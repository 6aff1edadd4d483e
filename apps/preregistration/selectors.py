from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.audit import selectors as audit
from apps.benchmarks.models import Benchmark, Custody, Entrant, Release, Role, Stage
from apps.benchmarks.selectors import ensure_visible
from apps.preregistration.models import PreRegistration, SignOff
from emma.ledger.openings import Opening

BEFORE_UNSEAL = (Stage.DRAFT, Stage.SEALED)


def registrations() -> QuerySet[PreRegistration]:
    return PreRegistration.objects.select_related(
        "release__benchmark", "entrant", "sign_off__entry", "entry", "previous", "next"
    )


def get_registration(user: Visitor, uid: UUID) -> PreRegistration:
    record = get_object_or_404(registrations(), uid=uid)
    ensure_visible(user, record.release.benchmark)
    return record


def registrations_in(benchmark: Benchmark) -> QuerySet[PreRegistration]:
    return registrations().filter(release__benchmark=benchmark).order_by("-pk")


def release_taking_registrations(benchmark: Benchmark) -> Release | None:
    """After a rotation this is the next release, and not the current one."""
    return benchmark.releases.filter(stage__in=BEFORE_UNSEAL).first()


def citable(release: Release, entrant: Entrant | None) -> list[PreRegistration]:
    """The team's registrations that count, newest first."""
    own = registrations().filter(release=release, entrant=entrant).order_by("-pk")
    return [record for record in own if not why_it_does_not_count(record)]


def receipt_of(record: PreRegistration, *, opened: bool) -> Any:
    opening = Opening("content_hash", bytes(record.salt), record.content)
    return audit.receipt(record.entry, [opening] if opened else [])


def why_it_does_not_count(record: PreRegistration) -> str | None:
    """None for a registration that was approved before unseal, by position in the log."""
    sign_off: SignOff | None = getattr(record, "sign_off", None)
    unsealed = record.release.unsealed_index
    if record.withdrawn_at:
        return "was withdrawn"
    if sign_off is None:
        return "has not been signed off by the co-steward"
    if not sign_off.approved:
        return "was returned by the co-steward"
    if unsealed is not None and sign_off.entry.index > unsealed:
        return "was approved only after the release was unsealed"
    if record.release.custody == Custody.STEWARD and not sign_off.confirmed:
        return "has not been confirmed on the co-steward's own machine"
    return None


def stewards_of(benchmark: Benchmark) -> QuerySet[User]:
    return User.objects.filter(roles__benchmark=benchmark, roles__kind=Role.Kind.STEWARD)
