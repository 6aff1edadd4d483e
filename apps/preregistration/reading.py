"""Who reads a registration's content, and what changed between two versions."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from django.http import HttpRequest

from apps.accounts.models import User
from apps.accounts.two_factor import passed_two_factor
from apps.benchmarks.models import Benchmark, Entrant
from apps.benchmarks.people import entrants_in
from apps.benchmarks.rules import speaks_for, stewards
from apps.preregistration.models import CONTENT_FIELDS, PreRegistration


def reader(request: HttpRequest, benchmark: Benchmark) -> Callable[[PreRegistration], bool]:
    """What is not public is for its team, and for the co-steward behind two-factor login."""
    user = request.user
    reads_all = stewards(user, benchmark) and passed_two_factor(request)

    @cache
    def own_teams() -> set[int]:
        if not isinstance(user, User):
            return set()
        found = entrants_in(user, benchmark)
        teams: set[Entrant] = {entrant.merged_into or entrant for entrant in found}
        return {team.pk for team in teams if speaks_for(user, team)}

    return lambda record: record.is_public or reads_all or record.entrant_id in own_teams()


@dataclass(frozen=True)
class Line:
    change: str  # "removed", "added" or "kept"
    text: str


def changes(old: PreRegistration, new: PreRegistration) -> dict[str, list[Line]]:
    """Line by line, for each field that differs."""
    texts = {name: (getattr(old, name), getattr(new, name)) for name in CONTENT_FIELDS}
    return {
        name: _compare(before.splitlines(), after.splitlines())
        for name, (before, after) in texts.items()
        if before != after
    }


def _compare(old: list[str], new: list[str]) -> list[Line]:
    lines = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [Line("removed", text) for text in old[start:end]]
        lines += [Line("kept" if tag == "equal" else "added", t) for t in new[new_start:new_end]]
    return lines
