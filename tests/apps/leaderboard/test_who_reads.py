"""What each reader gets, with the cache warm."""

import pytest
from django.db.models import F
from django.test import Client
from django.urls import reverse

from apps.benchmarks.models import Access, Benchmark
from apps.benchmarks.writing import record, writing
from emma.ledger.events.governance import BenchmarkChanged
from tests import world
from tests.apps.leaderboard.reading import API, PAGE, addresses, names, words

pytestmark = pytest.mark.django_db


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


def test_a_change_outside_the_log_shows_with_the_revision(client, release):
    assert "disputed" not in words(client.get(PAGE))
    release.rows.update(disputed=True)
    Benchmark.objects.update(revision=F("revision") + 1)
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
