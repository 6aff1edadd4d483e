import html
import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from apps.accounts.services import create_team
from apps.benchmarks.models import Benchmark, Custody, Release
from apps.benchmarks.services.creation import draft_benchmark
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.releases import open_release
from apps.scoring.worker import work
from emma.ledger.receipts import verify_receipt
from emma.ledger.report import Pins
from emma.terms import ShipRule, SplitPlan
from tests import world
from tests.world import api, browser_of, opened, person, predictions, probe, sealed, submit

pytestmark = pytest.mark.django_db

PAGE = "/benchmarks/pets/submit/"
HOSTILE = '<a href="//evil.example">x</a><script>alert(1)</script>'


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(strip_tags(response.text.replace("><", "> <"))).split())


def send(client, file, **fields):
    answer = client.post(PAGE, {"file": SimpleUploadedFile("p.csv", file), **fields})
    work()
    return client.get(answer.url) if answer.status_code == 302 else answer


@pytest.fixture
def member():
    return person(team="Owls")


@pytest.fixture
def owl(member):
    return browser_of(member)


def test_the_page_says_what_is_left_and_that_the_first_attempt_is_ranked(owl):
    release = opened(per_day=2)
    before = words(owl.get(PAGE))
    assert "Slots left today 2" in before
    assert "first attempt is ranked at once" in before
    assert not release.benchmark.entrants.exists()  # looking enters nobody
    first = words(send(owl, predictions(0)))
    assert "Validation score at look 1" in first
    assert "ranked at once" not in first
    second = words(send(owl, predictions(1, 0.95)))
    for expected in ("Budget left 98", "no slot left until", "Put on the board (4 left)"):
        assert expected in second
    assert "Final entry: attempt 2, by default, as your best validation score" in second
    assert "The next slot opens" in words(send(owl, predictions(2)))
    assert "nothing was spent" in words(send(owl, predictions(1, 0.95)))
    world.replay(release.benchmark)


def test_the_free_check_lists_every_problem_and_enters_nobody(owl):
    release = opened(required_provenance=["model_name"])
    lines = predictions(0).splitlines()
    broken = b"\n".join([lines[0], b"row-0,<i>ferret", *lines[3:]])
    said = send(owl, broken, do="check").text
    assert "<code>&lt;i&gt;ferret</code>" in said
    assert "<code>row-1</code>" in said
    assert "passes the check" in words(send(owl, predictions(0), do="check"))
    assert "Choose a file first" in words(owl.post(PAGE, {"do": "check"}))
    assert not release.benchmark.entrants.exists()


def test_typed_details_survive_a_refusal_and_provenance_is_remembered(owl):
    opened(required_provenance=["training_data"])
    refused = send(owl, predictions(0), note="Wider", model_name="Net")
    assert "Training data (required): This benchmark requires it." in words(refused)
    assert 'value="Wider"' in refused.text
    send(owl, predictions(0), note="Wider", model_name="Net", training_data="Zoo")
    later = owl.get(PAGE).text
    assert 'value="Zoo"' in later
    assert 'value="Wider"' not in later


def test_someone_in_two_teams_chooses_until_one_has_competed(owl, member):
    release = opened()
    create_team("Larks & Co", member)
    assert "Which of your teams" in words(owl.get(PAGE))
    send(owl, b"nonsense", team="Owls")
    assert "You act for Larks & Co" in words(owl.get(PAGE, {"team": "Larks & Co"}))
    send(owl, predictions(0), team="Larks & Co")
    assert release.attempts.get().entrant.name == "Larks & Co"
    assert "Switch to" not in words(owl.get(PAGE))
    assert "one team for each benchmark" in words(send(owl, predictions(1), team="Owls"))


def test_only_registrations_that_count_are_offered(owl, member):
    steward = person()
    release = sealed(steward=steward)
    good, unread = (world.register(member, release, model_name=name) for name in ("Good", "Unread"))
    world.approve(good, steward)
    open_release(release)
    page = owl.get(PAGE).text
    assert (str(good.uid) in page, str(unread.uid) in page) == (True, False)
    send(owl, predictions(0), pre_registration_id=good.uid)
    assert release.rows.get().pre_registered


def test_each_stage_says_what_can_be_done(owl, member):
    draft_benchmark(Benchmark(slug="later", title="Later"), Custody.STEWARD)
    assert "has not been sealed yet" in words(owl.get("/benchmarks/later/submit/"))
    assert api(member).get("/api/v1/benchmarks/later/allowance/").json()["final_entry"] is None
    release = sealed()
    assert "pre-register your model" in words(owl.get(PAGE))
    assert "not opened yet" in words(send(owl, predictions(0)))
    attempt = submit(member, open_release(release), predictions(0))
    world.close(release)
    closed = words(owl.get(PAGE))
    assert ("has closed" in closed, "Test score" in closed) == (True, True)
    assert "Make final entry" not in closed
    assert "Its test score is" in words(Client().get(attempt.get_absolute_url()))


def test_a_pass_or_fail_hold_out_shows_no_board_and_no_figure(owl, member):
    terms = {"split": SplitPlan(0, 0, 1), "ship_rule": ShipRule(0.7), "pass_or_fail": True}
    release = opened(is_holdout=True, access="private", terms=terms)
    admit(release.benchmark, member.teams.get())
    said = words(send(owl, predictions(0)))
    assert "The decision that this look informs" in said
    assert "Accepted. This release" in said
    assert "the board" not in said
    world.close(release)
    assert "test score" not in words(owl.get(release.attempts.get().get_absolute_url())).lower()


def test_an_attempt_says_why_it_waits_for_the_steward(owl, member):
    release = opened()
    attempt = submit(member, release, predictions(0), score=False)
    held = Release.objects.filter(pk=release.pk)

    def reasons():
        detail = api(member).get(f"/api/v1/submissions/{attempt.uid}/").json()["detail"]
        assert detail in words(owl.get(attempt.get_absolute_url()))
        assert detail in words(owl.get(PAGE))
        return detail

    held.update(custody=Custody.STEWARD, custodian_seen_at=timezone.now() - timedelta(hours=1))
    assert "last heard from" in reasons()
    held.update(custodian_seen_at=timezone.now())
    release.attempts.update(detail="It waits for a new team to be confirmed.")
    assert reasons() == "It waits for a new team to be confirmed."


def test_an_attempts_page_is_public_and_its_actions_are_its_teams(owl, member):
    operator = person()
    release = opened(operator=operator, steward=person())
    submit(member, release, predictions(0))
    attempt = submit(member, release, probe(0), note=HOSTILE, model_name="{100%} " + HOSTILE)
    url = attempt.get_absolute_url()
    owl.post(url, {"text": "Our private case"})
    assert "Our private case" in words(owl.get(url))
    for client in (Client(), browser_of(operator), browser_of(person(team="Larks"))):
        page = client.get(url)
        assert attempt.digest in page.text
        assert r"\textbraceleft{}100\%" in page.text
        for hidden in ("<script>alert", '<a href="//evil', "Our private case", "Receipt", "<form"):
            assert hidden not in page.text
        assert client.post(url, {"text": "Ours"}).status_code == 403
        for action in ("promote", "choose_final"):
            client.post(reverse(action, args=[attempt.uid]))
        assert client.get(reverse("api_receipt", args=[attempt.uid])).status_code in (401, 403)
    assert not release.attempts.filter(is_final=True).exists()
    owl.post(reverse("choose_final", args=[attempt.uid]))
    assert "attempt 2, your team's pick" in words(owl.get(PAGE))
    world.replay(release.benchmark)


def test_a_private_benchmarks_pages_do_not_exist_for_outsiders(member):
    release = sealed(access="private")
    admit(release.benchmark, member.teams.get())
    record = world.register(member, release)
    attempt = submit(member, open_release(release), predictions(0))
    names = {
        "pets": "submit register registrations start_team api_submit api_allowance "
        "api_registrations",
        attempt.uid: "attempt promote choose_final api_receipt api_file",
        record.uid: "registration amend_registration withdraw_registration lift_embargo "
        "api_registration api_registration_receipt",
    }
    for client in (Client(), browser_of(person(team="Larks", is_superuser=True))):
        for argument, listed in names.items():
            for name in listed.split():
                assert client.get(reverse(name, args=[argument])).status_code == 404, name


def test_pages_and_lists_take_no_more_queries_for_more_attempts(owl, member):
    release = opened(per_day=None)

    def queries():
        with CaptureQueriesContext(connection) as seen:
            for url in (PAGE, "/api/v1/benchmarks/pets/submissions/"):
                assert owl.get(url).status_code == 200
        return len(seen)

    for seed in range(2):
        submit(member, release, predictions(seed))
    few = queries()
    for seed in range(2, 7):
        submit(member, release, predictions(seed))
    assert queries() == few


def test_the_api_lists_only_the_teams_own_submissions_and_what_it_has_left(member):
    release = opened()
    submit(person(team="Larks"), release, predictions(9))
    client, base = api(member), "/api/v1/benchmarks/pets/"
    assert client.get(base + "submissions/").json() == {"results": [], "next": None}
    first, *_ = (submit(member, release, file) for file in [predictions(0), probe(0)])
    submit(member, release, predictions(1, 0.55))
    listed = client.get(base + "submissions/").json()["results"]
    assert [(each["attempt"], each["looks"]) for each in listed] == [(3, 2), (2, None), (1, 1)]
    left = client.get(base + "allowance/").json()
    assert (left["slots_left"], left["budget_left"], left["ranking_looks_left"]) == (3, 98, 4)
    assert left["final_entry"] == str(first.uid)
    assert client.get(base + "allowance/?team=Larks").status_code == 403
    assert api().get(base + "submissions/").status_code == 401


def test_receipts_verify_and_open_the_provenance(member):
    attempt = submit(member, opened(), predictions(0), note="Größer", commit="abcdef0")
    url = reverse("api_receipt", args=[attempt.uid])
    upload = api(member).get(url).content
    assert verify_receipt(upload, Pins()).opened == ["provenance_digest"]
    assert "content" not in json.loads(upload)["openings"][0]  # the predictions stay out of it
    verdict = verify_receipt(api(member).get(url, {"of": "verdict"}).content, Pins())
    assert verdict.entry.event.figure.score == attempt.score


def test_a_blank_team_name_counts_as_none_before_and_after_the_team_has_entered():
    world.opened()
    client = world.api(world.person(team="Owls"))
    for seed in range(2):
        assert client.get("/api/v1/benchmarks/pets/allowance/", {"team": " "}).status_code == 200
        assert world.upload(client, "pets", predictions(seed), team=" ").status_code == 202
