"""A co-steward's pages open only to a session that has passed a second factor."""

from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from allauth.account.authentication import get_authentication_records
from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_added
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from apps.accounts.access import View

_SET_UP_HERE = "two_factor_set_up"
_WAY_BACK = "two_factor_way_back"  # the page of recovery codes links to it


def passed_two_factor(request: HttpRequest) -> bool:
    """Whether this session has given a code from one of the user's current authenticators."""
    records = get_authentication_records(request, request.user)
    given = [record.get("id") for record in records if record["method"] == "mfa"]
    given.append(request.session.get(_SET_UP_HERE))
    return bool(_authenticators(request).filter(pk__in=given).exists())


def ask_for_two_factor(request: HttpRequest) -> HttpResponse:
    """Send the user to give a code, or to set up an authenticator, and then back."""
    back = request.get_full_path() if request.method == "GET" else _page_of_the_form(request)
    if _authenticators(request).exists():
        return redirect_to_login(back, "mfa_reauthenticate")
    request.session[_WAY_BACK] = back
    messages.info(request, "A co-steward needs two-factor login. Set it up once, and then go on.")
    return redirect("mfa_activate_totp")


def two_factor_required(view: View) -> View:
    """Require two-factor login for a view. Put it below `allow`, which must run first."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if passed_two_factor(request):
            return view(request, *args, **kwargs)
        return ask_for_two_factor(request)

    return guarded


@receiver(authenticator_added)
def _count_the_first_code(request: HttpRequest, authenticator: Authenticator, **_: Any) -> None:
    """Count the code that set up an authenticator as this session's second factor."""
    if authenticator.type == Authenticator.Type.TOTP:
        request.session[_SET_UP_HERE] = authenticator.pk


def _authenticators(request: HttpRequest) -> Any:
    return Authenticator.objects.filter(user_id=request.user.pk)


def _page_of_the_form(request: HttpRequest) -> str:
    path = urlsplit(request.headers.get("Referer", "")).path
    return path if url_has_allowed_host_and_scheme(path, None) else "/"
