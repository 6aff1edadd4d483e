from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.access import allow, anyone
from apps.benchmarks.models import Release
from apps.benchmarks.selectors import get_release, visible_benchmarks


@allow(anyone)
def benchmarks(request: HttpRequest) -> HttpResponse:
    return render(
        request, "leaderboard/benchmarks.html", {"page": visible_benchmarks(request.user)}
    )


@allow(anyone, on=get_release)
def board(request: HttpRequest, release: Release) -> HttpResponse:
    rows = release.rows.filter(kind="test" if release.is_closed else "board")
    context = {"benchmark": release.benchmark, "rows": rows.select_related("entrant")[:50]}
    return render(request, "leaderboard/board.html", context)
