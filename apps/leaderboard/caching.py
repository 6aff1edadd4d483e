"""Rendered boards, kept in Django's cache under their benchmark's `revision`.

Whatever may change a board gives the benchmark a new revision, in the same transaction. Every
request reads the revision before the rows, so a cached answer is never older than its key.
"""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from django.contrib.messages import get_messages
from django.core.cache import caches
from django.http import HttpRequest, HttpResponse

from apps.accounts.access import View
from apps.sql import fetch_value

# Django limits a cache's entries and not its bytes, so large answers go to a cache that keeps few.
_LARGE_BYTES = 128 * 2**10

_rendering: WeakValueDictionary[str, Lock] = WeakValueDictionary()


def public_revision(slug: str) -> int | None:
    """The revision of a benchmark whose board anyone may read, or None for any other."""
    revision: int | None = fetch_value(
        "SELECT revision FROM benchmarks_benchmark "
        "WHERE slug = %s AND access <> 'private' AND NOT is_holdout",
        slug,
    )
    return revision


def cached_for_anonymous(view: Callable[..., Any]) -> View:
    """Cache a public board's whole page, for visitors who are not signed in and have no message."""

    @wraps(view)
    def answer(request: HttpRequest, **kwargs: Any) -> Any:
        same_for_all = (
            request.method == "GET" and request.user.is_anonymous and not get_messages(request)
        )
        if same_for_all and (revision := public_revision(kwargs["slug"])):
            return cached(request, revision, lambda: view(request, **kwargs), "page")
        return view(request, **kwargs)

    return answer


def cached(
    request: HttpRequest, revision: int, render: Callable[[], HttpResponse], part: str = "body"
) -> HttpResponse:
    """Return the answer cached for this address, or render and cache it.

    The caller must have let the reader in already, and the answer must not depend on who reads.
    """
    key = f"{part} {revision} {request.build_absolute_uri()}"
    if found := _lookup(key):
        return found
    # When a score lands, one reader renders the new board and the others wait for it.
    with _rendering.setdefault(key, Lock()):
        if found := _lookup(key):
            return found
        response = render()
        if response.status_code == 200:
            cache = caches["large_boards" if len(response.content) > _LARGE_BYTES else "boards"]
            cache.set(key, (response.content, dict(response.headers)), timeout=None)
        return response


def _lookup(key: str) -> HttpResponse | None:
    found = caches["boards"].get(key) or caches["large_boards"].get(key)
    return HttpResponse(found[0], headers=found[1]) if found else None
