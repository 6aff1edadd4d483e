"""The scheduled task that rotates, closes and opens releases when their time has come."""

import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import TypeVar

from celery import shared_task

from apps.audit.clock import steady_now
from apps.benchmarks.models import Admission, Benchmark, Entrant, Release, Stage
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.writing import writing_to
from apps.stewardship import schedule
from apps.stewardship.closing import close_release
from apps.stewardship.models import Schedule
from apps.stewardship.rotation import due_to_open
from apps.submissions.admission import admit_by_rules, remind_operators
from emma import rules
from emma.errors import BadInput

T = TypeVar("T")

# Time for an upload that arrived at the last instant to record its `Arrival`.
CLOSING_DELAY = timedelta(seconds=10)

logger = logging.getLogger(__name__)


@shared_task
def keep_schedule() -> None:
    """Do what has fallen due. Uploads stop at the deadline itself, however late this runs."""
    _each(schedule.act_on, schedule.due(Schedule.objects.all()))
    running = Release.objects.filter(stage=Stage.OPEN)
    _each(_adopt_rules, running.filter(rules_version__lt=rules.VERSION))
    waiting = Entrant.objects.filter(admission=Admission.WAITING).values("benchmark")
    _each(admit_by_rules, Benchmark.objects.filter(pk__in=waiting, current__stage=Stage.OPEN))
    _each(remind_operators, running.filter(benchmark__in=waiting, deadline__isnull=False))
    _each(close_release, running.filter(deadline__lt=steady_now() - CLOSING_DELAY))
    _each(open_release, due_to_open(Release.objects.all()))
    _each(schedule.report_stall, schedule.stalled())


def _adopt_rules(release: Release) -> None:
    """Move a release on to today's rules after an upgrade, without waiting for a team to act."""
    with writing_to(release):
        pass  # `writing_to` does it


def _each(step: Callable[[T], object], due: Iterable[T]) -> None:
    """Run `step` on each item. A failure is logged, stops no others, and is retried next run."""
    for item in due:
        try:
            step(item)
        except BadInput as refusal:  # most often, another worker got there first
            logger.info("%s was not taken for %r: %s", step.__name__, item, refusal)
        except Exception as error:  # its text may quote labels
            logger.error("%s failed for %r with %s", step.__name__, item, type(error).__name__)
