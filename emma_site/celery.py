"""The Celery app and its schedule. The database row is the job; a message only wakes a worker."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, ClassVar

import celery
from celery.schedules import schedule

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")

SCHEDULE = {
    "apps.submissions.tasks.sweep": 5,
    "apps.stewardship.tasks.keep_schedule": 15,
    "apps.benchmarks.tasks.discard_stale_setups": 600,
    "apps.submissions.tasks.notice_restored_files": 600,
    "apps.accounts.tasks.clear_sessions": 3600,
    "apps.accounts.tasks.forget_old_email": 3600,
    "apps.audit.tasks.stamp_checkpoints": 3600,
}


def _elapsed() -> datetime:
    """Return a monotonic time for the schedule.

    By the wall clock, a task that ran while the clock had jumped ahead would not run again until
    that time came.
    """
    return datetime.fromtimestamp(time.monotonic() + 10**9, UTC)


class Task(celery.Task):  # type: ignore[type-arg]
    """A task that goes to the broker, unless this process has threads of its own for tasks."""

    start_here: ClassVar[Callable[["Task"], None] | None] = None

    def apply_async(self, args: Any = None, kwargs: Any = None, *more: Any, **options: Any) -> Any:
        if args or kwargs:
            raise TypeError("A task takes no arguments. It finds its work in the database.")
        if Task.start_here:
            return Task.start_here(self)
        return super().apply_async(args, kwargs, *more, **options)


app = celery.Celery("emma", task_cls=f"{__name__}:Task")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()  # `shared_task` must find this app from every thread
app.autodiscover_tasks()
# Ticks expire, so that they do not pile up while every worker is busy.
_ticks = {
    task: {
        "task": task,
        "schedule": schedule(seconds, nowfun=_elapsed, app=app),
        "options": {"expires": 12 * seconds},
    }
    for task, seconds in SCHEDULE.items()
}
app.add_defaults(lambda: {"beat_schedule": _ticks})
