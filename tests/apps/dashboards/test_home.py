import pytest
from django.contrib.auth import authenticate

from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.releases import open_release
from apps.dashboards import demo
from apps.leaderboard.models import LeaderboardRow
from apps.submissions.appeals import file_appeal
from apps.submissions.services import promote
from tests import world
from tests.world import person, predictions, submit

pytestmark = pytest.mark.django_db


def home(user):
    return world.browser_of(user).get("/").text


def test_each_role_is_told_what_waits_for_it_and_nothing_of_the_others():
    operator, steward, member = person(team="House"), person(), person(team="Owls")
    release = world.sealed(operator=operator, steward=steward)
    world.register(member, release)
    assert "takes no uploads yet" in home(operator)
    assert "1 pre-registration to sign off" in home(steward)

    open_release(release)
    assert "has sent nothing" in home(member)
    submit(member, release, predictions(0))
    better = submit(member, release, predictions(1, 0.98))
    assert "Attempt 2 has your best validation score" in home(member)
    promote(better, member)
    file_appeal(submit(member, release, world.probe(0)), by=member, text="It is honest.")
    assert "best validation score" not in home(member)
    assert "Attempt 3 was refused" in home(member)
    assert "flag" not in home(member)
    assert "1 flag to look at" in home(operator)
    assert "1 appeal to rule on" in home(steward)


def test_a_newcomer_is_told_where_to_start(client):
    world.opened()
    assert "pick a benchmark" in home(person())
    assert "Pets" in client.get("/").text


def test_the_demo_tells_its_story_once_and_its_logs_keep_the_rules():
    world.opened("radio")  # an address that the demo would have taken
    accounts = demo.fill()
    assert [role for role, *_ in accounts] == ["Operator", "Co-steward", "Submitter"]
    assert all(authenticate(username=name, password=word) for _, name, word in accounts)
    assert demo.fill() == []
    rows = {
        row.entrant.name: row
        for row in LeaderboardRow.objects.filter(release__benchmark__slug="digits")
    }
    assert rows["Steady Improvers"].score > rows["Re-rollers"].score
    assert rows["Re-rollers"].looks > 15
    assert (rows["House Model"].pre_registered, rows["House Model"].unranked) == (True, True)
    sealed_track = Benchmark.objects.get(slug="radio-sealed")
    assert sealed_track.current.number == 2
    assert sealed_track.current.rows.get().entrant.name == "Steady Improvers"
    for benchmark in Benchmark.objects.all():
        world.replay(benchmark)
