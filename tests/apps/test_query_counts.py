import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.accounts import services as accounts
from apps.benchmarks.models import Invite
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.releases import open_release
from apps.scoring.worker import work
from apps.stewardship.rescoring import start_round
from apps.submissions.appeals import file_appeal
from benchmarks.caller import uncached
from benchmarks.pages import pages, read
from tests import world
from tests.two_factor import two_factor_client

LISTS = {
    "",
    "account/operators/",
    "account/tokens/",
    "teams/",
    "teams/<uid>/",
    "benchmarks/<slug>/",
    "benchmarks/<slug>/flags/",
    "benchmarks/<slug>/manage/roles/",
    "benchmarks/<slug>/desk/appeals/",
    "api/v1/benchmarks/<slug>/submissions/",
}


@pytest.mark.django_db
def test_no_page_makes_more_queries_when_everything_that_it_lists_has_grown():
    operator, steward = world.person(is_operator=True), world.person()
    member = world.person(team="Owls")
    release = world.sealed(operator=operator, steward=steward, per_day=None)
    world.register(member, release)
    release = open_release(release)
    team = member.teams.get()
    clients = [world.browser_of(member), world.browser_of(operator), two_factor_client(steward)]
    attempt = world.submit(member, release, world.predictions("first"))

    def grow(names):
        for name in names:
            world.submit(member, release, world.predictions(f"own {name}"))
            rival = world.person(team=name, is_operator=True)
            world.submit(rival, release, world.predictions(name))
            file_appeal(world.submit(rival, release, world.probe(name)), by=rival, text="Honest")
            accounts.join_team(team, world.person())
            accounts.create_team(f"Also {name}", member)
            accounts.invite(team, by=member)
            accounts.issue_token(member, name)
            for kind in Invite.Kind:
                invite(release.benchmark, kind, world.person(), by=operator)
        start_round(release, steward)
        work()

    def count(address, client):
        with CaptureQueriesContext(connection) as queries:
            read(client, uncached(address))
        return len(queries)

    grow("a")
    found = list(pages(attempt, clients))
    assert {route for route, _, _ in found} >= LISTS
    visits = [(address, client) for route, address, client in found if "schema" not in route]
    visits += [("/", client) for client in clients]
    few = [(address, count(address, client)) for address, client in visits]
    grow("bc")
    more = [(address, count(address, client)) for address, client in visits]
    assert [(a, b) for a, b in zip(few, more, strict=True) if b > a] == []
