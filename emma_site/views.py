"""Health checks, and errors as a page or, under /api/, as JSON."""

import logging
import sys

from django.conf import settings
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from redis import Redis, RedisError
from requests import RequestException

from apps.accounts.access import allow, anyone
from apps.scoring.outages import is_outage
from emma.storable import Unstorable

logger = logging.getLogger(__name__)

_OUTAGE = (
    "The server cannot use its database or its storage just now. Try again in a moment. "
    "Sending the same predictions again never spends a second attempt."
)
_NO_PROVIDER = (
    "The single sign-on provider does not answer as it should. Try again in a moment, or sign in "
    "with a password. If this lasts, ask whoever runs this site to check EMMA_OIDC_URL."
)


@allow(anyone)
def healthz(request: HttpRequest) -> HttpResponse:
    """Report that the process is running."""
    return JsonResponse({"status": "ok"})


@allow(anyone)
def readyz(request: HttpRequest) -> HttpResponse:
    """Report whether uploads can be taken. That needs the database, but not Redis."""
    parts = {"database": _database_answers()}
    if settings.REDIS_URL:
        parts["redis"] = _redis_answers()
    return JsonResponse(parts, status=200 if parts["database"] else 503)


def _database_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except Error:
        logger.exception("The database does not answer")
        return False
    return True


def _redis_answers() -> bool:
    try:
        with Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS) as redis:
            return bool(redis.ping())
    except RedisError:
        return False


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return error(
        request, 400, "bad_request", "The request is malformed, or for a host other than EMMA_URL."
    )


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    if request.path.startswith("/api/"):
        return error(request, 404, "not_found", "Not found.")
    return render(request, "404.html", status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer an unhandled exception: 503 for an outage, 400 for unstorable text, or else 500."""
    if is_outage(sys.exception()):
        return unavailable(request, _OUTAGE)
    if isinstance(unstorable := sys.exception(), Unstorable):
        return error(request, 400, "bad_request", str(unstorable))
    # allauth lets these through when it cannot read the provider's configuration.
    if isinstance(sys.exception(), RequestException) and request.path.startswith("/accounts/oidc/"):
        return unavailable(request, _NO_PROVIDER)
    return error(request, 500, "server", "The server failed. Try again in a moment.")


def unavailable(request: HttpRequest, detail: str) -> HttpResponse:
    response = error(request, 503, "unavailable", detail)
    response["Retry-After"] = 5
    return response


def error(request: HttpRequest, status: int, reason: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"reason": reason, "detail": detail}, status=status)
    # Without the request: finding its user needs the database, which may be what failed.
    page = render_to_string(f"{status}.html" if status >= 500 else "400.html", {"detail": detail})
    return HttpResponse(page, status=status)
