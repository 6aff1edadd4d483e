"""Signing up reveals nobody, takes nobody's address, and is safe to repeat."""

import re

import pytest
from allauth.account.models import EmailAddress, EmailConfirmationHMAC
from django.test import Client

from apps.accounts import services, signing_up
from apps.accounts.models import User
from apps.benchmarks.models import Invite
from apps.benchmarks.services.invites import invite
from tests import world

PASSWORD = "a long password"
pytestmark = pytest.mark.django_db


@pytest.fixture
def mail_server(settings):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"


@pytest.fixture
def owner(founder):
    EmailAddress.objects.create(user=founder, email=founder.email, verified=True, primary=True)
    return founder


def sign_up(client, name, email, password=PASSWORD, **more):
    data = {"username": name, "email": email, "password1": password, **more}
    return client.post("/accounts/signup/", data)


def sign_in(client, login, password=PASSWORD):
    return client.post("/accounts/login/", {"login": login, "password": password})


def is_in(client):
    return client.get("/account/").status_code == 200


def link_in(message):
    return re.search(r"/accounts/\S+", message.body)[0]


def test_an_address_must_be_verified_and_whoever_does_so_has_it(
    client, mail_server, mailoutbox, committed, settings
):
    settings.ACCOUNT_RATE_LIMITS = {"confirm_email": None}
    with committed():
        sign_up(Client(), "squatter", "ada@uni.edu", "another password")
        sign_up(client, "ada", "ada@uni.edu")
    assert not is_in(client)
    squatters, own = map(link_in, mailoutbox)
    client.post(own)
    Client().post(squatters)
    assert EmailAddress.objects.get(verified=True).user.username == "ada"
    sign_in(client, "ada@uni.edu")
    assert is_in(client)


@pytest.mark.parametrize("verification", ["mandatory", "optional"])
def test_a_registered_address_is_answered_like_a_new_one(
    owner, settings, verification, mailoutbox, committed
):
    settings.ACCOUNT_EMAIL_VERIFICATION = verification

    def seen(name, email):
        replies = [
            sign_up(Client(), name, email),
            sign_up(Client(), name, "other@example.org", "another password"),
            sign_in(Client(), email),
        ]
        return [(reply.status_code, reply.get("Location")) for reply in replies]

    with committed():
        assert seen("one", owner.email) == seen("two", "new@example.org")
    assert all("confirm-email" not in m.body for m in mailoutbox if m.to == [owner.email])


@pytest.mark.parametrize("at_once", [True, False])
def test_a_double_click_makes_one_account_and_signs_in(client, monkeypatch, at_once):
    save = signing_up.SignupForm.save

    def lose_the_race(form, request):
        world.person("ada")
        return save(form, request)

    if at_once:
        monkeypatch.setattr(signing_up.SignupForm, "save", lose_the_race)
    else:
        sign_up(Client(), "ada", "ada@example.org")
    assert sign_up(client, "ada", "ada@example.org").status_code == 302
    assert (is_in(client), User.objects.count()) == (True, 1)
    assert "already exists" in sign_up(Client(), "ada", "ada@example.org", "not her password").text


def test_verifying_leads_on_to_the_page_that_asked_for_an_account(
    client, mail_server, mailoutbox, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        sign_up(client, "ada", "ada@example.org", next="/teams/")
    assert client.post(link_in(mailoutbox[0])).url == "/teams/"
    assert is_in(client)


def test_closed_sign_up_takes_only_those_whom_an_operator_invited(client, settings, founder):
    settings.EMMA_SIGNUP = "closed"
    assert "Sign up" not in client.get("/benchmarks/").text
    sign_up(client, "ada", "ada@example.org")
    sign_up(client, "ada", "ada@example.org", next="/invitations/made-up/")
    assert not User.objects.filter(username="ada").exists()
    link = invite(world.sealed(operator=founder).benchmark, Invite.Kind.TEAM, "", by=founder)
    sign_up(client, "ada", "ada@example.org", next=link.removeprefix(settings.EMMA_URL))
    assert is_in(client)


def test_a_reset_revokes_tokens_and_lifts_the_lockout(client, owner, mailoutbox, committed):
    services.issue_token(owner, "stolen")
    for _ in range(6):
        reply = sign_in(client, "founder", "a wrong guess")
    assert "Too many" in reply.text
    with committed():
        client.post("/accounts/password/reset/", {"email": owner.email})
    form = client.get(link_in(mailoutbox[0]))["Location"]
    client.post(form, {"password1": PASSWORD, "password2": PASSWORD})
    sign_in(client, "founder")
    assert (is_in(client), owner.tokens.count()) == (True, 0)


def test_a_lockout_holds_in_any_letter_case_and_against_the_right_password(client, owner):
    for name in "founder", "Founder", "FOUNDER", "foundeR", "fOunder":
        assert "Too many" not in sign_in(client, name, "a wrong guess").text
    assert "Too many" in sign_in(client, "founder").text
    assert not is_in(client)


def test_the_first_operator_does_not_depend_on_the_mail_server(client, mail_server, settings):
    data = {"username": "ada", "email": "ada@example.org", "password1": PASSWORD}
    client.post(services.setup_link().removeprefix(settings.EMMA_URL), data)
    assert is_in(client)


def test_a_class_behind_one_address_signs_up_mistypes_and_signs_in(mail_server):
    for number in range(21):  # past each of allauth's own limits
        name, browser = f"s{number}", Client()
        assert sign_up(browser, name, f"{name}@uni.edu").status_code == 302
        key = EmailConfirmationHMAC(EmailAddress.objects.get(user__username=name)).key
        assert Client().post(f"/accounts/confirm-email/{key}/").status_code == 302
        sign_in(browser, name, "a mistyped password")
        sign_in(browser, name)
        assert is_in(browser)
