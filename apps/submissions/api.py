"""Submissions over REST."""

import math
import time
from typing import Any

from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow_api, signed_in, user_of
from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.rules import may_compete
from apps.benchmarks.selectors import current_release, get_benchmark
from apps.benchmarks.services.entrants import enter
from apps.leaderboard.models import Attempt
from apps.submissions import services
from apps.submissions.rules import may_follow, owns
from apps.submissions.selectors import get_attempt
from apps.submissions.serializers import (
    CheckedSerializer,
    FileSerializer,
    SubmissionSerializer,
    UploadSerializer,
)
from apps.submissions.server import ScoringServer
from emma.errors import BadInput, Reason, Refusal
from emma.formats import limits
from emma.values import to_json

_STATUS_CODES = {
    Reason.RATE_LIMIT: 429,
    Reason.BUDGET: 409,
    Reason.CLOSED: 409,
    Reason.STATUS: 409,
    Reason.TOO_LARGE: 413,
}
_PROMOTION_WAIT_SECONDS = 3


@extend_schema(
    request={"multipart/form-data": UploadSerializer},
    responses={200: SubmissionSerializer, 202: SubmissionSerializer},
)
@allow_api(["POST"], may_compete, on=get_benchmark)
def submit(request: Request, benchmark: Benchmark) -> Response:
    """Send an attempt. 200 and the earlier submission if your team has sent these values before."""
    user, file = user_of(request), _file(request)
    fields = request.POST
    entrant = enter(user, benchmark, fields.get("team", ""))
    outcome = ScoringServer(current_release(benchmark)).submit(entrant, file, fields, user)
    if isinstance(outcome, Refusal):
        return refused(outcome)
    return _answer(outcome.attempt, 200 if outcome.is_repeat else 202)


@extend_schema(request={"multipart/form-data": FileSerializer}, responses=CheckedSerializer)
@allow_api(["POST"], signed_in, on=get_benchmark)
def check(request: Request, benchmark: Benchmark) -> Response:
    """The free format check. It reads no labels and spends no attempt."""
    release = current_release(benchmark)
    refusal = ScoringServer(release).check(_file(request))
    return refused(refusal) if refusal else Response({"rows": release.seal.rows})


@extend_schema(responses=SubmissionSerializer)
@allow_api(["GET"], may_follow, on=get_attempt)
def submission(request: Request, attempt: Attempt) -> Response:
    """One submission. Its `score` is a validation score."""
    return _answer(attempt)


@extend_schema(request=None, responses={200: SubmissionSerializer, 202: SubmissionSerializer})
@allow_api(["POST"], owns, on=get_attempt)
def promote(request: Request, attempt: Attempt) -> Response:
    """Spend a ranking look. 200 once the board has moved; 202 while the custodian has yet to."""
    if refusal := services.promote(attempt, user_of(request)):
        return refused(refusal)
    patience = _PROMOTION_WAIT_SECONDS if attempt.release.custody == Custody.OPERATOR else 0
    until = time.monotonic() + patience
    while not attempt.ranked_entry_id and time.monotonic() < until:
        time.sleep(0.01)
        attempt.refresh_from_db(fields=["ranked_entry", "ranking_score"])
    return _answer(attempt, 200 if attempt.ranked_entry_id else 202)


@extend_schema(request=None, responses=SubmissionSerializer)
@allow_api(["POST"], owns, on=get_attempt)
def final(request: Request, attempt: Attempt) -> Response:
    """Make this your team's final entry, which is scored on the reserve at close."""
    refusal = services.choose_final(attempt, user_of(request))
    return refused(refusal) if refusal else _answer(attempt)


@extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
@allow_api(["GET"], owns, on=get_attempt)
def file(request: Request, attempt: Attempt) -> HttpResponse:
    """The file as it was sent, for its own team only."""
    disposition = content_disposition_header(True, f"attempt-{attempt.number}")
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
    return HttpResponse(
        services.original_file(attempt), "application/octet-stream", headers=headers
    )


def refused(refusal: Refusal) -> Response:
    body: dict[str, Any] = to_json(refusal)
    response = Response(body, _STATUS_CODES.get(refusal.reason, 422))
    if refusal.retry_at:
        seconds = (refusal.retry_at - timezone.now()).total_seconds()
        response["Retry-After"] = max(math.ceil(seconds), 1)
    return response


def _answer(attempt: Attempt, status: int = 200) -> Response:
    return Response(SubmissionSerializer(attempt).data, status)


def _file(request: Request) -> bytes:
    upload = request.FILES.get("file")
    if upload is None:
        raise BadInput("Send the predictions as a multipart form, in the field `file`.")
    limits.check_size(upload.size or 0)
    content: bytes = upload.read()
    return content
