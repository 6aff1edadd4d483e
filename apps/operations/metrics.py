"""Prometheus metrics. They are read from the database, so every process gives the same answer."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db.models import Case, CharField, Count, F, Min, Q, Sum, Value, When
from django.db.models.functions import Coalesce
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from apps.accounts import outbox
from apps.accounts.access import allow, anyone
from apps.benchmarks.models import Access, Benchmark, Custody, Release, Stage
from apps.submissions.models import Attempt, Failure, Job, Status

PRIVATE = "(private)"  # all private benchmarks together; no slug can be this


@allow(anyone)
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not (token := settings.EMMA_METRICS_TOKEN):
        raise Http404
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(given.strip(), token):
        challenge = {"WWW-Authenticate": "Bearer"}
        return HttpResponse("Send EMMA_METRICS_TOKEN.\n", "text/plain", 401, headers=challenge)
    return HttpResponse(generate_latest(_Database()), CONTENT_TYPE_PLAIN_0_0_4)


class _Database:
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        yield from _attempts(now)
        yield from _jobs(now)
        yield from _custody(now)
        yield from _email(now)


def _label(path: str) -> Case:
    private = When(Q(**{f"{path}access": Access.PRIVATE}), then=Value(PRIVATE))
    return Case(private, default=F(f"{path}slug"), output_field=CharField())


def _attempts(now: datetime) -> Iterator[Metric]:
    labels = dict(Release.objects.values_list("pk", _label("benchmark__")))
    counts = Counter({(label, status): 0 for label in labels.values() for status in Status.values})
    by_release = Attempt.objects.values_list("release", "status").annotate(Count("pk"))
    for release, status, count in by_release:
        counts[labels.get(release, PRIVATE), status] += count
    attempts = GaugeMetricFamily("emma_attempts", "Attempts.", labels=["benchmark", "status"])
    for key, count in sorted(counts.items()):
        attempts.add_metric(key, count)
    yield attempts

    pending = Attempt.objects.filter(release__in=Release.objects.all(), status=Status.PENDING)
    oldest = dict(pending.values_list(_label("release__benchmark__")).annotate(Min("created_at")))
    waits = GaugeMetricFamily(
        "emma_oldest_pending_seconds", "The longest wait for a verdict.", labels=["benchmark"]
    )
    for label in sorted(set(labels.values())):
        waits.add_metric([label], _age(oldest.get(label), now))
    yield waits


def _jobs(now: datetime) -> Iterator[Metric]:
    counts = dict(Job.objects.values_list("kind").annotate(Count("pk")))
    jobs = GaugeMetricFamily("emma_jobs", "Jobs that are waiting or running.", labels=["kind"])
    for kind in Job.Kind.values:
        jobs.add_metric([kind], counts.get(kind, 0))
    yield jobs
    found = Job.objects.aggregate(oldest=Min("created_at"), erred=Count("pk", filter=~Q(error="")))
    yield GaugeMetricFamily(
        "emma_oldest_job_seconds", "The age of the oldest job.", _age(found["oldest"], now)
    )
    yield GaugeMetricFamily("emma_jobs_retrying", "Jobs whose last try failed.", found["erred"])
    yield CounterMetricFamily(
        "emma_job_failures", "Jobs given up on and refunded.", Failure.objects.count()
    )


def _custody(now: datetime) -> Iterator[Metric]:
    entries = GaugeMetricFamily("emma_log_entries", "The audit log's size.", labels=["benchmark"])
    for label, size in Benchmark.objects.values_list(_label("")).annotate(Sum("log__size")):
        entries.add_metric([label], size)
    yield entries

    live = Release.objects.filter(
        custody=Custody.STEWARD, stage__in=[Stage.OPENING, Stage.OPEN, Stage.CLOSING]
    )
    silences = GaugeMetricFamily(
        "emma_steward_silent_seconds", "Since the co-steward last called.", labels=["benchmark"]
    )
    heard = Min(Coalesce("custodian_seen_at", "created_at"))
    for label, seen in live.order_by().values_list(_label("benchmark__")).annotate(seen=heard):
        silences.add_metric([label], _age(seen, now))
    yield silences


def _email(now: datetime) -> Iterator[Metric]:
    found = outbox.waiting().aggregate(count=Count("pk"), oldest=Min("created_at"))
    yield GaugeMetricFamily("emma_emails_waiting", "Emails not yet sent.", found["count"])
    yield GaugeMetricFamily(
        "emma_oldest_email_seconds", "The age of the oldest of them.", _age(found["oldest"], now)
    )


def _age(since: datetime | None, now: datetime) -> float:
    return max((now - since).total_seconds(), 0) if since else 0
