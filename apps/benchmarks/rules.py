"""Who may do what in a benchmark. Each benchmark has its own roles, and there is no superuser."""

from typing import LiteralString

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.benchmarks.models import Access, Benchmark, Entrant, Invite, Release, Role
from apps.benchmarks.people import entrants_in, is_member
from apps.sql import fetch_value


def role_of(user: Visitor, benchmark: Benchmark) -> str | None:
    return _role_in("benchmarks_role", user, benchmark)


def role_ever_held(user: Visitor, benchmark: Benchmark) -> str | None:
    return _role_in("benchmarks_insider", user, benchmark)


def _role_in(table: LiteralString, user: Visitor, benchmark: Benchmark) -> str | None:
    sql = f"SELECT kind FROM {table} WHERE benchmark_id = %s AND user_id = %s"
    return fetch_value(sql, benchmark.pk, user.pk) if isinstance(user, User) else None


def may_remove(user: Visitor, role: Role) -> bool:
    """Operators may remove any operator. A co-steward may remove only themself or a later one.

    An operator invites co-stewards, and must not be able to oust one through a newcomer.
    """
    if not isinstance(user, User):
        return False
    peers = Role.objects.filter(benchmark=role.benchmark_id, kind=role.kind, user=user)
    return (peers.filter(pk__lte=role.pk) if role.kind == Role.Kind.STEWARD else peers).exists()


def operates(user: Visitor, benchmark: Benchmark) -> bool:
    return role_of(user, benchmark) == Role.Kind.OPERATOR


def operates_its_benchmark(user: Visitor, part: Release | Entrant | Invite) -> bool:
    return operates(user, part.benchmark)


def stewards(user: Visitor, benchmark: Benchmark) -> bool:
    return role_of(user, benchmark) == Role.Kind.STEWARD


def oversees(user: Visitor, benchmark: Benchmark) -> bool:
    return role_of(user, benchmark) is not None


def may_see(user: Visitor, benchmark: Benchmark) -> bool:
    return benchmark.access != Access.PRIVATE or takes_part(user, benchmark)


def may_fetch_data(user: Visitor, benchmark: Benchmark) -> bool:
    if benchmark.access == Access.PUBLIC or oversees(user, benchmark):
        return True
    teams = entrants_in(user, benchmark) if isinstance(user, User) else ()
    barred = [bool((team.merged_into or team).disqualified_for) for team in teams]
    return bool(barred) and not any(barred)


def takes_part(user: Visitor, benchmark: Benchmark) -> bool:
    if oversees(user, benchmark):
        return True
    return isinstance(user, User) and entrants_in(user, benchmark).exists()


def may_compete(user: Visitor, benchmark: Benchmark) -> bool:
    return user.is_authenticated and role_ever_held(user, benchmark) != Role.Kind.STEWARD


def speaks_for(user: Visitor, entrant: Entrant) -> bool:
    """Return whether the user may act for a team: as a member, or as a baseline's operator."""
    if entrant.kind == Entrant.Kind.BASELINE:
        return operates(user, entrant.benchmark)
    return isinstance(user, User) and is_member(user, entrant)
