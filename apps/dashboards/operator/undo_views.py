"""The operator's page for sealing again, deleting and archiving."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.access import allow, is_operator, user_of
from apps.accounts.forms import problems_to, sent
from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import get_benchmark
from apps.benchmarks.services import starting_again
from apps.benchmarks.services.settings import change_details
from apps.dashboards.operator.benchmark_views import done
from apps.dashboards.operator.forms import DeletionForm
from apps.stewardship.rotation import cancel_rotation


@allow(operates, on=get_benchmark)
def undo(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    user, action = user_of(request), request.POST.get("action")
    release = starting_again.newest_release(benchmark)
    deletion = DeletionForm(benchmark, **sent(request, "delete"))
    if deletion.is_valid():
        with problems_to(deletion):
            starting_again.delete_benchmark(benchmark, user)
            messages.success(request, f"“{benchmark}” is deleted, and its address is free.")
            return redirect("home")
    if action in ("archive", "unarchive"):
        change_details(benchmark, {"archived": action == "archive"}, user)
        return done(request, "It is archived." if action == "archive" else "It is listed again.")
    if action in ("draft", "cancel"):
        # The page names its release by id, since a number is used again.
        if request.POST.get("uid") != str(release.uid):
            return done(request, "That release is discarded already.")
        with problems_to(request):
            if action == "cancel":
                cancel_rotation(release, user)
            else:
                starting_again.draft_again(release, Custody.STEWARD, user)
            return done(request, f"{release} is discarded.")
    everything = benchmark.releases.all()
    context = {
        "benchmark": benchmark,
        "release": release,
        "is_next": release != benchmark.current,
        "may_use_wizard": is_operator(user),
        "release_stays": starting_again.why_it_stays([release]),
        "benchmark_stays": starting_again.why_it_stays(everything),
        "leaves_trace": any(each.opened_at or each.registrations.exists() for each in everything),
        "deletion": deletion,
    }
    return render(request, "operator/undo.html", context)
