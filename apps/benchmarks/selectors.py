"""Finds benchmarks, releases and invitations. One that a user may not see gives them a 404."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.accounts.selectors import digest
from apps.audit.models import Entry
from apps.benchmarks.models import Access, Benchmark, Entrant, Invite, Release, Role, Seat
from apps.benchmarks.people import entrants_in, entrants_of
from apps.benchmarks.rules import may_see
from emma.errors import BadInput
from emma.ledger.entries import event_type
from emma.ledger.events.governance import TeamsMerged


def without_operator() -> QuerySet[Benchmark]:
    """Return the listed, non-private benchmarks that have no operator, as after `emma create`."""
    listed = Benchmark.objects.filter(is_holdout=False, archived=False)
    return listed.exclude(access=Access.PRIVATE).exclude(roles__kind=Role.Kind.OPERATOR)


def visible_benchmarks(user: Visitor) -> QuerySet[Benchmark]:
    visible = ~Q(access=Access.PRIVATE)
    if isinstance(user, User):
        visible |= Q(pk__in=Role.objects.filter(user=user).values("benchmark"))
        visible |= Q(pk__in=entrants_of(user).values("benchmark"))
    return Benchmark.objects.filter(visible)


def ensure_visible(user: Visitor, benchmark: Benchmark) -> None:
    if not may_see(user, benchmark):
        raise Http404


def get_benchmark(user: Visitor, slug: str) -> Benchmark:
    """Load a benchmark, its current release and its log's head in one consistent query."""
    benchmark = get_object_or_404(Benchmark.objects.select_related("current", "log"), slug=slug)
    ensure_visible(user, benchmark)
    return benchmark


def benchmark_named(slug: str) -> Benchmark:
    """Find a benchmark for the command line, which may see all of them."""
    if benchmark := Benchmark.objects.filter(slug=slug).first():
        return benchmark
    raise BadInput(f"There is no benchmark called “{slug}”.")


def get_release(user: Visitor, slug: str, number: int | None = None) -> Release:
    return release_numbered(get_benchmark(user, slug), number)


def release_numbered(benchmark: Benchmark, number: int | str | None) -> Release:
    """Return the release with this number, or the current one if no number is given."""
    current = current_release(benchmark)
    if number in (None, "", current.number):
        return current
    try:
        return get_object_or_404(benchmark.releases, number=number)
    except ValueError:
        raise BadInput("`release` is a release's number, such as 1.") from None


def current_release(benchmark: Benchmark) -> Release:
    release = benchmark.current
    assert release is not None  # set in the transaction that creates the benchmark
    release.benchmark = benchmark
    return release


def active_release(benchmark: Benchmark) -> Release:
    """Return the current release or, once that has closed, the next one if there is one."""
    current = current_release(benchmark)
    later = benchmark.releases.filter(number__gt=current.number)
    return (later.last() if current.is_closed else None) or current


def own_entrant(user: Visitor, benchmark: Benchmark) -> Entrant | None:
    """Return the team that the user acts for here, or None unless there is exactly one."""
    if not isinstance(user, User):
        return None
    return acting_among(user, benchmark, entrants_in(user, benchmark))


def acting_among(user: User, benchmark: Benchmark, own: Iterable[Entrant]) -> Entrant | None:
    """As `own_entrant`, for a caller that has read the user's teams here already."""
    teams = {entrant.merged_into or entrant for entrant in own}
    if len(teams) > 1:
        seats = Seat.objects.filter(benchmark=benchmark, user=user)
        teams &= {seat.entrant for seat in seats.select_related("entrant")}
    return teams.pop() if len(teams) == 1 else None


def merges_in(benchmark: Benchmark) -> list[tuple[Entry, TeamsMerged]]:
    """Return the log's merges, oldest first. Sorting them in SQL would scan the whole log."""
    found = Entry.objects.filter(log=benchmark.log_id, type=event_type(TeamsMerged))
    in_order = sorted(found, key=lambda entry: entry.index)
    return [(entry, merge) for entry in in_order if isinstance(merge := entry.event, TeamsMerged)]


def get_role(user: Visitor, slug: str, uid: UUID) -> Role:
    return get_object_or_404(get_benchmark(user, slug).roles, user__uid=uid)


def open_invites() -> QuerySet[Invite]:
    invites = Invite.objects.filter(expires_at__gt=timezone.now()).order_by("pk")
    return invites.select_related("benchmark", "user", "invited_by")


def invitations_for(user: User) -> QuerySet[Invite]:
    return open_invites().filter(user=user)


def is_open_invitation(path: str) -> bool:
    """Return whether this is the link of an operator's invitation that anyone may still use."""
    key = path.rstrip("/").rpartition("/")[2]
    return open_invites().filter(user=None, key=digest(key)).exists()


def invite_with(user: User, key: str) -> Invite | None:
    return open_invites().filter(Q(user=user, key=key) | Q(user=None, key=digest(key))).first()
