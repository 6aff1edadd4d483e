"""The co-steward's pages, behind two-factor login, and the operator's for flags and appeals."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.access import allow, user_of
from apps.accounts.forms import posted_id, problems_to
from apps.accounts.two_factor import ask_for_two_factor, passed_two_factor, two_factor_required
from apps.audit.narration import narrate
from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.rules import operates, oversees, stewards
from apps.benchmarks.selectors import current_release, get_benchmark, release_numbered
from apps.benchmarks.services.roles import roles_for
from apps.preregistration.selectors import registrations_in, why_it_does_not_count
from apps.stewardship import oversight, selectors
from apps.stewardship.confirming import to_confirm
from apps.stewardship.forms import DeclarationForm, ResolutionForm, RulingForm
from apps.stewardship.models import Correction
from apps.stewardship.rescoring import start_round
from apps.submissions.appeals import decide_appeal
from apps.submissions.models import Appeal
from apps.submissions.waiting import silence, waiting_reason

_PAGE_SIZE = 25


def page_of(request: HttpRequest, items: QuerySet[Any]) -> "Page[Any]":
    return Paginator(items, _PAGE_SIZE).get_page(request.GET.get("page"))


@allow(stewards, on=get_benchmark)
@two_factor_required
@never_cache
def desk(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    steward = user_of(request)
    declaration = selectors.declarations_in(benchmark).filter(steward=steward).first()
    form = DeclarationForm(request.POST or None, initial={"text": declaration and declaration.text})
    if form.is_valid():
        oversight.declare_interests(benchmark, steward, form.cleaned_data["text"])
        messages.success(request, "Your statement is in the log, and on the re-scoring page.")
        return redirect("desk", benchmark.slug)
    newest, current = benchmark.releases.latest("number"), current_release(benchmark)
    context = {
        "benchmark": benchmark,
        "declaration": declaration,
        "form": form,
        "registrations": selectors.waiting_registrations(benchmark).count(),
        "flags": selectors.open_flags(benchmark, steward).count(),
        "appeals": selectors.open_appeals(benchmark).count(),
        "releases": selectors.releases_with_rows(benchmark),
        "under_way": selectors.rescorings_in(benchmark).filter(entry=None).count(),
        "holds_secret": newest.custody == Custody.STEWARD,
        "newest": newest,
        "seen": current.custodian_seen_at,
        "is_present": not silence(current),
        "waiting_reason": waiting_reason(current) or waiting_reason(newest),
        "roles": roles_for(steward, benchmark),
        "to_confirm": narrate(benchmark, to_confirm(benchmark)),
        "corrections": selectors.corrections_in(benchmark, Correction.State.WAITING).count(),
        "site_url": settings.EMMA_URL,
    }
    return render(request, "stewardship/desk.html", context)


@allow(stewards, on=get_benchmark)
@two_factor_required
@require_POST
def rescore(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    with problems_to(request):
        release = release_numbered(benchmark, request.POST.get("release"))
        count = len(start_round(release, user_of(request)))
        messages.success(request, f"You sent {count:,} row{pluralize(count)} for re-scoring.")
        return redirect("rescoring", benchmark.slug)
    return redirect("desk", benchmark.slug)


@allow(stewards, on=get_benchmark)
@two_factor_required
@never_cache
def registrations(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    page = page_of(request, registrations_in(benchmark))
    rows = [(record, why_it_does_not_count(record)) for record in page]
    context = {"benchmark": benchmark, "page": page, "rows": rows}
    return render(request, "stewardship/registrations.html", context)


@allow(stewards, on=get_benchmark)
@two_factor_required
@never_cache
def appeals(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    return _appeals(request, benchmark, selectors.appeals_in(benchmark), "stewardship/base.html")


@allow(operates, on=get_benchmark)
@never_cache
def operators_appeals(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    found = selectors.appeals_for_operator(benchmark)
    return _appeals(request, benchmark, found, "operator/base.html")


def _appeals(
    request: HttpRequest, benchmark: Benchmark, found: QuerySet[Appeal], frame: str
) -> HttpResponse:
    posted = _posted(request, found)
    form = RulingForm(request.POST, auto_id="posted_%s")
    if posted and form.is_valid():
        with problems_to(request):
            upheld, ruling = form.cleaned_data["decision"] == "uphold", form.cleaned_data["ruling"]
            ruled = decide_appeal(posted, steward=user_of(request), upheld=upheld, ruling=ruling)
            messages.success(request, f"You {ruled.decision} the appeal. The team has been told.")
            return redirect(request.path)
    page = page_of(request, found)
    context = {"benchmark": benchmark, "page": page, "cases": _with_forms(page, posted, form)}
    return render(request, "stewardship/appeals.html", context | {"frame": frame})


@allow(oversees, on=get_benchmark)
@never_cache
def flags(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    is_steward = stewards(request.user, benchmark)
    if is_steward and not passed_two_factor(request):
        return ask_for_two_factor(request)
    found = selectors.flags_in(benchmark, user_of(request))
    posted = _posted(request, found)
    form = ResolutionForm(request.POST, auto_id="posted_%s")
    if posted and form.is_valid():
        with problems_to(request):
            oversight.resolve_flag(posted, form.cleaned_data["resolution"], user_of(request))
            messages.success(request, "The flag is resolved.")
            return redirect("flags", benchmark.slug)
    page = page_of(request, found)
    context = {
        "benchmark": benchmark,
        "frame": "stewardship/base.html" if is_steward else "operator/base.html",
        "is_steward": is_steward,
        "page": page,
        "cases": _with_forms(page, posted, form),
    }
    return render(request, "stewardship/flags.html", context)


def _posted(request: HttpRequest, cases: QuerySet[Any]) -> Any:
    """Return the flag or appeal whose form was sent, on a page that has a form for each."""
    if request.method != "POST":
        return None
    return get_object_or_404(cases, pk=posted_id(request, "case"))


def _with_forms(page: "Page[Any]", posted: Any, form: Form) -> list[tuple[Any, Form]]:
    """Pair each case with an empty form, except that a refused form keeps what was typed."""
    return [
        (case, form if case == posted else type(form)(auto_id=f"case_{case.pk}_%s"))
        for case in page
    ]
