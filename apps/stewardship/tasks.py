import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

from celery import shared_task
from django.utils import timezone

from apps.benchmarks.models import Release, Stage
from apps.benchmarks.services.releases import open_release
from apps.stewardship import schedule
from apps.stewardship.closing import close_release
from apps.stewardship.models import Schedule
from apps.stewardship.rotation import due_to_open
from emma.errors import BadInput

T = TypeVar("T")

logger = logging.getLogger(__name__)


@shared_task
def keep_schedule() -> None:
    """Do what has fallen due. Uploads stop at the deadline itself, however late this runs."""
    _each(schedule.act_on, schedule.due(Schedule.objects.all()))
    _each(close_release, Release.objects.filter(stage=Stage.OPEN, deadline__lt=timezone.now()))
    _each(open_release, due_to_open(Release.objects.all()))


def _each(step: Callable[[T], object], due: Iterable[T]) -> None:
    """One benchmark's trouble must not hold up another's. The next tick tries again."""
    for item in due:
        try:
            step(item)
        except BadInput as refusal:  # most often, another worker got there first
            logger.info("%s was not taken for %r: %s", step.__name__, item, refusal)
        except Exception as error:  # its text may quote labels
            logger.error("%s failed for %r with %s", step.__name__, item, type(error).__name__)
