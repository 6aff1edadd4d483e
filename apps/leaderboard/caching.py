"""Rendered boards, kept in this process for as long as the database says that nothing has changed.

Whatever may change a board gives its benchmark a new `revision`, in the same transaction. That is
read on every request, and before the rows, so what is kept is never older than its key.
"""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple

from cachetools import LRUCache
from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from apps.accounts.access import View
from apps.accounts.rest import bearer_secret
from apps.accounts.selectors import user_with_token
from apps.benchmarks.models import Access, Benchmark

_MOST_BYTES = 64 * 2**20
_VARY = "Cookie, Authorization"


class _Kept(NamedTuple):
    content: bytes
    headers: dict[str, str]
    size: int


_kept: LRUCache[Hashable, _Kept] = LRUCache(_MOST_BYTES, lambda kept: kept.size)
_guard = threading.Lock()
# When a score lands, one reader renders the new board and the rest wait for it.
_renderers = {layer: [threading.Lock() for _ in range(32)] for layer in ("page", "part")}


def shared(
    request: HttpRequest, benchmark: Benchmark, render: Callable[[], HttpResponseBase]
) -> Any:
    """What is the same for all whom the view has let in."""
    return _through("part", request, benchmark.revision, render)


def cached_for_strangers(view: View) -> View:
    """Answer a visitor who has no session, token or waiting message with one query."""

    @wraps(view)
    def answer(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if _is_stranger(request) and (revision := _public_revision(kwargs["slug"])):
            response = _through("page", request, revision, lambda: view(request, **kwargs))
            response["Vary"] = _VARY
            return response
        return view(request, **kwargs)

    return answer


def answered_early(view: View) -> View:
    """For an API view whose whole answer is `shared`. If anyone may read that, DRF is left out."""

    @wraps(view)
    def answer(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        revision = _public_revision(kwargs["slug"]) if request.method == "GET" else None
        if revision and (kept := _lookup(_key("part", request, revision))):
            secret = bearer_secret(request)
            if secret is None or user_with_token(secret):
                kept["Vary"] = _VARY
                return kept
        return view(request, **kwargs)

    return answer


def _is_stranger(request: HttpRequest) -> bool:
    return (
        request.method == "GET"
        and "HTTP_AUTHORIZATION" not in request.META
        and settings.SESSION_COOKIE_NAME not in request.COOKIES
        and CookieStorage.cookie_name not in request.COOKIES
    )


def _public_revision(slug: str) -> int | None:
    public = Benchmark.objects.filter(is_holdout=False).exclude(access=Access.PRIVATE)
    return public.filter(slug=slug).values_list("revision", flat=True).first()


def _key(layer: str, request: HttpRequest, revision: int) -> Hashable:
    host, query = request.META.get("HTTP_HOST"), request.META.get("QUERY_STRING")
    return layer, revision, request.scheme, host, request.path, query


def _through(
    layer: str, request: HttpRequest, revision: int, render: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    key = _key(layer, request, revision)
    if found := _lookup(key):
        return found
    with _renderers[layer][hash(key) % len(_renderers[layer])]:
        if found := _lookup(key):
            return found
        response = render()
        personal = response.cookies or request.META.get("CSRF_COOKIE_NEEDS_UPDATE")
        if isinstance(response, HttpResponse) and response.status_code == 200 and not personal:
            size = len(response.content) + len(str(key)) + 1000
            if size <= _MOST_BYTES:
                with _guard:
                    _kept[key] = _Kept(response.content, dict(response.headers), size)
        return response


def _lookup(key: Hashable) -> HttpResponse | None:
    with _guard:
        kept = _kept.get(key)
    return HttpResponse(kept.content, headers=kept.headers) if kept else None
