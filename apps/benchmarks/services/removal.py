"""Ending people's access to one benchmark. What they did stays on record."""

from collections.abc import Collection

from django.db.models import Q

from apps.accounts.models import Invitation, User
from apps.accounts.services import leave_team
from apps.audit.models import Log
from apps.benchmarks.models import Access, Benchmark, Entrant, Invite
from apps.benchmarks.people import entrants_in, members_of, overseers_of
from apps.benchmarks.rules import oversees
from apps.benchmarks.writing import record, writing
from emma.errors import BadInput
from emma.ledger.events.governance import MemberJoined, MemberRemoved


def remove_engineer(benchmark: Benchmark, engineer: User, by: User) -> None:
    """Remove a person from one hold-out. They stay in a team that also takes part elsewhere."""
    if not benchmark.kind.has_one_team:
        raise BadInput("On a board, a whole team is removed or disqualified.")
    if oversees(engineer, benchmark):
        raise BadInput(f"{engineer} holds a role here. That must end first: see Roles.")
    with writing(benchmark) as log:
        if not (entered := list(entrants_in(engineer, benchmark))):
            raise BadInput(f"{engineer} does not take part in this hold-out.")
        _remove(log, entered[0], [engineer], by)
        for entrant in entered:
            if entrant.team and entrant.team.entrants.count() == 1:
                leave_team(entrant.team, engineer, by)


def remove_team(entrant: Entrant, by: User) -> None:
    """Remove every member of a team. Its scores stay, and so does its rank."""
    benchmark = entrant.benchmark
    if benchmark.access == Access.PUBLIC or benchmark.kind.has_one_team:
        raise BadInput("Only a board that is private or invite-only can remove a team.")
    with writing(benchmark) as log:
        entrant.refresh_from_db()
        members = list(members_of(entrant).exclude(pk__in=overseers_of(benchmark)))
        if not members:
            raise BadInput(f"“{entrant}” has nobody left to remove.")
        _remove(log, entrant, members, by)


def let_back_in(benchmark: Benchmark, user: User, by: User) -> bool:
    """Undo a person's removal. Return whether they had been removed."""
    with writing(benchmark) as log:
        if not (seat := benchmark.seats.filter(user=user, removed=True).first()):
            return False
        seat.removed = False
        seat.save(update_fields=["removed"])
        if entrant := entrants_in(user, benchmark).first():
            record(log, MemberJoined(str(entrant.uid), str(user.uid)), by)
        elif benchmark.kind.has_one_team:
            seat.delete()  # so that they can accept an invitation with a new team
    return True


def _remove(log: Log, entrant: Entrant, people: Collection[User], by: User) -> None:
    benchmark, acting = entrant.benchmark, entrant.merged_into or entrant
    for user in people:
        benchmark.seats.update_or_create(user=user, defaults={"entrant": acting, "removed": True})
        record(log, MemberRemoved(str(entrant.uid), str(user.uid)), by)
    # They may have any open link, and could use it from a new account.
    benchmark.invites.filter(Q(user=None) | Q(user__in=people), kind=Invite.Kind.TEAM).delete()
    Invitation.objects.filter(
        team__members__in=people, team__entrants__benchmark=benchmark
    ).delete()
