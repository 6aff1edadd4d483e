"""What the whole REST API shares: bearer tokens, paging and the shape of an error."""

import re
from collections.abc import Iterable, Mapping
from typing import IO, Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.accounts.models import User
from apps.accounts.selectors import user_with_token
from emma.errors import BadInput, Reason, TooLarge


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        if user := user_with_token(secret.strip()):
            return user, None
        raise exceptions.AuthenticationFailed(
            "This token is unknown, expired or revoked. Make a new one on your account page."
        )

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class AlwaysJSON(DefaultContentNegotiation):
    """Ignores the Accept header, since each URL has one response format and errors are JSON."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        first, *_ = renderers
        return first, first.media_type


class ShallowJSONParser(JSONParser):
    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise TooLarge("The JSON is nested too deeply.") from None


class Pages(PageNumberPagination):
    """Reads one row past the page to see whether another follows, and so never counts a list."""

    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        typed, size = request.query_params.get("page") or "1", self.get_page_size(request) or 0
        number = int(typed) if re.fullmatch("[0-9]{1,9}", typed) else 0
        rows = list(queryset[(number - 1) * size : number * size + 1]) if number else []
        if not rows and number != 1:
            raise exceptions.NotFound(self.invalid_page_message)
        self._next = None
        if len(rows) > size:
            self._next = replace_query_param(request.build_absolute_uri(), "page", number + 1)
        return rows[:size]

    def get_next_link(self) -> str | None:
        return self._next

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})


PAGING = [
    OpenApiParameter("page", int),
    OpenApiParameter("page_size", int, description="100 by default, and at most 1,000."),
]


def paged(item: type[serializers.Serializer[Any]]) -> serializers.Serializer[Any]:
    """Return the serializer that describes one page of `item` in the API's schema."""
    fields = {"results": item(many=True), "next": serializers.URLField(allow_null=True)}
    return inline_serializer(item.__name__.replace("Serializer", "Page"), fields)


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    """Turn an exception into the API's error response, `{"reason", "detail"}`."""
    # rest_framework.views loads the authentication classes, and so this module.
    from rest_framework.views import exception_handler

    if isinstance(error, TooLarge | RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        return Response({"reason": Reason.TOO_LARGE, "detail": str(error)}, 413)
    if isinstance(error, BadInput):
        return Response({"reason": Reason.SCHEMA, "detail": str(error)}, 422)
    if isinstance(error, exceptions.ValidationError | exceptions.ParseError):
        return Response({"reason": Reason.SCHEMA, "detail": _sentences(error.detail)}, 422)
    if isinstance(error, Http404):
        error = exceptions.NotFound()  # what is hidden must read the same as what is absent
    if response := exception_handler(error, context):
        detail = response.data["detail"]
        response.data = {"reason": detail.code, "detail": detail}
    return response


def _sentences(detail: object) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{field}: {_sentences(errors)}" for field, errors in detail.items())
    if isinstance(detail, list):
        return " ".join(map(_sentences, detail))
    return str(detail)
