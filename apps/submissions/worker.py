"""Runs jobs. Whatever dies and when, each job's result is recorded exactly once."""

import logging
import threading
import traceback
from collections.abc import Callable
from typing import TypeAlias

from apps.audit.models import Log
from apps.benchmarks.models import Release
from apps.benchmarks.writing import writing_to
from apps.submissions import queue, results
from apps.submissions.models import Job
from emma.custody.keys import Tampered

# A handler asks the custodian, holding no lock, and returns the step that records the answer.
Recorder: TypeAlias = Callable[[Log, Release], None]
Handler: TypeAlias = Callable[[Job], Recorder]

MOST_TRIES = 5

logger = logging.getLogger(__name__)
_handlers: dict[str, Handler] = {}
_thread = threading.local()


def handles(kind: Job.Kind) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _handlers[kind] = handler
        return handler

    return register


def work() -> None:
    """Run jobs until none is ready."""
    if getattr(_thread, "working", False):
        return  # with no broker, a job that queues another wakes this very thread
    _thread.working = True
    try:
        while job := queue.claim():
            _run(job)
    finally:
        _thread.working = False


def _run(job: Job) -> None:
    # Closing, comparing and re-scoring have nothing to refund, so they are tried for ever.
    refundable = job.kind in (Job.Kind.JUDGE, Job.Kind.RANK)
    try:
        if refundable and job.tries > MOST_TRIES:
            _finish(job, lambda log, _: results.record_failure(log, job))
            return
        with queue.lease_kept(job):
            _finish(job, _handlers[job.kind](job))
    except Exception as error:
        # An exception's text may quote labels, so only its kind and place are kept.
        job.error = (str(error) if isinstance(error, Tampered) else type(error).__name__)[:200]
        place = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Try %s of %s failed with %s\n%s", job.tries, job, job.error, place)
        queue.retry_later(job)


def _finish(job: Job, record: Recorder) -> None:
    with writing_to(job.release) as (log, release):
        # If the lease lapsed and the job ran twice, only the first to get here finds the row.
        if Job.objects.filter(pk=job.pk).delete()[0]:
            record(log, release)
