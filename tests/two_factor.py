"""Signing in with a second factor, as a co-steward must."""

import time

from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal import auth as totp
from django.test import Client
from django.urls import reverse

PASSWORD = "a long password"  # of everyone that `world.person` makes


def code(secret):
    return totp.format_hotp_value(totp.hotp_value(secret, int(time.time()) // 30))


def give_authenticator(user):
    """Returns its secret. It replaces any other, since a code works only once."""
    Authenticator.objects.filter(user=user).delete()
    secret = totp.generate_totp_secret()
    totp.TOTP.activate(user, secret)
    return secret


def two_factor_client(user):
    """A client that has signed in with a password and a code."""
    secret, client = give_authenticator(user), Client()
    client.post(reverse("account_login"), {"login": user.username, "password": PASSWORD})
    client.post(reverse("mfa_authenticate"), {"code": code(secret)})
    assert "_auth_user_id" in client.session
    return client


def log_in_with_two_factor(page, user):
    """The same in Chromium, by clicking."""
    secret = give_authenticator(user)
    page.context.clear_cookies()
    page.goto("/accounts/login/")
    page.get_by_label("Login").fill(user.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Code").fill(code(secret))
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Site", exact=True).get_by_role("link", name="Account").wait_for()
