"""The REST API for pre-registrations. Sign-off needs two-factor login, so it is not here."""

from typing import Any

from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotAuthenticated, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.access import allow_api, anyone, require, user_of
from apps.accounts.rest import PAGING, Pages, paged
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import may_compete
from apps.benchmarks.selectors import get_benchmark
from apps.benchmarks.services.entrants import enter
from apps.preregistration import selectors, services
from apps.preregistration.forms import RegistrationForm
from apps.preregistration.models import PreRegistration
from apps.preregistration.rules import reader
from apps.preregistration.serializers import (
    FilingSerializer,
    RegistrationSerializer,
)
from emma.errors import BadInput, Reason


@extend_schema(
    methods=["GET"],
    description="The benchmark's pre-registrations, newest first.",
    parameters=PAGING,
    responses=paged(RegistrationSerializer),
)
@extend_schema(
    methods=["POST"],
    description="File a pre-registration for the release that has yet to open.",
    request=FilingSerializer,
    responses={201: RegistrationSerializer},
)
@allow_api(["GET", "POST"], anyone, on=get_benchmark)
def registrations(request: Request, benchmark: Benchmark) -> Response:
    if request.method == "POST":
        return _file(request, benchmark)
    pages = Pages()
    page = pages.paginate_queryset(selectors.registrations_in(benchmark), request)
    return pages.get_paginated_response(_shown(request, benchmark, page, many=True))


@extend_schema(responses=RegistrationSerializer)
@allow_api(["GET"], anyone, on=selectors.get_registration)
def registration(request: Request, record: PreRegistration) -> Response:
    """One version of a pre-registration."""
    return Response(_shown(request, record.release.benchmark, record))


@extend_schema(responses=OpenApiTypes.OBJECT)
@allow_api(["GET"], anyone, on=selectors.get_registration)
def receipt(request: Request, record: PreRegistration) -> Response:
    """A signed receipt for `emma verify`. It holds the content if you may read that."""
    opened = reader(request, record.release.benchmark)(record)
    return as_download(selectors.receipt_of(record, opened=opened), f"registration-{record.uid}")


def as_download(signed: Any, subject: str) -> Response:
    disposition = content_disposition_header(True, f"receipt-{subject}.json") or ""
    return Response(
        signed, headers={"Content-Disposition": disposition, "Cache-Control": "no-store"}
    )


def _file(request: Request, benchmark: Benchmark) -> Response:
    if not request.user.is_authenticated:
        raise NotAuthenticated
    user = user_of(request)
    require(may_compete, user, benchmark)
    release = selectors.release_taking_registrations(benchmark)
    if release is None:
        detail = "The release has opened, so it is too late to pre-register."
        return Response({"reason": Reason.CLOSED, "detail": detail}, 409)
    filing = FilingSerializer(data=request.data)
    filing.is_valid(raise_exception=True)
    fields, previous = filing.validated_data, None
    form = RegistrationForm(release, fields)
    if not form.is_valid():
        raise ValidationError({name: [str(errors[0])] for name, errors in form.errors.items()})
    entrant = enter(user, benchmark, fields.get("team", ""))
    if uid := fields.get("previous"):
        previous = entrant.registrations.filter(uid=uid).first()
        if previous is None:
            raise BadInput("previous: Your team has no pre-registration with that id.")
        if "embargoed" not in request.data:  # forgetting it must not publish the content
            form.cleaned_data["embargoed"] = previous.embargoed
    record = services.register(form.record(previous), release, entrant, user)
    return Response(_shown(request, benchmark, record), 201)


def _shown(request: Request, benchmark: Benchmark, records: Any, *, many: bool = False) -> Any:
    context = {"may_read": reader(request, benchmark)}
    return RegistrationSerializer(records, many=many, context=context).data
