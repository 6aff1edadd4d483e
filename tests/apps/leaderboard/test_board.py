import csv
import io
import re

import numpy as np
import pytest

from apps.benchmarks.models import Benchmark, Custody, Entrant
from apps.benchmarks.services.creation import create_benchmark, draft_benchmark
from apps.benchmarks.services.publishing import attach_file
from apps.benchmarks.services.releases import (
    draft_release,
    open_release,
    record_seal,
    seal_in_house,
)
from apps.benchmarks.writing import record, writing
from apps.dashboards.operator.merging import merge
from apps.dashboards.operator.services import add_baseline, disqualify
from apps.leaderboard.api import RowSerializer
from apps.scoring.worker import work
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.ledger.events.governance import BenchmarkChanged, PolicyChanged
from emma.ledger.events.releases import RowsReused
from emma.terms import SplitPlan, Terms
from tests import world
from tests.apps.leaderboard.reading import API, PAGE, addresses, names, words

pytestmark = pytest.mark.django_db


def rows(client, query=""):
    return client.get(API + query).json()["results"]


def log(release, event):
    with writing(release.benchmark) as head:
        record(head, event)


def test_the_api_lists_the_board_best_first_in_its_documented_shape(client, release):
    board = rows(client)
    assert [(row["rank"], row["team"], row["band"]) for row in board] == [
        (1, "Strong", 1),
        (2, "Middling", 2),
        (3, "Weak", 3),
    ]
    for row in board:
        assert list(row) == list(RowSerializer().fields)
        assert row["interval"][0] < row["score"] < row["interval"][1]
        assert (row["kind"], row["looks"], row["ranking_looks"]) == ("board", 1, 1)


def test_ranks_run_on_across_the_api_s_pages(client, release):
    first = client.get(API + "?page_size=2").json()
    last = client.get(first["next"]).json()
    assert [row["rank"] for row in first["results"] + last["results"]] == [1, 2, 3]
    assert last["next"] is None


def test_a_disqualified_team_comes_last_with_no_rank_and_its_reason(client, release):
    client.get(API)
    disqualify(Entrant.objects.get(name="Strong"), "Saw the labels.", None)
    assert [(row["rank"], row["team"], row["badges"]) for row in rows(client)] == [
        (1, "Middling", []),
        (2, "Weak", []),
        (None, "Strong", ["disqualified"]),
    ]
    assert "Strong disqualified Saw the labels." in words(client.get(PAGE))
    assert names(client.get(PAGE + "?sort=-rank")) == ["Weak", "Middling", "Strong"]


def test_the_operator_s_pre_registered_team_wears_both_badges_and_no_rank(client):
    operator, steward = world.person(team="House", is_operator=True), world.person()
    release = world.sealed(operator=operator, steward=steward)
    registration = world.register(operator, release)
    world.approve(registration, steward)
    open_release(release)
    world.submit(operator, release, world.predictions(0), pre_registration_id=registration.uid)
    (row,) = rows(client)
    assert (row["rank"], row["badges"]) == (None, ["pre_registered", "operator_team"])
    assert "House pre-registered operator's team no rank, as the" in words(client.get(PAGE))


def test_search_and_sorting_keep_each_team_s_rank(client, release, teams):
    world.submit(teams["Weak"], release, world.predictions(1))
    assert [(row["rank"], row["team"]) for row in rows(client, "?q=WEA")] == [(3, "Weak")]
    assert names(client.get(PAGE + "?sort=team")) == ["Middling", "Strong", "Weak"]
    assert names(client.get(PAGE + "?sort=looks")) == ["Weak", "Strong", "Middling"]
    assert "No team's name has “zz” in it" in words(client.get(PAGE + "?q=zz"))


@pytest.mark.parametrize(
    "query", ["page=x&sort=-&q=%25&release=&before=-1", "page=1e99&sort=part9&before=" + "9" * 30]
)
def test_a_mangled_query_is_never_the_server_s_fault(client, release, query):
    for address in addresses(release):
        assert client.get(f"{address}?{query}").status_code in (200, 404)
    assert client.get(API + "?release=x").json()["reason"] == "schema"
    assert client.get(API + "?release=" + "9" * 30).status_code == 404


def test_the_board_says_whether_the_leader_beats_the_baseline(client, release, teams):
    said = "clearly beats the baseline, which is to give the same answer every time (0."
    assert said in words(client.get(PAGE))
    world.submit(teams["Weak"], world.opened("coins"), world.predictions(0, 0.5))
    assert "does not clearly beat the baseline" in words(client.get("/benchmarks/coins/"))


def test_a_change_of_caps_shows_on_the_board_and_a_title_or_download_does_not(client, release):
    log(release, BenchmarkChanged(("title",), "0" * 64))
    attach_file(release, "train.csv", b"id,label\n")
    assert "rules changed" not in words(client.get(PAGE))
    log(release, PolicyChanged(50, None))
    text = words(client.get(PAGE))
    assert "The rules changed after this release opened" in text
    assert "The caps were set: 50 a day, any number in all." in text


def test_wear_counts_everyone_s_looks(client, release, teams):
    world.submit(teams["Weak"], release, world.predictions(1))
    assert "Wear Sound Looks by everyone 4, at 200 feedback rows Drift" in words(client.get(PAGE))


def test_after_close_the_board_holds_test_scores_and_shows_who_moved(client, release, teams):
    assert client.get(PAGE + "releases/1/before-and-after/").status_code == 404
    better = world.submit(teams["Weak"], release, world.predictions(1, 0.85))
    world.api(teams["Weak"]).post(f"/api/v1/submissions/{better.uid}/final/")
    world.close(release)
    assert {row["kind"] for row in rows(client)} == {"test"}
    assert names(client.get(PAGE)) == ["Strong", "Weak", "Middling"]
    text = words(client.get(PAGE + "releases/1/before-and-after/"))
    assert "2 Weak ▲ 1 3" in text
    assert "3 Middling ▼ 1 2" in text


def test_a_past_release_keeps_its_board_and_its_policy(client, release):
    world.close(release)
    dataset = read_labels(world.labels_file(), LabelPlan((TaskPlan(None, "accuracy"),)))
    signed = seal_in_house(dataset, Terms(dataset.spec))
    draft = draft_release(release.benchmark, Custody.OPERATOR, signed.statement.release)
    log(release, RowsReused(str(draft.uid), 800))
    open_release(record_seal(draft, signed))
    log(release, PolicyChanged(50, None))
    assert (len(rows(client)), len(rows(client, "?release=1"))) == (0, 3)
    assert "Nobody is on the board yet" in words(client.get(PAGE))
    assert "Earlier releases had 800 of these 800 rows" in words(client.get(PAGE))
    past = client.get(PAGE + "releases/1/")
    assert "Earlier releases had" not in words(past)
    assert names(past) == ["Strong", "Middling", "Weak"]
    assert "5 attempts in any 24 hours Budget 100 attempts a team" in words(past)


def test_a_release_with_no_ranking_part_has_no_board_until_close(client, teams):
    release = world.opened(terms={"split": SplitPlan(0, 0, 1)})
    world.submit(teams["Weak"], release, world.predictions(0))
    assert "no board until it closes" in words(client.get(PAGE))
    for shown in (release, world.close(release)):
        assert {client.get(address).status_code for address in addresses(shown)} == {200}
    assert names(client.get(PAGE)) == ["Weak"]


def test_a_draft_says_what_it_waits_for(client):
    release = draft_benchmark(Benchmark(slug="pets", title="Pets"), Custody.STEWARD)
    release.benchmark.entrants.create(name="Early")
    assert "Release 1 is a draft" in words(client.get(PAGE))
    assert rows(client) == []
    for address in ["/benchmarks/", *addresses(release)]:
        assert client.get(address).status_code in (200, 404)


def test_task_and_environment_columns_are_validation_scores_until_close(client, teams):
    rng = np.random.default_rng(0)
    kind, level = rng.integers(0, 2, 900), rng.normal(0, 10, 900)
    lines = (f"{i},{kind[i]},{level[i]},{('rural', 'urban')[i % 2]}\n" for i in range(900))
    plan = LabelPlan((TaskPlan("kind", "accuracy"), TaskPlan("level", "rmse")), environment="at")
    dataset = read_labels(f"id,kind,level,at\n{''.join(lines)}".encode(), plan)
    benchmark = Benchmark(slug="pets", title="Pets")
    release = open_release(create_benchmark(benchmark, dataset, Terms(dataset.spec)))
    for name, accuracy, error in (("Strong", 0.98, 4), ("Weak", 0.55, 1)):
        guess, near = kind ^ (rng.random(900) > accuracy), level + rng.normal(0, error, 900)
        lines = (f"{i},{guess[i]},{near[i]}\n" for i in range(900))
        last = world.submit(teams[name], release, f"id,kind,level\n{''.join(lines)}".encode())

    assert "level: RMSE validation score" in words(client.get(PAGE))
    assert names(client.get(PAGE + "?sort=part1")) == ["Strong", "Weak"]
    assert names(client.get(PAGE + "?sort=part3")) == ["Weak", "Strong"]  # lower is better
    _, weak = csv.DictReader(io.StringIO(client.get(PAGE + "releases/1/board.csv").text))
    for cell in last.figure.breakdown:
        assert float(weak[f"validation {cell.task} {cell.environment}"]) == cell.score
    world.close(release)
    assert "level: RMSE test score" in words(client.get(PAGE))
    assert [len(row["breakdown"]) for row in rows(client)] == [4, 4]


def test_the_downloads_hold_what_the_api_does(client, release):
    board = rows(client)
    assert client.get(PAGE + "releases/1/board.json").json()["results"] == board
    sheet = csv.DictReader(io.StringIO(client.get(PAGE + "releases/1/board.csv").text))
    assert [(int(r["rank"]), r["team"], float(r["score"]), float(r["low"])) for r in sheet] == [
        (row["rank"], row["team"], row["score"], row["interval"][0]) for row in board
    ]


def test_names_and_notes_stay_text(client, release):
    markup = '<script>alert("x")</script>'
    for name in (markup, "=1+1"):
        details = {"note": markup, "model_name": markup, "training_data": markup}
        world.submit(world.person(team=name), release, world.predictions(name), **details)
    team = f"{PAGE}teams/{Entrant.objects.get(name=markup).uid}/"
    world.close(release)
    for end in ("", "embed/", "log/", "releases/1/before-and-after/", f"?q={markup}"):
        assert markup in words(client.get(PAGE + end))
        assert "<script>alert" not in client.get(PAGE + end).text
    assert "<script>alert" not in client.get(team).text
    assert '"\'=1+1"' in client.get(PAGE + "releases/1/board.csv").text


def test_a_baseline_is_shown_unranked_and_is_the_score_to_beat(client, teams, fixed_secret):
    operator = world.person(is_operator=True)
    release = world.opened(operator=operator)
    world.submit(teams["Weak"], release, world.predictions(0, 0.75))
    add_baseline(release, "Last year", world.predictions(1, 0.9), {}, operator)
    work()
    assert [(row["rank"], row["badges"]) for row in rows(client)] == [(1, []), (None, ["baseline"])]
    said = f"does not clearly beat the baseline, “Last year” ({rows(client)[1]['score']}"
    assert said in words(client.get(PAGE))


def test_merged_teams_share_one_row_and_the_old_page_leads_to_it(client, release):
    weak, strong = (Entrant.objects.get(name=name) for name in ("Weak", "Strong"))
    client.get(API)
    merge(weak, strong, None)
    work()
    assert [(row["team"], row["looks"]) for row in rows(client)] == [("Strong", 2), ("Middling", 1)]
    assert "merged into Strong" in words(client.get(f"{PAGE}teams/{weak.uid}/"))
    assert "Looks by everyone 3," in words(client.get(PAGE))
    assert "“Weak” was merged into “Strong”" in words(client.get(PAGE + "log/"))


def test_searching_keeps_the_sort(client, release):
    form = re.search(r'<form class="actions".*?</form>', client.get(PAGE + "?sort=team").text, re.S)
    sent = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form[0])) | {"q": "n"}
    assert names(client.get(PAGE, sent)) == ["Middling", "Strong"]
    assert '<a href="?sort=team">Show the whole' in client.get(PAGE + "?sort=team&q=zz").text


def test_search_and_sorting_ignore_accents(client, release):
    world.submit(world.person(team="Équipe"), release, world.predictions(0))
    for typed in ("equipe", "ÉQUIPE", "e\u0301q"):
        assert names(client.get(PAGE, {"q": typed})) == ["Équipe"]
    assert names(client.get(PAGE + "?sort=team"))[0] == "Équipe"


def test_a_column_s_scores_have_the_same_number_of_decimals(client, release):
    figures = [(0.8425, 0.00005), (0.6965, 0.0005), (0.55, 0.01)]
    for row, (score, step) in zip(release.rows.all(), figures, strict=True):
        row.disclosed |= {"score": score, "step": step}
        row.save()
    shown = re.findall(r'class="num score">(\S+)', client.get(PAGE).text)
    assert shown == ["0.84250", "0.69650", "0.55000"]
