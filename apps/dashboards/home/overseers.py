"""The operator's and the co-steward's cards."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from apps.benchmarks.models import Benchmark, Role, Stage
from apps.benchmarks.selectors import active_release, current_release
from apps.dashboards.home.cards import Card, Todo, counted, page
from apps.leaderboard.selectors import wear_of
from apps.stewardship import selectors as oversight
from apps.submissions.models import Failure, Status
from apps.submissions.waiting import waiting_reason

_FAILURES_MATTER_FOR = timedelta(days=7)


def operator_card(role: Role, *, needs_new_rows: bool) -> Card:
    benchmark = role.benchmark
    todos = [*_operator_todos(benchmark, needs_new_rows), *_shared_todos(role, "manage")]
    return Card(benchmark, "", _facts(benchmark), todos, [("Manage", page("manage", benchmark))])


def steward_card(role: Role) -> Card:
    benchmark = role.benchmark
    todos = [*_steward_todos(role), *_shared_todos(role, "desk")]
    links = [("Steward's desk", page("desk", benchmark))]
    return Card(benchmark, "", _facts(benchmark), todos, links)


def _facts(benchmark: Benchmark) -> list[tuple[str, object]]:
    attempts = current_release(benchmark).attempts
    teams = benchmark.entrants.filter(team__isnull=False)
    return [
        # A hold-out's teams are all merged into one.
        ("Teams", (teams if benchmark.is_holdout else teams.filter(merged_into=None)).count()),
        ("Looks", attempts.filter(status=Status.SCORED).count()),
        ("Pending", attempts.filter(status=Status.PENDING).count()),
    ]


def _operator_todos(benchmark: Benchmark, needs_new_rows: bool) -> Iterator[Todo]:
    release, manage = active_release(benchmark), page("manage", benchmark)
    rotation = page("rotation", benchmark)
    if release.stage == Stage.SEALED and not hasattr(release, "rotation"):
        yield Todo(f"{release} is sealed, and takes no uploads yet.", "Open it", manage)
    if needs_new_rows:
        yield Todo("Rotation is due, and needs new labelled rows.", "Bring them", rotation, True)
    if not benchmark.is_holdout:
        if release.stage == Stage.OPEN and wear_of(release).advice == "rotate":
            yield Todo(f"{release} is worn by the looks taken at it.", "Rotate", rotation, True)
        if not benchmark.roles.filter(kind=Role.Kind.STEWARD).exists():
            text = "There is no co-steward to sign off pre-registrations."
            yield Todo(text, "Invite one", page("manage_people", benchmark))
    since = timezone.now() - _FAILURES_MATTER_FOR
    failures = Failure.objects.filter(release__benchmark=benchmark, at__gt=since).count()
    yield from counted(failures, "job", "failed this week", "See why", page("queue", benchmark))


def _steward_todos(role: Role) -> Iterator[Todo]:
    benchmark = role.benchmark
    if not oversight.declarations_in(benchmark).filter(steward=role.user_id).exists():
        text = "You have made no conflict-of-interest statement."
        yield Todo(text, "Make it", page("desk", benchmark))
    waiting = oversight.waiting_registrations(benchmark).count()
    url = page("desk_registrations", benchmark)
    yield from counted(waiting, "pre-registration", "to sign off", "Read", url)
    appeals = oversight.open_appeals(benchmark).count()
    yield from counted(appeals, "appeal", "to rule on", "Read", page("desk_appeals", benchmark))


def _shared_todos(role: Role, own_page: str) -> Iterator[Todo]:
    benchmark = role.benchmark
    if reason := waiting_reason(active_release(benchmark)):
        yield Todo(reason, "Details", page(own_page, benchmark), urgent=True)
    flags = oversight.open_flags(benchmark, role.user).count()
    yield from counted(flags, "flag", "to look at", "Review", page("flags", benchmark))
