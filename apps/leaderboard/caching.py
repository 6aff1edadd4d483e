"""Rendered boards, kept in this process for as long as the database says that nothing has changed.

Whatever changes a board appends to the benchmark's log or raises its `revision`, so those two are
its version. The version is read before the rows, so what is kept is never older than its key.
"""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple

from cachetools import LRUCache
from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from apps.accounts.access import View
from apps.benchmarks.models import Access, Benchmark

# The tree's frontier stands for the log's size, and differs too after a restore from backup.
Version = tuple[bytes, int]

_MOST_BYTES = 64 * 2**20
_VERSION = (
    "SELECT log.frontier, benchmark.revision FROM benchmarks_benchmark benchmark "
    "JOIN audit_log log ON log.id = benchmark.log_id "
    "WHERE benchmark.slug = %s AND benchmark.access <> %s"
)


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
    """What is the same for all whom the view has let in. `benchmark` came with its log."""
    version = bytes(benchmark.log.frontier), benchmark.revision
    return _through("part", request, version, render)


def cached_for_strangers(view: View) -> View:
    """Answer a visitor who has no session, token or waiting message with one query."""

    @wraps(view)
    def answer(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if _is_stranger(request) and (version := _public_version(kwargs["slug"])):
            response = _through("page", request, version, lambda: view(request, **kwargs))
            response["Vary"] = "Cookie, Authorization"
            return response
        return view(request, **kwargs)

    return answer


def _is_stranger(request: HttpRequest) -> bool:
    return (
        request.method == "GET"
        and "HTTP_AUTHORIZATION" not in request.META
        and settings.SESSION_COOKIE_NAME not in request.COOKIES
        and CookieStorage.cookie_name not in request.COOKIES
    )


def _public_version(slug: str) -> Version | None:
    # Building this query with the ORM would take longer than the rest of the request.
    with connection.cursor() as cursor:
        cursor.execute(_VERSION, [slug, Access.PRIVATE.value])
        row = cursor.fetchone()
    return (bytes(row[0]), row[1]) if row else None


def _through(
    layer: str, request: HttpRequest, version: Version, render: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    query = request.META.get("QUERY_STRING", "")
    key = layer, version, request.scheme, request.META.get("HTTP_HOST"), request.path, query
    if found := _lookup(key):
        return found
    with _renderers[layer][hash(key) % len(_renderers[layer])]:
        if found := _lookup(key):
            return found
        response = render()
        personal = response.cookies or request.META.get("CSRF_COOKIE_NEEDS_UPDATE")
        if isinstance(response, HttpResponse) and response.status_code == 200 and not personal:
            size = len(response.content) + len(query) + 1000
            if size <= _MOST_BYTES:
                with _guard:
                    _kept[key] = _Kept(response.content, dict(response.headers), size)
        return response


def _lookup(key: Hashable) -> HttpResponse | None:
    with _guard:
        kept = _kept.get(key)
    return HttpResponse(kept.content, headers=kept.headers) if kept else None
