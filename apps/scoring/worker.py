"""Runs the queued jobs. Each job's result is recorded exactly once, even if a worker crashes."""

import logging
import math
import threading
import time
import traceback
from datetime import timedelta

from celery import current_task, shared_task

from apps.audit.clock import steady_now
from apps.benchmarks.writing import writing_to
from apps.scoring import results
from apps.scoring.handlers import HANDLERS, Recorder
from apps.scoring.outages import is_outage
from apps.submissions import queue
from apps.submissions.lost import note_lost
from apps.submissions.models import Job
from emma.custody.keys import Tampered
from emma.custody.storage import LostUpload
from emma.metrics import MetricChanged
from emma.models import RunnerUnavailable

MOST_TRIES = 5
# A refund is no use to a team once the deadline has passed, so an outage is waited out.
LONGEST_OUTAGE = timedelta(days=1)
_TURN_SECONDS = 5

logger = logging.getLogger(__name__)
_thread = threading.local()


class RunningJobs:
    """The jobs that this process is running.

    At most `most` of them may run models, and at most `most` may belong to one release. A worker
    has one thread more, so slow jobs hold up no other benchmark's predictions, and no deadline.
    """

    def __init__(self) -> None:
        self.most = math.inf
        self.is_stopping = False  # the process is about to end, so it takes no more jobs
        self._jobs: list[Job] = []
        self._lock = threading.Lock()

    def claim(self) -> Job | None:
        with self._lock:
            job = None if self.is_stopping else queue.claim(self._has_room_for)
            if job:
                self._jobs.append(job)
            return job

    def remove(self, job: Job) -> None:
        with self._lock:
            self._jobs.remove(job)

    def _has_room_for(self, job: Job) -> bool:
        same_release = sum(each.release_id == job.release_id for each in self._jobs)
        models = sum(map(_runs_model, self._jobs)) if _runs_model(job) else 0
        return max(same_release, models) < self.most


def _runs_model(job: Job) -> bool:
    if job.kind == Job.Kind.CLOSE:
        return bool(job.release.sealed) and job.release.takes_code
    return job.kind in (Job.Kind.JUDGE, Job.Kind.RESCORE) and job.release.takes_models


running = RunningJobs()


@shared_task(name=queue.SWEEP_TASK)
def sweep() -> None:
    """Run waiting jobs. Each new job triggers this, and so does a timer, in case one is missed."""
    if current_task.request.is_eager:
        work()
    elif not work(_TURN_SECONDS):
        # Go to the back of the line, so that a backlog holds up no deadline.
        queue.wake()


def work(seconds: float = math.inf) -> bool:
    """Run jobs until none is ready. Returns False if the time ran out first."""
    if getattr(_thread, "working", False):
        return True  # with no broker, a job that queues another wakes this very thread
    _thread.working, until = True, time.monotonic() + seconds
    try:
        while job := running.claim():
            try:
                # Not inside an `except`: were this to fail too, it would quote the first error.
                if error := _run(job):
                    _put_back(job, error)
            finally:
                running.remove(job)
            if time.monotonic() > until:
                return False
    finally:
        _thread.working = False
    return True


def _run(job: Job) -> Exception | None:
    try:
        if _is_refundable(job) and job.tries > MOST_TRIES:
            _finish(job, lambda log, _: results.record_failure(log, job))
        else:
            with queue.lease_kept(job):
                _finish(job, HANDLERS[job.kind](job))
    except Exception as error:
        return error
    return None


def _is_refundable(job: Job) -> bool:
    """Return whether the job holds a slot or a ranking look that can be refunded.

    Only such a job is ever given up on. Others are retried for ever.
    """
    unranked = job.attempt is not None and job.attempt.ranked_entry_id is None
    return job.kind in (Job.Kind.JUDGE, Job.Kind.RANK) and unranked


def _put_back(job: Job, error: Exception) -> None:
    # An exception's text may quote labels, so only its kind and place are kept.
    is_our_own = isinstance(error, Tampered | MetricChanged | RunnerUnavailable)
    cause = str(error) if is_our_own else type(error).__name__
    outage = is_outage(error)
    job.error = f"The database or storage is away or full ({cause})." if outage else cause[:200]
    place = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Try %s of %s failed with %s\n%s", job.tries, job, job.error, place)
    if isinstance(error, LostUpload):
        lost = error.attempt
        if _is_refundable(job):  # trying again would not bring the file back
            _finish(job, lambda log, _: results.record_failure(log, job, lost))
            return
        with writing_to(job.release) as (_, release):
            note_lost(release, [lost])
    is_brief = outage and steady_now() - job.created_at < LONGEST_OUTAGE
    if is_brief or isinstance(error, MetricChanged):
        queue.wait_out(job)
    else:
        queue.retry_later(job)


def _finish(job: Job, record: Recorder) -> None:
    with writing_to(job.release, read_with=job.release.benchmark.log) as (log, release):
        # If the lease lapsed and the job ran twice, only the first to get here records it.
        if queue.complete(job):
            record(log, release)
