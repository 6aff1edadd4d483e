from celery import current_task, shared_task

from apps.scoring.worker import work
from apps.submissions.queue import SWEEP_TASK, wake

_TURN_SECONDS = 5


@shared_task(name=SWEEP_TASK)
def sweep() -> None:
    """Run waiting jobs. Each new job triggers this, and so does a timer, in case one is missed."""
    if current_task.request.is_eager:
        work()
    elif not work(_TURN_SECONDS):
        wake()  # to the back of the line, so that a backlog holds up no email or deadline
