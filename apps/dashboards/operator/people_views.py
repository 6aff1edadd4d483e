"""The operator's pages for roles and teams."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.access import allow, limit_email, user_of
from apps.accounts.forms import posted_id, problems_to, sent
from apps.accounts.models import User
from apps.benchmarks.models import Benchmark, Entrant, Invite
from apps.benchmarks.people import members_of
from apps.benchmarks.rules import operates, operates_its_benchmark
from apps.benchmarks.selectors import current_release, get_benchmark, open_invites
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.removal import let_back_in, remove_engineer, remove_team
from apps.benchmarks.services.roles import roles_for
from apps.dashboards.operator import forms, selectors, services
from apps.dashboards.operator.benchmark_views import done
from apps.dashboards.operator.merging import merge
from apps.submissions.states import allowance_of, ranking_looks_left
from emma.errors import BadInput

TEAMS_ON_A_PAGE = 50
SUGGESTED_NAMES = 500


@allow(operates, on=get_benchmark)
@never_cache
def people(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    form = forms.RoleInviteForm(request.POST or None)
    link = _invite(request, benchmark, form)
    context = {
        "benchmark": benchmark,
        "form": forms.RoleInviteForm() if link else form,
        "secret": link,
        "roles": roles_for(user_of(request), benchmark),
        "invites": open_invites().filter(benchmark=benchmark).exclude(kind=Invite.Kind.TEAM),
    }
    return render(request, "operator/people.html", context)


@allow(operates, on=get_benchmark)
@never_cache
def teams(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    admit = forms.AdmitForm(**sent(request, "admit"))
    if admit.is_valid():
        with problems_to(admit):
            entrant = services.admit_named(benchmark, admit.cleaned_data["name"], user_of(request))
            return done(request, f"“{entrant}” is admitted.")
    removal = forms.RemovalForm(**sent(request, "remove"))
    if removal.is_valid():
        with problems_to(request):
            return _remove(request, benchmark, removal.cleaned_data["engineer"])
    return_form = forms.RemovalForm(**sent(request, "let_in"))
    if return_form.is_valid():
        person = return_form.cleaned_data["engineer"]
        let_back_in(benchmark, person, user_of(request))
        return done(request, f"{person} is no longer kept out. Invite them if they have no team.")
    form = forms.TeamInviteForm(**sent(request, "invite"))
    link = _invite(request, benchmark, form)
    query = request.GET.get("q", "").strip()
    context = {
        "benchmark": benchmark,
        "admit": admit,
        "form": forms.TeamInviteForm() if link else form,
        "secret": link,
        "query": query,
        "removed": User.objects.filter(seats__benchmark=benchmark, seats__removed=True),
        "invites": open_invites().filter(benchmark=benchmark, kind=Invite.Kind.TEAM),
    }
    number = request.GET.get("page")
    if benchmark.kind.has_one_team:
        engineers = Paginator(selectors.find_engineers(benchmark, query), TEAMS_ON_A_PAGE)
        context |= {
            "page": engineers.get_page(number),
            "team": selectors.teams_of(benchmark).first(),
        }
        return render(request, "operator/engineers.html", context)
    page = Paginator(selectors.find_teams(benchmark, query), TEAMS_ON_A_PAGE).get_page(number)
    spent = selectors.spent_by(current_release(benchmark), list(page))
    context |= {"page": page, "rows": [(team, *spent[team.pk]) for team in page]}
    return render(request, "operator/teams.html", context)


@allow(operates_its_benchmark, on=selectors.get_team)
def team(request: HttpRequest, entrant: Entrant) -> HttpResponse:
    user, benchmark = user_of(request), entrant.benchmark
    release = current_release(benchmark)
    merging = forms.MergeForm(entrant, **sent(request, "merge"))
    disqualifying = forms.DisqualifyForm(**sent(request, "disqualify"))
    latest = release.grants.filter(entrant=entrant).order_by("at", "pk").last()
    if sent(request, "grant"):
        with problems_to(request):
            if latest and request.POST.get("latest") not in (None, str(latest.pk)):
                raise BadInput("It was granted a slot after you opened the page, so none is added.")
            services.grant_slot(release, entrant, user)
            return done(request, f"“{entrant}” has an extra slot.")
    if sent(request, "remove"):
        with problems_to(request):
            remove_team(entrant, user)
            return done(request, f"“{entrant}” no longer has access. Open links are withdrawn.")
    if grant := posted_id(request, "take_back"):
        with problems_to(request):
            services.take_slot_back(release, entrant, grant, user)
            return done(request, "The extra slot is taken back.")
    if merging.is_valid():
        with problems_to(merging):
            into = merging.cleaned_data["into"]
            merge(entrant, into, user)
            messages.success(request, f"“{entrant}” is now part of “{into}”.")
            return redirect("manage_team", benchmark.slug, into.uid)
    if disqualifying.is_valid():
        with problems_to(disqualifying):
            services.disqualify(entrant, disqualifying.cleaned_data["reason"], user)
            return done(request, f"“{entrant}” is disqualified.")
    context = {
        "benchmark": benchmark,
        "release": release,
        "team": entrant,
        "members": members_of(entrant).order_by("username"),
        "grant": latest,
        "allowance": allowance_of(release, entrant) if release.sealed else None,
        "ranking_looks": ranking_looks_left(release, entrant) if release.sealed else None,
        "merging": merging,
        "names": merging.others.values_list("name", flat=True).order_by("name")[:SUGGESTED_NAMES],
        "disqualifying": disqualifying,
    }
    return render(request, "operator/team.html", context)


@allow(operates_its_benchmark, on=selectors.get_invite)
@require_POST
def withdraw(request: HttpRequest, offer: Invite) -> HttpResponse:
    offer.delete()
    page = "manage_teams" if offer.kind == Invite.Kind.TEAM else "manage_people"
    return redirect(page, offer.benchmark.slug)


def _remove(request: HttpRequest, benchmark: Benchmark, engineer: User) -> HttpResponse:
    remove_engineer(benchmark, engineer, user_of(request))
    return done(request, f"{engineer} no longer has access. Open invitation links are withdrawn.")


def _invite(request: HttpRequest, benchmark: Benchmark, form: Form) -> str | None:
    """If the form was sent and is valid, make the invitation and return its link."""
    if form.is_valid():
        with problems_to(form):
            if form.cleaned_data["to"]:
                limit_email(request)
            given = {"kind": Invite.Kind.TEAM, **form.cleaned_data}
            return invite(benchmark, by=user_of(request), **given)
    return None
