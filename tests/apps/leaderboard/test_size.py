import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.leaderboard import charts
from benchmarks.fill import fill
from tests.apps.leaderboard.reading import API, PAGE, addresses, names

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _few_rows(monkeypatch):
    monkeypatch.setattr("benchmarks.fill.ROWS", 800)
    monkeypatch.setattr("benchmarks.fill.MODELS", 10)


def queries(client, address):
    with CaptureQueriesContext(connection) as captured:
        assert client.get(address).status_code == 200
    return len(captured)


def test_no_page_makes_more_queries_for_more_teams_or_attempts(client):
    def counts(release):
        return [queries(client, at) for at in ["/benchmarks/", *addresses(release)]]

    assert counts(fill("small", 2, 2)) == counts(fill("large", 40, 12))


def test_paging_shows_every_team_and_every_entry_once(client):
    release = fill("pets", 60, 1)
    paged = [name for page in (1, 2, 3) for name in names(client.get(f"{PAGE}?page={page}"))]
    assert paged == list(release.rows.values_list("entrant__name", flat=True))

    seen, link = [], [""]
    while link:
        text = client.get(f"{PAGE}log/{link[0]}").text
        seen += map(int, re.findall(r'<tr id="entry-(\d+)"', text))
        link = re.findall(r'rel="next" href="([^"]*)"', text)
    assert seen == list(reversed(range(release.benchmark.log.entries.count())))


def test_found_rows_are_paged_in_order_and_keep_their_ranks(client):
    fill("pets", 60, 1)
    board = client.get(API).json()["results"]
    by_name = sorted(board, key=lambda row: row["team"], reverse=True)
    for query, expected in [
        ("sort=-team", by_name),
        ("sort=looks", board),  # a tie keeps the board's order
        ("q=M+1", [row for row in board if row["team"].startswith("Team 1")]),
        ("q=1&sort=-team", [row for row in by_name if "1" in row["team"]]),
    ]:
        found, link = [], f"{API}?page_size=10&{query}"
        while link:
            page = client.get(link).json()
            found, link = found + page["results"], page["next"]
        assert found == expected
    for page in ("7", "0", "-1", "x", "9" * 30):
        assert client.get(f"{API}?page_size=10&page={page}").status_code == 404


def test_the_chart_holds_only_the_page_s_teams_thinned(client, monkeypatch):
    monkeypatch.setattr(charts, "POINTS_ON_BOARD", 4)
    fill("pets", 27, 8)
    chart = client.get(PAGE + "releases/1/chart.json?page=2").json()
    assert [team["name"] for team in chart["teams"]] == names(client.get(PAGE + "?page=2"))
    assert chart["thinned"]
    assert max(len(team["points"]) for team in chart["teams"]) <= 4
