from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.access import allow, anyone, user_of
from apps.accounts.forms import problems_to
from apps.accounts.services import create_team
from apps.accounts.two_factor import ask_for_two_factor, passed_two_factor
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import may_compete, stewards
from apps.benchmarks.selectors import get_benchmark
from apps.benchmarks.services.entrants import enter
from apps.preregistration import selectors, services
from apps.preregistration.forms import TEMPLATE, RegistrationForm, SignOffForm
from apps.preregistration.models import CONTENT_FIELDS, PreRegistration
from apps.preregistration.rules import may_decide, owns, reader
from apps.preregistration.selectors import acting_team, changes, get_registration

_PAGE_SIZE = 50


@allow(anyone, on=get_benchmark)
def registrations(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    records, may_read = selectors.registrations_in(benchmark), reader(request, benchmark)
    page = Paginator(records, _PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "benchmark": benchmark,
        "page": page,
        "rows": [(each, may_read(each), selectors.why_it_does_not_count(each)) for each in page],
        "release": selectors.release_taking_registrations(benchmark),
        "is_steward": stewards(request.user, benchmark),
    }
    return render(request, "preregistration/list.html", context)


@allow(anyone, on=get_registration)
@never_cache
def registration(request: HttpRequest, record: PreRegistration) -> HttpResponse:
    """Show a registration. The co-steward signs off here, beside its content and hash."""
    user, benchmark = request.user, record.release.benchmark
    deciding = record.status == "waiting" and may_decide(user, record)
    posted = request.method == "POST"
    if posted and not may_decide(user, record):
        raise PermissionDenied("Only the co-steward signs off, and never their own team's.")
    guarded = deciding or posted or (not record.is_public and stewards(user, benchmark))
    if guarded and not passed_two_factor(request):
        return ask_for_two_factor(request)

    form = SignOffForm(request.POST or None, initial={"seen_hash": record.content_hash})
    if form.is_valid() and (decision := request.POST.get("decision")) in ("approve", "return"):
        with problems_to(request):
            approve = decision == "approve"
            services.decide(record, steward=user_of(request), approve=approve, **form.cleaned_data)
        return redirect(record)

    may_read = reader(request, benchmark)
    context = {
        "benchmark": benchmark,
        "record": record,
        "readable": may_read(record),
        "fault": selectors.why_it_does_not_count(record),
        "form": form if deciding else None,
        "mine": owns(user, record),
        "in_time": record.release.stage in selectors.BEFORE_OPENING,
        "has_steward": selectors.stewards_of(benchmark).exists(),
        "citations": record.attempts.count(),
    }
    if record.previous and may_read(record) and may_read(record.previous):
        context |= {"changes": changes(record.previous, record), "shows_previous": True}
    return render(request, "preregistration/registration.html", context)


@allow(may_compete, on=get_benchmark)
def register(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    return _file(request, benchmark, None, TEMPLATE)


@allow(owns, on=get_registration)
def amend(request: HttpRequest, previous: PreRegistration) -> HttpResponse:
    initial = {name: getattr(previous, name) for name in (*CONTENT_FIELDS, "embargoed")}
    return _file(request, previous.release.benchmark, previous, initial)


@allow(owns, on=get_registration)
@require_POST
def withdraw(request: HttpRequest, record: PreRegistration) -> HttpResponse:
    with problems_to(request):
        services.withdraw(record, user_of(request))
    return redirect(record)


@allow(owns, on=get_registration)
@require_POST
def lift_embargo(request: HttpRequest, record: PreRegistration) -> HttpResponse:
    services.lift_embargo(record, user_of(request))
    messages.success(request, "The embargo is lifted.")
    return redirect(record)


@allow(may_compete, on=get_benchmark)
@require_POST
def start_team(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    """Create a team for someone who came to submit or to pre-register, and has none."""
    with problems_to(request):
        team = create_team(request.POST.get("name", ""), user_of(request))
        messages.success(request, f"You are now the team “{team}”. Invite others under Teams.")
    return redirect(
        "register" if request.POST.get("to") == "register" else "submit", benchmark.slug
    )


def _file(
    request: HttpRequest,
    benchmark: Benchmark,
    previous: PreRegistration | None,
    initial: dict[str, Any],
) -> HttpResponse:
    user, team = user_of(request), request.POST.get("team") or request.GET.get("team", "")
    release = previous.release if previous else selectors.release_taking_registrations(benchmark)
    if release is None or release.stage not in selectors.BEFORE_OPENING:
        messages.error(request, "The release has opened, so it is too late to pre-register.")
        return redirect("registrations", benchmark.slug)
    form = RegistrationForm(release, request.POST or None, initial=initial)
    if form.is_valid():
        try:
            with problems_to(form):
                entrant = previous.entrant if previous else enter(user, benchmark, team)
                return redirect(services.register(form.record(previous), release, entrant, user))
        except PermissionDenied as error:  # shown on the form, so that the text is not lost
            form.add_error(None, str(error))
    context = {
        "benchmark": benchmark,
        "release": release,
        "previous": previous,
        "form": form,
        "side": acting_team(user, benchmark, team),
    }
    return render(request, "preregistration/form.html", context)
