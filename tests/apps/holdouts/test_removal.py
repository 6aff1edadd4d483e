import pytest

from apps.accounts import services as accounts
from apps.benchmarks.models import Invite
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.invites import accept_place, invite
from apps.benchmarks.services.removal import remove_engineer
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


def test_a_team_that_competes_elsewhere_keeps_its_members_and_leaves_the_holdout():
    holdout = Holdout()
    leaver = holdout.admit("Engineers")  # also the name of the team that they all count as
    team = leaver.teams.get()
    accounts.join_team(team, colleague := world.person())
    holdout.look(1, by=leaver)
    admit(world.opened("pets").benchmark, team)

    assert "the whole team has left" in remove(holdout, leaver)

    assert [status(user) for user in (leaver, colleague, holdout.engineer)] == [404, 404, 200]
    assert team.members.count() == 2
    invite(holdout.benchmark, Invite.Kind.TEAM, colleague, by=holdout.lead)
    accept_place(Invite.objects.get(), colleague, "Those who stay")
    assert holdout.look(2, by=colleague).number == 2
    world.replay(holdout.benchmark)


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
