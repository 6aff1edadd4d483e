"""Finds the teams, engineers and invitations that the operator's pages list."""

from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet
from django.shortcuts import get_object_or_404

from apps.accounts.access import Visitor
from apps.accounts.models import Membership, User, fold
from apps.benchmarks.models import Benchmark, Entrant, Invite, Release
from apps.benchmarks.selectors import get_benchmark
from apps.submissions.models import Attempt


def teams_of(benchmark: Benchmark) -> QuerySet[Entrant]:
    """Return the benchmark's teams, without baselines and teams that were merged into others."""
    return benchmark.entrants.filter(merged_into=None).exclude(kind=Entrant.Kind.BASELINE)


def find_teams(benchmark: Benchmark, text: str) -> QuerySet[Entrant]:
    """Return the teams whose name, or a member's name, contains the text."""
    teams = teams_of(benchmark).order_by("team__folded_name")
    if text:
        named = Q(team__folded_name__contains=fold(text))
        found = benchmark.entrants.filter(named | Q(team__members__username__icontains=text))
        teams = teams.filter(Q(pk__in=found.values("pk")) | Q(pk__in=found.values("merged_into")))
    members = Prefetch("team__members", User.objects.only("username").order_by("username"))
    return teams.select_related("team").prefetch_related(members, "absorbed")


def find_engineers(holdout: Benchmark, text: str) -> QuerySet[Membership]:
    named = Q(team__folded_name__contains=fold(text)) | Q(user__username__icontains=text)
    found = Membership.objects.filter(named, team__entrants__benchmark=holdout)
    found = found.exclude(user__in=holdout.seats.filter(removed=True).values("user"))
    return found.select_related("user", "team").order_by("user__username", "pk")


def spent_by(release: Release, teams: list[Entrant]) -> dict[int, tuple[int, int]]:
    """Return, for each team, the attempts that it has spent and the extra slots granted to it."""
    attempts = Attempt.objects.filter(release=release, entrant__in=teams, spent_at__isnull=False)
    spent = dict(attempts.values_list("entrant").annotate(Count("pk")))
    grants = release.grants.filter(entrant__in=teams)
    granted = dict(grants.values_list("entrant").annotate(Count("pk")))
    return {team.pk: (spent.get(team.pk, 0), granted.get(team.pk, 0)) for team in teams}


def get_team(user: Visitor, slug: str, uid: UUID) -> Entrant:
    return get_object_or_404(teams_of(get_benchmark(user, slug)), uid=uid)


def get_invite(user: Visitor, slug: str, pk: int) -> Invite:
    return get_object_or_404(get_benchmark(user, slug).invites, pk=pk)
