"""Makes every form safe to send twice. A form needs nothing for it but its `{% csrf_token %}`.

Django masks that token afresh for each page, so the same token with the same content is a double
click or a reload. The first request claims a row, and the database lets only one do so. A repeat
waits for the first one's answer, and is given it. The answer may hold a secret, so it is encrypted
under a key made from what the form sent, which is stored nowhere.
"""

import hashlib
import re
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import urlsplit

import msgspec
from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.db import Error, connection
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import resolve
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from apps.accounts.access import View
from apps.accounts.models import SentForm
from emma.secret import derive

DOUBLE_CLICK = timedelta(seconds=10)  # for so long, the browser may have missed the first answer
LONGEST_WAIT = timedelta(minutes=2)
SENT_ALREADY = "You had sent that form already, so nothing was done again."
UNFINISHED = "You had sent that form already. It has not finished, so check its outcome here."
OUT_OF_DATE = "That page was out of date, so nothing was changed."

_CLAIM = "emma.claim"
_CHANGE = re.compile(r'(INSERT|UPDATE|DELETE)\b[A-Z ]*"(?!django_session|emma_cache|accounts_sent)')

Handler = Callable[[HttpRequest], HttpResponseBase]


class _Answer(msgspec.Struct):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    content: bytes
    sessions: tuple[str, str]  # the browser's, before and after: a form may sign it in or out


class _Claim:
    """One request's claim to handle a form. Its `SentForm` row lets repeats be detected."""

    def __init__(self, request: HttpRequest) -> None:
        files = [(name, list(map(_digest, each))) for name, each in request.FILES.lists()]
        sent = msgspec.msgpack.encode([request.get_full_path(), [*request.POST.lists()], files])
        secret = salted_hmac("sent form", sent, algorithm="sha256").digest()
        self.digest = derive(secret, "name").hex()
        self.cipher = Fernet(urlsafe_b64encode(derive(secret, "answer")))
        self.session = request.COOKIES.get(settings.SESSION_COOKIE_NAME, "")
        self.is_first = False
        self.missed_cookies: list[str] = []

    def take(self, request: HttpRequest) -> HttpResponse | None:
        """Claim the form and return None, or return the response to give if this is a repeat."""
        while True:
            row, self.is_first = SentForm.objects.get_or_create(digest=self.digest)
            age = timezone.now() - row.at
            if self.is_first:
                return None
            if row.encrypted:
                answer = msgspec.msgpack.decode(self.cipher.decrypt(row.encrypted), type=_Answer)
                before, after = answer.sessions
                if self.session == after or (self.session == before and age <= DOUBLE_CLICK):
                    return self._again(request, answer, age)
                SentForm.objects.filter(pk=row.pk, at=row.at).delete()  # from an earlier sign-in
            elif age > LONGEST_WAIT:
                messages.warning(request, UNFINISHED)
                return redirect(_way_back(request))
            else:
                time.sleep(0.1)

    def _again(self, request: HttpRequest, answer: _Answer, age: timedelta) -> HttpResponse:
        onward = answer.headers.get("Location")
        if age > DOUBLE_CLICK:
            messages.info(request, SENT_ALREADY)
            return redirect(onward or request.get_full_path())
        self.missed_cookies = answer.cookies
        if onward:
            return HttpResponseRedirect(onward, status=answer.status, headers=answer.headers)
        return HttpResponse(answer.content, status=answer.status, headers=answer.headers)

    def settle(self, response: HttpResponseBase, *, changed: bool) -> None:
        """Store the response, to give to repeats.

        If the form failed or changed nothing, drop the claim instead, so that it can be sent again.
        """
        row = SentForm.objects.filter(digest=self.digest)
        if not (changed and isinstance(response, HttpResponse) and response.status_code < 500):
            row.delete()
            return
        new = response.cookies.get(settings.SESSION_COOKIE_NAME)
        answer = _Answer(
            response.status_code,
            dict(response.headers),
            [cookie.OutputString() for cookie in response.cookies.values()],
            response.content,
            (self.session, self.session if new is None else new.value),
        )
        encrypted = self.cipher.encrypt(msgspec.msgpack.encode(answer)).decode()
        row.update(encrypted=encrypted, at=timezone.now())


def _digest(file: Any) -> bytes:
    digest = hashlib.sha256(file.name.encode())
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.digest()


def answer_to_repeat(request: HttpRequest) -> HttpResponse | None:
    """Claim the request's form, or answer it if it is a repeat. This reads the request's body."""
    if _CLAIM in request.META or not _may_be_form(request):
        return None
    if not request.POST.get("csrfmiddlewaretoken"):
        return None
    claim = request.META[_CLAIM] = _Claim(request)
    return claim.take(request)


def _may_be_form(request: HttpRequest) -> bool:
    is_page = request.method == "POST" and not request.path.startswith("/api/")
    return is_page and settings.CSRF_COOKIE_NAME in request.COOKIES


class OncePerForm:
    """Middleware that answers a repeated form without running its view again.

    It must be listed before the middleware that sets cookies, and before the CSRF check. Signing in
    changes the CSRF cookie, so that check would refuse a repeated sign-in.
    """

    def __init__(self, handle: Handler) -> None:
        self._handle = handle

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not _may_be_form(request):
            return self._handle(request)
        changed = False

        def watch(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
            nonlocal changed
            changed = changed or bool(_CHANGE.match(sql))
            return execute(sql, *rest)

        with connection.execute_wrapper(watch):
            response = self._handle(request)
        if claim := request.META.get(_CLAIM):
            for cookie in claim.missed_cookies:
                response.cookies.update(SimpleCookie(cookie))
            if claim.is_first:
                with suppress(Error):  # the answer is still true if the database has just left
                    claim.settle(response, changed=changed)
        return response

    def process_view(self, request: HttpRequest, view: View, *_: Any) -> HttpResponse | None:
        # `in_memory` must choose how its files are read, and then asks for itself.
        if getattr(view, "csrf_exempt", False) and request.content_type == "multipart/form-data":
            return None
        return answer_to_repeat(request)


def explain_stale_forms(handle: Handler) -> Handler:
    """Middleware that turns a form's 403 or 404 into a redirect and an "out of date" message."""

    def explained(request: HttpRequest) -> HttpResponseBase:
        response = handle(request)
        if response.status_code in (403, 404) and _may_be_form(request) and _came_from(request):
            messages.warning(request, OUT_OF_DATE)
            return redirect(_way_back(request, gone=request.path))
        return response

    return explained


def _came_from(request: HttpRequest) -> str:
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else ""


def _way_back(request: HttpRequest, gone: str = "") -> str:
    """The page that the form was on, if it is still there for this user, or else the home page."""
    page = _came_from(request)
    with suppress(Http404):
        found = resolve(urlsplit(page).path)
        admits = getattr(found.func, "admits", None)
        if admits and urlsplit(page).path != gone and admits(request.user, **found.kwargs):
            return page
    return "/"


def forget_old() -> None:
    """Delete sent forms older than a session's lifetime, since a repeat needs the same session."""
    oldest = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
    SentForm.objects.filter(at__lt=oldest).delete()
