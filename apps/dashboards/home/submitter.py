from collections.abc import Iterator

from apps.benchmarks.models import Entrant, Release, Stage
from apps.benchmarks.selectors import current_release
from apps.dashboards.home.cards import Card, Todo, counted, page
from apps.preregistration.selectors import release_taking_registrations
from apps.submissions.models import Attempt, Status
from apps.submissions.selectors import allowance_of, attempts_of, ranking_looks_left
from emma.metrics import higher_is_better


def card(entrant: Entrant) -> Card:
    benchmark = entrant.benchmark
    release, facts = current_release(benchmark), []
    todos, links = list(_registrations(entrant)), []
    if release.stage == Stage.OPEN and not entrant.disqualified_for:
        left, looks = allowance_of(release, entrant), ranking_looks_left(release, entrant)
        limits = [("Slots today", left.slots_left), ("Budget left", left.budget_left)]
        facts = [(name, "no limit" if count is None else count) for name, count in limits]
        if release.terms.split.ranking:
            facts.append(("Ranking looks left", looks))
        todos += _attempts(release, entrant, looks)
        links.append(("Submit", page("submit", benchmark)))
    return Card(benchmark, entrant.name, list(facts), todos, links)


def _attempts(release: Release, entrant: Entrant, ranking_looks: int) -> Iterator[Todo]:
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
    best = _best(release, entrant)
    if best and not best.promoted and ranking_looks:
        text = f"{best} has your best validation score, and is not on the board."
        yield Todo(text, "Open it", best.get_absolute_url())
    if release.deadline and not own.filter(is_final=True).exists():
        yield Todo("You have not picked a final entry.", "See the default", submit)


def _best(release: Release, entrant: Entrant) -> Attempt | None:
    order = "-score" if higher_is_better(release.terms.spec) else "score"
    scored = attempts_of(release, entrant).filter(score__isnull=False)
    return scored.order_by(order, "-promoted", "pk").first()


def _registrations(entrant: Entrant) -> Iterator[Todo]:
    benchmark = entrant.benchmark
    release = None if benchmark.is_holdout else release_taking_registrations(benchmark)
    if release is None:
        return
    own = release.registrations.filter(entrant=entrant, next=None, withdrawn_at=None)
    for record in own.filter(sign_off__approved=False):
        text = f"The co-steward returned “{record.model_name}”."
        yield Todo(text, "Amend it", record.get_absolute_url(), urgent=True)
    if not own.exists():
        must = entrant.kind == Entrant.Kind.OPERATOR
        text = f"{release} has not opened yet: your team {'must' if must else 'can'} pre-register."
        yield Todo(text, "Pre-register", page("registrations", benchmark), urgent=must)
