"""Who is in which team, merged teams included."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.accounts.models import Membership, User
from apps.benchmarks.models import Benchmark, Entrant, Seat
from apps.queries import prepared, prepared_models


def entrants_of(user: User) -> QuerySet[Entrant]:
    """The user's teams in every benchmark. One that was merged points to its successor."""
    return Entrant.objects.filter(team__in=Membership.objects.filter(user=user).values("team"))


@prepared_models(Entrant, "merged_into")
def entrants_in(user: User, benchmark: Benchmark) -> QuerySet[Entrant]:
    return entrants_of(user).filter(benchmark=benchmark)


def members_of(entrant: Entrant) -> QuerySet[User]:
    """Less anyone who competes here in another team, and so must not see this one's work."""
    return _members(*_keys(entrant))


def is_member(user: User, entrant: Entrant) -> bool:
    return bool(_member(user, *_keys(entrant)))


def _keys(entrant: Entrant) -> tuple[int, int, int]:
    return entrant.pk, entrant.merged_into_id or entrant.pk, entrant.benchmark_id


def _members(entrant: int, successor: int, benchmark: int) -> QuerySet[User]:
    teams = Entrant.objects.filter(Q(pk=entrant) | Q(merged_into=entrant)).values("team")
    elsewhere = Seat.objects.filter(benchmark=benchmark).exclude(entrant=successor)
    members = Membership.objects.filter(team__in=teams).values("user")
    return User.objects.filter(pk__in=members).exclude(
        Exists(elsewhere.filter(user=OuterRef("pk")))
    )


@prepared
def _member(user: int, *keys: int) -> QuerySet[User, int]:
    return _members(*keys).filter(pk=user).values_list("pk", flat=True)


def overseers_of(benchmark: Benchmark) -> QuerySet[User]:
    return User.objects.filter(roles__benchmark=benchmark)


def people_of(benchmark: Benchmark) -> QuerySet[User]:
    """Who takes part now. A seat outlasts leaving, and so is no right to news."""
    members = Membership.objects.filter(team__entrants__benchmark=benchmark).values("user")
    return User.objects.filter(Q(pk__in=members) | Q(pk__in=benchmark.roles.values("user")))
