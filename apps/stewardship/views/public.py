"""The public pages on re-scoring and rotation, and the page to carry a model over."""

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.access import allow, anyone, user_of
from apps.accounts.forms import problems_to
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.selectors import current_release, get_benchmark, own_entrant, release_numbered
from apps.leaderboard.selectors import get_ranked
from apps.leaderboard.standings import Board
from apps.preregistration.selectors import citable, stewards_of
from apps.stewardship import carried_models, selectors
from apps.stewardship.forms import CarryOverForm, NominationForm
from apps.stewardship.models import Nomination, Schedule
from apps.stewardship.opening import why_overdue
from apps.stewardship.rescoring import DAILY_NOMINATIONS, nominate
from apps.stewardship.schedule import window_start
from apps.stewardship.views.desk import page_of
from apps.submissions.models import Attempt, Status
from apps.submissions.rules import owns
from apps.submissions.selectors import get_attempt
from apps.submissions.states import allowance_of
from emma.errors import Refusal

_NAMES_SUGGESTED = 200
_MODELS_OFFERED = 10


@allow(anyone, on=get_benchmark)
def rescoring(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    if request.method == "POST" and not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    releases = selectors.releases_with_rows(benchmark)
    initial = {"release": releases[0].number if releases else None}
    form = NominationForm(request.POST or None, releases=releases, initial=initial)
    if form.is_valid():
        with problems_to(form):
            release = release_numbered(benchmark, form.cleaned_data["release"])
            team = selectors.team_on_board(release, form.cleaned_data["team"])
            nominate(release, team, user_of(request))
            messages.success(request, f"“{team}” is in the co-steward's next round.")
            return redirect("rescoring", benchmark.slug)
    results = selectors.rescorings_in(benchmark)
    mismatches = results.filter(matches=False)
    only_mismatches = "mismatches" in request.GET and mismatches.exists()
    nominated = Nomination.objects.filter(release__benchmark=benchmark, waiting=True)
    rows = Board(releases[0] if releases else current_release(benchmark)).rows
    context = {
        "benchmark": benchmark,
        "page": page_of(request, mismatches if only_mismatches else results),
        "mismatches": mismatches.count(),
        "waiting": results.filter(entry=None).count(),
        "only_mismatches": only_mismatches,
        "declarations": selectors.declarations_in(benchmark),
        "has_steward": stewards_of(benchmark).exists(),
        "nominated": nominated.count(),
        "daily_nominations": DAILY_NOMINATIONS,
        "form": form if releases else None,
        "names": rows.values_list("entrant__name", flat=True)[:_NAMES_SUGGESTED],
    }
    return render(request, "stewardship/rescoring.html", context)


@allow(anyone, on=get_benchmark)
def releases(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    current, secrets = current_release(benchmark), selectors.published_secrets(benchmark)
    page = page_of(request, benchmark.releases.select_related("rotation"))
    schedule = Schedule.objects.filter(benchmark=benchmark).first()
    team, own_models = own_entrant(request.user, benchmark), Attempt.objects.none()
    if team and current.opened_at and current.takes_models and not current.is_closed:
        past = team.attempts.filter(release__number__lt=current.number, status=Status.SCORED)
        own_models = past.exclude(carried_on__attempt__release=current).select_related("release")
    context = {
        "benchmark": benchmark,
        "page": page,
        "releases": [(release, secrets.get(str(release.uid))) for release in page],
        "overdue": why_overdue(benchmark.releases.latest("number")),
        "schedule": schedule,
        "window_start": schedule and window_start(schedule),
        "own_models": own_models.order_by("-release", "-is_final", "-promoted", "-pk")[
            :_MODELS_OFFERED
        ],
    }
    return render(request, "stewardship/releases.html", context)


@allow(anyone, on=get_ranked)
def carried(request: HttpRequest, release: Release) -> HttpResponse:
    page = page_of(request, selectors.carried_to(release))
    context = {"benchmark": release.benchmark, "release": release, "page": page}
    return render(request, "stewardship/carried.html", context)


@allow(owns, on=get_attempt)
def carry_over(request: HttpRequest, earlier: Attempt) -> HttpResponse:
    benchmark = earlier.release.benchmark
    current, team = current_release(benchmark), earlier.entrant.merged_into or earlier.entrant
    form = CarryOverForm(citable(current, team), request.POST if request.method == "POST" else None)
    if form.is_valid():
        cited = form.cleaned_data.get("pre_registration_id", "")
        outcome = carried_models.carry_over(earlier, user_of(request), cited)
        if not isinstance(outcome, Refusal):
            if outcome.is_repeat:
                messages.info(request, "This model is on the release already. Nothing was spent.")
            return redirect(outcome.attempt)
        form.add_error(None, outcome.detail)
    obstacle = carried_models.why_no_carry_over(earlier, current)
    context = {
        "benchmark": benchmark,
        "earlier": earlier,
        "current": current,
        "obstacle": obstacle,
        "left": None if obstacle else allowance_of(current, team),
        "form": form,
    }
    return render(request, "stewardship/carry_over.html", context)
