"""A team's page and the charts' data."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.benchmarks.models import Entrant
from emma.reports.chart import thin
from tests import world
from tests.apps.leaderboard.reading import PAGE, words


def team_page(client, name):
    return client.get(f"{PAGE}teams/{Entrant.objects.get(name=name).uid}/")


def story_in(page):
    return json.loads(re.search(r'<script id="story"[^>]*>(.*?)</script>', page.text)[1])


def test_a_team_s_chart_tells_its_whole_story(client, release, teams):
    for file in (world.predictions(1), world.probe(1), world.predictions(2, 0.65)):
        world.submit(teams["Weak"], release, file, note="wider")
    attempts = release.attempts.filter(entrant__name="Weak", status="scored").order_by("number")
    scores = [attempt.score for attempt in attempts]
    page = team_page(client, "Weak")
    story = story_in(page)

    assert [(p["x"], p["y"]) for p in story["points"]] == list(zip([1, 2, 4], scores, strict=True))
    assert [p["best"] for p in story["points"]] == list(np.maximum.accumulate(scores))
    # The best of two and of three standard normals, in closed form.
    luck = np.array([0, 1, 1.5]) / np.sqrt(np.pi)
    error = np.median([attempt.figure.standard_error for attempt in attempts])
    assert [p["luck"] for p in story["points"]] == pytest.approx(np.median(scores) + error * luck)
    assert story["refusals"] == [{"x": 3, "reason": "the query audit stopped it", "note": "wider"}]
    assert story["board"]["y"] == release.rows.get(entrant__name="Weak").score
    assert story["test"] is None
    assert f"Mean {np.mean(scores):.2f} Spread {np.std(scores, ddof=1):.2f}" in words(page)

    world.close(release)
    test = release.rows.get(entrant__name="Weak", kind="test")
    page = team_page(client, "Weak")
    assert story_in(page)["test"]["y"] == test.score
    for digest in (test.attempt.digest, release.seal.commitment, test.entry.leaf_hash):
        assert digest in words(page)


def test_where_lower_is_better_the_best_and_luck_go_down(client, teams):
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 10, 400)

    def file(column, values):
        return (
            f"id,{column}\n".encode() + "".join(map("{},{}\n".format, range(400), values)).encode()
        )

    release = world.opened(labels=file("label", truth), metric="rmse")
    for error in (5, 2, 8):
        world.submit(teams["Weak"], release, file("prediction", rng.normal(truth, error)))
    first, second, third = story_in(team_page(client, "Weak"))["points"]
    assert third["best"] == second["y"] < first["y"]
    assert third["luck"] < first["luck"]


def test_a_team_has_one_colour_in_the_table_and_both_charts(client, release):
    drawn = client.get(PAGE + "releases/1/chart.json").json()["teams"]
    in_table = re.findall(r'<tr data-team="[^"]*" class="team-(\d)', client.get(PAGE).text)
    assert [team["name"] for team in drawn] == ["Strong", "Middling", "Weak"]
    assert [team["colour"] for team in drawn] == list(map(int, in_table))
    assert story_in(team_page(client, "Weak"))["colour"] == drawn[2]["colour"]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=200), st.integers(3, 40))
def test_thinning_keeps_the_ends_and_the_best_in_order(scores, most):
    kept = thin(scores, most, 1)
    assert len(kept) <= most
    assert kept == sorted(kept)
    assert (kept[0], kept[-1]) == (0, len(scores) - 1)
    assert max(scores[place] for place in kept) == max(scores)
