"""Runs Celery's worker and schedule on threads. It never forks: polars hangs in a fork."""

import logging
import os
import sys
import time
from threading import Thread
from typing import Any

from celery.beat import Scheduler, Service
from celery.signals import task_postrun, task_prerun
from django.db import close_old_connections, connection

from apps.accounts import outbox
from apps.scoring.worker import running
from emma_site.celery import app

logger = logging.getLogger(__name__)

THREADS_BESIDE_WEB = 2
_NO_PEERS: dict[str, Any] = {
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}


@task_prerun.connect
@task_postrun.connect
def _release_connections(task: Any, **_: Any) -> None:
    """Do what Django does around a request. Celery would reconnect to SQLite for every task."""
    if not task.request.is_eager:
        close_old_connections()


def pool_connections(most: int) -> None:
    """On PostgreSQL, have this process's threads share at most this many connections.

    Commands have no pool: they need one connection, and a pool hides why it cannot connect.
    """
    if connection.vendor == "postgresql":
        connection.close()
        # While the database is away, a request soon gets its 503, and the pool keeps no long pause.
        pool = {"min_size": 1, "max_size": most, "timeout": 5, "reconnect_timeout": 5}
        connection.settings_dict["OPTIONS"]["pool"] = pool | {"max_idle": 60}
        connection.settings_dict["CONN_MAX_AGE"] = 0
        Thread(target=_keep_checking_pool, name="pool", daemon=True).start()


def _keep_checking_pool() -> None:
    """After PostgreSQL restarts, a request would try each dead connection, with growing pauses."""
    while True:
        time.sleep(2)
        connection.pool.check()  # type: ignore[attr-defined]


def connections_for(threads: int) -> int:
    """Each job has a second thread that renews its lease. One more sends email."""
    return 2 * (threads + 1) + 1


def _pool_for(threads: int) -> dict[str, Any]:
    """Celery's options, with one spare thread that slow jobs leave free."""
    running.most = threads
    return {"pool": "threads", "concurrency": threads + 1, **_NO_PEERS}


def start_beside_web() -> None:
    """Run the worker in the web process, with its queue in memory, when there is no Redis."""
    app.conf.update(CELERY_TASK_ALWAYS_EAGER=False)
    # After each query a request must win the interpreter back from a job, which takes this long.
    sys.setswitchinterval(0.001)
    # With a limit on prefetching, this loop would sleep 2 s before it saw a thread come free.
    worker = app.WorkController(prefetch_multiplier=0, **_pool_for(THREADS_BESIDE_WEB))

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
    pool_connections(connections_for(threads))
    worker = app.Worker(quiet=True, **_pool_for(threads))
    _start_schedule()
    worker.start()
    return int(worker.exitcode or 0)


def _start_schedule() -> None:
    """Run the timed tasks in this process. They are safe to repeat, so every worker does."""
    beat = Service(app, max_interval=1, scheduler_cls=Scheduler)
    Thread(target=beat.start, name="schedule", daemon=True).start()
    Thread(target=_keep_sending_email, name="email", daemon=True).start()


def _keep_sending_email() -> None:
    """On a thread of its own, so that a silent mail server holds up no job. It needs no broker."""
    while True:
        try:
            outbox.send_due()
        except Exception:
            logger.exception("The outbox cannot be read")
        close_old_connections()
        time.sleep(1)
