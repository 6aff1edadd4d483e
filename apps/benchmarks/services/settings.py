"""What an operator may change after sealing. Each change is logged."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from apps.accounts.models import User
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.models import Access, Benchmark, Release, Stage
from apps.benchmarks.writing import record, record_change, writing, writing_to
from emma.errors import BadInput
from emma.ledger.events.governance import DeadlineSet, PolicyChanged
from emma.terms import Policy


def change_details(benchmark: Benchmark, details: Mapping[str, Any], by: User | None) -> None:
    """Change the benchmark's title, description, rules, access, provenance or archiving."""
    with writing(benchmark) as log:
        benchmark.refresh_from_db()
        changes = {name: new for name, new in details.items() if getattr(benchmark, name) != new}
        opens_up = changes.get("access", Access.PRIVATE) != Access.PRIVATE
        if opens_up and benchmark.kind.always_private:
            raise BadInput("A private hold-out stays private.")
        if changes:
            Benchmark.objects.filter(pk=benchmark.pk).update(**changes)
            record_change(log, changes, by)


def change_policy(
    benchmark: Benchmark, per_day: int | None, budget: int | None, by: User | None
) -> None:
    Policy(per_day, budget)  # raises BadInput for limits that make no sense
    with writing(benchmark) as log:
        benchmark.refresh_from_db()
        if (benchmark.per_day, benchmark.budget) != (per_day, budget):
            benchmark.per_day, benchmark.budget = per_day, budget
            benchmark.save(update_fields=["per_day", "budget"])
            record(log, PolicyChanged(per_day, budget), by)


def set_deadline(release: Release, deadline: Deadline | None, by: User | None) -> Release:
    """Set the time at which the release closes by itself. None removes the deadline."""
    at, zone = (deadline.at, deadline.zone) if deadline else (None, "UTC")
    with writing_to(release) as (log, release):
        if release.is_closed or release.stage == Stage.CLOSING:
            raise BadInput(f"{release} is {release.stage}, so its deadline cannot move.")
        if at != release.deadline:
            if at and at <= log.now:
                raise BadInput("That deadline has passed already. Choose a later one.")
            record(log, DeadlineSet(str(release.uid), at), by)
        release.deadline, release.deadline_zone = at, zone
        release.save(update_fields=["deadline", "deadline_zone"])
    return release


def copy_deadline(old: Release, new: Release, by: User | None) -> Release:
    """Give `new` the deadline of `old`, unless that has passed."""
    if old.deadline and old.deadline > timezone.now():
        return set_deadline(new, Deadline(old.deadline, old.deadline_zone), by)
    return new
