"""Runs Celery's worker and schedule on threads. It never forks: polars hangs in a fork."""

import logging
import os
import sys
from threading import Thread
from typing import Any

from celery.beat import Scheduler, Service
from celery.signals import task_prerun
from django.db import close_old_connections

from emma_site.celery import app

logger = logging.getLogger(__name__)

_NO_PEERS: dict[str, Any] = {
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}


@task_prerun.connect
def _drop_broken_connections(task: Any, **_: Any) -> None:
    """Close broken database connections before a task, as Django does before a request."""
    if not task.request.is_eager:
        close_old_connections()


def start_beside_web() -> None:
    """Run the worker in the web process, with its queue in memory, when there is no Redis."""
    app.conf.update(CELERY_TASK_ALWAYS_EAGER=False)
    # After each query a request must win the interpreter back from a job, which takes this long.
    sys.setswitchinterval(0.001)
    # With a limit on prefetching, this loop would sleep 2 s before it saw a thread come free.
    worker = app.WorkController(pool="threads", concurrency=2, prefetch_multiplier=0, **_NO_PEERS)

    def work() -> None:
        try:
            worker.start()
        finally:
            logger.critical("The scoring worker has stopped, so the server restarts")
            os._exit(1)

    Thread(target=work, name="worker", daemon=True).start()
    _start_schedule()


def run_worker(threads: int) -> int:
    """Take jobs from Redis until told to stop. Returns the exit code."""
    worker = app.Worker(pool="threads", concurrency=threads, quiet=True, **_NO_PEERS)
    _start_schedule()
    worker.start()
    return int(worker.exitcode or 0)


def _start_schedule() -> None:
    """Run the timed tasks in this process. They are safe to repeat, so every worker does."""
    beat = Service(app, max_interval=1, scheduler_cls=Scheduler)
    Thread(target=beat.start, name="schedule", daemon=True).start()
