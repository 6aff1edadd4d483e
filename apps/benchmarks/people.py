"""Who is in which team, merged teams included."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from apps.accounts.models import Membership, Team, User
from apps.benchmarks.models import Benchmark, Entrant, Seat
from apps.sql import fetch

_ENTRANTS_NAMED = """
    SELECT * FROM benchmarks_entrant WHERE benchmark_id = %s AND team_id IN (
        SELECT t.id FROM accounts_team t JOIN accounts_membership m ON m.team_id = t.id
        WHERE m.user_id = %s AND %s IN ('', t.folded_name)
    )
"""
_MEMBERS = """
    SELECT DISTINCT u.id, u.username, insider.kind, seat.entrant_id, seat.removed, {any_renamed}
    FROM accounts_membership m JOIN accounts_user u ON u.id = m.user_id
    LEFT JOIN benchmarks_insider insider ON insider.user_id = u.id AND insider.benchmark_id = %s
    LEFT JOIN benchmarks_seat seat ON seat.user_id = u.id AND seat.benchmark_id = %s
    WHERE m.team_id IN ({teams})
"""
_MEMBERS_OF_ENTRANT = _MEMBERS.format(
    any_renamed="NULL",
    teams="SELECT team_id FROM benchmarks_entrant WHERE id = %s OR merged_into_id = %s",
)
_MEMBERS_OF_TEAM = _MEMBERS.format(
    any_renamed="EXISTS (SELECT 1 FROM benchmarks_entrant "
    "WHERE benchmark_id = %s AND former_names IS NOT NULL)",
    teams="%s",
)


class Member(NamedTuple):
    """A member of a team, and their past in one benchmark."""

    user: int
    name: str
    role: str | None  # any that they have ever held here
    seat: int | None  # the entrant that they have competed in here
    removed: bool | None
    # Whether any team here has a former name. A new team's members carry it, to save a query.
    any_renamed: bool | None


def read_members(benchmark: int, of: Entrant | Team) -> list[Member]:
    """Read a team's members or an entrant's, with those of every team that was merged into it."""
    if isinstance(of, Entrant):
        rows = fetch(_MEMBERS_OF_ENTRANT, benchmark, benchmark, of.pk, of.pk)
    else:
        rows = fetch(_MEMBERS_OF_TEAM, benchmark, benchmark, benchmark, of.pk)
    return [Member(*row) for row in rows]


def entrants_of(user: User) -> QuerySet[Entrant]:
    """Return the user's entrants in every benchmark, except those that removed the user.

    Merged entrants are included. Their `merged_into` is the team that remains.
    """
    own = Entrant.objects.filter(team__in=Membership.objects.filter(user=user).values("team"))
    return own.exclude(benchmark__in=user.seats.filter(removed=True).values("benchmark"))


def entrants_in(user: User, benchmark: Benchmark) -> QuerySet[Entrant]:
    return entrants_of(user).filter(benchmark=benchmark).select_related("merged_into")


def entrants_named(user: User, benchmark: Benchmark, folded_name: str) -> list[Entrant]:
    """Return the user's teams of this name that have entered. An empty name matches every team.

    Unlike `entrants_in`, it also does so for a user whom the operator has removed.
    """
    return list(Entrant.objects.raw(_ENTRANTS_NAMED, [benchmark.pk, user.pk, folded_name]))


def members_of(entrant: Entrant) -> QuerySet[User]:
    """Return the team's members, without those who were removed or compete here in another team."""
    return User.objects.filter(pk__in=_member_ids(entrant))


def _member_ids(entrant: Entrant) -> list[int]:
    team = entrant.merged_into_id or entrant.pk
    members = read_members(entrant.benchmark_id, entrant)
    return [each.user for each in members if _counts_for(team, each.seat, each.removed)]


def _counts_for(entrant: int, seat: int | None, removed: bool | None) -> bool:
    return seat in (None, entrant) and not removed


def members_by_team(benchmark: Benchmark, entrants: Collection[Entrant]) -> dict[int, list[User]]:
    """Return `members_of` each of many teams, none of them merged into another, in one query."""
    found: dict[int, list[User]] = {entrant.pk: [] for entrant in entrants}
    seats = Seat.objects.filter(benchmark=benchmark, user=OuterRef("user"))
    members = Membership.objects.filter(team__entrants__benchmark=benchmark).annotate(
        entrant=Coalesce("team__entrants__merged_into", "team__entrants"),
        seat=seats.values("entrant"),
        removed=seats.values("removed"),
    )
    for member in members.filter(entrant__in=found).select_related("user"):
        if _counts_for(member.entrant, member.seat, member.removed):
            found[member.entrant].append(member.user)
    return found


def is_member(user: User, entrant: Entrant) -> bool:
    return user.pk in _member_ids(entrant)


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
