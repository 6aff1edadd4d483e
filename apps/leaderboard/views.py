"""The list of benchmarks, a release's board with its chart and downloads, and a team's page."""

from typing import Any

import msgspec
from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import mark_safe
from django.views.decorators.clickjacking import xframe_options_exempt

from apps.accounts.access import allow, anyone
from apps.audit import selectors as audit
from apps.audit.narration import narrate
from apps.benchmarks.models import Access, Entrant, Release
from apps.benchmarks.selectors import get_release, own_entrant, release_numbered
from apps.leaderboard import charts, downloads, finding, selectors, table
from apps.leaderboard.caching import cached, cached_for_anonymous
from apps.leaderboard.notes import notes_on
from apps.leaderboard.standings import Board, Kind, colour_of
from apps.leaderboard.summary import Summary
from apps.submissions.models import Status
from emma.errors import BadInput

_BENCHMARKS_ON_A_PAGE = 24
_ATTEMPTS_ON_A_PAGE = 25
_NAMES_SUGGESTED = 200


@allow(anyone)
def benchmarks(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    found = selectors.listed(request.user, words)
    page = Paginator(found, _BENCHMARKS_ON_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "leaderboard/benchmarks.html", {"page": page, "words": words})


@cached_for_anonymous
@allow(anyone, on=get_release)
def board(request: HttpRequest, release: Release) -> HttpResponse:
    benchmark = release.benchmark
    if not benchmark.kind.has_board:
        return redirect(benchmark.kind.results_page, benchmark.slug)
    body = cached(
        request,
        benchmark.revision,
        lambda: render(request, "leaderboard/board_body.html", _body(request, release)),
    )
    team = own_entrant(request.user, benchmark)
    context = {
        "benchmark": benchmark,
        "release": release,
        "body": mark_safe(body.text),
        "own": Board(release).standing_of(team) if team else None,
    }
    return render(request, "leaderboard/board.html", context)


@xframe_options_exempt
@cached_for_anonymous
@allow(anyone, on=selectors.get_embeddable)
def embed(request: HttpRequest, release: Release) -> HttpResponse:
    context = _table(request, Board(release)) | {"embedded": True}
    return render(request, "leaderboard/embed.html", context)


@cached_for_anonymous
@allow(anyone, on=selectors.get_ranked)
def before_and_after(request: HttpRequest, release: Release) -> HttpResponse:
    if not release.is_closed:
        raise Http404
    page = table.page_of(Board(release), request.GET)
    before = Board(release, Kind.BOARD).standings_of([row.entrant for row in page])
    table.use_same_digits(page)
    table.use_same_digits(before.values())
    moves = [table.Move(before.get(row.entrant), row) for row in page]
    context = {"benchmark": release.benchmark, "release": release, "page": page, "moves": moves}
    return render(request, "leaderboard/before_and_after.html", context)


@cached_for_anonymous
@allow(anyone, on=selectors.get_ranked)
def compare(request: HttpRequest, release: Release) -> HttpResponse:
    if not release.sealed:
        raise Http404
    board = Board(release)
    top = [row.team for row in board[:_NAMES_SUGGESTED] if row.figure]
    names = [request.GET.get(side, "").strip() for side in "ab"]
    for side, name in enumerate(names):  # a side that is left empty takes the best other team
        names[side] = name or next((each for each in top if each not in names), "")
    one, other = found = finding.named(board, names)
    context: dict[str, Any] = {
        "benchmark": release.benchmark,
        "release": release,
        "names": names,
        "suggested": top,
        "missing": [
            n for n, row in zip(names, found, strict=True) if n and not (row and row.figure)
        ],
    }
    if one and other and one.figure and other.figure and one.entrant != other.entrant:
        table.use_same_digits([one, other])
        pair = Summary(board).compare(one, other)
        sides = pair.better, pair.worse
        bars = table.bars([row.figure for row in sides])
        context |= {"pair": pair, "sides": list(zip(sides, bars, strict=True))}
    return render(request, "leaderboard/compare.html", context)


@allow(anyone, on=selectors.get_ranked)
def chart(request: HttpRequest, release: Release) -> HttpResponse:
    if not release.sealed:
        raise Http404

    def draw() -> HttpResponse:
        data = charts.board_chart(release, list(table.page_of(Board(release), request.GET)))
        return HttpResponse(msgspec.json.encode(data), "application/json")

    return cached(request, release.benchmark.revision, draw)


@allow(anyone, on=selectors.get_ranked)
def board_csv(request: HttpRequest, release: Release) -> HttpResponse:
    return cached(request, release.benchmark.revision, lambda: downloads.as_csv(Board(release)))


@allow(anyone, on=selectors.get_ranked)
def board_json(request: HttpRequest, release: Release) -> HttpResponse:
    return cached(request, release.benchmark.revision, lambda: downloads.as_json(Board(release)))


@allow(anyone, on=selectors.get_team)
def team(request: HttpRequest, entrant: Entrant) -> HttpResponse:
    benchmark = entrant.benchmark
    if not benchmark.kind.has_board:
        return redirect(benchmark.kind.results_page, benchmark.slug)
    try:
        release = release_numbered(benchmark, request.GET.get("release"))
    except BadInput:
        raise Http404 from None
    attempts = release.attempts.filter(entrant=entrant)
    if successor := entrant.merged_into_id:  # its page keeps the attempts that it sent
        own = Q(entrant=entrant) | Q(entrant=successor, sent_as=entrant)
        attempts = release.attempts.filter(own)
    attempts = attempts.filter(late=False)
    history = attempts.select_related("registration", "entrant", "sent_as").defer("sketch")
    history = history.order_by("-number", "-pk")
    board, test = (Board(release, kind).standing_of(entrant) for kind in (Kind.BOARD, Kind.TEST))
    rows = release.rows.filter(entrant=entrant).select_related("attempt", "entry").order_by("kind")
    standing = test if release.is_closed else board
    context = {
        "benchmark": benchmark,
        "release": release,
        "releases": benchmark.releases.values_list("number", "stage"),
        "entrant": entrant,
        "colour": colour_of(entrant.pk),
        "board": board,
        "test": test,
        "name": entrant.name_at(release.closed_at) if release.closed_at else entrant.name,
        "standing": standing,
        "tied_for": Summary(Board(release)).tied_for(standing),
        "notes": notes_on(release, [standing]).get(entrant.pk) if standing else None,
        "rows": rows,
        "entries": narrate(benchmark, [row.entry for row in rows]),
        "key": audit.log_key(benchmark.log),
        "address": request.build_absolute_uri(benchmark.get_absolute_url()),
        "looks": attempts.filter(status=Status.SCORED).count(),
        "ranking_looks": attempts.filter(promoted=True).count(),
        "page": Paginator(history, _ATTEMPTS_ON_A_PAGE).get_page(request.GET.get("page")),
    }
    if drawn := charts.team_chart(release, attempts):
        chart, context["search"] = drawn
        context["story"] = chart | {
            "colour": context["colour"],
            "board": charts.level(board.figure if board else None),
            "test": charts.level(test.figure if test else None),
        }
    return render(request, "leaderboard/team.html", context)


def _table(request: HttpRequest, board: Board) -> dict[str, Any]:
    release = board.release
    context = {"benchmark": release.benchmark, "release": release, "board": board}
    context["embedded"] = False  # every row asks, and a missing name is slow to look up
    if not release.sealed:
        return context
    policy, changes = selectors.policy_of(release)
    laid_out = table.lay_out(board, request.GET)
    return {
        **context,
        **laid_out,
        "policy": policy,
        "changes": narrate(release.benchmark, changes) if changes else [],
        "reused_rows": selectors.reused_rows(release),
        "lost": selectors.awaiting_lost_finals(release),
        "disputed": laid_out["summary"].disputed,
    }


def _body(request: HttpRequest, release: Release) -> dict[str, Any]:
    """The context of the board page's cached part, so it must not depend on who is reading."""
    board, benchmark = Board(release), release.benchmark
    context: dict[str, Any] = _table(request, board)
    context |= {
        "releases": benchmark.releases.values_list("number", "stage"),
        "words": request.GET.get("q", "").strip(),
    }
    if not release.sealed:
        return context
    return context | {
        "wear": selectors.wear_of(release, board),
        "leader": next(iter(context["summary"].top or board[:1]), None),
        "site_url": None if benchmark.access == Access.PRIVATE else settings.EMMA_URL,
    }
