from celery import shared_task

from apps.submissions.queue import SWEEP_TASK
from apps.submissions.worker import work


@shared_task(name=SWEEP_TASK)
def sweep() -> None:
    """Woken by each new job, and on a schedule for lost messages and lapsed leases."""
    work()
