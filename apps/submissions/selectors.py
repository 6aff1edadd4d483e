from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from apps.accounts.access import Visitor
from apps.benchmarks.models import Entrant, Release, SlotGrant
from apps.benchmarks.selectors import ensure_visible
from apps.submissions.models import Attempt, Status
from emma.guard.cap import Allowance, allowance
from emma.ledger import entries
from emma.ledger.events.attempts import AttemptJudged
from emma.terms import Policy


def get_attempt(user: Visitor, uid: UUID) -> Attempt:
    attempts = Attempt.objects.select_related("release__benchmark", "entrant")
    attempt = get_object_or_404(attempts, uid=uid)
    ensure_visible(user, attempt.release.benchmark)
    return attempt


def attempts_of(release: Release, entrant: Entrant) -> QuerySet[Attempt]:
    return Attempt.objects.filter(release=release, entrant=entrant)


def history(release: Release, entrant: Entrant | None) -> QuerySet[Attempt]:
    """The team's attempts, newest first."""
    return release.attempts.filter(entrant=entrant).defer("sketch").order_by("-pk")


def look_numbers(attempts: Iterable[Attempt]) -> dict[int, int]:
    """For each scored attempt, by its key: the team's looks up to and with that one."""
    scored = [attempt for attempt in attempts if attempt.status == Status.SCORED]
    looks: dict[int, int] = {}
    for release, entrant in {(attempt.release_id, attempt.entrant_id) for attempt in scored}:
        # By place in the log, since an upheld appeal is scored out of turn. Asked to sort them,
        # SQLite would walk every team's attempts.
        own = Attempt.objects.filter(release=release, entrant=entrant, status=Status.SCORED)
        in_order = sorted(own.values_list("judged_entry", "pk"))
        looks |= {pk: number for number, (_, pk) in enumerate(in_order, 1)}
    return {attempt.pk: looks[attempt.pk] for attempt in scored if attempt.pk in looks}


def spending(release: Release, entrant: Entrant) -> tuple[Sequence[datetime], Sequence[datetime]]:
    """When the team spent each slot that it holds, and when it was granted extra ones."""
    spent = attempts_of(release, entrant).values_list("spent_at", flat=True)
    granted = SlotGrant.objects.filter(release=release, entrant=entrant)
    return [at for at in spent if at], list(granted.values_list("at", flat=True))


def allowance_of(release: Release, entrant: Entrant | None) -> Allowance:
    spent, granted = spending(release, entrant) if entrant else ((), ())
    caps = Policy(release.benchmark.per_day, release.benchmark.budget)  # a draft has no terms yet
    return allowance(caps, spent, timezone.now(), granted)


def ranking_looks_left(release: Release, entrant: Entrant | None) -> int:
    if not (release.sealed and release.terms.split.ranking):
        return 0
    spent = attempts_of(release, entrant).filter(promoted=True).count() if entrant else 0
    return max(release.terms.ranking_looks - spent, 0)


def ranked_attempts(release: Release, entrant: Entrant) -> list[str]:
    """Those that the custodian has ranked, in the order in which it did."""
    ranked = attempts_of(release, entrant).filter(ranked_entry__isnull=False)
    return [str(uid) for uid in ranked.order_by(F("ranked_entry")).values_list("uid", flat=True)]


def verdicts(attempts: QuerySet[Attempt]) -> list[tuple[int, AttemptJudged]]:
    """The custodian's verdicts as logged, oldest attempt first, each with its attempt's number."""
    judged = attempts.filter(judged_entry__isnull=False).order_by("pk")
    found = (
        (number, entries.decode(bytes(data)).event)
        for number, data in judged.values_list("number", "judged_entry__data")
    )
    return [(number, event) for number, event in found if isinstance(event, AttemptJudged)]
