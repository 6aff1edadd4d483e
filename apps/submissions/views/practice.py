"""The practice page and its API, for predictions, models and code alike."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow, allow_api, signed_in, user_of
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.rules import may_fetch_data, operates
from apps.benchmarks.selectors import get_benchmark
from apps.benchmarks.services.practice_sets import practice_release
from apps.submissions.api import refused
from apps.submissions.forms import uploaded
from apps.submissions.practice import try_on_practice_set
from apps.submissions.validation import FILE_FAULTS, refusal_for
from emma.errors import Refusal
from emma.models.code import Practice
from emma.models.inputs import PRACTICE_FOLDER, PRACTICE_TABLE


class PracticeFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="Predictions for the practice rows, a model or code.")
    prediction_column = serializers.CharField(required=False)


class PracticeSerializer(serializers.Serializer[Any]):
    score = serializers.FloatField(source="figure.score", allow_null=True)
    interval = serializers.ListField(
        child=serializers.FloatField(), source="figure.interval", allow_null=True
    )
    read_as = serializers.CharField(source="summary")
    output = serializers.CharField(allow_blank=True, help_text="What code printed.")


@allow(signed_in, on=get_benchmark)
@never_cache
def page(request: HttpRequest, benchmark: Benchmark) -> HttpResponse:
    release = practice_release(benchmark)
    outcome = _try(request, release) if request.method == "POST" else None
    unlabelled = (
        release.files.keys() & {PRACTICE_TABLE, PRACTICE_FOLDER} if release.opened_at else ()
    )
    context: dict[str, Any] = {
        "benchmark": benchmark,
        "release": release,
        "files": (release.practice_files or dict.fromkeys(unlabelled, "")).items(),
        "may_fetch_data": may_fetch_data(request.user, benchmark),
        "operates": operates(request.user, benchmark),
    }
    if isinstance(outcome, Refusal):
        context |= {
            "problems": list(map(str, outcome.problems)) or [outcome.detail],
            "columns": [name for problem in outcome.problems for name in problem.choices],
            "output": outcome.evidence.get("output"),
        }
    elif outcome:
        context |= {"result": outcome, "output": outcome.output}
    return render(request, "submissions/practice.html", context)


@extend_schema(
    request={"multipart/form-data": PracticeFileSerializer}, responses=PracticeSerializer
)
@allow_api(["POST"], signed_in, on=get_benchmark)
def api(request: Request, benchmark: Benchmark) -> Response:
    """Score a file on the practice set. It is free, needs no team, and works before the opening."""
    outcome = _try(request, practice_release(benchmark))
    if isinstance(outcome, Refusal):
        return refused(outcome)
    return Response(PracticeSerializer(outcome).data)


def _try(request: HttpRequest, release: Release) -> Practice | Refusal:
    column = request.POST.get("prediction_column", "")
    try:
        file = uploaded(request.FILES, "Choose a file first. In the API, its field is `file`.")
        return try_on_practice_set(release, file, column, user_of(request))
    except FILE_FAULTS as error:
        return refusal_for(error)
