"""The REST API for a release's board."""

from typing import Any

import msgspec
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from apps.accounts.access import allow_api, anyone
from apps.accounts.rest import PAGING, Pages, paged
from apps.benchmarks.selectors import release_numbered
from apps.leaderboard.caching import cached, public_revision
from apps.leaderboard.downloads import records
from apps.leaderboard.finding import find
from apps.leaderboard.selectors import get_readable_rows
from apps.leaderboard.standings import Board
from apps.submissions.serializers import SecondarySerializer


class CellSerializer(serializers.Serializer[Any]):
    task = serializers.CharField()
    environment = serializers.CharField(allow_null=True)
    score = serializers.FloatField()


class RowSerializer(serializers.Serializer[Any]):
    rank = serializers.IntegerField(
        allow_null=True, help_text="Equal scores share one. Unranked rows come last."
    )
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
    also = SecondarySerializer(many=True, help_text="Secondary metrics, after close.")
    corrected_score = serializers.FloatField(
        allow_null=True, help_text="On labels that were corrected after close. It changes no rank."
    )
    merged_with = serializers.ListField(
        child=serializers.CharField(), help_text="The teams that were merged into this one."
    )
    extra_slots = serializers.IntegerField()


@extend_schema(
    parameters=[
        OpenApiParameter("release", int, description="Its number. The current one by default."),
        OpenApiParameter("q", description="Part of a team's name."),
        *PAGING,
    ],
    responses=paged(RowSerializer),
)
@allow_api(["GET"], anyone)
def leaderboard(request: Request, slug: str) -> HttpResponse:
    """The board, best first. After close it holds the scores on the reserve."""

    def render() -> HttpResponse:
        query, pages = request.query_params, Pages()
        benchmark = get_readable_rows(request.user, slug)
        board = Board(release_numbered(benchmark, query.get("release")))
        results = records(board, pages.paginate_queryset(find(board, query), request))
        content = msgspec.json.encode({"results": results, "next": pages.get_next_link()})
        return HttpResponse(content, "application/json")

    # Unless anyone may read the board, the reader is checked before the cache is.
    revision = public_revision(slug) or get_readable_rows(request.user, slug).revision
    return cached(request, revision, render)
