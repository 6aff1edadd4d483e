"""A benchmark's About page and downloads, and the pages to accept an invitation or end a role."""

import shlex

from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from apps.accounts.access import allow, anyone, signed_in, user_of
from apps.accounts.forms import problems_to
from apps.accounts.two_factor import ask_for_two_factor, passed_two_factor
from apps.benchmarks.downloads import Download, downloads_of, get_download, may_download
from apps.benchmarks.forms import EnterTeamForm
from apps.benchmarks.models import Invite, Provenance, Release, Role
from apps.benchmarks.people import entrants_in
from apps.benchmarks.rules import may_fetch_data, may_remove
from apps.benchmarks.selectors import get_release, get_role, invite_with
from apps.benchmarks.services.invites import accept_place, accept_role
from apps.benchmarks.services.roles import remove_role


@allow(anyone, on=get_release)
@require_safe
def about(request: HttpRequest, release: Release) -> HttpResponse:
    benchmark = release.benchmark
    earlier = benchmark.releases.filter(number__lt=release.number, opened_at__isnull=False)
    context = {
        "benchmark": benchmark,
        "release": release,
        "roles": benchmark.roles.select_related("user").order_by("kind", "pk"),
        "former": benchmark.insiders.exclude(user=None)
        .exclude(user__in=benchmark.roles.values("user"))
        .select_related("user"),
        "required": [Provenance(name).label for name in benchmark.required_provenance],
        "may_fetch_data": may_fetch_data(request.user, benchmark),
        "downloads": downloads_of(release),
        "earlier": [(each, downloads_of(each)) for each in earlier],
        "command": _submit_command(release) if release.sealed else "",
    }
    return render(request, "benchmarks/about.html", context)


@allow(may_download, on=get_download)
@require_safe
def download(request: HttpRequest, file: Download) -> FileResponse:
    return file.response()


@allow(may_remove, on=get_role)
@require_POST
def remove(request: HttpRequest, role: Role) -> HttpResponse:
    user, holder, benchmark = user_of(request), role.user, role.benchmark
    is_steward = role.kind == Role.Kind.STEWARD
    if is_steward and not passed_two_factor(request):
        return ask_for_two_factor(request)
    with problems_to(request):
        remove_role(benchmark, holder, user)
        if holder == user:
            messages.success(request, f"You are no longer {role.title} of {benchmark}.")
            return redirect("home")
        messages.success(request, f"{holder} is no longer {role.title}.")
        if teams := entrants_in(holder, benchmark):
            messages.warning(request, f"{holder} still takes part, in the team “{teams[0]}”.")
    return redirect("desk" if is_steward else "manage_people", benchmark.slug)


@allow(signed_in)
@never_cache
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    user = user_of(request)
    invite, form = invite_with(user, key), None
    if invite is None:
        return render(request, "benchmarks/invite.html", status=404)
    slug = invite.benchmark.slug
    if invite.kind == Invite.Kind.TEAM:
        form = EnterTeamForm(request.POST or None, user=user)
        if form.is_valid():
            with problems_to(form):
                team = form.cleaned_data.get("team") or form.cleaned_data["name"]
                accept_place(invite, user, team)
                messages.success(request, f"“{team}” has entered.")
                return redirect("about", slug)
    elif request.method == "POST":
        with problems_to(request):
            accept_role(invite, user)
            messages.success(request, f"You are now {invite.get_kind_display().lower()}.")
            return redirect("manage" if invite.kind == Invite.Kind.OPERATOR else "desk", slug)
    return render(request, "benchmarks/invite.html", {"invite": invite, "form": form})


def _submit_command(release: Release) -> str:
    benchmark = release.benchmark
    words = ["emma", "submit", benchmark.slug, release.upload_name, "--server", settings.EMMA_URL]
    for name in benchmark.required_provenance:
        words += [f"--{name.replace('_', '-')}", name.upper()]
    return shlex.join(words)
