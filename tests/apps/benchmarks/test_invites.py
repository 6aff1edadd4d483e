import re

import pytest

from apps.accounts.models import Team
from apps.benchmarks.models import Invite
from apps.benchmarks.rules import may_see, role_of
from tests import world

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def benchmark():
    benchmark = world.opened(operator=world.person("olga"), access="private").benchmark
    yield benchmark
    world.replay(benchmark)


def link(benchmark, page, **fields):
    client = world.browser_of(benchmark.roles.first().user)
    text = client.post(f"/benchmarks/pets/manage/{page}/", {"action": "invite", **fields}).text
    return re.search(r"/invitations/[\w-]{43}/", text)[0]


def test_a_role_by_username_starts_when_that_user_accepts(benchmark, mailoutbox):
    sam, other = world.person("sam"), world.person()
    address = link(benchmark, "roles", kind="steward", to="SAM")
    assert address in mailoutbox[0].body
    assert not may_see(sam, benchmark)
    refused = world.browser_of(other).post(address)
    assert refused.status_code == 404
    assert "Pets" not in refused.text
    world.browser_of(sam).post(address)
    assert role_of(sam, benchmark) == "steward"


def test_a_link_by_email_works_once_and_is_not_stored(benchmark, mailoutbox):
    address = link(benchmark, "roles", kind="operator", to="new@example.org")
    assert mailoutbox[0].to == ["new@example.org"]
    assert Invite.objects.get().key not in address
    assert (
        world.browser_of(benchmark.roles.get().user).post(address).status_code == 200
    )  # not used up
    first, second = world.person(), world.person()
    for user in (first, second):
        world.browser_of(user).post(address)
    assert [role_of(user, benchmark) for user in (first, second)] == ["operator", None]


def test_someone_new_makes_a_team_and_enters_by_a_link(benchmark):
    address, new = link(benchmark, "teams"), world.person()
    Team.objects.create(name="Taken")
    assert "exists already" in world.browser_of(new).post(address, {"name": "taken"}).text
    world.browser_of(new).post(address, {"name": "Owls"})
    assert world.submit(new, benchmark.current, world.predictions(1)).entrant.name == "Owls"
    assert world.browser_of(world.person()).get(address).status_code == 404


def test_a_link_for_many_teams_works_until_it_is_withdrawn(benchmark):
    address = link(benchmark, "teams", reusable="on")
    for name in ("Owls", "Bats"):
        user = world.person(team=name)
        world.browser_of(user).post(address, {"team": user.teams.get().uid})
    assert "take part already" in world.browser_of(user).post(address, {"name": "Puppet"}).text
    withdrawal = f"/benchmarks/pets/manage/invitations/{Invite.objects.get().pk}/withdraw/"
    assert world.browser_of(user).post(withdrawal).status_code == 403
    world.browser_of(benchmark.roles.get().user).post(withdrawal)
    world.browser_of(world.person()).post(address, {"name": "Late"})
    assert sorted(each.name for each in benchmark.entrants.all()) == ["Bats", "Owls"]
