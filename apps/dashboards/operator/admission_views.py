"""The page and the API with which an operator admits teams."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow, allow_api, user_of
from apps.accounts.forms import problems_to, sent
from apps.accounts.rest import PAGING, Pages, paged
from apps.benchmarks.models import Admission, Benchmark, Entrant
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import get_benchmark
from apps.dashboards.operator import admission, forms
from apps.submissions.admission import admit_teams, decline_teams, unadmitted, waiting_teams

TEAMS_ON_A_PAGE = 200


@allow(operates, on=get_benchmark)
@never_cache
def queue(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    if not benchmark.kind.has_board:  # a hold-out admits whoever it invites
        return redirect("manage_teams", benchmark.slug)
    user, action = user_of(request), request.POST.get("action")
    rules = forms.AdmissionRulesForm(initial=model_to_dict(benchmark), **sent(request, "rules"))
    class_list = forms.ClassListForm(**sent(request, "list"))
    if action in ("admit", "decline"):
        _decide(request, benchmark, admit=action == "admit")
        return redirect("home" if request.POST.get("from") == "home" else request.path)
    if rules.is_valid():
        admitted = admission.change_rules(benchmark, rules.cleaned_data, user)
        messages.success(request, f"The rules are saved. {_admitted(admitted)}")
        return redirect(request.path)
    if class_list.is_valid() or action == "clear":
        with problems_to(class_list if class_list.is_bound else request):
            text = class_list.cleaned_data["text"] if class_list.is_bound else ""
            _report(request, admission.set_class_list(benchmark, text, user))
            return redirect(request.path)
    declined = unadmitted(benchmark).filter(admission=Admission.DECLINED)
    shown = declined if "declined" in request.GET else waiting_teams(benchmark)
    page = Paginator(shown, TEAMS_ON_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "benchmark": benchmark,
        "page": page,
        "applicants": admission.applicants(benchmark, list(page)),
        "declined": declined.count(),
        "shows_declined": shown is declined,
        "rules": rules,
        "class_list": class_list,
        "listed": benchmark.identities.filter(listed=True).count(),
        "verifies_addresses": bool(settings.EMAIL_URL),
    }
    return render(request, "operator/admission.html", context)


def _decide(request: HttpRequest, benchmark: Benchmark, *, admit: bool) -> None:
    ticked = set(request.POST.getlist("team"))
    teams = [team for team in unadmitted(benchmark) if str(team.uid) in ticked]
    if not ticked:
        messages.error(request, "Tick at least one team.")
    elif admit:
        with problems_to(request):
            admitted = admit_teams(benchmark, teams, user_of(request))
            messages.success(request, _admitted(admitted) or "Those teams wait no longer.")
    else:
        decline_teams(benchmark, teams)
        messages.success(request, "Declined. You can still admit them later.")


def _admitted(teams: Sequence[Entrant]) -> str:
    return f"{len(teams):,} team{pluralize(teams, ' is,s are')} now admitted." if teams else ""


def _report(request: HttpRequest, listed: admission.Listed) -> None:
    size = f"{listed.count:,} entr{pluralize(listed.count, 'y,ies')}"
    messages.success(request, f"The class list has {size}. {_admitted(listed.admitted)}")
    if unknown := listed.not_understood:
        some = ", ".join(f"“{line[:60]}”" for line in unknown[:10])
        messages.warning(
            request,
            f"Lines left out, as they name no address, account or team ({len(unknown):,}): {some}.",
        )


class MemberSerializer(serializers.Serializer[Any]):
    username = serializers.CharField()
    domain = serializers.CharField(allow_blank=True, help_text="Of their email address.")
    is_verified = serializers.BooleanField(help_text="Whether that address is verified.")
    joined_at = serializers.DateTimeField(help_text="When the account was made.")


class ApplicantSerializer(serializers.Serializer[Any]):
    team = serializers.CharField(source="entrant.name")
    members = MemberSerializer(many=True)
    attempts = serializers.IntegerField()
    resembles = serializers.ListField(
        child=serializers.CharField(), help_text="Teams that its predictions are near-copies of."
    )
    has_admitted_member = serializers.BooleanField(
        help_text="A member's account or address is in an admitted team already."
    )


class TeamNamesSerializer(serializers.Serializer[Any]):
    teams = serializers.ListField(child=serializers.CharField(), max_length=admission.LONGEST_LIST)


@extend_schema(
    methods=["GET"],
    description="For an operator: the teams that wait for admission, oldest first.",
    parameters=PAGING,
    responses=paged(ApplicantSerializer),
)
@extend_schema(
    methods=["POST"],
    description="Admit teams by name. The answer names those that were not admitted before.",
    request=TeamNamesSerializer,
    responses=TeamNamesSerializer,
)
@allow_api(["GET", "POST"], operates, on=get_benchmark)
def admissions(request: Request, benchmark: Benchmark) -> Response:
    if request.method == "GET":
        pages = Pages()
        page = pages.paginate_queryset(waiting_teams(benchmark), request)
        found = admission.applicants(benchmark, page)
        return pages.get_paginated_response(ApplicantSerializer(found, many=True).data)
    given = TeamNamesSerializer(data=request.data)
    given.is_valid(raise_exception=True)
    teams = admission.unadmitted_named(benchmark, given.validated_data["teams"])
    admitted = admit_teams(benchmark, teams, user_of(request))
    return Response({"teams": [team.name for team in admitted]})
