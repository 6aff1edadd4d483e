from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.access import allow, anyone
from apps.benchmarks.models import Entrant
from apps.benchmarks.selectors import release_numbered
from apps.leaderboard import charts, selectors
from apps.leaderboard.standings import Board, Kind, colour_of
from apps.submissions.models import Status
from emma.errors import BadInput

_PAGE_SIZE = 25


@allow(anyone, on=selectors.get_team)
def team(request: HttpRequest, entrant: Entrant) -> HttpResponse:
    benchmark = entrant.benchmark
    if benchmark.is_holdout:
        return redirect("holdout", benchmark.slug)
    try:
        release = release_numbered(benchmark, request.GET.get("release"))
    except BadInput:
        raise Http404 from None
    attempts = release.attempts.filter(entrant=entrant)
    history = attempts.select_related("registration").defer("sketch").order_by("-number", "-pk")
    board, test = (Board(release, kind).standing_of(entrant) for kind in (Kind.BOARD, Kind.TEST))
    rows = release.rows.filter(entrant=entrant).select_related("attempt", "entry")
    context = {
        "benchmark": benchmark,
        "release": release,
        "releases": benchmark.releases.values_list("number", "stage"),
        "entrant": entrant,
        "colour": colour_of(entrant.pk),
        "board": board,
        "test": test,
        "standing": test if release.is_closed else board,
        "rows": rows.order_by("kind"),
        "looks": attempts.filter(status=Status.SCORED).count(),
        "ranking_looks": attempts.filter(promoted=True).count(),
        "page": Paginator(history, _PAGE_SIZE).get_page(request.GET.get("page")),
    }
    if told := charts.team_story(release, attempts):
        story, context["search"] = told
        context["story"] = story | {
            "colour": context["colour"],
            "board": charts.level(board.figure if board else None),
            "test": charts.level(test.figure if test else None),
        }
    return render(request, "leaderboard/team.html", context)
