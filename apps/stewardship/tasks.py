from contextlib import suppress

from celery import shared_task
from django.utils import timezone

from apps.benchmarks.models import Release, Stage
from apps.stewardship.closing import close_release
from emma.errors import BadInput


@shared_task
def keep_schedule() -> None:
    """Do what has fallen due. Uploads stop at the deadline itself, however late this runs."""
    for release in Release.objects.filter(stage=Stage.OPEN, deadline__lt=timezone.now()):
        with suppress(BadInput):  # another worker got there first
            close_release(release)
