"""The operator's pages for the release, the text and the files."""

from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import allow, user_of
from apps.accounts.forms import problems_to, sent
from apps.benchmarks.downloads import Download
from apps.benchmarks.forms import BenchmarkDetailsForm, DeadlineForm, PolicyForm
from apps.benchmarks.models import Benchmark, Entrant, Invite, Release, Role
from apps.benchmarks.rules import operates, operates_its_benchmark
from apps.benchmarks.selectors import (
    active_release,
    get_benchmark,
    get_release,
    open_invites,
    release_numbered,
)
from apps.benchmarks.services import publishing, releases
from apps.benchmarks.services.settings import change_details, change_policy, set_deadline
from apps.benchmarks.uploads import in_memory
from apps.dashboards.operator.forms import (
    BaselineForm,
    DownloadForm,
    TrialForm,
    WithdrawalForm,
)
from apps.dashboards.operator.selectors import teams_of
from apps.dashboards.operator.services import add_baseline, withdraw_baseline
from apps.stewardship.closing import close_release
from apps.stewardship.opening import try_file, warnings_for
from apps.stewardship.selectors import open_flags, waiting_registrations
from apps.submissions.admission import waiting_teams
from apps.submissions.models import Status
from apps.submissions.waiting import waiting_reason
from emma.advice.publishing import without_repeats
from emma.errors import BadInput


@allow(operates, on=get_benchmark)
@in_memory
def manage(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    user, release = user_of(request), chosen_release(request, benchmark)
    trial = TrialForm(**sent(request, "try"))
    if trial.is_valid():
        with problems_to(trial):
            checked = try_file(release, trial.cleaned_data["file"], user)
            return done(request, f"The file passes the format check. {checked.read_as}")
    policy = PolicyForm(initial=model_to_dict(benchmark), **sent(request, "policy"))
    deadline = DeadlineForm(initial=DeadlineForm.initial_for(release), **sent(request, "deadline"))
    if policy.is_valid():
        change_policy(benchmark, by=user, **policy.cleaned_data)
        return done(request, "The limits are saved.")
    if deadline.is_valid():
        with problems_to(deadline):
            set_deadline(release, deadline.deadline, user)
            return done(request, f"The deadline is {'set' if deadline.deadline else 'removed'}.")
    context = {
        "benchmark": benchmark,
        "release": release,
        "may_switch": True,
        "warnings": warnings_for(release),
        "trial": trial,
        "policy": policy,
        "deadline": deadline,
        "waiting": waiting_reason(release),
        "has_steward": benchmark.roles.filter(kind=Role.Kind.STEWARD).exists(),
        "steward_invited": open_invites()
        .filter(benchmark=benchmark, kind=Invite.Kind.STEWARD)
        .exists(),
        "teams": teams_of(benchmark).count(),
        "unadmitted": waiting_teams(benchmark).count(),
        "scored": release.attempts.filter(status=Status.SCORED).count(),
        "pending": release.attempts.filter(status=Status.PENDING).count(),
        "flags": open_flags(benchmark, user).count(),
        "unsigned": waiting_registrations(benchmark).count(),
    }
    return render(request, "operator/release.html", context)


@allow(operates_its_benchmark, on=get_release)
@require_POST
def open_release(request: HttpRequest, release: Release) -> HttpResponse:
    with problems_to(request):
        release = releases.open_release(_as_seen(request, release), user_of(request))
    return redirect("manage", release.benchmark.slug)


@allow(operates_its_benchmark, on=get_release)
@require_POST
def close(request: HttpRequest, release: Release) -> HttpResponse:
    with problems_to(request):
        close_release(_as_seen(request, release), user_of(request))
    return redirect("manage", release.benchmark.slug)


@allow(operates, on=get_benchmark)
def details(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    initial, data = model_to_dict(benchmark), request.POST or None
    form = BenchmarkDetailsForm(data, initial=initial, kind=benchmark.kind)
    if form.is_valid():
        change_details(benchmark, form.cleaned_data, user_of(request))
        return done(request, "Saved.")
    return render(request, "operator/details.html", {"benchmark": benchmark, "form": form})


@allow(operates, on=get_benchmark)
@in_memory
def files(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    user, release = user_of(request), chosen_release(request, benchmark)
    download = DownloadForm(**sent(request, "download"))
    baseline = BaselineForm(required=benchmark.required_provenance, **sent(request, "baseline"))
    if download.is_valid():
        with problems_to(download):
            upload = download.cleaned_data["download"]
            confirmed = download.cleaned_data["allow_unchecked"]
            content, repeats = upload.read(), 0
            if download.cleaned_data["leave_out_repeats"]:
                content, repeats = without_repeats(publishing.secret_rows_of(benchmark), content)
            publishing.add_download(release, upload.name, content, user, allow_unchecked=confirmed)
            left_out = f" Rows left out: {repeats:,}." if repeats else ""
            return done(request, f"The download is added.{left_out}")
    if baseline.is_valid():
        with problems_to(baseline):
            given = baseline.cleaned_data
            add_baseline(
                release, given["name"], given["file"].read(), given, user, replace=given["replace"]
            )
            return done(request, "The baseline is being scored.")
    if name := request.POST.get("remove"):
        with problems_to(request):
            publishing.remove_file(release, name, user)
            return done(request, "The download is withdrawn.")
    baselines = release.attempts.filter(entrant__kind=Entrant.Kind.BASELINE)
    withdrawal = WithdrawalForm(benchmark, **sent(request, "withdraw"))
    if withdrawal.is_valid():
        with problems_to(request):
            withdraw_baseline(withdrawal.cleaned_data["baseline"], user)
            return done(request, "The baseline is withdrawn.")
    context = {
        "benchmark": benchmark,
        "release": release,
        "may_switch": True,
        "download": download,
        "baseline": baseline,
        "files": [Download(r, name) for r in benchmark.releases.all() for name in sorted(r.files)],
        "baselines": baselines.filter(entrant__withdrawn=False)
        .select_related("entrant")
        .order_by("pk"),
    }
    return render(request, "operator/files.html", context)


def chosen_release(request: HttpRequest, benchmark: Benchmark) -> Release:
    """Return the release that the request names by number, or else the active one.

    A form names its release, so that a page left open cannot act on a later one.
    """
    number = request.POST.get("release") or request.GET.get("release")
    return release_numbered(benchmark, number) if number else active_release(benchmark)


def _as_seen(request: HttpRequest, release: Release) -> Release:
    """Return the release, or raise `BadInput` if the form was shown for one that it replaced.

    Sealing again, or deleting and starting again, gives the same number to another release.
    """
    if request.POST.get("seen", str(release.uid)) != str(release.uid):
        raise BadInput(f"{release} has been replaced since you loaded that page. Nothing was done.")
    return release


def done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect(request.get_full_path())
