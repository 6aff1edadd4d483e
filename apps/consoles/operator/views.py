from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.access import allow, user_of
from apps.accounts.problems import problems_to
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import operates
from apps.benchmarks.selectors import current_release, get_benchmark
from apps.benchmarks.services.releases import open_release


@allow(operates, on=get_benchmark)
def manage(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    release = current_release(benchmark)
    if request.method == "POST":
        with problems_to(request):
            open_release(release, user_of(request))
        return redirect("manage", benchmark.slug)
    return render(request, "operator/release.html", {"benchmark": benchmark, "release": release})
