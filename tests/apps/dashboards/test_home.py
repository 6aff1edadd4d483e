from functools import partial

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth import authenticate

from apps.accounts.services import invite
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.releases import open_release
from apps.dashboards import demo
from apps.leaderboard.models import LeaderboardRow
from apps.preregistration.services import decide
from apps.submissions.appeals import decide_appeal, file_appeal
from apps.submissions.services import promote
from emma.errors import BadInput
from tests import world
from tests.pressing import browser_of, button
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


def test_a_submitter_sees_invitations_appeals_results_and_earlier_releases():
    steward, member, host = person(), person("ada", team="Owls"), person(team="Foxes")
    invite(host.teams.get(), by=host, email="ADA@example.org")
    address = EmailAddress.objects.create(user=member, email=member.email)
    assert "Foxes" not in home(member)
    address.set_verified()
    assert "invited to join Foxes" in home(member)

    release = world.opened(steward=steward)
    submit(member, release, predictions(0))
    submit(host, release, predictions(1, 0.98))
    appeal = file_appeal(submit(member, release, world.probe(0)), by=member, text="It is honest.")
    assert "appeal on attempt 2 waits" in home(member)
    decide_appeal(appeal, steward=steward, upheld=False, ruling="It is a probe.")
    assert "appeal" not in home(member)
    assert "flag" not in home(steward)

    row = world.close(release).rows.get(kind="test", entrant__name="Owls")
    assert f"test score is {row.figure.score_text}" in home(member)
    assert "rank 2 of 2" in home(member)
    assert "submit/?release=1" in home(member)
    assert "by ada" in world.browser_of(member).get("/benchmarks/pets/submit/?release=1").text


def test_a_registration_is_returned_with_a_comment_that_the_amendment_shows():
    steward, member = person(), person(team="Owls")
    record = world.register(member, world.sealed(steward=steward))
    returning = partial(
        decide, record, steward=steward, seen_hash=record.content_hash, approve=False
    )
    with pytest.raises(BadInput, match="comment"):
        returning(comment=" ")
    returning(comment="Name the seeds.")
    amending = f"{record.get_absolute_url()}amend/"
    assert "Name the seeds." in world.browser_of(member).get(amending).text
    filed = button(browser_of(member), amending, "File the new version")
    assert "Name the seeds." in filed.press(training="SGD, seed 1", follow=True).text
