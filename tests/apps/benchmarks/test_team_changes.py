"""Joining, leaving, renaming and removing teams that have entered a benchmark."""

import pytest
from click.testing import CliRunner

from apps.accounts import services as accounts
from apps.benchmarks.services.entrants import admit
from apps.commands import main
from apps.dashboards.operator.services import disqualify
from tests import world
from tests.apps.leaderboard.reading import PAGE, names, words

pytestmark = pytest.mark.django_db
SAMPLE = PAGE + "releases/1/files/sample.csv"


@pytest.fixture
def ada():
    return world.person("ada", "Owls")


@pytest.fixture
def owls(ada):
    return ada.teams.get()


def post(user, address, **data):
    return words(world.browser_of(user).post(address, data, follow=True))


def upload(user, seed, **fields):
    return world.upload(world.api(user), "pets", world.predictions(seed), **fields).status_code


def test_a_removed_member_returns_only_by_the_remover_s_invitation(client, ada, owls):
    world.submit(ada, world.opened(), world.predictions(0))
    accounts.join_team(owls, colleague := world.person())
    leaver, first, second = world.person(), *(accounts.invite(owls, by=ada) for _ in range(2))
    post(leaver, first)
    post(ada, f"/teams/members/{leaver.memberships.get().pk}/remove/")

    assert world.browser_of(leaver).post(second).status_code == 404
    assert "You were removed" in post(leaver, accounts.invite(owls, by=colleague))
    assert "You were removed" in post(leaver, accounts.invite(owls, by=colleague))
    assert not leaver.teams.exists()
    post(leaver, accounts.invite(owls, by=ada))
    assert leaver.teams.get() == owls
    log = words(client.get(PAGE + "log/"))
    assert (log.count("A member joined “Owls”"), log.count("A member left “Owls”")) == (3, 1)
    assert leaver.username not in log


def test_the_last_member_of_a_team_that_has_entered_cannot_leave(ada, owls):
    world.submit(ada, world.opened(), world.predictions(0))
    assert "You are the last member" in post(ada, f"/teams/{owls.uid}/leave/")
    assert "press Leave" in post(ada, f"/teams/members/{ada.memberships.get().pk}/remove/")
    accounts.join_team(owls, world.person())
    assert "You have left" in post(ada, f"/teams/{owls.uid}/leave/")


def test_the_host_restores_a_team_only_if_everyone_has_left(ada, owls, monkeypatch):
    monkeypatch.setattr("apps.operations.boot.ready", lambda: None)
    release = world.opened()
    world.submit(ada, release, world.predictions(0))
    outsider = CliRunner().invoke(main, ["team", "restore", "owls", world.person().username])
    assert "has members" in outsider.stderr
    owls.memberships.all().delete()  # as 0.1.0 allowed
    for _ in range(2):
        assert CliRunner().invoke(main, ["team", "restore", "owls", "ada"]).exit_code == 0
    assert world.submit(ada, release, world.predictions(1)).number == 2
    world.replay(release.benchmark)


def test_a_member_who_competes_for_another_team_does_not_freeze_this_one(ada, owls):
    world.opened()
    accounts.join_team(owls, both := world.person(team="Foxes"))
    assert upload(both, 0, team="Foxes") == 202
    assert upload(ada, 1) == 202
    assert upload(both, 2, team="Owls") == 403
    sent = ada.attempts.get()
    assert world.api(both).get(f"/api/v1/submissions/{sent.uid}/file/").status_code == 403

    accounts.join_team(owls, later := world.person(team="Larks"))
    assert upload(later, 3, team="Larks") == 403
    assert upload(ada, 4) == 202


def test_a_team_is_renamed_once_by_its_longest_standing_member(client, ada, owls):
    release, address = world.opened(), f"/teams/{owls.uid}/rename/"
    world.submit(ada, release, world.predictions(0))
    accounts.join_team(owls, newcomer := world.person(team="Foxes"))
    assert world.browser_of(newcomer).post(address, {"name": "Mine"}).status_code == 403
    assert "exists already" in post(ada, address, name="FOXES")
    assert "printable" in post(ada, address, name="a\x07")
    assert names(client.get(PAGE)) == ["Owls"]
    for _ in range(2):
        assert "now called “Night Owls”" in post(ada, address, name=" Night  Owls")
    assert names(client.get(PAGE)) == ["Night Owls"]
    assert release.benchmark.log.entries.filter(type="team.renamed").count() == 1


@pytest.mark.parametrize(
    ("access", "board", "refusal"), [("private", 404, 404), ("invite", 200, 403)]
)
def test_a_removed_team_loses_access_until_it_is_let_back_in(ada, owls, access, board, refusal):
    operator, browser = world.person(), world.browser_of(ada)
    release = world.opened(operator=operator, access=access)
    entrant = admit(release.benchmark, owls, operator)
    assert upload(ada, 0) == 202

    assert "no longer has access" in post(
        operator, f"{PAGE}manage/teams/{entrant.uid}/", action="remove"
    )
    assert [browser.get(page).status_code for page in (PAGE, SAMPLE)] == [board, refusal]
    assert upload(ada, 1) == refusal
    assert "can no longer add" in post(world.person(), accounts.invite(owls, by=ada))

    post(operator, PAGE + "manage/teams/", action="let_in", engineer=ada.uid)
    assert upload(ada, 1) == 202
    world.replay(release.benchmark)


def test_a_disqualified_team_reads_why_and_fetches_no_more_files(ada, owls):
    entrant, browser = admit(world.opened(access="private").benchmark, owls), world.browser_of(ada)
    assert browser.get(SAMPLE).status_code == 200
    disqualify(entrant, "Shared the inputs.", None)
    assert "Shared the inputs." in words(browser.get(PAGE + "submit/"))
    assert browser.get(SAMPLE).status_code == 403
    assert world.api(ada).get(f"/api/v1{SAMPLE}").status_code == 403


def test_a_newcomer_cannot_enter_under_a_name_that_is_on_another_team_s_record(ada, owls):
    world.submit(ada, world.opened(), world.predictions(0))
    accounts.rename_team(owls, "Larks", by=ada)
    newcomer = world.person(team="OWLS")
    assert upload(newcomer, 1) == 403
    accounts.rename_team(newcomer.teams.get(), "Foxes", by=newcomer)
    assert upload(newcomer, 1) < 300
