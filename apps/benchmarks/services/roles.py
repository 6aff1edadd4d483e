"""Gives and ends roles.

A former operator or co-steward may have seen the labels, so a role's restrictions still apply after
it ends.
"""

from django.core.exceptions import PermissionDenied
from django.db.models import Q

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.models import Benchmark, Custody, Role, Stage
from apps.benchmarks.people import entrants_in, overseers_of
from apps.benchmarks.rules import may_remove, role_ever_held, role_of
from apps.benchmarks.services.entrants import competes_as_outsider, mark_operator_team
from apps.benchmarks.writing import record, writing
from emma.errors import BadInput
from emma.ledger.events.governance import RoleGranted, RoleRemoved

_NEEDS_ITS_CUSTODIAN = (Stage.SEALED, Stage.OPENING, Stage.OPEN, Stage.CLOSING)


def grant_role(benchmark: Benchmark, user: User, kind: Role.Kind, by: User | None = None) -> None:
    with writing(benchmark) as log:
        if role_of(user, benchmark) == kind:
            return
        if role_ever_held(user, benchmark) not in (None, kind):
            raise BadInput("The operator and the co-steward must be different people, for good.")
        teams = [each.merged_into or each for each in entrants_in(user, benchmark)]
        seats = user.seats.filter(benchmark=benchmark).select_related("entrant")
        teams += [seat.entrant for seat in seats]
        if any(kind == Role.Kind.STEWARD or competes_as_outsider(team) for team in teams):
            raise BadInput(f"{user} competes in this benchmark, so cannot be {kind.label.lower()}.")
        Role.objects.create(benchmark=benchmark, user=user, kind=kind)
        benchmark.insiders.get_or_create(user=user, kind=kind)
        record(log, RoleGranted(kind.value, str(user.uid)), by)
        for entrant in set(teams):
            mark_operator_team(log, entrant)


def remove_role(benchmark: Benchmark, holder: User, by: User | None = None) -> Role:
    """End a person's role.

    `by` is None for the command line, which may remove a co-steward whose account is lost or
    stolen.
    """
    with writing(benchmark) as log:
        if not (role := benchmark.roles.filter(user=holder).first()):
            raise BadInput(f"{holder} has no role in {benchmark}.")
        if by and not may_remove(by, role):
            raise PermissionDenied
        if obstacle := why_it_must_stay(role, by):
            raise BadInput(obstacle)
        context = {"benchmark": benchmark, "holder": holder, "by": by, "title": role.title}
        mail.send(overseers_of(benchmark), "benchmarks/role_removed.txt", context)
        end_role(log, role, by)
    return role


def why_it_must_stay(role: Role, by: User | None) -> str | None:
    """Return why the role cannot end now, or None if it can."""
    benchmark = role.benchmark
    if benchmark.roles.filter(kind=role.kind).exclude(pk=role.pk).exists():
        return None
    if role.kind == Role.Kind.OPERATOR:
        return f"{role.user} is the only operator. Another must take that role first."
    held = benchmark.releases.filter(custody=Custody.STEWARD, stage__in=_NEEDS_ITS_CUSTODIAN)
    if by and (release := held.first()):
        return (
            f"{release} is in your custody, and could be neither scored nor closed without you. "
            "Hand it over to another co-steward first, or wait until it has closed."
        )
    return None


def roles_for(user: User, benchmark: Benchmark) -> list[tuple[Role, bool]]:
    """Return each role, with whether this user could end it now."""
    roles = benchmark.roles.select_related("user").order_by("kind", "pk")
    return [(role, may_remove(user, role) and not why_it_must_stay(role, user)) for role in roles]


def end_role(log: Log, role: Role, by: User | None) -> None:
    """Delete the role, and the holder's invitations, through which they could regain it."""
    role.benchmark.invites.filter(Q(invited_by=role.user) | Q(user=role.user)).delete()
    record(log, RoleRemoved(role.kind, str(role.user.uid)), by)
    role.delete()
