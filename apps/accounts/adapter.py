"""Fits django-allauth to the site: its email is queued, and its secrets are encrypted."""

from base64 import urlsafe_b64encode
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.accounts import outbox
from emma.secret import derive


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        site = {"name": "EMMA", "domain": urlsplit(settings.EMMA_URL).netloc}
        context = {"email": email, **context, "current_site": site}
        subject = render_to_string(f"{template_prefix}_subject.txt", context)
        outbox.add(email, subject, render_to_string(f"{template_prefix}_message.txt", context))

    def get_reauthentication_methods(self, user: Any) -> list[dict[str, Any]]:
        """Require the second factor, if any, so a password alone cannot show recovery codes."""
        methods: list[dict[str, Any]] = super().get_reauthentication_methods(user)
        return [method for method in methods if method["id"].startswith("mfa")] or methods

    def get_reset_password_from_key_url(self, key: str) -> str:
        return _on_public_address(super().get_reset_password_from_key_url(key))

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        return _on_public_address(super().get_email_confirmation_url(request, emailconfirmation))


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts two-factor secrets, so that a copy of the database reveals nobody's codes."""

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return _cipher().decrypt(encrypted_text).decode()


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(derive(settings.EMMA_VAULT_KEY, "two-factor")))


def _on_public_address(link: str) -> str:
    """Rebuild a link on `EMMA_URL`, since the request's Host header could be forged."""
    return settings.EMMA_URL + urlsplit(link).path
