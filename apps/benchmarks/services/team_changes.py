"""Checks and logs a change to a team's members or name, in each benchmark that it has entered."""

from apps.accounts.models import Team, User, fold
from apps.accounts.rules import is_member
from apps.audit import services as audit
from apps.audit.models import Log
from apps.benchmarks.admission import use_identities
from apps.benchmarks.models import Entrant, Role
from apps.benchmarks.people import is_removed
from apps.benchmarks.rules import role_ever_held
from apps.benchmarks.services.entrants import competes_as_outsider
from apps.benchmarks.writing import next_digest, record
from emma.errors import BadInput
from emma.ledger.events.governance import MemberJoined, MemberLeft, TeamRenamed
from emma.values import to_json


def join(team: Team, user: User, invited_by: User) -> None:
    entered = _lock(team)
    if is_member(user, team):
        return
    for log, entrant in entered:
        _check_joining(entrant, user, invited_by)
        acting = entrant.merged_into or entrant
        if acting.seats.exists():  # they can read its work from now on
            user.seats.get_or_create(benchmark=entrant.benchmark, defaults={"entrant": acting})
        record(log, MemberJoined(str(entrant.uid), str(user.uid)), invited_by)


def share_admission(team: Team) -> None:
    """Mark an admitted team's members as admitted, so no rule admits them again with a new team."""
    for entrant in team.entrants.select_related("benchmark", "merged_into", "team"):
        use_identities(entrant.benchmark, [entrant])


def leave(team: Team, user: User, by: User) -> None:
    entered = _lock(team)
    if not is_member(user, team):
        return
    if entered and by == user and not team.memberships.exclude(user=user).exists():
        raise BadInput(
            f"You are the last member of “{team}”, which has entered a benchmark. Nobody could "
            "let you back in, so invite someone else before you leave."
        )
    share_admission(team)  # for an address that was verified since they joined
    for log, entrant in entered:
        record(log, MemberLeft(str(entrant.uid), str(user.uid)), by)


def rename(team: Team, name: str, by: User) -> None:
    """Log the team's new name in each of its benchmarks. Its past work keeps the old name."""
    for log, entrant in _lock(team):
        if entrant.name == name:
            continue
        if fold(name) in _names_used_by_others(entrant):
            raise BadInput(f"Another team is or was called “{name}” in {entrant.benchmark}.")
        record(log, TeamRenamed(str(entrant.uid), next_digest(log, name)), by)
        entrant.former_names = [*(entrant.former_names or []), to_json([entrant.name, log.now])]
        entrant.name = name
        entrant.save(update_fields=["name", "former_names"])


def _lock(team: Team) -> list[tuple[Log, Entrant]]:
    """Lock the team's benchmarks, always in one order, and read its entrants under those locks."""
    ids = team.entrants.order_by("benchmark__log").values_list("benchmark__log", flat=True)
    logs = {pk: audit.lock(pk) for pk in ids}
    entrants = team.entrants.filter(benchmark__log__in=logs)
    found = entrants.select_related("benchmark", "merged_into")
    return [(logs[entrant.benchmark.log_id], entrant) for entrant in found]


def _check_joining(entered: Entrant, user: User, invited_by: User) -> None:
    """Refuse a new member who must stay out, or could read the team's work for a rival."""
    entrant, benchmark, team = entered.merged_into or entered, entered.benchmark, entered.team
    role = role_ever_held(user, benchmark)
    if is_removed(user, benchmark):
        raise BadInput(f"You were removed from {benchmark}. Only its operator can let you back in.")
    if is_removed(invited_by, benchmark):
        raise BadInput(f"{invited_by} can no longer add people to “{team}”. Ask another member.")
    if user.seats.filter(benchmark=benchmark).exclude(entrant=entrant).exists():
        raise BadInput(f"You have competed in {benchmark} with another team than “{team}”.")
    if role == Role.Kind.STEWARD:
        raise BadInput(f"You are or were co-steward of {benchmark}, where “{team}” competes.")
    if role and competes_as_outsider(entrant):
        raise BadInput(f"You have operated {benchmark}, where “{team}” competes as an outsider.")


def _names_used_by_others(entrant: Entrant) -> set[str]:
    others = entrant.benchmark.entrants.exclude(pk=entrant.pk).values_list("name", "former_names")
    return {fold(each) for now, former in others for each in (now, *dict(former or ()))}
