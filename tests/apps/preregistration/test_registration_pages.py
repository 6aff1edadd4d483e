import json

import pytest
from allauth.mfa.models import Authenticator
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.benchmarks.models import Custody
from apps.benchmarks.services.releases import draft_release, open_release
from apps.preregistration.forms import TEMPLATE
from apps.preregistration.models import PreRegistration, SignOff
from emma.ledger.receipts import verify_receipt
from emma.ledger.report import Pins
from tests import world
from tests.two_factor import PASSWORD, code, give_authenticator, two_factor_client
from tests.world import api, browser_of, person, predictions, register, sealed, submit

pytestmark = pytest.mark.django_db

LIST, API = "/benchmarks/pets/registrations/", "/api/v1/benchmarks/pets/registrations/"
CONTENT = {"model_name": "Hush net", "architecture": "Hush layers", "training": "Hush SGD"}


@pytest.fixture
def operator():
    return person()


@pytest.fixture
def steward():
    return person()


@pytest.fixture
def member():
    return person(team="Owls")


@pytest.fixture
def release(operator, steward):
    return sealed(operator=operator, steward=steward)


def reads(client, record):
    """Whether the content shows on the page, in the lists, in the API and in the receipt."""
    names = ("registration", "api_registration")
    urls = [LIST, API, *(reverse(name, args=[record.uid]) for name in names)]
    seen = {"Hush" in client.get(url).text for url in urls}
    receipt = client.get(reverse("api_registration_receipt", args=[record.uid])).content
    seen.add(bool(verify_receipt(receipt, Pins()).opened))
    assert len(seen) == 1
    return seen.pop()


def decide(client, record, decision="approve", **fields):
    fields = {"seen_hash": record.content_hash, "decision": decision} | fields
    return client.post(record.get_absolute_url(), fields)


def test_an_embargo_hides_the_content_from_all_but_team_and_steward(
    release, member, operator, steward
):
    record = register(member, release, embargoed=True, **CONTENT)
    decide(two_factor_client(steward), record, comment="Hush comment")
    outsiders = [Client(), browser_of(operator), browser_of(person(team="Larks"))]
    for client in [*outsiders, browser_of(steward), api(steward)]:
        assert not reads(client, record)
    assert record.content_hash in Client().get(record.get_absolute_url()).text
    assert reads(browser_of(member), record)
    assert reads(two_factor_client(steward), record)
    lift = reverse("lift_embargo", args=[record.uid])
    assert browser_of(operator).post(lift).status_code == 403
    browser_of(member).post(lift)
    assert reads(Client(), record)
    world.replay(release.benchmark)


def test_an_embargo_ends_when_the_release_closes(release, member):
    record = register(member, release, embargoed=True, **CONTENT)
    world.close(open_release(release))
    assert reads(Client(), record)


def test_a_withdrawal_leaves_a_stub_and_is_refused_once_cited(release, member, steward):
    cited, dropped = register(member, release), register(member, release, **CONTENT)
    world.approve(cited, steward)
    submit(member, open_release(release), predictions(0), pre_registration_id=str(cited.uid))
    for record in (cited, dropped, dropped):
        browser_of(member).post(reverse("withdraw_registration", args=[record.uid]))
    assert [each["status"] for each in api().get(API).json()["results"]] == [
        "withdrawn",
        "approved",
    ]
    assert not reads(Client(), dropped)
    assert reads(two_factor_client(steward), dropped)
    assert release.benchmark.log.entries.filter(type="preregistration.withdrawn").count() == 1
    world.replay(release.benchmark)


def test_an_amendment_shows_what_changed_but_nothing_of_a_hidden_version(release, member):
    first = register(member, release, training="Seed 1\nHush SGD", embargoed=True)
    fields = {"model_name": "Net", "architecture": "Two layers", "training": "Seed 1\r\n<b>Adam"}
    url = browser_of(member).post(reverse("amend_registration", args=[first.uid]), fields).url
    own = browser_of(member).get(url).text
    assert "<span>Seed 1</span><del>Hush SGD</del><ins>&lt;b&gt;Adam</ins>" in own
    assert first.next.training == "Seed 1\n<b>Adam"
    public = Client().get(url).text
    assert ("Hush" in public, "&lt;b&gt;Adam" in public) == (False, True)


def test_content_is_frozen(release, member):
    record = register(member, release)
    record.training = "Something better"
    for options in ({}, {"update_fields": ["training"]}):
        with pytest.raises(TypeError, match="frozen"):
            record.save(**options)
    PreRegistration.objects.update(training="Edited in the database")
    assert "does not match its hash" in Client().get(record.get_absolute_url()).text


def test_the_form_refuses_the_bare_template_and_files_for_the_next_release(release, member):
    client, url = browser_of(member), reverse("register", args=["pets"])
    assert "Fill in the template" in client.post(url, CONTENT | TEMPLATE).text
    open_release(release)
    assert "too late" in client.post(url, CONTENT, follow=True).text
    upcoming = draft_release(release.benchmark, Custody.OPERATOR)
    client.post(url, CONTENT | {"model_digest": "AB" * 32})
    assert upcoming.registrations.get().model_digest == "ab" * 32
    assert "Hush net" in client.get(upcoming.registrations.get().get_absolute_url()).text


def test_filing_and_amending_by_api(release, member, steward):
    client = api(member)
    filed = client.post(API, CONTENT | {"embargoed": True}, format="json")
    assert (filed.status_code, filed.json()["status"]) == (201, "waiting")
    amending = CONTENT | {"previous": filed.json()["id"]}
    assert api(person(team="Larks")).post(API, amending).status_code == 422
    second = client.post(API, amending).json()
    assert (second["version"], second["embargoed"]) == (2, True)
    for bad in ([], {}, CONTENT | {"training": "\ud800"}, CONTENT | {"model_digest": "a" * 64}):
        body = json.dumps(bad)
        assert client.post(API, body, content_type="application/json").status_code == 422
    assert api().post(API, CONTENT).status_code == 401
    assert api(steward).post(API, CONTENT).status_code == 403
    open_release(release)
    assert client.post(API, CONTENT).status_code == 409
    world.replay(release.benchmark)


def test_only_a_session_that_gave_a_code_decides(release, member, steward, operator):
    record = register(member, release)
    earlier = browser_of(steward)  # signed in before there was an authenticator
    assert decide(earlier, record).url == reverse("mfa_activate_totp")
    lapsed = two_factor_client(steward)
    Authenticator.objects.all().delete()
    secret = give_authenticator(steward)
    for client in (earlier, lapsed):
        assert decide(client, record).url.startswith(reverse("mfa_reauthenticate"))
    for client in (api(steward), two_factor_client(operator), two_factor_client(member)):
        assert decide(client, record).status_code == 403
    assert not SignOff.objects.exists()

    asked = earlier.get(record.get_absolute_url()).url
    assert earlier.post(asked, {"code": code(secret)}).url == record.get_absolute_url()
    decide(earlier, record, seen_hash="0" * 64)
    assert not SignOff.objects.exists()
    decide(earlier, record, "return", comment="Name the seeds.")
    assert "Name the seeds." in browser_of(member).get(record.get_absolute_url()).text
    world.replay(release.benchmark)


def test_a_steward_sets_up_an_authenticator_and_is_brought_back(
    release, member, steward, django_capture_on_commit_callbacks
):
    client, url = browser_of(steward), register(member, release).get_absolute_url()
    set_up = client.get(url).url
    client.post(reverse("account_reauthenticate"), {"password": PASSWORD})
    secret = client.get(set_up).context["form"].secret
    with django_capture_on_commit_callbacks(execute=True):
        codes = client.post(set_up, {"code": code(secret)}, follow=True)
    assert f'href="{url}"' in codes.text


def test_the_steward_and_the_team_are_told_with_no_content(
    release, member, steward, mailoutbox, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        record = register(member, release, embargoed=True, **CONTENT)
        world.approve(record, steward)
    assert [mail.to for mail in mailoutbox] == [[steward.email], [member.email]]
    for mail in mailoutbox:
        assert record.get_absolute_url() in mail.body
        assert "Hush" not in mail.body


def test_the_lists_take_no_more_queries_for_more_teams(release, member, steward):
    client = browser_of(member)

    def queries_after(teams):
        for team in teams:
            user = person(team=team)
            first = register(user, release, embargoed=True)
            world.approve(register(user, release, previous=first), steward)
        with CaptureQueriesContext(connection) as seen:
            assert client.get(LIST).status_code == client.get(API).status_code == 200
        return len(seen)

    assert queries_after("A") == queries_after("BCD")
