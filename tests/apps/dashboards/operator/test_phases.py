"""A challenge before it opens and after it closes."""

import csv
import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.accounts.models import OutgoingEmail
from apps.accounts.services import join_team
from apps.benchmarks.models import Invite
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.practice_sets import add_practice_set
from apps.benchmarks.services.releases import open_release
from apps.stewardship.closing import set_late_scoring
from emma.scenes.baselines.export import to_onnx
from emma.terms import SplitPlan
from tests import code_track, world
from tests.emma.answers import fields

pytestmark = pytest.mark.django_db

API = "/api/v1/benchmarks/pets/"
PRACTICE = b"id,label\n" + b"".join(
    b"p%d,%s\n" % (i, b"dog" if i % 4 else b"cat") for i in range(40)
)
DOGS = b"id,prediction\n" + b"".join(b"p%d,dog\n" % i for i in range(40))


def test_a_team_is_scored_on_the_practice_set_for_free_before_the_opening():
    operator, ada = world.person(), world.person()
    release, api = world.sealed(operator=operator), world.api(ada)
    assert world.upload(api, "pets", DOGS, "practice").status_code == 409

    def publish(raw):
        data = {"labels": SimpleUploadedFile("dev.csv", raw), "action": "practice"}
        return world.browser_of(operator).post("/benchmarks/pets/manage/phases/", data)

    assert "holds the labels of held-out rows" in publish(world.labels_file()).text
    assert api.get(API).json()["files"] == []
    assert publish(PRACTICE).status_code == 302
    names = [each["name"] for each in api.get(API).json()["files"]]
    assert names == ["practice-labels.csv", "practice-sample.csv"]
    assert b"".join(api.get(f"{API}releases/1/files/{names[0]}")) == PRACTICE

    entries = release.benchmark.log.entries.count()
    assert world.upload(api, "pets", DOGS, "practice").json()["score"] == 0.75
    data = {"file": SimpleUploadedFile("p.csv", world.predictions(1))}
    assert "missing" in world.browser_of(ada).post("/benchmarks/pets/practice/", data).text
    assert release.benchmark.log.entries.count() == entries

    add_practice_set(world.fresh(release), ("dev.txt", PRACTICE.replace(b"cat", b"dog", 4)))
    assert world.upload(api, "pets", DOGS, "practice").json()["score"] == 0.85
    assert "practice-labels.csv" not in world.fresh(release).files


def test_a_model_is_run_on_a_generated_practice_set_and_on_the_reserve_when_late():
    release = world.radio(track="models")
    model = to_onnx(world.radio_network())
    result = world.upload(world.api(world.person()), "radio", model, "practice")
    assert result.json()["score"] > 0.1
    set_late_scoring(release := world.close(open_release(release)), True)
    assert world.submit(world.person(team="Late"), release, model, late="true").score > 0.1


@pytest.mark.parametrize("shared", [True, False])
def test_after_close_the_operator_gets_results_roster_and_any_promised_files(shared, monkeypatch):
    monkeypatch.setattr("apps.submissions.uploads._LARGEST_ORIGINAL", 10)
    operator, ada = world.person(), world.person("ada", team=r"=\input{x} & 5%")
    release = open_release(world.sealed(operator=operator, terms={"shares_entries": shared}))
    join_team(ada.teams.get(), world.person("bob"))
    enter(world.person("cy", team="Idle"), release.benchmark)
    world.submit(ada, release, world.predictions(1), model_name="@net")
    told = world.browser_of(ada).get("/benchmarks/pets/submit/").text
    assert ("email address" in told, "file of each team" in told) == (True, shared)

    def get(name):
        return world.api(operator).get(f"{API}releases/1/exports/{name}", HTTP_ACCEPT="text/csv")

    def table(name):
        return list(csv.DictReader(io.StringIO(get(name).text)))

    assert "has not closed" in get("roster.csv").text
    score = str(world.close(release).rows.get(kind="test").score)
    assert [(r["username"], r["email"], r["test_score"]) for r in table("roster.csv")] == [
        ("ada", "ada@example.org", score),
        ("bob", "bob@example.org", score),
        ("cy", "cy@example.org", ""),
    ]
    [row] = table("results.csv")
    assert (row["team"][:2], row["model_name"], row["score"]) == ("'=", "'@net", score)
    escaped = r"1 & =\textbackslash{}input\textbraceleft{}x\textbraceright{} \& 5\% & "
    assert escaped in get("results.tex").text
    if shared:
        archive = zipfile.ZipFile(io.BytesIO(b"".join(get("entries.zip"))))
        assert list(map(archive.read, archive.namelist())) == [world.predictions(1)]
    else:
        assert "did not tell teams" in get("entries.zip").text


def test_an_announcement_is_shown_and_mailed_once_and_only_an_operator_posts_one(client):
    operator, ada = world.person("op"), world.person("ada", team="Owls")
    enter(ada, world.opened(operator=operator).benchmark)
    OutgoingEmail.objects.all().delete()
    given = {"title": "New\ndeadline", "text": "**Friday** <script>x</script>"}
    assert world.api(ada).post(f"{API}announcements/", given).status_code == 403
    assert world.browser_of(ada).post("/benchmarks/pets/announcements/", given).status_code == 403
    assert world.api(operator).post(f"{API}announcements/", given).status_code == 201
    world.browser_of(operator).post("/benchmarks/pets/announcements/", given)
    addresses = OutgoingEmail.objects.values_list("address", flat=True)
    assert sorted(addresses) == ["ada@example.org", "op@example.org"]
    page = client.get("/benchmarks/pets/announcements/").text
    assert (page.count("<strong>Friday"), "<script>x" in page) == (1, False)


@pytest.mark.parametrize(("reusable", "says"), [(False, "once"), (True, "for any number of teams")])
def test_an_invitation_says_whether_it_works_once_or_for_many(reusable, says):
    operator = world.person()
    benchmark = world.sealed(operator=operator).benchmark
    link = invite(benchmark, Invite.Kind.TEAM, "", by=operator, reusable=reusable)
    assert f"works {says}," in world.browser_of(world.person()).get(link).text


def lines(numbers, word="is"):
    return "".join(f"Sentence number {n * 7919} {word} here.\n" for n in numbers).encode()


OWN_FILES = fields.FILES | {"chrf": (lines(range(99)), lines(range(99), "was"))}


@pytest.mark.parametrize("metric", ["sample_f1", "span_f1", "ndcg@10", "dice", "coco_ap", "chrf"])
def test_each_fields_own_files_get_a_practice_score_and_a_late_one(metric):
    labels, predictions = map(fields.encoded, OWN_FILES[metric])
    release, ada = world.close(world.opened(labels=labels, metric=metric)), world.person(team="A")
    add_practice_set(release, ("dev", labels))  # the release has closed, so its labels may go out
    exact = fields.score(labels, predictions, metric)
    tried = world.upload(world.api(ada), "pets", predictions, "practice").json()
    assert tried["score"] == pytest.approx(exact, rel=0.01)
    set_late_scoring(release, True)
    late = world.submit(ada, release, predictions, late="true").figure
    assert abs(late.score - exact) < late.interval[1] - late.interval[0] + late.step


def test_code_is_scored_in_practice_and_is_run_on_the_reserve_when_late(runs_code):
    release, ada = code_track.sealed(split=SplitPlan(0.15, 0.15, 0.7)), world.person(team="A")
    rows = [(f"p{i}", "it barks", "dog" if i % 4 else "cat") for i in range(40)]
    inputs = code_track.table([row[:2] for row in rows], ("id", "text"))
    labels = code_track.table([row[::2] for row in rows], ("id", "label"))
    add_practice_set(release, ("dev.csv", labels), ("inputs.csv", inputs))
    code = code_track.script("print('hello'); assert not hidden or len(rows) > 500")
    tried = world.upload(world.api(ada), "pets", code, "practice").json()
    assert (tried["score"], tried["output"]) == (0.75, "hello")
    release = world.close(open_release(world.fresh(release)))
    set_late_scoring(release, True)
    assert world.submit(ada, release, code, late="true").score == pytest.approx(0.8, abs=0.05)
    flip = "r = rows[0]; r['text'] = 'it naps' if r['text'][3] in 'bfd' else 'it digs'"
    nudged = code_track.script(flip)
    assert world.submit(ada, release, nudged, late="true").reason == "context"


def test_late_scoring_waits_while_the_operators_next_benchmark_has_the_same_rows():
    operator, ada = world.person(), world.person(team="A")
    release = world.close(world.opened(operator=operator))
    set_late_scoring(release, True)
    world.opened("same-ids", labels=world.as_csv("label", world.TRUTH[::-1]), operator=operator)
    world.opened("a-strangers", operator=world.person())
    assert world.submit(ada, release, world.predictions(1), late="true").status == "scored"

    again = world.opened("next-year", labels=world.corrected_file(40), operator=operator)
    assert "reuses" in world.submit(ada, release, world.predictions(2), late="true").detail
    world.close(again)
    assert world.submit(ada, release, world.predictions(2), late="true").status == "scored"
