"""A hold-out's pages. The lead and the engineers read the same record."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from apps.accounts.access import allow, user_of
from apps.accounts.problems import problems_to
from apps.benchmarks.models import Release
from apps.benchmarks.selectors import own_entrant
from apps.holdouts import looks, services
from apps.holdouts.forms import DecisionForm
from apps.holdouts.selectors import get_holdout, get_look, leads, takes_part
from apps.holdouts.verdicts import follows_the_look, holdout_verdict
from apps.leaderboard.models import Attempt
from apps.leaderboard.spreadsheet import csv_response
from apps.submissions.selectors import allowance_of

LOOKS_ON_A_PAGE = 50


@allow(takes_part, on=get_holdout)
@require_safe
def holdout(request: HttpRequest, release: Release) -> HttpResponse:
    benchmark, verdict = release.benchmark, holdout_verdict(release)
    page, earlier = (
        Paginator(rows, LOOKS_ON_A_PAGE).get_page(request.GET.get(name))
        for name, rows in [
            ("page", looks.spent_attempts(release)),
            ("earlier", looks.earlier_looks(release)),
        ]
    )
    context = {
        "benchmark": benchmark,
        "release": release,
        "releases": benchmark.releases.filter(sealed__isnull=False).defer("sealed", "files"),
        "verdict": verdict,
        "follows_the_look": follows_the_look(release),
        "budget_left": allowance_of(release, verdict.team).budget_left,
        "granted": release.grants.count(),
        "page": page,
        "looks": looks.as_looks(release, list(page)),
        "earlier": earlier,
        "leads": leads(request.user, release),
        "submits": own_entrant(request.user, benchmark) is not None,
    }
    return render(request, "holdouts/holdout.html", context)


@allow(takes_part, on=get_holdout)
@require_safe
def export(request: HttpRequest, release: Release) -> HttpResponse:
    name = f"{release.benchmark.slug}-release-{release.number}-looks.csv"
    return csv_response(name, looks.COLUMNS, looks.exported(holdout_verdict(release)))


@allow(leads, on=get_holdout)
@require_POST
def decide(request: HttpRequest, release: Release) -> HttpResponse:
    with problems_to(request):
        services.decide(release, request.POST.get("final", ""), user_of(request))
    return _back(release)


@allow(takes_part, on=get_look)
@require_POST
def add_decision(request: HttpRequest, attempt: Attempt) -> HttpResponse:
    form = DecisionForm(request.POST)
    if form.is_valid():
        services.add_decision(attempt, form.cleaned_data["text"], user_of(request))
        messages.success(request, f"The decision is on record for attempt {attempt.number}.")
    else:
        messages.error(request, f"The decision was not added. {form.errors['text'][0]}")
    return _back(attempt.release)


def _back(release: Release) -> HttpResponse:
    if release.pk == release.benchmark.current_id:
        return redirect("holdout", release.benchmark.slug)
    return redirect("holdout", release.benchmark.slug, release.number)
