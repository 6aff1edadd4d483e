from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware

from apps.audit import clock
from emma_site.transfers import CUT_SHORT, NO_ROOM
from emma_site.views import error, not_found, unavailable

Handler = Callable[[HttpRequest], HttpResponseBase]


class _SameMethodRedirect(HttpResponsePermanentRedirect):
    status_code = 308


class AppendSlash(CommonMiddleware):
    """Adds a missing slash with a 308. After a 301, a client would repeat an upload as a GET."""

    response_redirect_class = _SameMethodRedirect


def content_security_policy(handle: Handler) -> Handler:
    """Add the Content-Security-Policy header. Only `xframe_options_exempt` views may be framed."""
    policy = "; ".join(map(" ".join, settings.EMMA_CONTENT_SOURCES.items()))

    def with_policy(request: HttpRequest) -> HttpResponseBase:
        response = handle(request)
        framers = "*" if getattr(response, "xframe_options_exempt", False) else "'none'"
        response["Content-Security-Policy"] = f"{policy}; frame-ancestors {framers}"
        return response

    return with_policy


def check_request(handle: Handler) -> Handler:
    """Refuse incomplete, oversized or malformed requests unread, and find the client's address."""
    proxies, most_mb = settings.EMMA_PROXY_COUNT, settings.EMMA_MAX_REQUEST_MB

    def checked(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        if meta.get(CUT_SHORT) == 408:
            return error(request, 408, "too_slow", "The upload stalled. Send it again.")
        if CUT_SHORT in meta:
            return unavailable(request, NO_ROOM)
        length = str(meta.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and int(length) > most_mb * 10**6:
            return error(request, 413, "too_large", f"An upload may be at most {most_mb} MB.")
        if not length and "HTTP_TRANSFER_ENCODING" in meta:  # Django would read it as empty
            return error(request, 411, "length_required", "Send a Content-Length header.")
        # PostgreSQL raises on text with a NUL in it, and nothing here is named by one.
        if "\0" in request.path or "%00" in meta.get("QUERY_STRING", ""):
            return not_found(request)
        if request.method not in ("GET", "HEAD") and clock.has_jumped():
            return unavailable(request, str(clock.ClockJumped()))
        if proxies:
            # Each proxy appends the address it saw; anything before those could be forged.
            hops = meta.get("HTTP_X_FORWARDED_FOR", "").split(",")
            with suppress(IndexError, ValueError):
                meta["REMOTE_ADDR"] = str(ip_address(hops[-proxies].strip()))
        return handle(request)

    return checked
