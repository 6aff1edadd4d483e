"""The REST API for re-scoring and carrying over. The desk has no API: it needs two-factor login."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow_api, anyone, signed_in, user_of
from apps.accounts.rest import PAGING, Pages, paged
from apps.benchmarks.models import Benchmark
from apps.benchmarks.selectors import get_benchmark, release_numbered
from apps.stewardship import carried_models, selectors
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import nominate
from apps.submissions.api import refused
from apps.submissions.models import Attempt
from apps.submissions.rules import owns
from apps.submissions.selectors import get_attempt
from apps.submissions.serializers import SubmissionSerializer, described
from emma.errors import Refusal


class RescoringSerializer(serializers.Serializer[ReScoringLog]):
    team = serializers.CharField(source="team_name")
    team_id = serializers.UUIDField(source="entrant.uid")
    release = serializers.IntegerField(source="release.number")
    cause = serializers.CharField(help_text="`operator_team`, `nominated`, `sample` or `steward`.")
    custody = serializers.CharField(source="release.custody", help_text="Who computed it.")
    requested_at = serializers.DateTimeField()
    matches = serializers.BooleanField(allow_null=True, help_text="Null while it waits.")
    fault = serializers.CharField(
        allow_blank=True, help_text="Of a mismatch: `board`, `score`, `upload` or `labels`."
    )
    kind = serializers.CharField(
        source="score_kind",
        allow_blank=True,
        help_text="`board`; after close `test`, or `validation` if the rows were used before.",
    )
    shown = serializers.FloatField(allow_null=True, help_text="The score that the board showed.")
    score = serializers.FloatField(
        source="figure.score", allow_null=True, help_text="The logged score, if it was reproduced."
    )
    entry = serializers.IntegerField(source="entry.index", allow_null=True)


class NominationSerializer(serializers.Serializer[Any]):
    team = serializers.CharField(max_length=100, help_text="Its name on the board.")
    release = serializers.IntegerField(required=False, help_text="The current one by default.")


class CarryOverSerializer(serializers.Serializer[Any]):
    pre_registration_id = serializers.CharField(required=False, allow_blank=True)


@extend_schema(parameters=PAGING, responses=paged(RescoringSerializer))
@allow_api(["GET"], anyone, on=get_benchmark)
def rescorings(request: Request, benchmark: Benchmark) -> Response:
    """Every re-scoring, newest first."""
    pages = Pages()
    page: Any = pages.paginate_queryset(selectors.rescorings_in(benchmark), request)
    return pages.get_paginated_response(RescoringSerializer(page, many=True).data)


@extend_schema(request=NominationSerializer, responses={202: NominationSerializer})
@allow_api(["POST"], signed_in, on=get_benchmark)
def nominations(request: Request, benchmark: Benchmark) -> Response:
    """Put a team's row in the co-steward's next round of re-scoring."""
    given = _valid(NominationSerializer(data=request.data))
    release = release_numbered(benchmark, given.get("release"))
    team = selectors.team_on_board(release, given["team"])
    nominate(release, team, user_of(request))
    return Response({"team": team.name, "release": release.number}, 202)


@extend_schema(
    request=CarryOverSerializer, responses={200: SubmissionSerializer, 202: SubmissionSerializer}
)
@allow_api(["POST"], owns, on=get_attempt)
def carry_over(request: Request, earlier: Attempt) -> Response:
    """Score this attempt's model, from a past release, on the current release.

    It spends one attempt. Repeating the request spends no more.
    """
    cited = _valid(CarryOverSerializer(data=request.data)).get("pre_registration_id", "")
    outcome = carried_models.carry_over(earlier, user_of(request), cited)
    if isinstance(outcome, Refusal):
        return refused(outcome)
    return Response(described([outcome.attempt])[0], 200 if outcome.is_repeat else 202)


def _valid(serializer: serializers.Serializer[Any]) -> Any:
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
