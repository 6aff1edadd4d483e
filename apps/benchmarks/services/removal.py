"""Taking a person out of a private hold-out, as when they leave the company."""

from django.db.models import Q

from apps.accounts.models import Team, User
from apps.accounts.services import leave_team
from apps.benchmarks.models import Benchmark, Invite, Role
from apps.benchmarks.people import entrants_of
from apps.benchmarks.rules import oversees
from apps.benchmarks.writing import record_change, writing
from emma.errors import BadInput


def remove_engineer(benchmark: Benchmark, engineer: User, by: User) -> list[Team]:
    """Remove a person, and return the teams that had to leave the hold-out with them.

    Their looks stay on record. The lead may not change a team that also takes part in someone
    else's benchmark, so such a team keeps its members and loses this hold-out.
    """
    if not benchmark.kind.has_one_team:
        raise BadInput("On a board, a team is disqualified, with a reason that readers see.")
    if oversees(engineer, benchmark):
        raise BadInput(f"{engineer} holds a role here. That must end first: see Roles.")
    led = Role.objects.filter(user=by, kind=Role.Kind.OPERATOR).values("benchmark")
    dropped = []
    with writing(benchmark) as log:
        teams = list(
            Team.objects.filter(entrants__in=entrants_of(engineer).filter(benchmark=benchmark))
        )
        if not teams:
            raise BadInput(f"{engineer} does not take part in this hold-out.")
        benchmark.seats.filter(user=engineer).delete()  # a seat would bar them if invited again
        for team in teams:
            if team.entrants.exclude(benchmark__in=led).exists():
                benchmark.seats.filter(user__teams=team).delete()
                benchmark.entrants.filter(team=team).update(team=None)
                dropped.append(team)
            else:
                leave_team(team, engineer)
                team.invitations.all().delete()
        # Withdraw every invitation link that the engineer could use to come back.
        benchmark.invites.filter(Q(user=None) | Q(user=engineer), kind=Invite.Kind.TEAM).delete()
        record_change(log, {"engineers": ["removed", str(engineer.uid)]}, by)
    return dropped
