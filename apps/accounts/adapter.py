"""Fits django-allauth to the site: its email takes the same road as all other email."""

from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.accounts import mail


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        site = {"name": "EMMA", "domain": urlsplit(settings.EMMA_URL).netloc}
        context = {"email": email, **context, "current_site": site}
        subject = render_to_string(f"{template_prefix}_subject.txt", context)
        mail.send_text(email, subject, render_to_string(f"{template_prefix}_message.txt", context))

    def get_reset_password_from_key_url(self, key: str) -> str:
        return _on_public_address(super().get_reset_password_from_key_url(key))

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        return _on_public_address(super().get_email_confirmation_url(request, emailconfirmation))


def _on_public_address(link: str) -> str:
    """Whoever asks for the email chooses the Host header, so a link must not be built on it."""
    return settings.EMMA_URL + urlsplit(link).path
