"""Corrections of labels: the operator's page, the co-steward's, and the public record."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from apps.accounts.access import allow, anyone, user_of
from apps.accounts.forms import posted_id, problems_to, sent
from apps.accounts.two_factor import two_factor_required
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import operates, stewards
from apps.benchmarks.selectors import get_benchmark, release_numbered
from apps.benchmarks.uploads import in_memory, labelled_file
from apps.preregistration.selectors import stewards_of
from apps.stewardship import corrections as services
from apps.stewardship.forms import CorrectionForm
from apps.stewardship.models import Correction
from apps.stewardship.selectors import corrected_results, corrections_in
from apps.stewardship.views.desk import page_of
from emma.rules.corrections import MOST_CORRECTIONS

_MADE = "The labels are corrected, and every team is told."


@allow(operates, on=get_benchmark)
@in_memory
@never_cache
def labels(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    release = release_numbered(benchmark, request.GET.get("release"))
    action = request.POST.get("action")
    form = CorrectionForm(release, **sent(request, "check"))
    if form.is_valid():
        with problems_to(form):
            given = form.cleaned_data
            raw, confirmed = labelled_file(given), given["allow_unchecked"]
            if draft := services.compare(release, raw, given["reason"], allow_unchecked=confirmed):
                services.propose(release, draft, user_of(request))
            else:
                messages.info(request, "This file has the labels that are in force already.")
            return redirect(request.get_full_path())
    if action in ("confirm", "drop"):
        with problems_to(request):
            correction = _posted(request, benchmark)
            if action == "drop":
                services.drop(correction)
            elif services.go_ahead(correction).state == Correction.State.MADE:
                messages.success(request, _MADE)
        return redirect(request.get_full_path())
    context = {
        "benchmark": benchmark,
        "release": release,
        "may_switch": True,
        "form": form,
        "obstacle": services.why_no_correction(release),
        "proposal": services.open_proposal(release),
        "has_steward": stewards_of(benchmark).exists(),
        "corrections": corrections_in(benchmark).filter(release=release),
        "most": MOST_CORRECTIONS,
    }
    return render(request, "stewardship/labels.html", context)


@allow(stewards, on=get_benchmark)
@two_factor_required
@never_cache
def desk(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    if (action := request.POST.get("action")) in ("confirm", "decline"):
        with problems_to(request):
            confirm = action == "confirm"
            services.decide(_posted(request, benchmark), user_of(request), confirm=confirm)
            messages.success(request, _MADE if confirm else "Declined. The labels stay.")
        return redirect("desk_corrections", benchmark.slug)
    waiting = corrections_in(benchmark, Correction.State.WAITING)
    context = {"benchmark": benchmark, "waiting": waiting, "corrections": corrections_in(benchmark)}
    return render(request, "stewardship/desk_corrections.html", context)


@allow(anyone, on=get_benchmark)
def record(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    release = release_numbered(benchmark, request.GET.get("release"))
    corrections = corrections_in(benchmark).filter(release=release)
    last = corrections.filter(after_close=True).last()
    context: dict[str, object] = {
        "benchmark": benchmark,
        "release": release,
        "corrections": corrections,
    }
    if last:
        page = page_of(request, release.rows.filter(kind="test").select_related("entrant"))
        context |= {"page": page, "results": corrected_results(last, page)}
    return render(request, "stewardship/corrections.html", context)


def _posted(request: HttpRequest, benchmark: Benchmark) -> Correction:
    """The correction that the page showed, which need not be the one that waits now."""
    found = Correction.objects.filter(release__benchmark=benchmark)
    return get_object_or_404(found, pk=posted_id(request, "correction"))
