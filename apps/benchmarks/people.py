"""Who is in which team, merged teams included."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from apps.accounts.models import Membership, User
from apps.benchmarks.models import Benchmark, Entrant, Seat


def entrants_of(user: User) -> QuerySet[Entrant]:
    """Return the user's teams in every benchmark. A merged one points to its successor."""
    own = Entrant.objects.filter(team__in=Membership.objects.filter(user=user).values("team"))
    return own.exclude(benchmark__in=user.seats.filter(removed=True).values("benchmark"))


def entrants_in(user: User, benchmark: Benchmark) -> QuerySet[Entrant]:
    return entrants_of(user).filter(benchmark=benchmark).select_related("merged_into")


def members_of(entrant: Entrant) -> QuerySet[User]:
    """Return the team's members, without those who were removed or compete here in another team."""
    teams = Entrant.objects.filter(Q(pk=entrant.pk) | Q(merged_into=entrant)).values("team")
    members = Membership.objects.filter(team__in=teams).values("user")
    seats = Seat.objects.filter(benchmark=entrant.benchmark_id, user=OuterRef("pk"))
    elsewhere = seats.exclude(entrant=entrant.merged_into_id or entrant.pk, removed=False)
    return User.objects.filter(pk__in=members).exclude(Exists(elsewhere))


def members_by_team(benchmark: Benchmark, entrants: Collection[Entrant]) -> dict[int, list[User]]:
    """Return `members_of` each of many teams, none of them merged into another, in one query."""
    found: dict[int, list[User]] = {entrant.pk: [] for entrant in entrants}
    members = Membership.objects.filter(team__entrants__benchmark=benchmark).annotate(
        entrant=Coalesce("team__entrants__merged_into", "team__entrants")
    )
    seats = Seat.objects.filter(benchmark=benchmark, user=OuterRef("user"))
    elsewhere = seats.filter(Q(removed=True) | ~Q(entrant=OuterRef("entrant")))
    for member in members.filter(~Exists(elsewhere), entrant__in=found).select_related("user"):
        found[member.entrant].append(member.user)
    return found


def is_member(user: User, entrant: Entrant) -> bool:
    return members_of(entrant).filter(pk=user.pk).exists()


def is_removed(user: User, benchmark: Benchmark) -> bool:
    return user.seats.filter(benchmark=benchmark, removed=True).exists()


def overseers_of(benchmark: Benchmark) -> QuerySet[User]:
    return User.objects.filter(roles__benchmark=benchmark)


def people_of(benchmark: Benchmark) -> QuerySet[User]:
    """Return all who hold a role or are in a team now. People who have left are not included."""
    teams = Membership.objects.filter(team__entrants__benchmark=benchmark)
    removed = benchmark.seats.filter(removed=True).values("user")
    members = teams.exclude(user__in=removed).values("user")
    return User.objects.filter(Q(pk__in=members) | Q(pk__in=benchmark.roles.values("user")))
