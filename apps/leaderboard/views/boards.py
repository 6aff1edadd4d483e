"""A release's board: its page, its embedded form, its chart and its downloads."""

from typing import Any

import msgspec
from csp.decorators import csp_replace
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import mark_safe
from django.views.decorators.clickjacking import xframe_options_exempt

from apps.accounts.access import allow, anyone
from apps.benchmarks.models import Access, Release
from apps.benchmarks.selectors import get_release, own_entrant
from apps.leaderboard import charts, downloads, selectors, table
from apps.leaderboard.caching import cached_for_strangers, shared
from apps.leaderboard.narration import narrate
from apps.leaderboard.standings import Board, Kind


@cached_for_strangers
@allow(anyone, on=get_release)
def board(request: HttpRequest, release: Release) -> HttpResponse:
    benchmark = release.benchmark
    if benchmark.is_holdout:
        return redirect("holdout", benchmark.slug)
    body = shared(
        request,
        benchmark,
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
@csp_replace({"frame-ancestors": ["*"]})
@cached_for_strangers
@allow(anyone, on=selectors.get_embeddable)
def embed(request: HttpRequest, release: Release) -> HttpResponse:
    context = _table(request, Board(release)) | {"embedded": True}
    return render(request, "leaderboard/embed.html", context)


@cached_for_strangers
@allow(anyone, on=selectors.get_ranked)
def before_and_after(request: HttpRequest, release: Release) -> HttpResponse:
    if not release.is_closed:
        raise Http404
    page = table.page_of(Board(release), request.GET)
    before = Board(release, Kind.BOARD).standings_of([row.entrant for row in page])
    moves = [table.Move(before.get(row.entrant), row) for row in page]
    context = {"benchmark": release.benchmark, "release": release, "page": page, "moves": moves}
    return render(request, "leaderboard/before_and_after.html", context)


@allow(anyone, on=selectors.get_ranked)
def chart(request: HttpRequest, release: Release) -> Any:
    if not release.sealed:
        raise Http404

    def draw() -> HttpResponse:
        data = charts.board_chart(release, list(table.page_of(Board(release), request.GET)))
        return HttpResponse(msgspec.json.encode(data), "application/json")

    return shared(request, release.benchmark, draw)


@allow(anyone, on=selectors.get_ranked)
def board_csv(request: HttpRequest, release: Release) -> Any:
    return shared(request, release.benchmark, lambda: downloads.as_csv(Board(release)))


@allow(anyone, on=selectors.get_ranked)
def board_json(request: HttpRequest, release: Release) -> Any:
    return shared(request, release.benchmark, lambda: downloads.as_json(Board(release)))


def _table(request: HttpRequest, board: Board) -> dict[str, Any]:
    release = board.release
    context = {"benchmark": release.benchmark, "release": release, "board": board}
    return context | table.lay_out(board, request.GET) if release.sealed else context


def _body(request: HttpRequest, release: Release) -> dict[str, Any]:
    """Nothing here may depend on who is reading."""
    board, benchmark = Board(release), release.benchmark
    context = _table(request, board) | {
        "releases": benchmark.releases.values_list("number", "stage"),
        "words": request.GET.get("q", "").strip(),
    }
    if not release.sealed:
        return context
    policy, changes = selectors.policy_of(release)
    return context | {
        "policy": policy,
        "changes": narrate(benchmark, changes) if changes else [],
        "reused_rows": selectors.reused_rows(release),
        "wear": selectors.wear_of(release, board),
        "leader": next(iter(board[:1]), None),
        "comparison": release.comparison(board.kind),
        "site_url": None if benchmark.access == Access.PRIVATE else settings.EMMA_URL,
    }
