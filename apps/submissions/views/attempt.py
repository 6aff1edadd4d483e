"""An attempt's permanent page, and what its team does with it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.accounts.access import allow, anyone, require, user_of
from apps.accounts.forms import problems_to
from apps.preregistration.selectors import stewards_of
from apps.submissions import services
from apps.submissions.appeals import file_appeal, why_no_appeal
from apps.submissions.forms import AppealForm
from apps.submissions.models import Attempt
from apps.submissions.proof import citation
from apps.submissions.rules import judges_of, may_follow, may_read_file, owns
from apps.submissions.selectors import get_attempt
from apps.submissions.views.shown import awaited, choices_of, shown
from emma.errors import Reason, Refusal
from emma.ledger.events.attempts import FinalScored


@allow(anyone, on=get_attempt)
def attempt(request: HttpRequest, attempt: Attempt) -> HttpResponse:
    """Show an attempt to anyone who may see the benchmark. A POST files its team's appeal."""
    release, form = attempt.release, AppealForm(request.POST or None)
    if request.method == "POST":
        require(owns, request.user, attempt)
    if form.is_valid():
        with problems_to(form):
            file_appeal(attempt, by=user_of(request), **form.cleaned_data)
            return redirect(attempt)
    rows = shown([attempt])
    context = {
        "benchmark": release.benchmark,
        "release": release,
        "attempt": attempt,
        "row": rows[0],
        "awaited": awaited(rows),
        "stands_for": {row.kind: row for row in attempt.rows.all()},
        "citation": citation(attempt),
        "may_restore": attempt.is_lost and may_follow(request.user, attempt),
        "failed_at_close": _failed_at_close(attempt),
    }
    if owns(request.user, attempt):
        context |= {"mine": True, "form": form, "no_appeal": why_no_appeal(attempt)}
        context |= choices_of(release, attempt.entrant)
        if attempt.reason == Reason.CONTEXT and not stewards_of(release.benchmark).exists():
            context["operators"] = judges_of(attempt)
        context["may_read_file"] = may_read_file(request.user, attempt)
    return render(request, "submissions/attempt.html", context)


@allow(owns, on=get_attempt)
@require_POST
def promote(request: HttpRequest, attempt: Attempt) -> HttpResponse:
    return _back(request, attempt, services.promote(attempt, user_of(request)))


@allow(owns, on=get_attempt)
@require_POST
def choose_final(request: HttpRequest, attempt: Attempt) -> HttpResponse:
    return _back(request, attempt, services.choose_final(attempt, user_of(request)))


def _failed_at_close(attempt: Attempt) -> bool:
    if not (attempt.release.takes_code and attempt.release.is_closed):
        return False
    row = attempt.release.rows.filter(entrant=attempt.entrant_id, kind="test").first()
    final = row.entry.event if row else None
    return isinstance(final, FinalScored) and str(attempt.uid) in final.failed


def _back(request: HttpRequest, attempt: Attempt, refusal: Refusal | None) -> HttpResponse:
    if refusal:
        messages.error(request, refusal.detail)
    if request.POST.get("from") != "submit":
        return redirect(attempt)
    slug = attempt.release.benchmark.slug
    return redirect(reverse("submit", args=[slug], query={"sent": str(attempt.uid)}))
