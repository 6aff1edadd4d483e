"""The submit page. It works without JavaScript; with it, only parts of the page are reloaded."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from apps.accounts.access import allow, received_at, user_of
from apps.accounts.models import User
from apps.benchmarks.models import Benchmark, Entrant, Provenance, Release, Role
from apps.benchmarks.rules import may_compete, role_ever_held
from apps.benchmarks.selectors import get_benchmark, release_numbered
from apps.preregistration.selectors import acting_team, citable, release_taking_registrations
from apps.submissions import services
from apps.submissions.forms import UploadForm, uploaded
from apps.submissions.models import Attempt, Status
from apps.submissions.selectors import history, releases_tried
from apps.submissions.server import Accepted, ScoringServer
from apps.submissions.states import allowance_of, why_not_late
from apps.submissions.views.shown import awaited, choices_of, shown
from emma.custody.statements import SAMPLE_FILE
from emma.errors import BadInput, Reason, Refusal
from emma.formats.limits import MAX_UPLOAD_BYTES
from emma.models.signature import SIGNATURE_FILE

_PAGE_SIZE = 20


@dataclass(frozen=True)
class Answer:
    """What the page says after a free check or a refused upload."""

    title: str
    problems: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # of which the sender is to choose one
    read_as: str = ""
    output: str = ""  # what code printed in its practice run

    @property
    def says_it_was_free(self) -> bool:
        return any(problem.endswith("No attempt was spent.") for problem in self.problems)


@allow(may_compete, on=get_benchmark)
@never_cache
def submit(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    number = request.POST.get("release") or request.GET.get("release", "")
    user, release = (
        user_of(request),
        release_numbered(benchmark, number if number.isdecimal() else ""),
    )
    answer = _act(request, user, release) if request.method == "POST" else None
    if isinstance(answer, Accepted):
        query = {"again" if answer.is_repeat else "sent": str(answer.attempt.uid)}
        query |= {"release": str(release.number)} if answer.attempt.late else {}
        return redirect(reverse("submit", args=[benchmark.slug], query=query))

    side = acting_team(user, benchmark, request.POST.get("team") or request.GET.get("team", ""))
    entrant = side.entrant
    fenced = benchmark.kind.takes_registrations and (
        role_ever_held(user, benchmark) == Role.Kind.OPERATOR
    )
    must_cite = fenced or bool(entrant and entrant.kind == Entrant.Kind.OPERATOR)
    # Read first: the page stops asking once no attempt waits, so all else must be at least as new.
    attempts = _attempts(request, release, entrant)
    registrations = citable(release, entrant)
    typed = request.POST.dict() if answer else _last_provenance(entrant)
    context = {
        "benchmark": benchmark,
        "release": release,
        "side": side,
        "answer": answer,
        "form": UploadForm(benchmark, registrations, must_cite=must_cite, initial=typed),
        "lacks_registration": must_cite and not registrations,
        "allowance": allowance_of(release, entrant),
        "upcoming": release_taking_registrations(benchmark),
        "sample": SIGNATURE_FILE if release.sealed and release.takes_models else SAMPLE_FILE,
        "column": request.POST.get("prediction_column", ""),
        "no_late": (no_late := why_not_late(release)),
        "takes_late": not (no_late or (entrant and entrant.disqualified_for)),
        "late_releases": benchmark.releases.filter(late_scoring=True, number__lt=release.number),
        "most_bytes": MAX_UPLOAD_BYTES,
    }
    context |= choices_of(release, entrant) | attempts
    return render(request, "submissions/submit.html", context)


def _act(request: HttpRequest, user: User, release: Release) -> Accepted | Answer:
    checking = request.POST.get("do") == "check"
    title = "The check found problems" if checking else "The upload was refused"
    try:
        file = uploaded(request.FILES, "Choose a file first.")
        outcome = (
            ScoringServer(release).check(file, request.POST, user)
            if checking
            else services.send(user, release.benchmark, file, request.POST, received_at(request))
        )
    except (BadInput, PermissionDenied) as error:
        return Answer(title, (str(error),))
    if isinstance(outcome, Refusal):
        columns = tuple(name for problem in outcome.problems for name in problem.choices)
        problems = _problems(outcome, request, release.benchmark)
        return Answer(title, problems, columns, output=str(outcome.evidence.get("output", "")))
    if isinstance(outcome, Accepted):
        return outcome
    return Answer("The file passes the check", read_as=outcome.read_as, output=outcome.output)


def _problems(refusal: Refusal, request: HttpRequest, benchmark: Benchmark) -> tuple[str, ...]:
    if refusal.reason is Reason.PROVENANCE:  # by the labels on the page, not the API's names
        form = UploadForm(benchmark, (), request.POST)
        return tuple(f"{field.label}: {error}" for field in form for error in field.errors)
    return tuple(map(str, refusal.problems)) or (refusal.detail,)


def _last_provenance(entrant: Entrant | None) -> dict[str, Any]:
    own = Attempt.objects.filter(entrant=entrant).order_by("-pk")
    return own.values(*Provenance.values).first() or {}


def _attempts(request: HttpRequest, release: Release, entrant: Entrant | None) -> dict[str, Any]:
    own = history(release, entrant)
    page = Paginator(own, _PAGE_SIZE).get_page(request.GET.get("page"))
    sent = []
    with suppress(ValueError):
        uid = UUID(request.GET.get("sent") or request.GET.get("again", ""))
        sent = shown(list(own.filter(uid=uid)))
    rows = shown(list(page))
    figures = {row.kind: row for row in release.rows.filter(entrant=entrant)}
    return {
        "page": page,
        "rows": rows,
        "other_releases": [n for n in releases_tried(entrant) if n != release.number],
        "sent": sent[0] if sent else None,
        "awaited": awaited([*sent, *rows]),
        "is_first": not own.filter(status__in=[Status.SCORED, Status.PENDING]).exists(),
        "board_row": figures.get("board"),
        "test_row": figures.get("test"),
    }
