"""Who may read, change and sign off a pre-registration."""

from collections.abc import Callable
from functools import cache

from django.http import HttpRequest

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.accounts.two_factor import passed_two_factor
from apps.benchmarks.models import Benchmark, Entrant
from apps.benchmarks.people import entrants_in
from apps.benchmarks.rules import speaks_for, stewards
from apps.preregistration.models import PreRegistration


def owns(user: Visitor, record: PreRegistration) -> bool:
    return speaks_for(user, record.entrant)


def may_decide(user: Visitor, record: PreRegistration) -> bool:
    """Only the co-steward signs off, and never on their own or their team's registration."""
    own = record.author_id == user.pk or owns(user, record)
    return stewards(user, record.release.benchmark) and not own


def reader(request: HttpRequest, benchmark: Benchmark) -> Callable[[PreRegistration], bool]:
    """Return a function that tells whether this request may read a registration's content.

    Content that is not public is for its team, and for the co-steward after two-factor login.
    """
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
