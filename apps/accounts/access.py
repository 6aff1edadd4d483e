"""Every view says who gets in, with `allow` or `allow_api`.

A getter `on(user, **url_kwargs)` fetches the object as that user may see it, or raises Http404.
A rule `rule(user, obj)` then says yes or no. The view is called as `view(request, obj)`. With no
getter the rule gets None, and the view is called as `view(request, **url_kwargs)`.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import wraps
from typing import Any, TypeAlias, TypeVar

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django_ratelimit.core import get_usage, is_ratelimited
from rest_framework import exceptions
from rest_framework.decorators import api_view
from rest_framework.permissions import SAFE_METHODS

from apps.accounts.models import User
from emma.errors import BadInput

DAILY_EMAILS = 50

T = TypeVar("T")
Visitor: TypeAlias = User | AnonymousUser
Rule: TypeAlias = Callable[[Any, Any], bool]
Getter: TypeAlias = Callable[..., Any]
View: TypeAlias = Callable[..., HttpResponseBase]


def anyone(user: Visitor, obj: object = None) -> bool:
    return True


def signed_in(user: Visitor, obj: object = None) -> bool:
    return user.is_authenticated


def is_operator(user: Visitor, obj: object = None) -> bool:
    """Return whether the user may create benchmarks. This gives no rights over other people's."""
    return isinstance(user, User) and user.is_operator


def require(rule: Callable[[Visitor, T], bool], user: Visitor, obj: T) -> None:
    if not rule(user, obj):
        raise PermissionDenied


def received_at(request: HttpRequest) -> datetime | None:
    """Return when the request's last byte came, if the web server noted it, as `emma up` does."""
    return request.META.get("emma.received_at")


def user_of(request: HttpRequest) -> User:
    """Return the signed-in user, in a view that admits no anonymous visitor."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def allow(rule: Rule, on: Getter | None = None) -> Callable[[View], View]:
    """Guard a page. A failed rule sends an anonymous visitor to sign in, and is 403 otherwise."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            if wait := _seconds_to_wait(request):
                response = render(request, "429.html", status=429)
                response["Retry-After"] = wait
                return response
            obj = on(request.user, **kwargs) if on else None
            if rule(request.user, obj):
                return view(request, obj) if on else view(request, **kwargs)
            if request.user.is_authenticated:
                raise PermissionDenied
            return redirect_to_login(request.get_full_path())

        def admits(user: Visitor, **kwargs: Any) -> bool:
            found = on(user, **kwargs) if on else None
            return not (on and found is None) and rule(user, found)

        vars(guarded)["admits"] = admits
        return guarded

    return decorate


def allow_api(
    methods: Sequence[str], rule: Rule, on: Getter | None = None
) -> Callable[[View], View]:
    """Make a function into a guarded DRF view. A failed rule is 401 or 403."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Any, /, **kwargs: Any) -> Any:
            if wait := _seconds_to_wait(request):
                raise exceptions.Throttled(wait, code="rate_limit")
            obj = on(request.user, **kwargs) if on else None
            if rule(request.user, obj):
                return view(request, obj) if on else view(request, **kwargs)
            if request.user.is_authenticated:
                raise exceptions.PermissionDenied
            raise exceptions.NotAuthenticated

        return api_view(methods)(guarded)

    return decorate


def limit_email(request: HttpRequest) -> None:
    """Count one email against the user's daily limit, and raise `BadInput` if it is exceeded.

    Call it before mailing an address that the user typed, or anyone could send spam from here.
    """
    if is_ratelimited(request, group="email", key="user", rate=f"{DAILY_EMAILS}/d", increment=True):
        raise BadInput(f"You can send {DAILY_EMAILS} emails a day. Pass on a link yourself.")


def _seconds_to_wait(request: HttpRequest) -> int:
    """Return the seconds until this user or address may write again, or 0 if they may now."""
    if request.method in SAFE_METHODS:
        return 0
    rate = settings.EMMA_WRITE_RATE
    usage = get_usage(request, group="writes", key="user_or_ip", rate=rate, increment=True)
    return max(usage["time_left"], 1) if usage and usage["should_limit"] else 0
