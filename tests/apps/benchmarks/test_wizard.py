import re
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.test import Client

from apps.benchmarks.labelled import read_new_rows
from apps.benchmarks.models import Benchmark, Setup
from apps.benchmarks.tasks import discard_stale_setups
from apps.benchmarks.wizard.columns import describe, guess_plan
from emma.terms import ShipRule, SplitPlan
from tests import world

pytestmark = pytest.mark.django_db


class Prefilled(HTMLParser):
    """What a browser would send for a page that nobody has touched."""

    def __init__(self, html):
        super().__init__()
        self.values, self.select = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select":
            self.select = given["name"]
            if "multiple" in given:  # so that no option is taken unless it is selected
                self.values[self.select] = []
        elif tag == "option" and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given["value"]
        elif tag == "input" and given.get("type") in ("radio", "checkbox"):
            if "checked" in given:
                self.values.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag == "input" and "value" in given:
            self.values[given["name"]] = given["value"]


def answer(client, page, **changes):
    values = Prefilled(page.text).values | changes
    return client.post(page.request["PATH_INFO"], values, follow=True)


def start(client, labels=None, **changes):
    file = SimpleUploadedFile("labels.csv", labels or world.labels_file())
    return answer(client, client.get("/new/"), **({"title": "Pets", "labels": file} | changes))


def table(header, row, rows=400):
    return "\n".join([header, *(row(i) for i in range(rows))]).encode()


def kept_files(setup):
    names = default_storage.listdir("setups")[1]
    return [name for name in names if name.startswith(str(setup.uid))]


@pytest.fixture
def operator(client):
    user = world.person(is_operator=True)
    client.force_login(user)
    return user


def test_an_ordinary_file_needs_no_typing_but_a_title(client, operator):
    columns, setup = start(client), Setup.objects.get()
    review = answer(client, columns)
    assert "Tells apart" in review.text
    assert "Release 1 is open" in answer(client, review, action="open").text
    benchmark = Benchmark.objects.get(slug="pets", roles__user=operator)
    assert benchmark.current.seal.part_rows == (200, 200, 400)
    assert (benchmark.per_day, benchmark.budget, benchmark.access) == (5, 100, "public")
    assert not Setup.objects.exists()
    assert not kept_files(setup)
    assert world.submit(world.person(team="Owls"), benchmark.current, world.predictions(1)).score
    world.replay(benchmark)


def test_labels_are_in_no_page_temporary_file_or_stored_file(
    client, operator, settings, monkeypatch
):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 100
    monkeypatch.setattr("django.core.files.uploadhandler.TemporaryUploadedFile", None)
    columns = start(client, table("id,label", lambda i: f"r{i},secret-{i}"))
    setup = Setup.objects.get()
    refused = answer(client, columns, **{"task0-metric": "rmse"})
    assert "Line 2" in refused.text
    assert "r0" in refused.text
    review = answer(client, columns)
    [name] = kept_files(setup)
    with default_storage.open(f"setups/{name}") as stored:
        seen = [columns.content, refused.content, review.content, stored.read()]
    assert not any(b"secret-" in each for each in [*seen, str(setup.answers).encode()])


def test_no_address_tells_that_a_private_benchmark_exists(client, operator):
    def make(**chosen):
        return answer(client, answer(client, start(client)), action="create", **chosen)

    make(slug="churn", access="private")
    hidden = Benchmark.objects.get().slug
    assert re.fullmatch("churn--[0-9a-f]{10}", hidden)
    client.force_login(world.person(is_operator=True))
    for slug, access in ("churn", "public"), ("churn", "private"), (hidden, "private"):
        assert make(slug=slug, access=access).redirect_chain
    for slug in hidden, hidden.upper(), "churn--0123456789":
        assert "kept for private benchmarks" in make(slug=slug).text


def test_a_name_that_may_be_garbled_is_never_published(client, operator):
    labels = table("id,label,年齢", lambda i: f"r{i},{i % 2},{i}").decode().encode("cp932")
    columns = start(client, labels)
    assert "Save it as UTF-8" in answer(client, columns, features=["2"]).text
    assert "Tells apart" in answer(client, columns).text


def test_a_repeated_id_is_reported_and_never_makes_names_the_ids(client, operator):
    labels = table("case_id,name,label", lambda i: f"c{max(i, 1)},Person {i},{i % 2}")
    assert "is a duplicate" in answer(client, start(client, labels)).text


@pytest.mark.parametrize("header", ["code,name,label", ",name,label", "index,name,label"])
def test_where_two_columns_could_be_the_ids_the_organiser_chooses(client, operator, header):
    columns = start(client, table(header, lambda i: f"{i},Person {i},{i % 2}"))
    assert "This field is required" in answer(client, columns).text
    assert "ids from <code>name</code>" in answer(client, columns, id_column="1").text


def test_a_malformed_row_is_named_by_its_line_alone(client, operator):
    page = start(client, b"id,label\n1,cat\n2,dog,quokka\n3,cat\n")
    assert "Line 3" in page.text
    assert "quokka" not in page.text
    assert page.request["PATH_INFO"] == "/new/"


def test_a_file_with_no_ids_is_told_so_at_once(client, operator):
    assert "has no ids" in start(client, table("x,label", lambda i: f"{i / 7},{i % 2}")).text


def test_the_upload_still_needs_its_csrf_token(operator):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(operator)
    assert browser.post("/new/", {"title": "Pets"}).status_code == 403
    assert start(browser).redirect_chain


def test_a_setup_is_its_uploaders_alone_and_goes_after_a_few_hours(client, operator):
    path, setup = start(client).request["PATH_INFO"], Setup.objects.get()
    other = Client()
    other.force_login(world.person(is_operator=True))
    assert other.get(path).status_code == 404
    discard_stale_setups()
    assert kept_files(setup)
    Setup.objects.update(created_at=F("created_at") - timedelta(hours=4))
    assert client.get(path).status_code == 404
    discard_stale_setups()
    assert not kept_files(setup)


def test_the_forecast_follows_the_split_and_warns(client, operator):
    review = answer(client, start(client, table("id,label", lambda i: f"{i},{i // 200}")))
    assert "The ids predict" in review.text
    forecast = answer(client, review, action="forecast", feedback=10, ranking=0).text
    assert ">360<" in forecast
    assert "Ranking" not in forecast
    assert "Leave some rows" in answer(client, review, action="open", feedback=75).text
    assert not Benchmark.objects.exists()


def test_a_hold_out_with_one_look_has_every_row_in_reserve(client, operator):
    review = answer(client, start(client, preset="holdout"))
    assert "never above 1" in answer(client, review, action="open", threshold=90).text
    answer(client, review, action="create", budget=1, threshold=0.9)
    benchmark = Benchmark.objects.get(is_holdout=True, access="private", budget=1)
    assert benchmark.current.stage == "sealed"
    assert benchmark.current.seal.part_rows == (0, 0, world.ROWS)
    assert benchmark.current.terms.ship_rule == ShipRule(0.9)


def test_tasks_time_and_inputs_are_sealed_and_kept_for_the_next_release(client, operator):
    def rows(i):
        return f"r{i},{'ab'[i * 7 % 11 % 2]},{i * 13 % 29 / 4},{i},{i % 17}"

    columns = start(client, table("id,label,size,day,x", rows))
    chosen = {"task1-column": "2", "task1-metric": "mae", "time": "3", "all_features": "on"}
    answer(client, answer(client, columns, **chosen), action="open", gap=5)
    benchmark = Benchmark.objects.get()
    assert benchmark.current.terms.split == SplitPlan(by_time=True, gap=5)
    inputs = client.get("/benchmarks/pets/releases/1/files/inputs.csv").getvalue()
    assert inputs.startswith(b"id,x\n")
    fresh = read_new_rows(benchmark, table("id,label,size,day,x", rows, 6))
    assert fresh.spec == benchmark.current.terms.spec
    assert fresh.labels.times.tolist() == [0, 1, 2, 3, 4, 5]


def test_a_model_track_publishes_a_signature_and_made_up_rows(client, operator):
    pytest.importorskip("onnx")
    columns = start(client, table("id,x,label", lambda i: f"r{i},{i + 1000.5},{i % 2}"))
    assert "feature column" in answer(client, columns, track="models").text
    answer(client, answer(client, columns, track="models", features="1"), action="open")
    files = client.get("/api/v1/benchmarks/pets/").json()["files"]
    assert [file["name"] for file in files] == ["signature.json", "practice-batch.csv"]
    assert client.get(files[1]["url"]).getvalue().startswith(b"x\n0.")


def test_a_generator_needs_no_file(client, operator):
    answer(client, start(client, source="generator", rows=600), action="create")
    seal = Benchmark.objects.get().current.seal
    assert (seal.generator, seal.rows) == ("radio", 600)


def test_a_draft_keeps_no_file_and_invites_its_steward(client, operator, mailoutbox):
    review, steward = start(client, source="steward"), world.person()
    assert not default_storage.exists(f"setups/{Setup.objects.get().uid}-labels")
    answer(client, review, action="create", steward=steward.username, day="2099-01-01")
    release = Benchmark.objects.get().current
    assert (release.stage, release.custody, release.deadline.hour) == ("draft", "steward", 11)
    assert release.benchmark.invites.get().user == steward


@pytest.mark.parametrize(
    "fault", [{"day": "2020-01-01"}, {"steward": "nobody"}, {"slug": "taken"}, {"slug": "-x"}]
)
def test_a_fault_on_the_last_screen_makes_nothing_and_loses_nothing(client, operator, fault):
    world.sealed("taken")
    review = answer(client, start(client))
    assert not answer(client, review, action="open", **fault).redirect_chain
    assert Benchmark.objects.count() == 1
    assert answer(client, review, action="open").redirect_chain


@pytest.mark.parametrize(
    ("header", "row", "guess"),
    [
        (
            "PassengerId,Age,Survived",
            lambda i: f"{i},{i % 70},{i % 2}",
            "PassengerId Survived accuracy",
        ),
        ("target,name,x", lambda i: f"{i / 3},n{i},1", "name target rmse"),
        ("id,count", lambda i: f"{i},{i * i % 97}", "id count rmse"),
        ("id,label", lambda i: f"{i},{i % 30}", "id label accuracy"),
    ],
)
def test_the_ids_labels_and_metric_are_guessed(header, row, guess):
    plan = guess_plan(*describe(table(header, row)))
    assert [plan.id_column, plan.tasks[0].column, plan.tasks[0].metric] == guess.split()
    assert not plan.features


def test_how_open_answers_match_is_chosen_sealed_and_kept_for_the_next_release(client, operator):
    codes = table("id,label", lambda i: f"r{i},{i * 37 % 400:04}")
    review = answer(
        client, start(client, codes), **{"task0-metric": "accuracy", "task0-match": "text"}
    )
    assert "Leading zeros and thousands marks count" in review.text
    answer(client, review, action="open")
    benchmark = Benchmark.objects.get()
    assert (
        "Leading zeros and thousands marks count"
        in client.get(benchmark.get_absolute_url() + "about/").text
    )
    assert read_new_rows(benchmark, codes).spec.tasks[0].option("match") == "text"
    lost = table("id,prediction", lambda i: f"r{i},{i * 37 % 400}")
    refusal = world.submit(world.person(team="Owls"), benchmark.current, lost)
    assert "leading zeros" in refusal.detail


def test_only_the_metrics_and_options_of_the_chosen_answer_are_offered(client, operator):
    lines = "\n".join(f"sentence {i} has {i % 7} words" for i in range(200)).encode()
    other = SimpleUploadedFile("b.txt", lines.replace(b"has", b"holds"))
    columns = start(client, lines, answer="text", references=[other])
    assert ("BLEU" in columns.text, "RMSE" in columns.text) == (True, False)
    chosen = {"task0-metric": "bleu", "task0-case": "lower", "task0-also": ["token_f1"]}
    answer(client, answer(client, columns, **chosen), action="open")
    release = Benchmark.objects.get().current
    [task] = release.terms.spec.tasks
    assert (task.metric, task.option("case"), task.also[0].metric) == ("bleu", "lower", "token_f1")
    assert task.option("words") == "spaces"  # each metric settles its own options
    attempt = world.submit(world.person(team="Owls"), release, lines.replace(b"has", b"holds"))
    assert attempt.score == 100


def test_weights_many_columns_and_a_secondary_metric_reach_the_test_score(client, operator):
    labels = table("id,a,b,c,w", lambda i: f"r{i},{i % 2},{i // 2 % 2},{i // 4 % 2},{1 + i % 2}")
    chosen = {"task0-column": "1", "task0-more_columns": ["2", "3"], "weight": "4"}
    chosen |= {"task0-metric": "fbeta@2", "task0-parameter": "3", "task0-also": ["accuracy"]}
    columns = start(client, labels, answer="class")
    answer(client, columns, **chosen)
    again = client.get(columns.request["PATH_INFO"])
    assert Prefilled(again.text).values["task0-parameter"] == "3"
    assert re.search(r'more_columns.*?"2" selected.*?"3" selected', again.text, re.DOTALL)
    answer(client, answer(client, again, **chosen), action="open")

    release, owl = Benchmark.objects.get().current, world.person(team="Owls")
    attempt = world.submit(owl, release, table("id,a,b,c", lambda i: f"r{i},1,1,1"))
    assert "Accuracy (weighted, mean)" in client.get(attempt.get_absolute_url()).text
    world.close(release)
    [row] = client.get("/api/v1/benchmarks/pets/leaderboard/").json()["results"]
    assert row["also"][0]["score"] == pytest.approx((2 / 3 + 1 / 2 + 1 / 2) / 3, abs=0.02)
    assert row["score"] == pytest.approx((20 / 21 + 10 / 11 + 10 / 11) / 3, abs=0.01)
    assert read_new_rows(release.benchmark, labels).spec == release.terms.spec
    world.replay(release.benchmark)


def test_an_error_keeps_the_chosen_files_and_back_keeps_what_was_typed(client, operator):
    refused = start(client, title="")
    assert "Use labels.csv" in refused.text
    columns = answer(client, refused, title="Pets")
    inputs = SimpleUploadedFile("sizes.csv", table("id,size", lambda i: f"row-{i},{i % 7}", 800))
    refused = answer(client, columns, inputs=inputs, id_column="")
    review = answer(client, refused, id_column="0")
    back = answer(client, review, action="back", description="Two days of prose", feedback="30")
    review = answer(client, back)
    assert "Two days of prose" in review.text
    answer(client, review, action="open")
    release = Benchmark.objects.get().current
    assert release.terms.split.feedback == 0.3
    assert any("input" in name or "sizes" in name for name in release.files)
    assert not Setup.objects.exists()
