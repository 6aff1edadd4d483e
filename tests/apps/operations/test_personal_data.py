import pytest
from allauth.mfa.models import Authenticator
from django.apps import apps
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from apps.accounts import services as accounts
from apps.accounts.models import Team, User
from apps.accounts.services import create_team, issue_token, join_team
from apps.accounts.tasks import clear_sessions
from apps.benchmarks.models import Invite, Role
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.roles import grant_role
from apps.operations.personal.erasure import erase
from apps.operations.personal.export import COLUMNS, export
from emma.errors import BadInput
from tests import world
from tests.two_factor import PASSWORD, give_authenticator
from tests.world import opened, person, predictions, submit

pytestmark = pytest.mark.django_db
ERASE = "/account/data/erase/"


def signed_in(user):
    client = Client()
    client.post("/accounts/login/", {"login": user.username, "password": PASSWORD})
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    return client


def whole_database():
    return repr([list(model.objects.values_list()) for model in apps.get_models()]).lower()


def test_the_export_covers_every_relation_of_a_user():
    relations = {each.get_accessor_name() for each in User._meta.related_objects}
    assert relations - {"teams"} == COLUMNS.keys()  # "teams" is "memberships"


def test_the_export_has_ones_own_data_and_no_secret(client):
    release, ada = opened(), person("ada", team="Owls")
    submit(ada, release, predictions(0), note="Mine")
    submit(person("bob", team="Foxes"), release, predictions(1), note="Theirs")
    issue_token(ada, "laptop")
    give_authenticator(ada)
    client.force_login(ada)
    answer = client.get("/account/data/export/")
    assert answer.json()["account"]["email"] == "ada@example.org"
    assert [(a["benchmark"], a["note"]) for a in answer.json()["attempts"]] == [("pets", "Mine")]
    sealed = Authenticator.objects.get().data["secret"]
    for secret in ada.password, ada.tokens.get().digest, sealed, "Theirs":
        assert secret not in answer.text


def test_erasure_leaves_no_trace_of_the_person_and_frees_no_slot():
    release, ada, mate = world.sealed(per_day=2), person("lovelace", team="Owls"), person()
    join_team(ada.teams.get(), mate)
    world.register(ada, release)
    open_release(release)
    for seed in range(2):
        submit(ada, release, predictions(seed))
    create_team("Lovelace alone", ada)
    client, _, api = signed_in(ada), signed_in(ada), world.api(ada)

    assert "Your username is" in client.post(ERASE, {"username": "someone"}).text
    assert client.post(ERASE, {"username": "Lovelace"}).status_code == 302
    assert "lovelace" not in whole_database()
    assert not [each for each in Session.objects.all() if "lovelace" in str(each.get_decoded())]
    assert world.upload(api, "pets", predictions(3)).status_code == 401
    assert submit(mate, release, predictions(3)).reason == "rate_limit"
    assert "Owls" in client.get("/benchmarks/pets/").text
    world.replay(release.benchmark)


def test_a_team_of_one_can_lose_its_name_and_keep_its_score(client):
    release, ada = opened(), person(team="Ada Lovelace")
    score = submit(ada, release, predictions(0), note="By Lovelace").score
    assert "Lovelace" in client.get("/benchmarks/pets/").text
    erase(ada, anonymise_teams=True)
    assert "lovelace" not in whole_database()
    assert Team.objects.get().name in client.get("/benchmarks/pets/").text
    assert release.attempts.get().score == score


def test_erasure_asks_for_the_password_again_if_there_is_one(client):
    client.force_login(User.objects.create_user("by-sso"))
    client.post(ERASE, {"username": "by-sso"})
    client.force_login(person("ada"))
    assert "reauthenticate" in client.post(ERASE, {"username": "ada"}).url
    assert User.objects.get().username == "ada"


def test_nothing_is_left_with_nobody_to_run_it():
    operator, steward = person(is_operator=True), person()
    release = opened(operator=operator, steward=steward)
    with pytest.raises(BadInput, match=r"site's only operator(?s:.*)only operator of Pets"):
        erase(operator)
    with pytest.raises(BadInput, match="only co-steward of Pets"):
        erase(steward)
    grant_role(release.benchmark, person(is_operator=True), Role.Kind.OPERATOR)
    erase(operator)
    world.close(release)
    erase(steward)
    assert User.objects.count() == 1
    world.replay(release.benchmark)


def test_the_database_alone_gives_no_second_factor():
    secret = give_authenticator(person())
    assert secret.lower() not in whole_database()


def test_expired_sessions_are_removed():
    signed_in(person())
    Session.objects.update(expire_date=timezone.now())
    signed_in(person())
    clear_sessions()
    assert Session.objects.count() == 1


@pytest.mark.parametrize("verified", [True, False])
def test_erasure_leaves_no_invited_address_and_only_a_proven_one_is_exported(verified):
    ada, bob = person("ada"), person("bob", team="Foxes")
    ada.emailaddress_set.update_or_create(email=ada.email, defaults={"verified": verified})
    accounts.invite(bob.teams.get(), by=bob, email="Ada@example.org")
    invite(opened(operator=bob).benchmark, Invite.Kind.TEAM, "ADA@example.org", by=bob)
    sent = [each["to"] for each in export(ada)["invitations_by_email"]]
    assert sent == (["Foxes", "pets"] if verified else [])
    erase(ada)
    assert "ada@example.org" not in whole_database()
    assert Invite.objects.exists() is not verified
