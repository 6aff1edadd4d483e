"""What each reader gets, with the cache warm."""

import numpy as np
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from apps.benchmarks.models import Access, Benchmark
from apps.benchmarks.writing import record, revise, writing
from apps.dashboards.operator.services import disqualify
from apps.operations.personal.erasure import erase
from apps.scoring.worker import work
from apps.submissions.services import choose_final, promote
from benchmarks.caller import uncached
from emma.ledger.events.governance import BenchmarkChanged
from tests import world
from tests.apps.leaderboard.reading import API, PAGE, addresses, names, words

pytestmark = pytest.mark.django_db

# Weak's first file with one row changed, which the query audit refuses.
NUDGED = world.as_csv("prediction", world.guesses("Weak", 0.55) ^ (np.arange(world.ROWS) == 0))


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def test_a_stranger_s_second_visit_costs_one_query(client, release, django_assert_num_queries):
    for address in (PAGE, API, PAGE + "embed/"):
        first = client.get(address)
        with django_assert_num_queries(1):
            second = client.get(address)
        assert second.content == first.content
        for header in ("Content-Type", "Content-Security-Policy", "X-Frame-Options"):
            assert second.get(header) == first.get(header)


def test_a_new_score_shows_at_once_to_every_reader(client, release, teams):
    readers = [client, signed_in(teams["Weak"]), world.api(teams["Weak"])]
    shown = [PAGE, API, PAGE + "embed/", PAGE + "releases/1/board.csv"]
    for expected in (False, True):
        assert {"Late" in reader.get(at).text for reader in readers for at in shown} == {expected}
        world.submit(world.person(team=f"Late {expected}"), release, world.predictions(0))


def test_what_changes_no_board_leaves_it_cached(client, release, teams, django_assert_num_queries):
    weak = teams["Weak"]
    shown = [client.get(address).content for address in (PAGE, API)]
    assert world.submit(weak, release, b"nonsense").reason == "schema"
    assert world.submit(weak, release, NUDGED).reason == "context"
    assert choose_final(weak.attempts.earliest("pk"), weak) is None
    world.submit(world.person(team="Late"), release, world.predictions(0), score=False)
    with django_assert_num_queries(2):
        assert [client.get(address).content for address in (PAGE, API)] == shown


def test_after_every_step_a_cached_answer_is_what_a_fresh_one_would_be(client, release, teams):
    weak, own = teams["Weak"], PAGE + "releases/1/"
    readers = [(client, PAGE), (client, own + "chart.json"), (world.api(teams["Strong"]), API)]
    steps = [
        lambda: None,
        lambda: world.submit(weak, release, b"nonsense"),
        lambda: world.submit(weak, release, NUDGED),
        lambda: world.submit(weak, release, world.predictions(1, 0.9), score=False),
        work,
        lambda: promote(weak.attempts.latest("pk"), weak),
        lambda: work(0),  # ranks it
        work,  # compares the rows
        lambda: choose_final(weak.attempts.latest("pk"), weak),
        lambda: world.submit(world.person(team="Late"), release, world.predictions(2), score=False),
        work,
        lambda: erase(teams["Middling"], anonymise_teams=True),
        lambda: disqualify(release.benchmark.entrants.get(name="Late"), "Too late.", None),
        lambda: world.close(release),
    ]
    for step in steps:
        step()
        for reader, address in readers:
            assert words(reader.get(address)) == words(reader.get(uncached(address)))


def test_a_change_outside_the_log_shows_with_the_revision(client, release):
    assert "Strong disputed" not in words(client.get(PAGE))
    release.rows.update(disputed=True)
    revise(release.benchmark.log_id)
    assert "Strong disputed" in words(client.get(PAGE))


def test_one_reader_s_page_never_reaches_another(client, release, teams):
    for _ in range(2):
        assert "Your team, Weak , is at rank 3" in words(signed_in(teams["Weak"]).get(PAGE))
        assert "Your team, Strong , is at rank 1" in words(signed_in(teams["Strong"]).get(PAGE))
        assert "Your team" not in words(client.get(PAGE))
        assert "Sign in" in words(client.get(PAGE))


def test_a_waiting_message_is_shown_once_and_to_its_owner(client, release, teams):
    leaver = signed_in(teams["Weak"])
    leaver.post("/accounts/logout/")
    del leaver.cookies["sessionid"]
    assert "signed out" in words(leaver.get(PAGE))
    assert "signed out" not in words(client.get(PAGE))


def test_a_bad_token_is_refused_even_for_a_cached_board(client, release):
    client.get(API)
    assert client.get(API, headers={"Authorization": "Bearer nonsense"}).status_code == 401


@pytest.mark.parametrize(
    "end",
    [
        lambda user: user.tokens.all().delete(),
        lambda user: user.tokens.update(expires_at=timezone.now()),
        lambda user: type(user).objects.filter(pk=user.pk).update(is_active=False),
    ],
    ids=["revoked", "expired", "deactivated"],
)
def test_a_token_is_checked_on_every_cached_read(release, teams, end, django_assert_num_queries):
    reader = world.api(teams["Weak"])
    first = reader.get(API)
    with django_assert_num_queries(2):
        assert reader.get(API).json() == first.json()
    end(teams["Weak"])
    assert reader.get(API).status_code == 401


@pytest.mark.parametrize("kind", [{"access": Access.PRIVATE}, {"is_holdout": True}])
def test_rows_cached_for_an_insider_s_token_reach_nobody_else(client, kind):
    steward = world.person()
    world.opened(steward=steward, **kind)
    insider, outsider = world.api(steward), world.api(world.person())
    for _ in range(2):
        assert [each.get(API).status_code for each in (insider, outsider, client)] == [
            200,
            404,
            404,
        ]


def test_a_cached_page_holds_no_visitor_s_cookie_or_form_token(client, release):
    world.close(release)
    for address in (PAGE, PAGE + "embed/", PAGE + "releases/1/before-and-after/"):
        page = client.get(address)
        assert (page.status_code, dict(page.cookies)) == (200, {})
        assert "csrf" not in page.text
        assert "style-src 'self';" in page["Content-Security-Policy"] + ";"


def test_large_answers_cannot_fill_the_memory(client, release, monkeypatch, settings):
    monkeypatch.setattr("apps.leaderboard.caching._LARGE_BYTES", 100)
    most = settings.CACHES["large_boards"]["OPTIONS"]["MAX_ENTRIES"]

    def queries(number):
        with CaptureQueriesContext(connection) as made:
            assert client.get(API, {"n": number}).status_code == 200
        return len(made)

    assert min(map(queries, range(most + 1))) > 1
    assert queries(most) == 1
    assert queries(0) > 1


def test_a_benchmark_made_private_is_as_absent_as_one_that_never_was(client, release, teams):
    release = world.close(release)
    member, outsider = signed_in(teams["Weak"]), signed_in(world.person(is_superuser=True))
    assert {client.get(address).status_code for address in addresses(release)} == {200}
    with writing(release.benchmark) as log:
        Benchmark.objects.update(access=Access.PRIVATE)
        record(log, BenchmarkChanged(("access",), "0" * 64))

    for address in addresses(release):
        assert member.get(address).status_code == (404 if "embed" in address else 200)
        for reader in (client, outsider):
            hidden, absent = reader.get(address), reader.get(address.replace("pets", "none"))
            assert (hidden.status_code, hidden.text.replace("pets", "none")) == (404, absent.text)
    assert "Embed this board" not in words(member.get(PAGE))
    for listing in ("/benchmarks/", "/benchmarks/?q=pet"):
        assert "Pets" in words(member.get(listing))
        assert "Pets" not in words(client.get(listing)) + words(outsider.get(listing))


def test_only_the_embedded_board_may_be_framed_and_it_names_no_reader(release, teams):
    reader = signed_in(teams["Weak"])
    embedded, page = reader.get(PAGE + "embed/"), reader.get(PAGE)
    assert names(embedded) == names(page)
    assert teams["Weak"].username not in embedded.text
    assert "X-Frame-Options" not in embedded
    assert "frame-ancestors *" in embedded["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]


def test_a_hold_out_has_no_board_rows_or_chart(client, teams):
    release = world.opened(is_holdout=True)
    world.submit(teams["Weak"], release, world.predictions(0))
    for address in addresses(world.close(release)):
        if "/log/" not in address and "/audit/" not in address:
            response = client.get(address)
            assert response.status_code == 404 or response.url == reverse("holdout", args=["pets"])


def test_the_list_is_searched_and_offers_operators_a_new_benchmark(client, release):
    world.opened("birds", description="# Title\n\nSongs of **wild** birds.")
    found = words(client.get("/benchmarks/?q=WILD+songs"))
    assert "Songs of wild birds." in found
    assert "Pets" not in found
    assert "800 rows · 3 teams" in words(client.get("/benchmarks/"))
    assert "New benchmark" not in found
    assert "New benchmark" in words(signed_in(world.person(is_operator=True)).get("/benchmarks/"))
