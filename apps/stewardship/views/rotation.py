"""The operator's page for rotation."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.access import allow, user_of
from apps.accounts.forms import problems_to, sent
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.rules import operates, operates_its_benchmark
from apps.benchmarks.selectors import current_release, get_benchmark, get_release
from apps.benchmarks.uploads import in_memory
from apps.stewardship import rotation as services
from apps.stewardship import schedule as scheduling
from apps.stewardship.forms import RotationForm, ScheduleForm
from apps.stewardship.models import Rotation, Schedule
from apps.stewardship.opening import closing_warning, warnings_for
from apps.stewardship.selectors import published_secrets
from apps.submissions.waiting import waiting_reason

_USUAL_PERIOD_DAYS = 90


@allow(operates, on=get_benchmark)
@in_memory
def rotation(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    user, current, action = user_of(request), current_release(benchmark), request.POST.get("action")
    schedule = Schedule.objects.filter(benchmark=benchmark).first()
    window = services.usual_window(benchmark)
    period = schedule.every_days if schedule else _USUAL_PERIOD_DAYS
    timing = ScheduleForm(
        initial={"every_days": period, "window_days": window}, **sent(request, "schedule")
    )
    form = RotationForm(current, initial={"window": window}, **sent(request, "rotate"))
    if action == "unschedule":
        scheduling.end_schedule(benchmark, user)
        return _done(request, benchmark, "The schedule has ended.")
    if timing.is_valid():
        with problems_to(timing):
            scheduling.set_schedule(benchmark, **timing.cleaned_data, by=user)
            return _done(request, benchmark, "The schedule is set.")
    if form.is_valid():
        with problems_to(form):
            cause, days = Rotation.Cause(form.cleaned_data["cause"]), form.cleaned_data["window"]
            new = services.rotate(
                benchmark, form.new_rows(), cause=cause, window_days=days, by=user
            )
            return _done(request, benchmark, f"{new} is {new.stage if new.sealed else 'drafted'}.")
    following = benchmark.releases.filter(number__gt=current.number).first()
    published = published_secrets(benchmark)
    context = {
        "benchmark": benchmark,
        "current": current,
        "release": current,
        "following": following,
        "warnings": warnings_for(following) if following else [],
        "closing_warning": None if following else closing_warning(current),
        "waiting_reason": following and waiting_reason(following),
        "obstacle": services.why_no_rotation(current),
        "schedule": schedule,
        "window_start": schedule and scheduling.window_start(schedule),
        "needs_rows": benchmark in scheduling.awaiting_rows(user),
        "timing": timing,
        "form": form,
        "secrets": [
            (release, str(release.uid) in published)
            for release in benchmark.releases.all()
            if not services.why_secret_is_withheld(release)
        ],
    }
    return render(request, "stewardship/rotation.html", context)


@allow(operates_its_benchmark, on=get_release)
@require_POST
def end_window(request: HttpRequest, release: Release) -> HttpResponse:
    with problems_to(request):
        services.end_window(release, user_of(request))
        messages.success(request, f"The window of release {release.number} has ended.")
    return redirect("rotation", release.benchmark.slug)


@allow(operates_its_benchmark, on=get_release)
@require_POST
def publish_secret(request: HttpRequest, release: Release) -> HttpResponse:
    with problems_to(request):
        services.publish_secret(release)
        return redirect("releases", release.benchmark.slug)
    return redirect("rotation", release.benchmark.slug)


def _done(request: HttpRequest, benchmark: Benchmark, news: str) -> HttpResponse:
    messages.success(request, news)
    return redirect("rotation", benchmark.slug)
