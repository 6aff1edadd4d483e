"""A hold-out's pages. The lead and the engineers read the same record."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from apps.accounts.access import allow, user_of
from apps.accounts.forms import problems_to
from apps.benchmarks.models import Release
from apps.benchmarks.rules import operates_its_benchmark
from apps.benchmarks.selectors import own_entrant
from apps.holdouts import selectors, services
from apps.holdouts.forms import (
    DecisionForm,
    MemoForm,
    ReadingForm,
    SheetForm,
    WithdrawalForm,
    read_signed_file,
    read_signed_looks,
    sign_file,
    sign_looks,
)
from apps.holdouts.memo import holdout_memo
from apps.holdouts.selectors import get_holdout, get_look, takes_part
from apps.holdouts.sheets.reading import open_sheet
from apps.holdouts.verdicts import follows_the_look, holdout_verdict
from apps.leaderboard.spreadsheet import csv_response
from apps.submissions.models import Attempt
from apps.submissions.states import allowance_of
from emma.reports.memo import FRESH_ROWS_FORMULA

LOOKS_ON_A_PAGE = 50


@allow(takes_part, on=get_holdout)
@require_safe
def holdout(request: HttpRequest, release: Release) -> HttpResponse:
    benchmark, verdict = release.benchmark, holdout_verdict(release)
    attempts, reported = selectors.attempts_on_record(release), selectors.earlier_looks(release)
    page = Paginator(attempts, LOOKS_ON_A_PAGE).get_page(request.GET.get("page"))
    earlier = Paginator(reported, LOOKS_ON_A_PAGE).get_page(request.GET.get("earlier"))
    context = {
        "benchmark": benchmark,
        "release": release,
        "releases": benchmark.releases.filter(sealed__isnull=False).defer("sealed", "files"),
        "verdict": verdict,
        "follows_the_look": follows_the_look(release),
        "budget_left": allowance_of(release, verdict.team).budget_left,
        "granted": release.grants.count(),
        "spent": attempts.filter(spent_at__isnull=False).count(),
        "looks": page,
        "earlier": earlier,
        "imports": reported.order_by("entry").values("entry__index").annotate(looks=Count("pk")),
        "withdrawn": release.withdrawn_looks.select_related("withdrawal").order_by("pk"),
        "leads": operates_its_benchmark(request.user, release),
        "submits": own_entrant(request.user, benchmark) is not None,
    }
    return render(request, "holdouts/holdout.html", context)


@allow(takes_part, on=get_holdout)
@require_safe
def export(request: HttpRequest, release: Release) -> HttpResponse:
    name = f"{release.benchmark.slug}-release-{release.number}-looks.csv"
    return csv_response(name, selectors.COLUMNS, selectors.exported(holdout_verdict(release)))


@allow(takes_part, on=get_holdout)
@require_safe
def memo(request: HttpRequest, release: Release) -> HttpResponse:
    """Show the exposure memo. Typed values stay in the address, so that the link can be shared."""
    verdict = holdout_verdict(release)
    found = holdout_memo(verdict)
    form = MemoForm(request.GET, release.terms.spec, asks_for_error=found.asks_for_error)
    form.is_valid()
    typed = form.cleaned_data
    context = {
        "benchmark": release.benchmark,
        "release": release,
        "verdict": verdict,
        "memo": replace(found, estimate=typed.get("estimate"), typed_error=typed.get("error")),
        "formula": FRESH_ROWS_FORMULA,
        "form": form,
        "now": timezone.now(),
    }
    return render(request, "holdouts/memo.html", context)


@allow(operates_its_benchmark, on=get_holdout)
def preview_import(request: HttpRequest, release: Release) -> HttpResponse:
    """Take a file, and then the lead's choices of how to read it. Nothing is saved."""
    carried = request.POST.get("sheet")
    is_upload = request.method == "POST" and not carried
    form = SheetForm(request.POST, request.FILES) if is_upload else SheetForm()
    context: dict[str, Any] = {"benchmark": release.benchmark, "release": release, "form": form}
    if carried or form.is_valid():
        with problems_to(request if carried else form):
            raw = read_signed_file(carried, release) if carried else form.cleaned_data["file"]
            reading = ReadingForm(open_sheet(raw), release.terms, request.POST if carried else None)
            context |= {"reading": reading, "sheet": sign_file(raw, release)}
            context |= _preview(reading, release)
    return render(request, "holdouts/import.html", context)


def _preview(reading: ReadingForm, release: Release) -> dict[str, Any]:
    if reading.is_valid():
        with problems_to(reading):
            looks, left_out = reading.read(timezone.now().date())
            new = services.not_yet_imported(release, looks)
            known, packed = len(looks) - len(new), sign_looks(looks, release)
            return {"new": new, "known": known, "left_out": left_out, "packed": packed}
    return {}


@allow(operates_its_benchmark, on=get_holdout)
def correct_import(request: HttpRequest, release: Release) -> HttpResponse:
    """Withdraw looks that were imported in error. The address names the import's log entry."""
    if (entry := selectors.find_import(release, request.GET.get("entry", ""))) is None:
        messages.info(request, "That import has no looks left on record.")
        return _back(release)
    looks = selectors.earlier_looks(release).filter(entry=entry)
    form = WithdrawalForm(request.POST if request.method == "POST" else None, looks)
    if form.is_valid():
        ticked, reason = form.cleaned_data["looks"], form.cleaned_data["reason"]
        count = services.withdraw_looks(release, entry, ticked, reason, user_of(request))
        messages.success(request, f"{count:,} earlier look{pluralize(count)} withdrawn.")
        return _back(release)
    context = {"benchmark": release.benchmark, "release": release, "entry": entry, "form": form}
    return render(request, "holdouts/correct.html", context | {"looks": looks})


@allow(operates_its_benchmark, on=get_holdout)
@require_POST
def confirm_import(request: HttpRequest, release: Release) -> HttpResponse:
    with problems_to(request):
        reported = read_signed_looks(request.POST.get("looks", ""), release)
        count = services.import_looks(release, reported, user_of(request))
        messages.success(request, f"{count:,} earlier look{pluralize(count)} imported.")
    return _back(release)


@allow(operates_its_benchmark, on=get_holdout)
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
