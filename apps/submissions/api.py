"""Submissions over REST."""

import math
import time
from pathlib import Path
from typing import IO, Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow_api, received_at, signed_in, user_of
from apps.accounts.models import fold
from apps.accounts.rest import PAGING, Pages, paged
from apps.audit import selectors as audit
from apps.benchmarks.models import Benchmark, Custody, Release
from apps.benchmarks.rules import may_compete
from apps.benchmarks.selectors import get_benchmark, release_numbered
from apps.preregistration.api import as_download
from apps.preregistration.selectors import ActingTeam, acting_team
from apps.submissions import services
from apps.submissions.forms import uploaded
from apps.submissions.models import Attempt, Status
from apps.submissions.proof import upload_receipt
from apps.submissions.rules import may_follow, may_read_file, owns
from apps.submissions.selectors import get_attempt, history
from apps.submissions.serializers import (
    AllowanceSerializer,
    AttemptFileSerializer,
    CheckedSerializer,
    SubmissionSerializer,
    UploadSerializer,
    described,
)
from apps.submissions.server import ScoringServer
from apps.submissions.states import allowance_of, final_of, ranking_looks_left
from emma.errors import BadInput, Reason, Refusal
from emma.formats.reader import extension_of
from emma.values import to_json

_STATUS_CODES = {
    Reason.RATE_LIMIT: 429,
    Reason.BUDGET: 409,
    Reason.CLOSED: 409,
    Reason.STATUS: 409,
    Reason.TOO_LARGE: 413,
    Reason.SERVER: 503,
}
_PROMOTION_WAIT_SECONDS = 3
_WHOSE = [
    OpenApiParameter("release", int, description="Its number. The current one by default."),
    OpenApiParameter("team", description="Needed if you are in several, until one has entered."),
]


@extend_schema(
    methods=["GET"],
    description="Your team's submissions, newest first.",
    parameters=[*_WHOSE, *PAGING],
    responses=paged(SubmissionSerializer),
)
@extend_schema(
    methods=["POST"],
    description="Send an attempt. 200 and the earlier submission if your team has sent these "
    "values before.",
    request={"multipart/form-data": UploadSerializer},
    responses={200: SubmissionSerializer, 202: SubmissionSerializer},
)
@allow_api(["GET", "POST"], may_compete, on=get_benchmark)
def submissions(request: Request, benchmark: Benchmark) -> Response:
    if request.method == "GET":
        (release, side), pages = _whose(request, benchmark), Pages()
        page = pages.paginate_queryset(history(release, side.entrant), request)
        return pages.get_paginated_response(described(page))
    user, file = user_of(request), _file(request)
    outcome = services.send(user, benchmark, file, request.POST, received_at(request))
    if isinstance(outcome, Refusal):
        return refused(outcome)
    body = described([outcome.attempt])[0] | {"read_as": outcome.read_as}
    return Response(body, 200 if outcome.is_repeat else 202)


@extend_schema(parameters=_WHOSE, responses=AllowanceSerializer)
@allow_api(["GET"], may_compete, on=get_benchmark)
def allowance(request: Request, benchmark: Benchmark) -> Response:
    """What your team has left on a release. Asking spends nothing."""
    release, side = _whose(request, benchmark)
    final = final_of(release, side.entrant)
    is_admitted = side.entrant.is_admitted if side.entrant else None
    left = asdict(allowance_of(release, side.entrant)) | {
        "team": str(side.entrant or side.team),
        "release": release.number,
        "admitted": is_admitted,
        "ranking_looks_left": ranking_looks_left(release, side.entrant),
        "final_entry": final.attempt.uid if final else None,
    }
    return Response(AllowanceSerializer(left).data)


@extend_schema(request={"multipart/form-data": AttemptFileSerializer}, responses=CheckedSerializer)
@allow_api(["POST"], signed_in, on=get_benchmark)
def check(request: Request, benchmark: Benchmark) -> Response:
    """The free format check, or a practice run of code. It reads no labels, and spends nothing."""
    release = services.addressed(benchmark, request.POST)
    outcome = ScoringServer(release).check(_file(request), request.POST, user_of(request))
    if isinstance(outcome, Refusal):
        return refused(outcome)
    return Response(
        {"rows": release.seal.rows, "read_as": outcome.read_as, "output": outcome.output}
    )


@extend_schema(responses=SubmissionSerializer)
@allow_api(["GET"], may_follow, on=get_attempt)
def submission(request: Request, attempt: Attempt) -> Response:
    """One submission. Its `score` is a validation score."""
    return _answer(attempt)


@extend_schema(request=None, responses={200: SubmissionSerializer, 202: SubmissionSerializer})
@allow_api(["POST"], owns, on=get_attempt)
def promote(request: Request, attempt: Attempt) -> Response:
    """Spend a ranking look, on a scored or a pending attempt. 202 until it has been ranked."""
    if refusal := services.promote(attempt, user_of(request)):
        return refused(refusal)
    is_quick = attempt.release.custody == Custody.OPERATOR and attempt.status == Status.SCORED
    until = time.monotonic() + (_PROMOTION_WAIT_SECONDS if is_quick else 0)
    while not attempt.ranked_entry_id and time.monotonic() < until:
        time.sleep(0.01)
        attempt.refresh_from_db(fields=["ranked_entry", "ranking_score"])
    return _answer(attempt, 200 if attempt.ranked_entry_id else 202)


@extend_schema(request=None, responses=SubmissionSerializer)
@allow_api(["POST"], owns, on=get_attempt)
def final(request: Request, attempt: Attempt) -> Response:
    """Make this your team's final entry, to be scored on the reserve. It may still be pending."""
    refusal = services.choose_final(attempt, user_of(request))
    return refused(refusal) if refusal else _answer(attempt)


@extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
@allow_api(["GET"], may_read_file, on=get_attempt)
def file(request: Request, attempt: Attempt) -> HttpResponse:
    """The file as it was sent, for its own team only."""
    sent, release = services.original_file(attempt), attempt.release
    ending = Path(release.upload_name).suffix if release.takes_models else extension_of(sent)
    disposition = content_disposition_header(True, f"attempt-{attempt.number}{ending}")
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
    return HttpResponse(sent, "application/octet-stream", headers=headers)


@extend_schema(
    parameters=[OpenApiParameter("of", enum=["upload", "verdict"], default="upload")],
    responses=OpenApiTypes.OBJECT,
)
@allow_api(["GET"], owns, on=get_attempt)
def receipt(request: Request, attempt: Attempt) -> Response:
    """A signed receipt for `emma verify`: of the upload, or of the custodian's verdict on it."""
    match request.query_params.get("of", "upload"):
        case "upload":
            return as_download(upload_receipt(attempt), f"attempt-{attempt.number}")
        case "verdict" if attempt.judged_entry:
            return as_download(audit.receipt(attempt.judged_entry), f"verdict-{attempt.number}")
        case "verdict":
            return refused(Refusal(Reason.STATUS, f"{attempt} has no verdict."))
    raise BadInput("`of` is `upload` or `verdict`.")


def refused(refusal: Refusal) -> Response:
    body: dict[str, Any] = to_json(refusal)
    response = Response(body, _STATUS_CODES.get(refusal.reason, 422))
    if refusal.retry_at:
        seconds = (refusal.retry_at - timezone.now()).total_seconds()
        response["Retry-After"] = max(math.ceil(seconds), 1)
    return response


def _answer(attempt: Attempt, status: int = 200) -> Response:
    return Response(described([attempt])[0], status)


def _whose(request: Request, benchmark: Benchmark) -> tuple[Release, ActingTeam]:
    query = request.query_params
    side = acting_team(user_of(request), benchmark, query.get("team", ""))
    if side.team is None and side.others:
        raise PermissionDenied("Say with `team` which of your teams this is for.")
    if side.team is None:
        raise PermissionDenied("You are in no team that may enter this benchmark.")
    if fold(query.get("team", "")) not in ("", side.team.folded_name):
        raise PermissionDenied(f"You act for “{side.team}” here, and not for “{query['team']}”.")
    return release_numbered(benchmark, query.get("release")), side


def _file(request: Request) -> IO[bytes]:
    return uploaded(request.FILES, "Send the predictions as a multipart form, in the field `file`.")
