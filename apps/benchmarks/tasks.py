from celery import shared_task

from apps.benchmarks.wizard.keeping import discard_stale


@shared_task
def discard_stale_setups() -> None:
    discard_stale()
