"""What waits for a co-steward or an operator, and what they have made public."""

from collections.abc import Iterable

from django.db.models import Count, Exists, F, OrderBy, OuterRef, Prefetch, Q, QuerySet

from apps.accounts.models import User
from apps.benchmarks.models import Admission, Benchmark, Entrant, Release, Role
from apps.benchmarks.rules import stewards
from apps.leaderboard.models import LeaderboardRow
from apps.leaderboard.standings import Board
from apps.preregistration.models import PreRegistration
from apps.preregistration.selectors import BEFORE_OPENING, registrations_in, stewards_of
from apps.stewardship.models import CarryOver, CorrectedTeam, Correction, Declaration, ReScoringLog
from apps.submissions.models import Appeal, Flag
from emma.errors import BadInput, Reason
from emma.ledger.entries import event_type
from emma.ledger.events.releases import SecretPublished


def flags_in(benchmark: Benchmark, reader: User) -> QuerySet[Flag]:
    """Return the flags that this reader may see: open ones first, then the newest."""
    flags = Flag.objects.filter(release__benchmark=benchmark, is_superseded=False)
    flags = flags.defer("attempt__sketch")
    flags = flags.exclude(
        kind__in=Flag.OF_NEW_TEAMS, attempt__entrant__admission__in=Admission.checked()
    )
    if not stewards(reader, benchmark):  # a flag across teams never reaches the sender
        flags = flags.filter(Q(kind=Reason.CONTEXT) | Q(attempt__entrant__kind=Entrant.Kind.TEAM))
    flags = flags.select_related("release", "attempt__entrant", "attempt__sent_as", "ruling__entry")
    return flags.prefetch_related("others").order_by(_last_if_set("resolved_at"), "-pk")


def open_flags(benchmark: Benchmark, reader: User) -> QuerySet[Flag]:
    return flags_in(benchmark, reader).filter(resolved_at=None)


def appeals_in(benchmark: Benchmark) -> QuerySet[Appeal]:
    appeals = Appeal.objects.filter(attempt__release__benchmark=benchmark)
    appeals = appeals.select_related("attempt__entrant", "attempt__sent_as", "attempt__release")
    return appeals.order_by(_last_if_set("decided_at"), "-pk")


def appeals_for_operator(benchmark: Benchmark) -> QuerySet[Appeal]:
    """Return the appeals that an operator has ruled on, or may rule on.

    They may rule on open appeals only if there is no co-steward, and never on their own team's.
    """
    theirs = Q(ruled_as=Role.Kind.OPERATOR)
    if not stewards_of(benchmark).exists():
        theirs |= Q(decision=Appeal.Decision.OPEN, attempt__entrant__kind=Entrant.Kind.TEAM)
    return appeals_in(benchmark).filter(theirs)


def open_appeals(benchmark: Benchmark) -> QuerySet[Appeal]:
    return appeals_in(benchmark).filter(decision=Appeal.Decision.OPEN)


def waiting_registrations(benchmark: Benchmark) -> QuerySet[PreRegistration]:
    """Return the undecided registrations, amended or not, of releases that have yet to open."""
    return registrations_in(benchmark).filter(
        sign_off=None, withdrawn_at=None, release__stage__in=BEFORE_OPENING
    )


def declarations_in(benchmark: Benchmark) -> QuerySet[Declaration]:
    return benchmark.declarations.select_related("steward", "entry").order_by("-pk")


def rescorings_in(benchmark: Benchmark) -> QuerySet[ReScoringLog]:
    found = ReScoringLog.objects.filter(release__benchmark=benchmark)
    return found.select_related("release", "entrant", "entry").order_by("-pk")


def releases_with_rows(benchmark: Benchmark) -> list[Release]:
    """Return the releases whose boards have rows, newest first.

    Each has `nominated`, its number of rows that are nominated for the next round of re-scoring.
    """
    found = benchmark.releases.filter(Exists(LeaderboardRow.objects.filter(release=OuterRef("pk"))))
    waiting = Count("nominations", filter=Q(nominations__waiting=True))
    return list(found.annotate(nominated=waiting).order_by("-number"))


def team_on_board(release: Release, name: str) -> Entrant:
    teams = Entrant.objects.filter(pk__in=Board(release).rows.values("entrant"))
    if team := teams.filter(name=name).first() or teams.filter(name__iexact=name).first():
        return team
    raise BadInput(f"No team called “{name}” is on the board of release {release.number}.")


def published_secrets(benchmark: Benchmark) -> dict[str, str]:
    """Read the published secrets from the log, in hexadecimal, keyed by release id."""
    events = (each.event for each in benchmark.log.entries.filter(type=event_type(SecretPublished)))
    return {event.release: event.secret for event in events if isinstance(event, SecretPublished)}


def carried_to(release: Release) -> QuerySet[CarryOver]:
    carried = CarryOver.objects.filter(attempt__release=release)
    carried = carried.select_related("attempt__entrant", "attempt__sent_as", "earlier__release")
    finals = LeaderboardRow.objects.filter(kind=LeaderboardRow.Kind.TEST)
    tests = [Prefetch(f"{side}__rows", finals, "tests") for side in ("earlier", "attempt")]
    return carried.prefetch_related(*tests).order_by("attempt__entrant__name", "pk")


def _last_if_set(moment: str) -> OrderBy:
    return F(moment).desc(nulls_first=True)


def corrections_in(
    benchmark: Benchmark, state: Correction.State = Correction.State.MADE
) -> QuerySet[Correction]:
    found = Correction.objects.filter(release__benchmark=benchmark, state=state)
    return found.select_related("release", "entry")


def corrected_results(
    correction: Correction, rows: Iterable[LeaderboardRow]
) -> list[tuple[LeaderboardRow, CorrectedTeam | None]]:
    """Pair rows of a closed board with what a later correction gave their teams."""
    shown = {row.entrant_id: row for row in rows}
    teams = correction.teams.filter(entrant__in=shown).select_related("entry")
    found = {team.entrant_id: team for team in teams}
    return [(row, found.get(team)) for team, row in shown.items()]
