"""Finds attempts for pages and the API."""

from collections import Counter
from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from apps.accounts.access import Visitor
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.selectors import ensure_visible, merges_in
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
    own = release.attempts.filter(entrant=entrant).select_related("entrant", "sender")
    return own.defer("sketch").order_by("-pk")


def releases_tried(entrant: Entrant | None) -> list[int]:
    """The numbers of the releases on which the team has attempts, the latest first."""
    own = Attempt.objects.filter(entrant=entrant).order_by("-release__number")
    return list(own.values_list("release__number", flat=True).distinct())


def look_numbers(attempts: Iterable[Attempt]) -> dict[int, int]:
    """Number each scored attempt among its team's scored ones, from 1. The keys are their pks."""
    scored = [attempt for attempt in attempts if attempt.status == Status.SCORED]
    looks: dict[int, int] = {}
    for release, entrant in {(attempt.release_id, attempt.entrant_id) for attempt in scored}:
        # By place in the log, since an upheld appeal is scored out of turn. Asked to sort them,
        # SQLite would walk every team's attempts.
        own = Attempt.objects.filter(release=release, entrant=entrant, status=Status.SCORED)
        in_order = sorted(own.values_list("judged_entry", "pk", "number_before_merge", "sent_as"))
        if any(before_merge for _, _, before_merge, _ in in_order):
            sent = [(entry or 0, pk, team or entrant) for entry, pk, _, team in in_order]
            looks |= _looks_across_merges(Entrant.objects.get(pk=entrant), sent)
        else:
            looks |= {row[1]: number for number, row in enumerate(in_order, 1)}
    return {attempt.pk: looks[attempt.pk] for attempt in scored if attempt.pk in looks}


def _looks_across_merges(entrant: Entrant, sent: list[tuple[int, int, int]]) -> dict[int, int]:
    """Map each attempt to its look number as its team counted at the time, allowing for merges.

    `sent` holds the ids of each look's log entry, attempt and sending team, in the log's order.
    """
    teams = {str(team.uid): team.pk for team in (entrant, *entrant.absorbed.all())}
    merges = [
        (entry.pk, teams[merge.team], teams[merge.into])
        for entry, merge in merges_in(entrant.benchmark)
        if merge.team in teams
    ]
    looks, counts, now = {}, Counter[int](), {pk: pk for pk in teams.values()}
    for judged, attempt, team in sent:
        while merges and merges[0][0] < judged:
            _, merged, into = merges.pop(0)
            counts[into] += counts.pop(merged, 0)
            now = {first: into if last == merged else last for first, last in now.items()}
        counts[now[team]] += 1
        looks[attempt] = counts[now[team]]
    return looks
