"""The operator's and the co-steward's cards."""

from collections.abc import Iterator

from apps.benchmarks.models import Benchmark, Role, Stage
from apps.benchmarks.selectors import current_release
from apps.consoles.home.cards import Card, Todo, counted, page
from apps.leaderboard.models import Status
from apps.preregistration.models import PreRegistration
from apps.submissions.models import Appeal, Flag


def operator_card(benchmark: Benchmark) -> Card:
    todos = [*_operator_todos(benchmark), *_flags(benchmark)]
    return Card(benchmark, "", _facts(benchmark), todos, [("Manage", page("manage", benchmark))])


def steward_card(benchmark: Benchmark) -> Card:
    return Card(benchmark, "", _facts(benchmark), list(_steward_todos(benchmark)), [])


def _facts(benchmark: Benchmark) -> list[tuple[str, object]]:
    attempts = current_release(benchmark).attempts
    return [
        ("Teams", benchmark.entrants.filter(merged_into=None, team__isnull=False).count()),
        ("Looks", attempts.filter(status=Status.SCORED).count()),
        ("Waiting", attempts.filter(status=Status.PENDING).count()),
    ]


def _operator_todos(benchmark: Benchmark) -> Iterator[Todo]:
    release, manage = current_release(benchmark), page("manage", benchmark)
    if release.stage == Stage.SEALED:
        yield Todo(f"{release} is sealed, and takes no uploads yet.", "Open it", manage)
    if not benchmark.is_holdout and not benchmark.roles.filter(kind=Role.Kind.STEWARD).exists():
        yield Todo("There is no co-steward to sign off registrations.", "Invite one", manage)


def _steward_todos(benchmark: Benchmark) -> Iterator[Todo]:
    waiting = PreRegistration.objects.filter(
        release__benchmark=benchmark, sign_off=None, withdrawn_at=None
    )
    url = page("registrations", benchmark)
    yield from counted(waiting.count(), "pre-registration", "to sign off", "Read", url)
    appeals = Appeal.objects.filter(attempt__release__benchmark=benchmark, decided_at=None)
    yield from counted(appeals.count(), "appeal", "to rule on", "Read", url)


def _flags(benchmark: Benchmark) -> Iterator[Todo]:
    flags = Flag.objects.filter(release__benchmark=benchmark, resolved_at=None)
    yield from counted(flags.count(), "flag", "to look at", "Review", page("manage", benchmark))
