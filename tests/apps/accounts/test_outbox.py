import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from apps.accounts import outbox
from apps.accounts.models import OutgoingEmail
from apps.operations.personal.erasure import erase
from tests import world
from tests.mail_server import mail_server

pytestmark = pytest.mark.django_db


@pytest.fixture
def smtp(settings):
    with mail_server() as mailbox:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
        yield mailbox


def write(*names):
    for name in names:
        outbox.add(f"{name}@example.org", "Grüße", "Open https://example.org/secret")


def test_an_email_is_sent_once_and_only_if_its_transaction_commits(smtp):
    with transaction.atomic():
        write("undone")
        transaction.set_rollback(True)
    write("a")
    outbox.send_due()
    outbox.send_due()
    (message,) = smtp.messages
    assert (message["To"], message["Subject"]) == ("a@example.org", "[EMMA] Grüße")
    assert not OutgoingEmail.objects.exists()


def test_a_bad_address_holds_up_no_other_and_is_shown_to_the_operator(smtp):
    smtp.refuses = {"a@example.org"}
    write("a", "line\nbreak", "b")
    outbox.send_due()
    assert smtp.addresses() == ["b@example.org"]
    operator = world.browser_of(world.person(is_operator=True))
    page = operator.get("/account/outbox/").text
    assert "a@example.org" in page
    assert "code 550" in page

    smtp.refuses = set()
    outbox.send_due()
    assert len(smtp.messages) == 1  # its time has not come
    operator.post("/account/outbox/")
    outbox.send_due()
    assert smtp.addresses() == ["a@example.org", "b@example.org"]


def test_a_silent_server_times_out_and_loses_nothing(smtp, settings):
    smtp.hangs, settings.EMAIL_TIMEOUT = True, 0.1
    write(*"abcde")
    outbox.send_due()
    assert ["timed out" in each.error for each in outbox.waiting()] == [True] * 5
    assert smtp.greetings <= 1

    smtp.hangs, settings.EMAIL_TIMEOUT = False, 20
    outbox.try_again_now()
    outbox.send_due()
    assert len(smtp.messages) == 5


def test_an_email_is_tried_for_three_days_and_its_text_is_never_shown(smtp, monkeypatch, caplog):
    smtp.calls_it_spam = True
    write("a")
    email = OutgoingEmail.objects.get()
    monkeypatch.setattr(outbox, "LONGEST_WAIT", timedelta(days=1))
    OutgoingEmail.objects.update(tries=10)
    while email.next_try_at:
        monkeypatch.setattr(timezone, "now", lambda due=email.next_try_at: due)
        outbox.send_due()
        email.refresh_from_db()
    assert timedelta(days=3) < timezone.now() - email.created_at < timedelta(days=3, hours=2)
    assert (email.encrypted, "code 554" in email.error) == ("", True)
    assert "secret" not in email.error + caplog.text

    monkeypatch.setattr(timezone, "now", lambda: email.created_at + timedelta(days=31))
    outbox.forget_old()
    assert not OutgoingEmail.objects.exists()


def test_a_reset_link_is_encrypted_while_it_waits(smtp, client):
    user = world.person()
    client.post("/accounts/password/reset/", {"email": user.email})
    stored = repr(list(OutgoingEmail.objects.values()))
    outbox.send_due()
    path = re.search(r"/accounts/password/reset/key/(\S+)/", smtp.messages[0].get_content())
    assert path[1] not in stored
    assert client.get(path[0]).status_code == 302


def test_erasing_an_account_erases_its_unsent_email():
    write("gone", "other")
    erase(world.person("gone"))
    assert [each.address for each in outbox.waiting()] == ["other@example.org"]


@pytest.mark.django_db(transaction=True)
def test_senders_that_race_send_each_email_once(smtp, monkeypatch):
    def send(_):
        outbox.send_due()
        connection.close()

    monkeypatch.setattr(outbox, "_send_from_command", lambda: None)
    write(*range(20))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, range(4)))
    assert smtp.addresses() == sorted(f"{number}@example.org" for number in range(20))
