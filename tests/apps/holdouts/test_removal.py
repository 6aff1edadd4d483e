import pytest

from apps.accounts import services as accounts
from apps.benchmarks.models import Invite, Role
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.invites import accept_place, invite
from apps.benchmarks.services.removal import remove_engineer
from apps.benchmarks.services.roles import grant_role
from emma.errors import BadInput
from tests import world
from tests.holdouts import Holdout

pytestmark = pytest.mark.django_db
LOOKS, ENGINEERS = "/benchmarks/churn/looks/", "/benchmarks/churn/manage/teams/"


def remove(holdout, user):
    sent = {"action": "remove", "engineer": user.uid}
    return world.browser_of(holdout.lead).post(ENGINEERS, sent, follow=True).text


def status(user, path=LOOKS):
    return world.browser_of(user).get(path).status_code


def test_a_removed_engineer_loses_every_way_in_and_their_looks_stay(client):
    holdout = Holdout()
    leaver, attempt = holdout.engineer, holdout.look(1)
    team = leaver.teams.get()
    accounts.join_team(team, colleague := world.person())
    links = [
        invite(holdout.benchmark, Invite.Kind.TEAM, "", by=holdout.lead, reusable=True),
        accounts.invite(team, by=colleague),
    ]
    token = {"Authorization": f"Bearer {accounts.issue_token(leaver, 'laptop')}"}
    paths = [LOOKS, attempt.get_absolute_url(), *links]
    assert {status(leaver, path) for path in paths} <= {200, 302}

    assert f"{leaver} no longer has access" in remove(holdout, leaver)

    assert {status(leaver, path) for path in paths} == {404}
    assert client.get(f"/api/v1/submissions/{attempt.uid}/", headers=token).status_code == 404
    assert status(colleague) == 200
    assert holdout.look(2, by=colleague).number == 2
    world.replay(holdout.benchmark)


def test_removal_from_one_holdout_leaves_the_lead_s_others_and_the_team_alone():
    holdout, other = Holdout(), Holdout("fraud")
    grant_role(other.benchmark, holdout.lead, Role.Kind.OPERATOR)
    leaver, team = holdout.engineer, holdout.engineer.teams.get()
    accounts.join_team(team, colleague := world.person())
    admit(other.benchmark, team)

    remove(holdout, leaver)

    assert [status(user) for user in (leaver, colleague)] == [404, 200]
    assert status(leaver, "/benchmarks/fraud/looks/") == 200
    assert "Churn" not in world.browser_of(leaver).get("/").text
    assert holdout.look(1, by=colleague).status == "scored"
    second_account = world.browser_of(world.person())
    assert "can no longer add people" in second_account.post(accounts.invite(team, by=leaver)).text

    sent = {"action": "let_in", "engineer": leaver.uid}
    world.browser_of(holdout.lead).post(ENGINEERS, sent)
    assert holdout.look(2, by=leaver).status == "scored"
    world.replay(holdout.benchmark)


def test_only_the_lead_lets_a_removed_engineer_back_in_and_the_log_says_so():
    holdout = Holdout()
    leaver, colleague = holdout.engineer, holdout.admit("Others")
    remove(holdout, leaver)
    browser = world.browser_of(leaver)
    for link in (
        accounts.invite(colleague.teams.get(), by=colleague),
        invite(holdout.benchmark, Invite.Kind.TEAM, "", by=holdout.lead),
    ):
        assert "You were removed" in browser.post(link, {"name": "Again"}).text
    assert status(leaver) == 404

    invite(holdout.benchmark, Invite.Kind.TEAM, leaver, by=holdout.lead)
    accept_place(Invite.objects.get(user=leaver), leaver, "Again")
    assert holdout.look(1).status == "scored"
    log = world.browser_of(holdout.lead).get("/benchmarks/churn/log/").text
    assert f"{leaver} of “churn modelling” was removed" in log


def test_only_an_engineer_of_a_holdout_can_be_removed():
    holdout, board = Holdout(), world.opened("pets").benchmark
    admit(board, holdout.engineer.teams.get())
    for benchmark, user, cause in [
        (holdout.benchmark, holdout.lead, "holds a role"),
        (holdout.benchmark, world.person(team="Owls"), "does not take part"),
        (board, holdout.engineer, "disqualified"),
    ]:
        with pytest.raises(BadInput, match=cause):
            remove_engineer(benchmark, user, holdout.lead)
