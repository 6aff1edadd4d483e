"""Teams entering a benchmark, and the rule that one person competes in one team."""

from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, Q, QuerySet, Subquery

from apps.accounts.models import Team, User, fold
from apps.audit.models import Log
from apps.benchmarks.models import Access, Benchmark, Entrant, Insider, Role, Seat
from apps.benchmarks.rules import role_ever_held
from apps.benchmarks.selectors import own_entrant
from apps.benchmarks.writing import record, writing
from emma.errors import BadInput
from emma.ledger.events.governance import TeamAdmitted, TeamMarked, TeamsMerged

SHARED_TEAM = "Engineers"


def enter(user: User, benchmark: Benchmark, team_name: str = "") -> Entrant:
    """Return the team that the user acts for. A public benchmark admits it if it is new here."""
    if entrant := None if team_name else own_entrant(user, benchmark):
        return entrant
    teams = list(user.teams.filter(folded_name=fold(team_name)) if team_name else user.teams.all())
    if not teams:
        named = f" called “{team_name}”" if team_name else ""
        raise PermissionDenied(f"You are in no team{named}. Create or join one under Teams.")
    if len(teams) > 1:
        names = ", ".join(f"“{team}”" for team in teams)
        raise PermissionDenied(f"Say with `team` which of your teams this is for: {names}.")
    if benchmark.access != Access.PUBLIC and not benchmark.entrants.filter(team=teams[0]).exists():
        raise PermissionDenied("This benchmark is by invitation. Ask its operator to admit you.")
    return admit(benchmark, teams[0], by=user)


def admit(benchmark: Benchmark, team: Team, by: User | None = None) -> Entrant:
    """Let a team take part. A team that includes an operator is marked as the operator's."""
    with writing(benchmark) as log:
        if entrant := benchmark.entrants.filter(team=team).first():
            return entrant.merged_into or entrant
        if benchmark.kind.has_one_team:
            return _join_shared_team(log, benchmark, team, by)
        operators = benchmark.insiders.filter(kind=Role.Kind.OPERATOR, user__teams=team)
        kind = Entrant.Kind.OPERATOR if operators.exists() else Entrant.Kind.TEAM
        entrant = benchmark.entrants.create(team=team, name=team.name, kind=kind)
        record(log, TeamAdmitted(str(entrant.uid), kind == Entrant.Kind.OPERATOR), by)
    return entrant


def _join_shared_team(log: Log, benchmark: Benchmark, team: Team, by: User | None) -> Entrant:
    """Merge a hold-out's new team into the shared one, so that it brings no extra looks."""
    shared, is_new = benchmark.entrants.get_or_create(team=None, merged_into=None, name=SHARED_TEAM)
    if is_new:
        record(log, TeamAdmitted(str(shared.uid)), by)
    entrant = benchmark.entrants.create(team=team, name=team.name, merged_into=shared)
    record(log, TeamAdmitted(str(entrant.uid)), by)
    record(log, TeamsMerged(str(entrant.uid), str(shared.uid)), by)
    return shared


def bind_members(log: Log, entrant: Entrant) -> Entrant:
    """Record that each member competes in this team, and return the team as it is now.

    Call it under the log's lock before each action of the team. It refuses a member who has
    competed in another team here, since a person may have joined two before either entered.
    """
    entrant = Entrant.objects.select_related("merged_into").get(pk=entrant.pk)
    entrant = entrant.merged_into or entrant
    if entrant.disqualified_for:
        raise PermissionDenied(f"“{entrant}” was disqualified: {entrant.disqualified_for}")
    for user, name, role, seat in set(_members(entrant.pk, entrant.benchmark_id)):
        if role == Role.Kind.STEWARD:
            raise PermissionDenied(f"{name} is or was co-steward, and must leave “{entrant}”.")
        if seat not in (None, entrant.pk):
            raise PermissionDenied(
                f"{name} has competed here in another team, and one person is in one team for "
                f"each benchmark. They can leave “{entrant}”, or the operator can merge the teams."
            )
        if role == Role.Kind.OPERATOR:
            mark_operator_team(log, entrant)
        if seat is None:
            Seat.objects.create(benchmark_id=entrant.benchmark_id, user_id=user, entrant=entrant)
    return entrant


def _members(entrant: int, benchmark: int) -> QuerySet[User, tuple[int, str, str, int]]:
    here = Q(benchmark=benchmark, user=OuterRef("pk"))
    teams = Entrant.objects.filter(Q(pk=entrant) | Q(merged_into=entrant)).values("team")
    return User.objects.filter(teams__in=teams).values_list(
        "pk",
        "username",
        Subquery(Insider.objects.filter(here).values("kind")),
        Subquery(Seat.objects.filter(here).values("entrant")),
    )


def check_joining(team: Team, user: User) -> None:
    """Refuse a new member who would block the team, or could read its work for a rival."""
    for entered in team.entrants.select_related("benchmark", "merged_into"):
        entrant, benchmark = entered.merged_into or entered, entered.benchmark
        role = role_ever_held(user, benchmark)
        if user.seats.filter(benchmark=benchmark).exclude(entrant=entrant).exists():
            raise BadInput(f"You have competed in {benchmark} with another team than “{team}”.")
        if role == Role.Kind.STEWARD:
            raise BadInput(f"You are or were co-steward of {benchmark}, where “{team}” competes.")
        if role and competes_as_outsider(entrant):
            raise BadInput(
                f"You have operated {benchmark}, where “{team}” competes as an outsider."
            )


def competes_as_outsider(entrant: Entrant) -> bool:
    """Return whether a team that is not the operator's has already acted here.

    Its attempts need cite no pre-registration, so it can never become the operator's team.
    """
    # Erasing an account takes its seat away, and leaves the team's work.
    traces = (entrant.seats, entrant.attempts, entrant.registrations)
    return _is_outsider(entrant) and any(each.exists() for each in traces)


def mark_operator_team(log: Log, entrant: Entrant) -> None:
    """Mark the team as the operator's for good, as it may know what the operator knows."""
    if _is_outsider(entrant):
        entrant.kind = Entrant.Kind.OPERATOR
        entrant.save(update_fields=["kind"])
        record(log, TeamMarked(str(entrant.uid)))


def _is_outsider(entrant: Entrant) -> bool:
    """A hold-out has no outsiders: its lead works with the engineers, and it has no board."""
    return entrant.kind == Entrant.Kind.TEAM and entrant.benchmark.kind.takes_registrations
