"""When a benchmark rotates by itself, and what is done then."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.clock import steady_now
from apps.benchmarks.models import Benchmark, Release, Role
from apps.benchmarks.people import overseers_of
from apps.benchmarks.selectors import current_release
from apps.benchmarks.writing import record, writing, writing_to
from apps.stewardship.models import Rotation, Schedule
from apps.stewardship.opening import why_overdue
from apps.stewardship.rotation import LONGEST_WINDOW_DAYS, rotate
from emma.errors import BadInput
from emma.ledger.events.releases import RotationScheduled

LONGEST_PERIOD_DAYS = 3650
STALL_DELAY = timedelta(minutes=10)  # time for the last release to close, and the next to open


def set_schedule(benchmark: Benchmark, every_days: int, window_days: int, by: User | None) -> None:
    if not 1 <= every_days <= LONGEST_PERIOD_DAYS:
        raise BadInput(f"A release lasts 1 to {LONGEST_PERIOD_DAYS:,} days.")
    if not 0 <= window_days <= min(every_days - 1, LONGEST_WINDOW_DAYS):
        raise BadInput("The window must be shorter than a release lasts, and at most a year.")
    days = {"every_days": every_days, "window_days": window_days}
    with writing(benchmark) as log:
        if not Schedule.objects.filter(benchmark=benchmark, **days).exists():
            Schedule.objects.update_or_create(
                benchmark=benchmark, defaults=days | {"started_at": log.now}
            )
            record(log, RotationScheduled(every_days, window_days), by)


def end_schedule(benchmark: Benchmark, by: User | None) -> None:
    with writing(benchmark) as log:
        if Schedule.objects.filter(benchmark=benchmark).delete()[0]:
            record(log, RotationScheduled(None, None), by)


def window_start(schedule: Schedule) -> datetime | None:
    """Return when the next release is due to be sealed, or None if the current one is unopened.

    It is never so early that the current release would close before its deadline.
    """
    current = current_release(schedule.benchmark)
    if current.opened_at is None:
        return None
    end = max(current.opened_at, schedule.started_at) + timedelta(days=schedule.every_days)
    return max(end, current.deadline or end) - timedelta(days=schedule.window_days)


def due(among: QuerySet[Schedule]) -> list[Schedule]:
    """Return the schedules whose next release should have been started, and has not."""
    later = Release.objects.filter(
        benchmark=OuterRef("benchmark"), number__gt=OuterRef("benchmark__current__number")
    )
    idle, now = among.exclude(Exists(later)).select_related("benchmark__current"), steady_now()
    return [each for each in idle if (start := window_start(each)) and start <= now]


def awaiting_rows(user: User) -> list[Benchmark]:
    """The benchmarks whose schedule waits for this operator to bring new rows."""
    own = user.roles.filter(kind=Role.Kind.OPERATOR).values("benchmark")
    found = (each.benchmark for each in due(Schedule.objects.filter(benchmark__in=own)))
    return [each for each in found if current_release(each).seal.generator is None]


def act_on(schedule: Schedule) -> None:
    benchmark, current = schedule.benchmark, current_release(schedule.benchmark)
    if current.seal.generator:
        rotate(benchmark, cause=Rotation.Cause.SCHEDULE, window_days=schedule.window_days)
    elif schedule.reminded_of_id != current.pk:
        with writing(benchmark):
            unreminded = Schedule.objects.filter(pk=schedule.pk).exclude(reminded_of=current)
            if unreminded.update(reminded_of=current):
                operators = User.objects.filter(
                    roles__benchmark=benchmark, roles__kind=Role.Kind.OPERATOR
                )
                mail.send(operators, "stewardship/new_rows.txt", {"release": current})


def stalled() -> QuerySet[Release]:
    """The releases that should have opened a while ago, and that nobody has been told of."""
    ended = steady_now() - STALL_DELAY
    return Release.objects.filter(
        opened_at=None, rotation__opens_at__lte=ended, rotation__stall_reported=False
    )


def report_stall(release: Release) -> None:
    with writing_to(release) as (_, release):
        unreported = Rotation.objects.filter(release=release, stall_reported=False)
        if (cause := why_overdue(release)) and unreported.update(stall_reported=True):
            context = {"release": release, "cause": cause}
            mail.send(overseers_of(release.benchmark), "stewardship/stalled.txt", context)
