from django.db.models import Q

from apps.accounts.models import User
from apps.benchmarks.models import Benchmark, Role, Seat
from apps.benchmarks.people import entrants_in
from apps.benchmarks.rules import role_of
from apps.benchmarks.services.entrants import mark_operator_team
from apps.benchmarks.writing import record, writing
from emma.errors import BadInput
from emma.ledger.events.governance import RoleGranted


def grant_role(benchmark: Benchmark, user: User, kind: Role.Kind, by: User | None = None) -> None:
    with writing(benchmark) as log:
        held = role_of(user, benchmark)
        if held == kind:
            return
        if held:
            raise BadInput("The operator and the co-steward must be different people.")
        teams = entrants_in(user, benchmark)
        competed = Seat.objects.filter(Q(user=user) | Q(entrant__in=teams), benchmark=benchmark)
        if competed.exists() or (kind == Role.Kind.STEWARD and teams):
            raise BadInput(f"{user} competes in this benchmark, so cannot be {kind.label.lower()}.")
        Role.objects.create(benchmark=benchmark, user=user, kind=kind)
        record(log, RoleGranted(kind.value, str(user.uid)), by)
        for entrant in teams:
            mark_operator_team(log, entrant.merged_into or entrant)
