import re
import time

import pytest
from allauth.mfa.totp.internal import auth as totp
from django.db import transaction
from django.urls import reverse

from apps.accounts import selectors, services

PASSWORD = "correct horse battery"


def sign_in(client, password, **extra):
    client.post(reverse("account_login"), {"login": "founder", "password": password}, **extra)
    return "_auth_user_id" in client.session


def test_guessing_a_password_is_throttled_whatever_the_address(client, founder):
    for guess in range(5):
        assert not sign_in(client, f"guess {guess}", REMOTE_ADDR=f"192.0.2.{guess}")
    assert not sign_in(client, PASSWORD)


def test_a_second_factor_is_asked_for_once_set(client, founder):
    def code(secret, ahead=0):
        return totp.format_hotp_value(totp.hotp_value(secret, int(time.time()) // 30 + ahead))

    assert sign_in(client, PASSWORD)
    client.post(reverse("account_reauthenticate"), {"password": PASSWORD})
    secret = client.get(reverse("mfa_activate_totp")).context["form"].secret
    client.post(reverse("mfa_activate_totp"), {"code": code(secret)})
    client.logout()
    assert not sign_in(client, PASSWORD)
    client.post(reverse("mfa_authenticate"), {"code": code(secret, ahead=1)})
    assert "_auth_user_id" in client.session


def test_a_reset_link_is_on_the_public_address_and_works(client, founder, mailoutbox, committed):
    with committed():
        url = reverse("account_reset_password")
        client.post(url, {"email": founder.email}, headers={"Host": "localhost:9"})
    link = re.search(r"http\S+", mailoutbox[0].body)[0]
    assert link.startswith("http://127.0.0.1:8000/")
    new = "another long password"
    client.post(client.get(link).url, {"password1": new, "password2": new})
    assert sign_in(client, new)


def test_names_stay_text_in_email(founder, mailoutbox, committed):
    team = services.create_team("<b>R&D</b>\r\nBcc: x@example.org", founder)
    with committed():
        link = services.invite(team, by=founder, email="guest@example.org")
        assert not mailoutbox
    (message,) = mailoutbox
    assert message.subject.endswith("<b>R&D</b> Bcc: x@example.org")
    assert message.recipients() == ["guest@example.org"]
    assert link in message.body


def test_no_email_tells_of_a_change_that_was_rolled_back(team, founder, mailoutbox, committed):
    with committed(), transaction.atomic():
        services.invite(team, by=founder, email="guest@example.org")
        transaction.set_rollback(True)
    assert not mailoutbox


def test_the_setup_link_makes_one_operator(client, founder, guest):
    link = services.setup_link()
    client.force_login(guest)
    assert client.post(link.replace("/setup/", "/setup/x")).status_code == 404
    for user in founder, guest:
        client.force_login(user)
        client.post(link)
    assert list(selectors.operators()) == [founder]
    assert services.setup_link() is None


def test_operators_name_others_and_one_always_remains(client, founder, guest):
    services.make_first_operator(founder)
    client.force_login(guest)
    assert client.post(reverse("operators"), {"username": "guest"}).status_code == 403
    client.force_login(founder)
    client.post(reverse("operators"), {"username": "Guest"})
    client.force_login(guest)
    for user in founder, guest:
        client.post(reverse("dismiss_operator", args=[user.uid]))
    assert list(selectors.operators()) == [guest]


@pytest.mark.parametrize(
    "name",
    ["account", "tokens", "teams", "account_email", "account_change_password", "mfa_index"],
)
def test_account_pages_have_no_inline_style_or_script(client, founder, name):
    client.force_login(founder)
    response = client.get(reverse(name))
    assert response.status_code == 200
    assert not re.search(r"style=|<style|<script>| on\w+=", response.text)


def test_allauths_labels_are_in_sentence_case(client, founder):
    assert "Remember me" in client.get(reverse("account_login")).text
    client.force_login(founder)
    labels = re.findall(r"<label[^>]*>(.*?)<", client.get(reverse("account_change_password")).text)
    assert labels == ["Current password", "New password", "New password (again)"]
