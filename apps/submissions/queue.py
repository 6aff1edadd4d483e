"""Putting jobs in the queue, and taking them out under a lease."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from itertools import groupby

from celery import current_app
from django.db import Error, connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from kombu.exceptions import OperationalError

from apps.audit.clock import steady_now
from apps.benchmarks.models import Custody, Release
from apps.submissions.models import Attempt, Job

LEASE = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=5)
# Celery's time limits do nothing on threads, so a job that hangs is left to another worker.
LONGEST_RUN = timedelta(hours=1)
OUTAGE_WAIT = timedelta(seconds=5)
# The task is `apps.scoring.worker.sweep`. It keeps this name, which brokers may have stored.
SWEEP_TASK = "apps.submissions.tasks.sweep"
_TURNS_REMEMBERED = 8

logger = logging.getLogger(__name__)
_recently_served: list[int] = []  # the releases whose jobs this process took last, in order


def enqueue(kind: Job.Kind, release: Release, attempt: Attempt | None = None) -> None:
    """Add a job. Call it under the benchmark's lock, so that jobs are in the log's order."""
    enqueue_for_attempts(kind, release, [attempt])


def enqueue_for_attempts(
    kind: Job.Kind, release: Release, attempts: Iterable[Attempt | None]
) -> None:
    """As `enqueue`, with one job for each attempt."""
    _add(kind, release, ((each.entrant_id if each else None, each) for each in attempts))


def enqueue_for_teams(kind: Job.Kind, release: Release, entrants: Iterable[int]) -> None:
    """As `enqueue`, with one job for each team, which runs after that team's earlier jobs."""
    _add(kind, release, ((entrant, None) for entrant in entrants))


def _add(
    kind: Job.Kind, release: Release, subjects: Iterable[tuple[int | None, Attempt | None]]
) -> None:
    if release.custody == Custody.OPERATOR:
        jobs = (Job(kind=kind, release=release, entrant_id=e, attempt=a) for e, a in subjects)
        Job.objects.bulk_create(jobs, batch_size=100)
        transaction.on_commit(wake, robust=True)


def wake() -> None:
    try:
        current_app.tasks[SWEEP_TASK].apply_async(retry=False, expires=60)
    except OperationalError:
        logger.warning("The broker is away. The job waits in the database for the next sweep.")


def claim(may_run: Callable[[Job], bool] = lambda job: True) -> Job | None:
    """Take the next job. A conditional UPDATE keeps other workers from it.

    Releases take turns, and so do the teams of a release. A release whose next job this worker
    may not run just now keeps its turn.
    """
    recent = list(_recently_served)
    line = _ready_jobs()
    while job := _next_in_turn(line.filter(available_at__lte=(now := steady_now())), recent):
        if not may_run(job):
            line = line.exclude(release=job.release_id)
            continue
        unclaimed = Job.objects.filter(pk=job.pk, tries=job.tries, available_at__lte=now)
        job.tries, job.available_at = job.tries + 1, now + LEASE
        if unclaimed.update(tries=job.tries, available_at=job.available_at):
            others = [pk for pk in recent if pk != job.release_id]
            _recently_served[:] = [*others, job.release_id][-_TURNS_REMEMBERED:]
            return job
    return None


def _next_in_turn(line: QuerySet[Job], recent: list[int]) -> Job | None:
    """Return the first job of the release that was served longest ago.

    Sorting by turn in SQL would test every waiting job, each time that one is taken.
    """
    job = found = line.first()
    while found and found.other_releases_wait and found.release_id in recent:
        found = line.exclude(release__in=recent[recent.index(found.release_id) :]).first()
        job = found or job
    return job


def places(release: Release) -> dict[int, int]:
    """Map each attempt that waits to be judged, by its pk, to its place in the release's queue.

    The next to start has place 1, and one that is being judged has 0. Teams take turns, so a team
    that submits later may still go before another team's second attempt.
    """
    now, found, waiting = steady_now(), {}, []
    jobs = release.jobs.filter(kind=Job.Kind.JUDGE).order_by("entrant", "pk")
    rows = jobs.values_list("entrant", "attempt", "available_at", "tries", "error", named=True)
    for _, group in groupby(rows, key=lambda row: row.entrant):
        first, *rest = group
        if first.tries and not first.error and first.available_at > now:
            found[first.attempt] = 0
        else:
            rest.insert(0, first)
        waiting += [(turn, first.available_at, row.attempt) for turn, row in enumerate(rest)]
    return found | {row[-1]: place for place, row in enumerate(sorted(waiting), 1)}


@cache  # building this query takes longer than running it
def _ready_jobs() -> QuerySet[Job]:
    """Return the jobs that wait for no other job.

    A team's jobs run in order, as do a release's comparisons. Closing waits for all scoring.
    """
    same_release = Job.objects.filter(release=OuterRef("release"))
    same_line = Q(entrant=OuterRef("entrant")) | Q(entrant=None, kind=OuterRef("kind"))
    ahead = Exists(same_release.filter(same_line, pk__lt=OuterRef("pk")))
    before_close = Job.Kind.JUDGE, Job.Kind.RANK, Job.Kind.CORRECT
    scoring = Exists(same_release.filter(kind__in=before_close))
    ready = Job.objects.filter(~ahead, ~Q(kind=Job.Kind.CLOSE) | ~scoring)
    newest = same_release.filter(kind=OuterRef("kind")).order_by("-pk").values("pk")[:1]
    related = "release__benchmark__log", "attempt__accepted_entry", "attempt__entrant"
    behind = Exists(same_release.filter(entrant=OuterRef("entrant"), pk__gt=OuterRef("pk")))
    others = Exists(Job.objects.filter(~Q(release=OuterRef("release"))))
    facts = {
        "newest_of_kind": Subquery(newest),
        "team_has_more": behind,
        "other_releases_wait": others,
    }
    return ready.annotate(**facts).select_related(*related).order_by("available_at", "pk")


def complete(job: Job) -> bool:
    """Delete a claimed job, under the lock. Return False if another worker has done it already.

    A comparison job also deletes the release's others that were waiting when it began, since it
    covered their rows.
    """
    done = Job.objects.filter(pk=job.pk)
    if job.kind == Job.Kind.COMPARE:
        waiting = job.release.jobs.filter(kind=job.kind, pk__lte=job.newest_of_kind)
        done = waiting.filter(Exists(done))
    elif job.team_has_more:  # those go to the back of the line
        following = job.release.jobs.filter(entrant=job.entrant_id, tries=0)
        following.update(available_at=steady_now())
    return done.delete()[0] > 0


@contextmanager
def lease_kept(job: Job) -> Iterator[None]:
    """Keep renewing a running job's lease. Leases are short, so a dead worker is soon noticed."""
    done, until = threading.Event(), time.monotonic() + LONGEST_RUN.total_seconds()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 3) and time.monotonic() < until:
            try:
                _make_available(job, LEASE)
            except Error:
                logger.warning("The lease on job %s could not be renewed.", job.pk)
            finally:
                connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def retry_later(job: Job) -> None:
    wait = min(timedelta(seconds=2 ** min(job.tries - 1, 10)), LONGEST_WAIT)
    _make_available(job, wait, error=job.error)


def wait_out(job: Job) -> None:
    """Put a job back to wait for an outage to end, without counting this try."""
    _make_available(job, OUTAGE_WAIT, error=job.error, tries=job.tries - 1)


def _make_available(job: Job, after: timedelta, **changes: object) -> None:
    mine = Job.objects.filter(pk=job.pk, tries=job.tries)
    mine.update(available_at=steady_now() + after, **changes)
