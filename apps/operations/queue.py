"""The operator's page of jobs that are waiting, and of jobs that failed for good."""

from datetime import datetime, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Min, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.accounts import outbox
from apps.accounts.access import allow
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import active_release, get_benchmark
from apps.submissions.models import Attempt, Failure, Job, Status
from apps.submissions.waiting import waiting_reason

_PAGE_SIZE = 50
_PATIENCE = timedelta(minutes=1)


@allow(operates, on=get_benchmark)
def queue(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    releases, now = benchmark.releases.values("pk"), timezone.now()
    pending = Attempt.objects.filter(release__in=releases, status=Status.PENDING)
    jobs = Job.objects.filter(release__in=releases).order_by("pk")
    failures = Failure.objects.filter(release__in=releases).order_by("-pk")
    judging = Job.objects.filter(attempt=OuterRef("pk"), kind=Job.Kind.JUDGE)
    rows = pending.select_related("entrant").defer("sketch").order_by("pk")
    rows = rows.annotate(
        tries=Subquery(judging.values("tries")[:1]), error=Subquery(judging.values("error")[:1])
    )
    others = jobs.exclude(kind=Job.Kind.JUDGE).select_related("entrant")
    context: dict[str, Any] = {
        "benchmark": benchmark,
        "waiting": pending.aggregate(count=Count("pk"), since=Min("created_at")),
        "job_count": jobs.count(),
        "steward_reason": waiting_reason(active_release(benchmark)),
        "email_is_late": outbox.is_held_up(),
        "unattended": _unattended(now),
        "page": Paginator(rows, _PAGE_SIZE).get_page(request.GET.get("page")),
        "jobs": others[:_PAGE_SIZE],
        "failure_count": failures.count(),
        "failures": failures.select_related("attempt__entrant")[:_PAGE_SIZE],
    }
    return render(request, "operations/queue.html", context)


def _unattended(now: datetime) -> bool:
    """Return whether no worker seems to run: jobs have long been ready, and none is taken."""
    stale = Job.objects.filter(available_at__lt=now - _PATIENCE)
    return stale.exists() and not Job.objects.filter(available_at__gt=now).exists()
