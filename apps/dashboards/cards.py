"""The cards of the home page: what each benchmark needs from a person, in each of their roles."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from apps.benchmarks.models import Benchmark, Entrant, Release, Role, Stage
from apps.benchmarks.selectors import active_release, current_release
from apps.holdouts.verdicts import holdout_verdict
from apps.leaderboard.selectors import wear_of
from apps.leaderboard.standings import Board
from apps.preregistration.selectors import release_taking_registrations
from apps.stewardship import selectors as oversight
from apps.stewardship.confirming import to_confirm
from apps.stewardship.models import Correction
from apps.submissions.admission import waiting_teams, why_unranked
from apps.submissions.models import Attempt, Failure, Status
from apps.submissions.selectors import attempts_of, releases_tried
from apps.submissions.states import allowance_of, ranking_looks_left
from apps.submissions.waiting import waiting_reason
from emma.metrics import higher_is_better


@dataclass(frozen=True)
class Todo:
    text: str
    action: str
    url: str
    urgent: bool = False


@dataclass(frozen=True)
class Card:
    """One benchmark, as one role sees it."""

    benchmark: Benchmark
    subtitle: str
    facts: list[tuple[str, object]]
    todos: list[Todo]
    links: list[tuple[str, str]]


def page(name: str, benchmark: Benchmark) -> str:
    """Return the address of one of a benchmark's pages."""
    return reverse(name, args=[benchmark.slug])


def counted(count: int, noun: str, rest: str, action: str, url: str) -> Iterator[Todo]:
    """Yield a to-do such as "2 flags to look at", unless the count is zero."""
    if count:
        yield Todo(f"{count:,} {noun}{pluralize(count)} {rest}.", action, url)


_MOST_RELEASES = 3  # the submit page links to the others
_FAILURES_MATTER_FOR = timedelta(days=7)


def operator_card(role: Role, *, needs_new_rows: bool) -> Card:
    benchmark = role.benchmark
    todos = [*_operator_todos(benchmark, needs_new_rows), *_shared_todos(role, "manage")]
    return Card(benchmark, "", _facts(benchmark), todos, [("Manage", page("manage", benchmark))])


def steward_card(role: Role) -> Card:
    benchmark = role.benchmark
    todos = [*_steward_todos(role), *_shared_todos(role, "desk")]
    links = [("Steward's desk", page("desk", benchmark))]
    return Card(benchmark, "", _facts(benchmark), todos, links)


def _facts(benchmark: Benchmark) -> list[tuple[str, object]]:
    attempts = current_release(benchmark).attempts
    teams = benchmark.entrants.filter(team__isnull=False)
    if not benchmark.kind.has_one_team:  # where all are merged into one, each still counts
        teams = teams.filter(merged_into=None)
    return [
        ("Teams", teams.count()),
        ("Looks", attempts.filter(status=Status.SCORED).count()),
        ("Pending", attempts.filter(status=Status.PENDING).count()),
    ]


def _operator_todos(benchmark: Benchmark, needs_new_rows: bool) -> Iterator[Todo]:
    release, manage = active_release(benchmark), page("manage", benchmark)
    rotation = page("rotation", benchmark)
    if release.stage == Stage.SEALED and not hasattr(release, "rotation"):
        yield Todo(f"{release} is sealed, and takes no uploads yet.", "Open it", manage)
    if needs_new_rows:
        yield Todo("Rotation is due, and needs new labelled rows.", "Bring them", rotation, True)
    if benchmark.kind.has_board:
        if waiting := waiting_teams(benchmark).count():
            text = f"{waiting:,} team{pluralize(waiting, ' waits,s wait')} for admission."
            is_urgent = release.stage == Stage.OPEN and release.deadline is not None
            text += " After the deadline it is too late for a test score." * is_urgent
            yield Todo(text, "Admit", page("manage_admission", benchmark), is_urgent)
        if release.stage == Stage.OPEN and wear_of(release).advice == "rotate":
            yield Todo(f"{release} is worn by the looks taken at it.", "Rotate", rotation, True)
        if not (release.is_closed or benchmark.roles.filter(kind=Role.Kind.STEWARD).exists()):
            text = "There is no co-steward to sign off pre-registrations."
            yield Todo(text, "Invite one", page("manage_people", benchmark))
    appeals = oversight.appeals_for_operator(benchmark).filter(decided_at=None).count()
    yield from counted(appeals, "appeal", "to rule on", "Read", page("manage_appeals", benchmark))
    since = timezone.now() - _FAILURES_MATTER_FOR
    failures = Failure.objects.filter(release__benchmark=benchmark, at__gt=since).count()
    yield from counted(failures, "job", "failed this week", "See why", page("queue", benchmark))


def _steward_todos(role: Role) -> Iterator[Todo]:
    benchmark = role.benchmark
    if not oversight.declarations_in(benchmark).filter(steward=role.user_id).exists():
        text = "You have made no conflict-of-interest statement."
        yield Todo(text, "Make it", page("desk", benchmark))
    waiting = oversight.waiting_registrations(benchmark).count()
    url = page("desk_registrations", benchmark)
    yield from counted(waiting, "pre-registration", "to sign off", "Read", url)
    appeals = oversight.open_appeals(benchmark).count()
    yield from counted(appeals, "appeal", "to rule on", "Read", page("desk_appeals", benchmark))
    corrections = oversight.corrections_in(benchmark, Correction.State.WAITING).count()
    url = page("desk_corrections", benchmark)
    yield from counted(corrections, "correction", "of the labels to decide on", "Read", url)
    asked, url = len(to_confirm(benchmark)), page("desk", benchmark)
    yield from counted(asked, "decision", "to confirm on your machine", "See which", url)


def _shared_todos(role: Role, own_page: str) -> Iterator[Todo]:
    benchmark = role.benchmark
    if reason := waiting_reason(active_release(benchmark)):
        yield Todo(reason, "Details", page(own_page, benchmark), urgent=True)
    yield from _verdict(current_release(benchmark))
    yield from _disputes(current_release(benchmark))
    flags = oversight.open_flags(benchmark, role.user).count()
    yield from counted(flags, "flag", "to look at", "Review", page("flags", benchmark))


def _verdict(release: Release) -> Iterator[Todo]:
    if release.benchmark.kind.gives_verdict and (verdict := holdout_verdict(release)).summary:
        url = page("holdout", release.benchmark)
        yield Todo(verdict.summary, "See the outcome", url, urgent=not verdict.ship)


def _disputes(release: Release, **only: Entrant) -> Iterator[Todo]:
    count = Board(release).rows.filter(unranked=True, disputed=True, **only).count()
    url = page("rescoring", release.benchmark) + "?mismatches"
    yield from counted(count, "disputed score", "with no rank", "See why", url)


def submitter_card(entrant: Entrant) -> Card:
    benchmark = entrant.benchmark
    release, facts = current_release(benchmark), []
    todos, links = [*_registration_todos(entrant), *_disputes(release, entrant=entrant)], []
    todos += _verdict(release)
    if release.stage == Stage.OPEN and not entrant.disqualified_for:
        left, looks = allowance_of(release, entrant), ranking_looks_left(release, entrant)
        limits = [("Slots today", left.slots_left), ("Budget left", left.budget_left)]
        facts = [(name, "no limit" if count is None else count) for name, count in limits]
        if release.terms.split.ranking and entrant.is_admitted:
            facts.append(("Ranking looks left", looks))
        if notice := why_unranked(entrant):
            todos.append(Todo(notice, "Your attempts", page("submit", benchmark)))
        todos += _attempt_todos(release, entrant, looks)
        links.append(("Submit", page("submit", benchmark)))
    for appeal in oversight.open_appeals(benchmark).filter(attempt__entrant=entrant):
        text = f"Your appeal on {str(appeal.attempt).lower()} waits for a ruling."
        todos.append(Todo(text, "Read it", appeal.attempt.get_absolute_url()))
    tried = releases_tried(entrant)
    closed = benchmark.releases.filter(number__in=tried, closed_at__isnull=False)
    if benchmark.kind.has_board and (last := closed.order_by("number").last()):
        todos += _result(last, entrant)
    for number in tried[:_MOST_RELEASES]:
        if number != release.number or not links:
            url = reverse("submit", args=[benchmark.slug], query={"release": number})
            links.append((f"Attempts on release {number}", url))
    return Card(benchmark, entrant.name, list(facts), todos, links)


def _result(release: Release, entrant: Entrant) -> Iterator[Todo]:
    board = Board(release)
    if (standing := board.standing_of(entrant)) and (figure := standing.figure):
        ranked = board.rows.filter(unranked=False).count()
        place = f"rank {standing.rank:,} of {ranked:,}" if standing.rank else "no rank"
        score = f"{release.reserve_title.lower()} is {figure.score_text} {figure.interval_text}"
        url = reverse("release_board", args=[release.benchmark.slug, release.number])
        yield Todo(f"{release} has closed. Your {score}, with {place}.", "See the board", url)


def _attempt_todos(release: Release, entrant: Entrant, ranking_looks: int) -> Iterator[Todo]:
    own, submit = attempts_of(release, entrant), page("submit", release.benchmark)
    latest = own.last()
    if latest is None:
        yield Todo("Your team has sent nothing to this release.", "Submit", submit)
        return
    if latest.status in (Status.REFUSED, Status.FAILED):
        text = f"{latest} {'failed' if latest.status == Status.FAILED else 'was refused'}."
        yield Todo(text, "See why", latest.get_absolute_url(), urgent=True)
    pending = own.filter(status=Status.PENDING).count()
    yield from counted(pending, "attempt", "waiting to be scored", "Follow", submit)
    best = _best_attempt(release, entrant)
    if best and not best.promoted and ranking_looks:
        text = f"{best} has your best validation score, and is not on the board."
        yield Todo(text, "Open it", best.get_absolute_url())
    if release.deadline and not own.filter(is_final=True).exists():
        yield Todo("You have not picked a final entry.", "See the default", submit)


def _best_attempt(release: Release, entrant: Entrant) -> Attempt | None:
    order = "-score" if higher_is_better(release.terms.spec) else "score"
    scored = attempts_of(release, entrant).filter(score__isnull=False)
    return scored.order_by(order, "-promoted", "pk").first()


def _registration_todos(entrant: Entrant) -> Iterator[Todo]:
    benchmark = entrant.benchmark
    if not benchmark.kind.takes_registrations:
        return
    if (release := release_taking_registrations(benchmark)) is None:
        return
    own = release.registrations.filter(entrant=entrant, next=None, withdrawn_at=None)
    for record in own.filter(sign_off__approved=False):
        text = f"The co-steward returned “{record.model_name}”."
        yield Todo(text, "Amend it", record.get_absolute_url(), urgent=True)
    if not own.exists():
        must = entrant.kind == Entrant.Kind.OPERATOR
        text = f"{release} has not opened yet: your team {'must' if must else 'can'} pre-register."
        yield Todo(text, "Pre-register", page("registrations", benchmark), urgent=must)
