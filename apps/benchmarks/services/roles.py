from apps.accounts.models import User
from apps.benchmarks.models import Benchmark, Role
from apps.benchmarks.people import entrants_in
from apps.benchmarks.rules import role_of
from apps.benchmarks.services.entrants import competes_as_outsider, mark_operator_team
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
        teams = [each.merged_into or each for each in entrants_in(user, benchmark)]
        seats = user.seats.filter(benchmark=benchmark).select_related("entrant")
        teams += [seat.entrant for seat in seats]
        if any(kind == Role.Kind.STEWARD or competes_as_outsider(team) for team in teams):
            raise BadInput(f"{user} competes in this benchmark, so cannot be {kind.label.lower()}.")
        Role.objects.create(benchmark=benchmark, user=user, kind=kind)
        record(log, RoleGranted(kind.value, str(user.uid)), by)
        for entrant in set(teams):
            mark_operator_team(log, entrant)
