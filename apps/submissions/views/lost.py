"""Sending the file of an attempt again, from its page or over REST."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow, allow_api, user_of
from apps.submissions import lost
from apps.submissions.api import refused
from apps.submissions.forms import uploaded
from apps.submissions.models import Attempt
from apps.submissions.rules import may_follow
from apps.submissions.selectors import get_attempt
from apps.submissions.serializers import AttemptFileSerializer, SubmissionSerializer, described
from emma.errors import BadInput, Refusal


@allow(may_follow, on=get_attempt)
@require_POST
def restore(request: HttpRequest, attempt: Attempt) -> HttpResponse:
    try:
        problem = refusal.detail if (refusal := _send_again(request, attempt)) else ""
    except BadInput as error:
        problem = str(error)
    if problem:
        messages.error(request, problem)
    else:
        messages.success(request, "The file matches the hash in the log, and is stored.")
    return redirect(attempt)


@extend_schema(
    request={"multipart/form-data": AttemptFileSerializer}, responses=SubmissionSerializer
)
@allow_api(["POST"], may_follow, on=get_attempt)
def api_restore(request: Request, attempt: Attempt) -> Response:
    """Send a lost upload again. It must match the hash in the log, and spends no attempt."""
    refusal = _send_again(request, attempt)
    return refused(refusal) if refusal else Response(described([attempt])[0])


def _send_again(request: HttpRequest, attempt: Attempt) -> Refusal | None:
    file = uploaded(request.FILES, "Send the attempt's file, in the field `file`.")
    return lost.send_again(attempt, file, request.POST, user_of(request))
