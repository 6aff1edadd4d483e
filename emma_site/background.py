"""Runs Celery's tasks and schedule on threads. It never forks: polars hangs in a fork."""

import logging
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Semaphore, Thread
from typing import Any

from celery.beat import Scheduler, Service
from celery.signals import task_postrun, task_prerun, worker_shutting_down
from django.db import close_old_connections, connection

from apps.accounts import outbox
from apps.scoring.worker import running
from emma_site.celery import Task, app

logger = logging.getLogger(__name__)

THREADS_BESIDE_WEB = 2
# A task shares the interpreter with the request that started it, which should answer first.
_PAUSE_SECONDS = 0.001
_NO_PEERS: dict[str, Any] = {
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}


@task_prerun.connect
@task_postrun.connect
def _release_connections(task: Any, **_: Any) -> None:
    """Close stale database connections around a task, as Django does around a request.

    Celery's own handling would reconnect to SQLite for every task.
    """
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
    """Replace the pool's dead connections every two seconds.

    Otherwise, after PostgreSQL restarts, a request would try each one, with growing pauses.
    """
    while True:
        time.sleep(2)
        connection.pool.check()  # type: ignore[attr-defined]


def connections_for(threads: int) -> int:
    """Return how many database connections this many job threads need.

    Each job thread, and the spare, has a second thread that renews its lease. One more sends email.
    """
    return 2 * (threads + 1) + 1


def _with_spare(threads: int) -> int:
    """Limit slow jobs to `threads` at once, and return one more, so that a thread stays free."""
    running.most = threads
    return threads + 1


class TaskThreads:
    """Runs tasks in the web process. Celery's queue in memory would have to be polled.

    A task is queued at most once for each thread. More runs would find nothing left to do.
    """

    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "task")
        self._places = defaultdict[str, Semaphore](partial(Semaphore, threads))

    def start(self, task: Task) -> None:
        # Once Python is exiting, the executor raises an error for any new work.
        if not running.is_stopping and self._places[task.name].acquire(blocking=False):
            self._threads.submit(self._run, task)

    def _run(self, task: Task) -> None:
        time.sleep(_PAUSE_SECONDS)
        self._places[task.name].release()
        try:
            close_old_connections()
            task()
        except Exception:
            logger.exception("The task %s failed", task.name)
        finally:
            close_old_connections()


def start_beside_web() -> None:
    """Run the tasks and their schedule in the web process, when there is no Redis."""
    # After each query a request must win the interpreter back from a job, which takes this long.
    sys.setswitchinterval(0.001)
    app.autodiscover_tasks(force=True)  # a worker would, as it starts
    Task.start_here = TaskThreads(_with_spare(THREADS_BESIDE_WEB)).start
    _start_schedule()


@worker_shutting_down.connect
def stop(**_: Any) -> None:
    """Let the running jobs finish, and start no others. Those wait in the database."""
    running.is_stopping = True


def run_worker(threads: int) -> int:
    """Take jobs from Redis until told to stop. Returns the exit code."""
    pool_connections(connections_for(threads))
    worker = app.Worker(quiet=True, pool="threads", concurrency=_with_spare(threads), **_NO_PEERS)
    _start_schedule()
    worker.start()
    return int(worker.exitcode or 0)


def _start_schedule() -> None:
    """Run the timed tasks in this process. They are safe to repeat, so every worker does."""
    beat = Service(app, max_interval=1, scheduler_cls=Scheduler)
    Thread(target=beat.start, name="schedule", daemon=True).start()
    Thread(target=_keep_sending_email, name="email", daemon=True).start()


def _keep_sending_email() -> None:
    """Send the due email every second, forever.

    It has its own thread, so that an unresponsive mail server holds up no job. It needs no broker.
    """
    while True:
        try:
            outbox.send_due()
        except Exception:
            logger.exception("The outbox cannot be read")
        close_old_connections()
        time.sleep(1)
