"""Finds attempts for pages and the API."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from apps.accounts.access import Visitor
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.selectors import ensure_visible
from apps.submissions.models import Attempt, Status


def get_attempt(user: Visitor, uid: UUID) -> Attempt:
    attempts = Attempt.objects.select_related("release__benchmark", "entrant", "sent_as")
    attempt = get_object_or_404(attempts, uid=uid)
    ensure_visible(user, attempt.release.benchmark)
    return attempt


def attempts_of(release: Release, entrant: Entrant) -> QuerySet[Attempt]:
    return Attempt.objects.filter(release=release, entrant=entrant)


def history(release: Release, entrant: Entrant | None) -> QuerySet[Attempt]:
    """The team's attempts, newest first."""
    return release.attempts.filter(entrant=entrant).defer("sketch").order_by("-pk")


def look_numbers(attempts: Iterable[Attempt]) -> dict[int, int]:
    """Number each scored attempt among its team's scored ones, from 1. The keys are their pks."""
    scored = [attempt for attempt in attempts if attempt.status == Status.SCORED]
    looks: dict[int, int] = {}
    for release, entrant in {(attempt.release_id, attempt.entrant_id) for attempt in scored}:
        # By place in the log, since an upheld appeal is scored out of turn. Asked to sort them,
        # SQLite would walk every team's attempts.
        own = Attempt.objects.filter(release=release, entrant=entrant, status=Status.SCORED)
        in_order = sorted(own.values_list("judged_entry", "pk"))
        looks |= {pk: number for number, (_, pk) in enumerate(in_order, 1)}
    return {attempt.pk: looks[attempt.pk] for attempt in scored if attempt.pk in looks}
