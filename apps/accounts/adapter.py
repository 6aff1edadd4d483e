"""Fits django-allauth to the site: its email is queued, and its secrets are encrypted."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from cryptography.fernet import MultiFernet
from django.conf import settings
from django.http import HttpRequest
from django.template.loader import render_to_string

from apps.accounts import outbox
from apps.accounts.models import User
from apps.audit import keys

# Apps above this one add the paths of invitations that let someone sign up when others cannot.
invitation_checks: list[Callable[[str], bool]] = []


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        if settings.EMMA_SIGNUP == "open":
            return True
        return _is_invitation(request.GET.get("next") or request.POST.get("next", ""))

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Key a username's failed logins by its current password, so a reset lifts the lockout.

        On a reset, allauth lifts the lockout of the account's addresses, but not that of its
        username.
        """
        name = credentials.get("username", "")
        if user := User.objects.filter(username__iexact=name).first():
            credentials["username"] = f"{name} {user.get_session_auth_hash()}"
        super().pre_authenticate(request, **credentials)

    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        """Sign in as allauth does, or else as the newest account that gave this email address.

        allauth skips an account if, and only if, another has verified its address. A failed sign-in
        would then reveal that the address has an owner.
        """
        user: User | None = super().authenticate(request, **credentials)
        if user or not credentials.get("email"):
            return user
        latest = User.objects.filter(email__iexact=credentials["email"], is_active=True).last()
        return latest if latest and latest.check_password(credentials["password"]) else None

    def send_confirmation_mail(self, request: HttpRequest, confirmation: Any, signup: bool) -> None:
        address = confirmation.email_address
        if address.can_set_verified():
            super().send_confirmation_mail(request, confirmation, signup)
        else:
            self.send_account_already_exists_mail(address.email)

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


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return settings.EMMA_SIGNUP != "closed" or _is_invitation(sociallogin.state.get("next", ""))


def _is_invitation(path: str) -> bool:
    return bool(path) and any(check(path) for check in invitation_checks)


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts two-factor secrets, so that a copy of the database reveals nobody's codes."""

    def encrypt(self, text: str) -> str:
        return two_factor_cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return two_factor_cipher().decrypt(encrypted_text).decode()


def two_factor_cipher() -> MultiFernet:
    return keys.cipher("two-factor")


def _on_public_address(link: str) -> str:
    """Rebuild a link on `EMMA_URL`, since the request's Host header could be forged."""
    return settings.EMMA_URL + urlsplit(link).path
