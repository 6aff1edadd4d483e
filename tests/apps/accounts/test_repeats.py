import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.db.models import F

from apps.accounts import repeats, services
from apps.accounts.models import ApiToken, SentForm, User
from apps.benchmarks.models import Benchmark
from tests import world
from tests.pressing import browser_of, button, buttons_on

pytestmark = pytest.mark.django_db
TOKENS = "/account/tokens/"


def twin(pressed):
    """The same button in the same browser, which will not see the other request's answer."""
    client = browser_of()
    client.cookies = deepcopy(pressed.client.cookies)
    return replace(pressed, client=client)


def at_once(pressed, **typed):
    ready = Barrier(4)

    def press(each):
        ready.wait()
        try:
            return each.press(**typed)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(press, [twin(pressed) for _ in range(4)]))


def secret_on(page):
    return re.findall(r"emma_[\w-]{43}", page.text)[:1]


@pytest.mark.django_db(transaction=True)
def test_racing_requests_have_one_effect_and_each_gets_its_answer():
    account = {"username": "ada", "email": "ada@example.org", "password1": "tall green horses"}
    for answer in at_once(button(browser_of(), "/accounts/signup/", "Sign up"), **account):
        assert answer.client.session["_auth_user_id"] == str(User.objects.get().pk)

    pages = at_once(button(answer.client, TOKENS, "Make token"), name="laptop")
    (secret,) = {secret_on(page)[0] for page in pages}
    assert ApiToken.objects.count() == 1
    assert secret not in str(list(SentForm.objects.values()))


def test_a_secret_is_not_shown_again_later_or_after_signing_out():
    make = button(browser_of(world.person()), TOKENS, "Make token")
    assert secret_on(make.press(name="laptop"))
    SentForm.objects.update(at=F("at") - timedelta(minutes=1))
    reloaded = make.press(name="laptop", follow=True)
    assert (secret_on(reloaded), repeats.SENT_ALREADY in reloaded.text) == ([], True)
    assert secret_on(make.press(name="desktop"))
    button(make.client, "/account/", "Sign out").press()
    assert not secret_on(make.press(name="desktop", follow=True))
    assert ApiToken.objects.count() == 2


def test_a_form_that_was_refused_or_failed_can_be_sent_again(monkeypatch):
    promote = button(
        browser_of(world.person(is_operator=True)), "/account/operators/", "Make operator"
    )
    assert promote.press(username="ada").status_code == 200
    world.person("ada")
    promote.client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.delattr(services, "set_operator")
        assert promote.press(username="ada").status_code == 500
    promote.press(username="ada")
    assert User.objects.get(username="ada").is_operator


def test_a_repeat_does_not_wait_for_ever_on_a_request_that_died():
    make = button(browser_of(world.person()), TOKENS, "Make token")
    make.press(name="laptop")
    SentForm.objects.update(encrypted="", at=F("at") - repeats.LONGEST_WAIT)
    assert repeats.UNFINISHED in make.press(name="laptop", follow=True).text
    assert ApiToken.objects.count() == 1


@pytest.mark.parametrize(
    ("page", "label", "newer", "own", "stored"),
    [
        ("text/", "Save", {"access": "private"}, {"title": "Cats"}, None),
        ("text/", "Save", {"rules": "a\r\nb"}, {"title": "Cats"}, {"rules": "a\nb"}),
        ("text/", "Save", {"required_provenance": ["model_name"]}, {"title": "Cats"}, None),
        ("", "Save the limits", {"budget": ""}, {"per_day": 9}, {"budget": None}),
        (
            "admission/",
            "Save the rules",
            {"admits_by_link": True},
            {"admits_everyone": True},
            None,
        ),
    ],
)
def test_a_page_left_open_keeps_a_newer_change_and_makes_its_own(page, label, newer, own, stored):
    client = browser_of(operator := world.person())
    world.sealed(operator=operator)
    stale, fresh = (button(client, f"/benchmarks/pets/manage/{page}", label) for _ in range(2))
    fresh.press(**newer)
    stale.press(**own)
    expected = (stored or newer) | own
    assert Benchmark.objects.values(*expected).get() == expected


def test_two_changes_to_one_field_are_not_settled_in_silence():
    client = browser_of(operator := world.person())
    world.sealed(operator=operator)
    stale, fresh = (button(client, "/benchmarks/pets/manage/text/", "Save") for _ in range(2))
    fresh.press(title="Dogs", access="private")
    refused = stale.press(title="Cats")
    assert Benchmark.objects.get().title == "Dogs"
    next(each for each in buttons_on(refused) if each.label == "Save").press()
    assert Benchmark.objects.values_list("title", "access").get() == ("Cats", "private")
