"""Teams entering a benchmark, and the rule that one person competes in one team."""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied

from apps.accounts.models import Team, User, fold
from apps.audit.models import Log
from apps.benchmarks.admission import grounds_by_rule, use_identities
from apps.benchmarks.models import (
    Access,
    Admission,
    Benchmark,
    Entrant,
    Invite,
    Release,
    Role,
    Seat,
)
from apps.benchmarks.people import Member, entrants_named, read_members
from apps.benchmarks.selectors import acting_among
from apps.benchmarks.writing import record, record_all, writing
from emma import rules
from emma.ledger.events import Event
from emma.ledger.events.governance import AdmissionGranted, TeamEntered, TeamMarked, TeamsMerged

SHARED_TEAM = "Engineers"


def enter(user: User, benchmark: Benchmark, team_name: str = "") -> Entrant:
    """Return the entrant that the user acts for, first entering their team if it is new here.

    Only a public benchmark can be entered in this way.
    """
    own = _own_team(user, benchmark, team_name)
    _check_seat(user, own, read_members(benchmark.pk, own))
    return own if isinstance(own, Entrant) else _let_in(benchmark, own, user)


def admit(benchmark: Benchmark, team: Team, by: User | None = None) -> Entrant:
    """Enter a team that the operator has named, which admits it too."""
    return _let_in(benchmark, team, by, Admission.OPERATOR)


def enter_invited(offer: Invite, team: Team, by: User) -> Entrant:
    """Enter a team that accepted an invitation.

    A single-use invitation also admits the team. A reusable link leaves that to the admission
    rules.
    """
    ground = None if offer.reusable else Admission.INVITATION
    return _let_in(offer.benchmark, team, by, ground, has_link=offer.reusable)


def _let_in(
    benchmark: Benchmark,
    team: Team,
    by: User | None,
    ground: Admission | None = None,
    *,
    has_link: bool = False,
) -> Entrant:
    with writing(benchmark) as log:
        if entrant := benchmark.entrants.filter(team=team).first():
            return entrant.merged_into or entrant
        benchmark = Benchmark.objects.get(pk=benchmark.pk)
        members = read_members(benchmark.pk, team)
        entrant, events = _add_entrant(
            log, benchmark, team, members, benchmark.stages(), ground, has_link=has_link
        )
        record_all(log, events, by)
    return entrant


def bind_members(log: Log, entrant: Entrant) -> Entrant:
    """Record that each member competes in this team, and return the team as it is now.

    Call it under the log's lock before each action of the team. A person may have joined two teams
    before either entered. They then count for the first that acts, and the other goes on without
    them.
    """
    entrant = Entrant.objects.select_related("merged_into").get(pk=entrant.pk)
    entrant = entrant.merged_into or entrant
    _bind(log, entrant, read_members(entrant.benchmark_id, entrant))
    return entrant


def enter_and_bind(
    log: Log, user: User, release: Release, team_name: str
) -> tuple[Entrant, list[Event]]:
    """Enter the user's team in the benchmark if it is new there, and give its members their seats.

    This is `enter` and `bind_members` with fewer queries, in the caller's transaction. It returns
    the entrant and any events of its joining, which the caller must log.
    """
    benchmark = release.benchmark
    own = _own_team(user, benchmark, team_name)
    members = read_members(benchmark.pk, own)
    _check_seat(user, own, members)
    entrant, events = (
        (own, [])
        if isinstance(own, Entrant)
        else _add_entrant(log, benchmark, own, members, [release.state.stage])
    )
    _bind(log, entrant, members)
    return entrant, events


def _own_team(user: User, benchmark: Benchmark, team_name: str) -> Entrant | Team:
    """Find the user's entrant or, if they have none here, the team that may become it."""
    wanted = fold(team_name)
    if entrant := acting_among(user, benchmark, entrants_named(user, benchmark, wanted)):
        return entrant
    teams = list(user.teams.filter(folded_name=wanted) if wanted else user.teams.all())
    if not teams:
        named = f" called “{team_name}”" if wanted else ""
        raise PermissionDenied(f"You are in no team{named}. Create or join one under Teams.")
    if len(teams) > 1:
        names = ", ".join(f"“{name}”" for name in sorted(map(str, teams), key=fold))
        raise PermissionDenied(f"Say with `team` which of your teams this is for: {names}.")
    if benchmark.access != Access.PUBLIC:
        raise PermissionDenied("This benchmark is by invitation. Ask its operator to invite you.")
    return teams[0]


def _add_entrant(
    log: Log,
    benchmark: Benchmark,
    team: Team,
    members: Sequence[Member],
    stages: Sequence[rules.ReleaseStage],
    ground: Admission | None = None,
    *,
    has_link: bool = False,
) -> tuple[Entrant, list[Event]]:
    """Return the entrant that the team acts as from now on, and the events of its entry.

    A team that includes an operator is marked as the operator's.
    """
    entrant = Entrant(benchmark=benchmark, team=team, name=team.name, entered_at=log.now)
    if not benchmark.kind.has_one_team:
        if all(member.any_renamed for member in members):  # seldom, which saves a query
            _check_name(benchmark, team)
        has_operator = any(member.role == Role.Kind.OPERATOR for member in members)
        entrant.kind = Entrant.Kind.OPERATOR if has_operator else Entrant.Kind.TEAM
        entrant.admission = Admission.WAITING
        events: list[Event] = [TeamEntered(str(entrant.uid), has_operator, waiting=True)]
        ground = ground or _own_ground(benchmark, team, has_operator, has_link)
        if ground and not rules.refuse_admission(entrant.state, stages):
            entrant.admission = ground
            events.append(AdmissionGranted(str(entrant.uid), ground.value))
        entrant.save()
        use_identities(benchmark, [entrant])
        return entrant, events
    # On a hold-out every team is merged into one, so that a new team brings no extra looks.
    shared, is_new = benchmark.entrants.get_or_create(team=None, merged_into=None, name=SHARED_TEAM)
    entrant.merged_into = shared
    entrant.save()
    entered = [TeamEntered(str(each.uid)) for each in [shared] * is_new + [entrant]]
    return shared, [*entered, TeamsMerged(str(entrant.uid), str(shared.uid))]


def _check_name(benchmark: Benchmark, team: Team) -> None:
    """Refuse a team whose name another team once had here, or it would seem to have that past."""
    renamed = benchmark.entrants.filter(former_names__isnull=False)
    for former in renamed.values_list("former_names", flat=True):
        if team.folded_name in map(fold, dict(former or ())):
            raise PermissionDenied(
                f"Another team was called “{team}” in {benchmark}. Rename yours under Teams."
            )


def _own_ground(
    benchmark: Benchmark, team: Team, has_operator: bool, has_link: bool
) -> Admission | None:
    """Return the reason to admit a newly entered team at once, or None if it must wait."""
    if team.made_by_host:
        return Admission.HOST
    if has_operator:
        return Admission.OPERATOR
    return grounds_by_rule(benchmark, [team], has_link=has_link).get(team.pk)


def _check_seat(user: User, own: Entrant | Team, members: Sequence[Member]) -> None:
    """Refuse a person who was removed from the benchmark, or has competed in another team."""
    for member in members:
        if member.user != user.pk or member.seat is None:
            continue
        if member.removed:
            raise PermissionDenied("The operator has removed you from this benchmark.")
        if isinstance(own, Team) or member.seat != own.pk:
            raise PermissionDenied(
                f"{member.name} has competed here in another team, and one person is in one team "
                f"for each benchmark. Another member can act for “{own}”."
            )


def _bind(log: Log, entrant: Entrant, members: Sequence[Member]) -> None:
    if entrant.disqualified_for:
        raise PermissionDenied(f"“{entrant}” was disqualified: {entrant.disqualified_for}")
    for _, name, role, *_ in members:
        if role == Role.Kind.STEWARD:
            raise PermissionDenied(f"{name} is or was co-steward, and must leave “{entrant}”.")
        if role == Role.Kind.OPERATOR:
            mark_operator_team(log, entrant)
    Seat.objects.bulk_create(
        Seat(benchmark_id=entrant.benchmark_id, user_id=member.user, entrant=entrant)
        for member in members
        if member.seat is None
    )


def competes_as_outsider(entrant: Entrant) -> bool:
    """Return whether a team that is not the operator's has already acted here.

    Its attempts need cite no pre-registration, so it can never become the operator's team.
    """
    # Erasing an account takes its seat away, and leaves the team's work.
    traces = (entrant.seats, entrant.attempts, entrant.registrations)
    return _is_outsider(entrant) and any(each.exists() for each in traces)


def mark_operator_team(log: Log, entrant: Entrant) -> None:
    """Mark the team permanently as the operator's, since it may know what the operator knows."""
    if _is_outsider(entrant):
        entrant.kind = Entrant.Kind.OPERATOR
        entrant.save(update_fields=["kind"])
        record(log, TeamMarked(str(entrant.uid)))


def _is_outsider(entrant: Entrant) -> bool:
    """Return whether this is a competing team that is neither the operator's nor a baseline.

    A hold-out has no outsiders: its lead works with the engineers, and it has no board.
    """
    return entrant.kind == Entrant.Kind.TEAM and entrant.benchmark.kind.takes_registrations
