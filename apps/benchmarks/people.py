"""Who is in which team, merged teams included."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.accounts.models import Membership, User
from apps.benchmarks.models import Benchmark, Entrant, Seat


def entrants_of(user: User) -> QuerySet[Entrant]:
    """The user's teams in every benchmark. One that was merged points to its successor."""
    return Entrant.objects.filter(team__in=Membership.objects.filter(user=user).values("team"))


def entrants_in(user: User, benchmark: Benchmark) -> QuerySet[Entrant]:
    return entrants_of(user).filter(benchmark=benchmark).select_related("merged_into")


def members_of(entrant: Entrant) -> QuerySet[User]:
    """Less anyone who competes here in another team, and so must not see this one's work."""
    teams = Entrant.objects.filter(Q(pk=entrant.pk) | Q(merged_into=entrant)).values("team")
    members = Membership.objects.filter(team__in=teams).values("user")
    seats = Seat.objects.filter(benchmark=entrant.benchmark_id, user=OuterRef("pk"))
    elsewhere = seats.exclude(entrant=entrant.merged_into_id or entrant.pk)
    return User.objects.filter(pk__in=members).exclude(Exists(elsewhere))


def is_member(user: User, entrant: Entrant) -> bool:
    return members_of(entrant).filter(pk=user.pk).exists()


def overseers_of(benchmark: Benchmark) -> QuerySet[User]:
    return User.objects.filter(roles__benchmark=benchmark)


def people_of(benchmark: Benchmark) -> QuerySet[User]:
    """Who takes part now. A seat outlasts leaving, and so is no right to news."""
    members = Membership.objects.filter(team__entrants__benchmark=benchmark).values("user")
    return User.objects.filter(Q(pk__in=members) | Q(pk__in=benchmark.roles.values("user")))
