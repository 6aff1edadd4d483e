"""The board and the log's export, for programs."""

from typing import Any

import msgspec
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from apps.accounts.access import allow_api, anyone
from apps.accounts.rest import PAGING, Pages, paged
from apps.audit import selectors as audit
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.selectors import get_benchmark, release_numbered
from apps.leaderboard.caching import answered_early, shared
from apps.leaderboard.downloads import records
from apps.leaderboard.finding import find
from apps.leaderboard.selectors import exported_rows, get_checkable
from apps.leaderboard.standings import Board

_LINES = "application/x-ndjson"


class CellSerializer(serializers.Serializer[Any]):
    task = serializers.CharField()
    environment = serializers.CharField(allow_null=True)
    score = serializers.FloatField()


class RowSerializer(serializers.Serializer[Any]):
    rank = serializers.IntegerField(allow_null=True, help_text="Unranked rows come last.")
    team = serializers.CharField()
    score = serializers.FloatField(allow_null=True)
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    looks = serializers.IntegerField(help_text="The team's scored attempts.")
    ranking_looks = serializers.IntegerField()
    kind = serializers.CharField(
        help_text="`board`; after close `test`, or `validation` if the rows were used before."
    )
    band = serializers.IntegerField(
        allow_null=True, help_text="A team shares the band whose top it cannot be told from."
    )
    badges = serializers.ListField(
        child=serializers.CharField(),
        help_text="Of `pre_registered`, `operator_team`, `baseline`, `disputed`, `disqualified`.",
    )
    team_id = serializers.UUIDField(help_text="Names the team in the log.")
    disqualified_for = serializers.CharField(allow_null=True)
    ship = serializers.BooleanField(allow_null=True, help_text="A ship rule's verdict.")
    breakdown = CellSerializer(many=True)
    breakdown_kind = serializers.CharField(help_text="`validation`, or after close as `kind`.")
    predictions_hash = serializers.CharField()
    entry_hash = serializers.CharField()


@answered_early
@extend_schema(
    parameters=[
        OpenApiParameter("release", int, description="Its number. The current one by default."),
        OpenApiParameter("q", description="Part of a team's name."),
        *PAGING,
    ],
    responses=paged(RowSerializer),
)
@allow_api(["GET"], anyone, on=get_checkable)
def leaderboard(request: Request, current: Release) -> Any:
    """The board, best first. After close it holds the scores on the reserve."""

    def render() -> HttpResponse:
        query, pages = request.query_params, Pages()
        board = Board(release_numbered(current.benchmark, query.get("release")))
        results = records(board, pages.paginate_queryset(find(board, query), request))
        content = msgspec.json.encode({"results": results, "next": pages.get_next_link()})
        return HttpResponse(content, "application/json")

    return shared(request, current.benchmark, render)


@extend_schema(responses={(200, _LINES): OpenApiTypes.BINARY})
@allow_api(["GET"], anyone, on=get_benchmark)
def export(request: Request, benchmark: Benchmark) -> StreamingHttpResponse:
    """The log as JSON Lines, with its signed checkpoint and the boards, for `emma verify`."""
    lines = audit.export(benchmark.log, lambda: exported_rows(benchmark))
    disposition = content_disposition_header(True, f"{benchmark.slug}-log.jsonl")
    return StreamingHttpResponse(lines, _LINES, headers={"Content-Disposition": disposition})
