"""What a visitor with no statistics reads on a board."""

import csv
import io
import re
from importlib import import_module

import pytest
from django.apps import apps
from msgspec.structs import replace

from apps.benchmarks.models import Benchmark, Entrant, Role
from apps.benchmarks.services.roles import grant_role
from apps.benchmarks.services.settings import change_policy
from apps.dashboards.operator.merging import merge
from apps.dashboards.operator.services import grant_slot
from apps.leaderboard.downloads import as_csv
from apps.leaderboard.selectors import exported_rows
from apps.leaderboard.standings import Board
from apps.scoring.worker import work
from apps.stewardship.rescoring import start_round
from apps.submissions.services import promote
from emma.custody.held import HeldRelease
from emma.errors import Unverified
from emma.scoring import HoldoutScorer
from emma.stats.figures import Figure
from emma.values import to_json
from tests import world
from tests.apps.leaderboard.reading import API, PAGE, names, verified, words

pytestmark = pytest.mark.django_db
EMBED, COMPARE = PAGE + "embed/", PAGE + "releases/1/compare/"


@pytest.fixture
def tied(release):
    """Two more teams have the leader's very score."""
    for name in ("Copy", "Twin"):
        world.submit(world.person(team=name), release, world.predictions("Strong", 0.95))
    return release


def team_page(name):
    return f"{PAGE}teams/{Entrant.objects.get(name=name).uid}/"


def ranks(client, query=""):
    return [row["rank"] for row in client.get(API + query).json()["results"]]


def test_a_clear_leader_is_named_before_the_table_and_only_once_compared(client, release):
    for page in (PAGE, EMBED, PAGE + "?sort=team&q=weak"):
        text = words(client.get(page))
        assert text.index("Strong are clearly ahead") < text.index("Rank")
        assert "tied for" not in text
    release.rows.filter(entrant__name="Middling").update(band=None)
    text = words(client.get(PAGE + "?again"))
    assert "Strong have the best score" in text
    assert "clearly" not in text


def test_a_tie_leads_the_page_and_marks_its_rows_in_any_order(client, tied):
    for page in (PAGE, EMBED, PAGE + "?sort=-team"):
        text = words(client.get(page))
        assert "No clear leader: three teams are tied Strong , Copy and Twin are too close" in text
        assert text.count("tied for 1st") == 3
    assert "Rank 1 tied for 1st" in words(client.get(team_page("Twin")))


def test_equal_scores_share_a_rank_in_page_api_downloads_and_verifier(client, tied, monkeypatch):
    shared = [1, 1, 1, 4, 5]
    assert names(client.get(PAGE))[:3] == ["Strong", "Copy", "Twin"]
    assert re.findall(r'num rank">(\d)', client.get(PAGE).text) == list(map(str, shared))
    assert ranks(client) == shared
    assert ranks(client, "?page_size=2&page=2") == [1, 4]
    assert ranks(client, "?q=twin") == [1]
    sheet = csv.DictReader(io.StringIO(client.get(PAGE + "releases/1/board.csv").text))
    assert [int(row["rank"]) for row in sheet] == shared
    rows = list(exported_rows(tied.benchmark))
    assert [row.rank for row in rows] == shared
    assert verified(client).counts["rows"] == 5

    rows[1] = replace(rows[1], rank=2)
    monkeypatch.setattr("apps.audit.views.exported_rows", lambda _: rows)
    with pytest.raises(Unverified, match="'Copy' shows rank 2, but the log gives it 1"):
        verified(client)


def test_the_embed_carries_the_board_s_warnings(client, release):
    assert "admits everyone" not in words(client.get(EMBED))
    Benchmark.objects.update(admits_everyone=True)
    change_policy(release.benchmark, 50, None, None)
    for page in (PAGE, EMBED):
        assert "This benchmark admits everyone" in words(client.get(page))
        assert "The rules changed" in words(client.get(page))


def test_two_teams_are_compared_without_asking_the_custodian(client, tied, monkeypatch):
    for holder in (HeldRelease, HoldoutScorer):
        monkeypatch.delattr(holder, "compare")

    def show(name, score, band):
        figure = Figure(score, (score - 0.05, score + 0.05), 0.025, 0.01)
        tied.rows.filter(entrant__name=name).update(
            disclosed=to_json(figure), score=score, sort_key=-score, band=band
        )

    for row in [("Strong", 0.9, 1), ("Copy", 0.88, 1), ("Twin", 0.88, 1), ("Middling", 0.84, 2)]:
        show(*row)
    for a, b, answer in [
        ("", "", "Strong and Copy are tied"),
        ("copy", "TWIN", "Copy and Twin have the same score"),
        ("Weak", "Copy", "Copy are clearly ahead of Weak"),
        ("Middling", "", "Strong are clearly ahead of Middling"),
        ("Copy", "Middling", "Too close to call between Copy and Middling"),
        ("Copy", "copy", "Choose two different teams"),
        ("<b>Nobody", "Copy", "No team called “<b>Nobody” has a score"),
    ]:
        assert answer in words(client.get(COMPARE, {"a": a, "b": b}))


def test_a_disputed_row_loses_its_rank_for_good_and_all_are_told(
    client, release, teams, mailoutbox, django_capture_on_commit_callbacks
):
    operator, steward = world.person(), world.person()
    grant_role(release.benchmark, operator, Role.Kind.OPERATOR)
    grant_role(release.benchmark, steward, Role.Kind.STEWARD)
    release.rows.filter(entrant__name="Strong").update(score=0.99)
    start_round(release, steward)
    waiting = words(client.get(PAGE + "rescoring/"))
    assert "3 still waiting" in waiting
    assert "no mismatch" not in waiting

    with django_capture_on_commit_callbacks(execute=True):
        work()
    told = [operator, steward, teams["Strong"]]
    mails = [each.to[0] for each in mailoutbox if "disputed" in each.subject]
    assert sorted(mails) == sorted(each.email for each in told)
    for user in told:
        assert "1 disputed score with no rank" in words(world.browser_of(user).get("/"))
    for page in (PAGE, EMBED):
        assert "Middling are clearly ahead" in words(client.get(page))
        assert "One score did not match" in words(client.get(page))

    promote(world.submit(teams["Strong"], release, world.predictions(1, 0.99)), teams["Strong"])
    work()
    for step in (lambda: None, lambda: world.close(release)):
        step()
        assert (names(client.get(PAGE))[-1], ranks(client)) == ("Strong", [1, 2, None])
        assert any("disputes" in note for note in verified(client).notices)


def test_a_row_leads_to_its_check_and_to_an_entry_that_names_its_attempt(client, release, teams):
    promote(world.submit(teams["Strong"], release, world.predictions(1, 0.6)), teams["Strong"])
    work()
    link = re.search(r'href="([^"]*)#check"', client.get(PAGE).text)[1]
    page = client.get(link)
    for part in ("Check this yourself", "pip install", "emma verify http", "A pass proves"):
        assert part in words(page)
    assert "Attempt Attempt 1 by “Strong”" in words(page)
    entry = re.search(r'href="([^"]*)">Entry', page.text)[1]
    assert "from the team's best: Attempt 1 by “Strong”" in words(client.get(entry))


def test_the_board_names_merges_and_extra_slots(client, release):
    weak, middling, strong = release.benchmark.entrants.order_by("pk")
    grant_slot(release, weak, None)
    merge(weak, strong, None)
    work()
    world.close(release)
    merge(middling, strong, None)  # too late for this release
    for page in (PAGE, EMBED):
        assert "Strong merged with Weak · 1 extra slot" in words(client.get(page))
    row = client.get("/api/v1/benchmarks/pets/leaderboard/?q=Strong").json()["results"][0]
    assert (row["merged_with"], row["extra_slots"]) == (["Weak"], 1)
    assert b',"Weak",1\r\n' in as_csv(Board(world.fresh(release))).content
    verified(client)


def test_an_upgrade_takes_the_rank_of_a_row_that_was_disputed_before(client, release):
    release.rows.filter(entrant__name="Strong").update(disputed=True)
    import_module("apps.leaderboard.migrations.0004_unrank_disputed").unrank(apps, None)
    work()
    assert ranks(client) == [1, 2, None]
    assert "Middling are clearly ahead" in words(client.get(PAGE))
