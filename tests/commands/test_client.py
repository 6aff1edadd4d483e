"""`emma login`, `check`, `submit` and `promote`, against a live server."""

import json
import pickle
import re

import httpx
import numpy as np
import pytest
from click.testing import CliRunner

from apps.accounts.services import issue_token
from apps.benchmarks.custody import embedded, held
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.releases import open_release
from apps.commands import main
from emma import Client
from emma.client import client as client_module
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.terms import Terms, Track
from tests import code_track, world
from tests.holdouts import Holdout
from tests.misreads import with_two_columns
from tests.world import opened, person, predictions

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def emma(live_server, tmp_path):
    """Runs a command as a user. Bytes among the arguments become a file."""

    def run(user, *arguments, **environment):
        def argument(value):
            if isinstance(value, bytes):
                (tmp_path / "entry").write_bytes(value)
                return str(tmp_path / "entry")
            return value

        known = (
            {"EMMA_SERVER": live_server.url, "EMMA_TOKEN": issue_token(user, "ci")} if user else {}
        )
        environment = (
            {"XDG_CONFIG_HOME": str(tmp_path), "HOME": str(tmp_path)} | known | environment
        )
        return CliRunner().invoke(main, list(map(argument, arguments)), env=environment)

    return run


@pytest.fixture
def user():
    return person(team="Owls")


def test_weighted_sets_with_a_secondary_metric_are_scored_and_corrected(emma, user):
    def labels(changed=0):
        rows = (f"r{i},{'a b' if i % 5 < changed else 'a'},{1 + i % 2}" for i in range(1000))
        return "\n".join(["id,label,w", *rows, "x,b,1", "y,a b,1"]).encode()

    options = "--metric", "jaccard", "--also", "sample_f1", "--weight", "w", "--open"
    made = emma(None, "create", "tags", "--labels", labels(), *options)
    assert made.exit_code == 0, made.output
    sent = "\n".join(["id,prediction", *(f"r{i},a b" for i in range(1000)), "x,a b", "y,a b"])
    shown = emma(user, "submit", "tags", sent.encode()).stdout
    scores = re.search(r"validation score (\S+) .*\nsample_f1: (\S+) \(", shown).groups()
    assert list(map(float, scores)) == pytest.approx([1 / 2, 2 / 3], abs=0.02)

    corrected = emma(None, "correct", "tags", "--labels", labels(changed=1))
    assert corrected.exit_code == 0, corrected.output
    assert emma(None, "close", "tags").exit_code == 0
    world.work()
    benchmark = Benchmark.objects.get()
    [row] = benchmark.releases.get().rows.filter(kind="test")
    assert (row.score, row.figure.also[0][1].score) == pytest.approx((0.6, 0.733), abs=0.02)
    world.replay(benchmark)


def test_log_in_submit_and_promote(emma, user, live_server, tmp_path):
    release = opened()
    assert emma(None, "login", live_server.url, EMMA_TOKEN="wrong").exit_code == 2
    assert emma(None, "login", live_server.url, EMMA_TOKEN=issue_token(user, "x")).exit_code == 0
    assert next(tmp_path.rglob("login.json")).stat().st_mode & 0o077 == 0
    assert "validation score" in emma(None, "submit", "pets", predictions(0), "--note", "Hi").stdout
    second = json.loads(emma(None, "submit", "pets", predictions(1, 0.95), "--json").stdout)
    assert (second["attempt"], second["looks"], second["promoted"]) == (2, 2, False)
    assert "It is ranked" in emma(None, "promote", second["id"]).stdout
    assert release.rows.get().ranking_looks == 2
    elsewhere = emma(None, "submit", "pets", predictions(2), "--server", f"{live_server.url}/other")
    assert "emma login" in elsewhere.stderr  # the saved token stays with its own server


def test_submit_says_that_a_team_waits_for_admission(emma):
    opened()
    owl = person(team="Owls", admitted=False)
    result = emma(owl, "submit", "pets", predictions(0), "--promote")
    assert result.exit_code == 0
    assert "waiting for the operator to admit it" in result.stdout
    assert "It is ranked" not in result.stdout


def test_a_refused_promotion_does_not_hide_the_attempt_that_was_spent(emma, user):
    release = opened(per_day=10)
    for seed in range(release.terms.ranking_looks):
        assert emma(user, "submit", "pets", predictions(seed), "--promote").exit_code == 0
    command = "submit", "pets", predictions(9, 0.9), "--promote", "--final"
    result = emma(user, *command)
    assert (result.exit_code, "--promote was refused" in result.stderr) == (1, True)
    assert re.search(r"Attempt 6: validation score.*It is your final entry", result.stdout, re.S)
    shown = json.loads(emma(user, *command, "--json").stdout)
    assert (shown["attempt"], shown["status"], shown["promoted"]) == (6, "scored", False)
    assert shown["not_done"] == {"promote": "budget"}


def test_check_and_submit_take_the_column_and_say_how_they_read(emma, user):
    opened()
    for command in ("check", "submit"):
        assert "--prediction-column" in emma(user, command, "pets", with_two_columns()).stderr
        result = emma(user, command, "pets", with_two_columns(), "--prediction-column", "mine")
        assert "predictions from `mine`" in result.stdout
    assert "validation score 1 " in result.stdout


def test_a_gate_that_says_no_exits_1_and_bad_input_exits_2(emma, user):
    release = opened(per_day=2)
    assert emma(user, "check", "pets", predictions(0)).exit_code == 0
    for command in ("check", "submit"):
        result = emma(user, command, "pets", predictions(0).replace(b"row-7,", b"row-x,"))
        assert (result.exit_code, "row-x" in result.stderr) == (2, True)
    assert emma(user, "submit", "nowhere", predictions(0)).exit_code == 2
    assert emma(user, "submit", "pets", predictions(0), "--gate").exit_code == 2
    assert not release.attempts.exists()
    files = (predictions(0), world.probe(0), predictions(1), predictions(2))
    results = [emma(user, "submit", "pets", file, "--json") for file in files]
    assert [(each.exit_code, json.loads(each.stdout)["reason"]) for each in results] == [
        (0, None),
        (1, "context"),
        (0, None),
        (1, "rate_limit"),
    ]


def test_an_upload_whose_answer_was_lost_is_not_spent_twice(live_server, user, monkeypatch):
    release, lost, send = opened(), [], httpx.Client.send

    def lose_the_first(self, request, **options):
        reply = send(self, request, **options)
        if not lost:
            lost.append(reply)
            raise httpx.ReadError("lost")
        return reply

    monkeypatch.setattr(httpx.Client, "send", lose_the_first)
    monkeypatch.setattr(client_module, "_RETRY_PAUSES", (0.01,))
    by_id, sent = {f"row-{i}": name for i, name in enumerate(world.CLASSES[world.guesses(0)])}, []
    with Client(live_server.url, issue_token(user, "x")) as client:
        submission = client.submit("pets", by_id, watch=lambda done, of: sent.append(done / of))
        assert client.wait(submission).status == "scored"
        assert client.allowance("pets").slots_left == 4
    assert (lost[0].status_code, release.attempts.count(), sent[-1]) == (202, 1, 1)


@pytest.mark.parametrize(("accuracy", "code", "word"), [(0.9, 0, "Ship"), (0.55, 1, "Stop")])
def test_the_gate_exits_by_the_registered_rule_however_often_it_runs(emma, accuracy, code, word):
    holdout = Holdout(budget=1)
    for _ in range(2):
        result = emma(holdout.engineer, "submit", "churn", predictions(0, accuracy), "--gate")
        assert (result.exit_code, result.stderr.split(".")[0]) == (code, word)
    assert emma(holdout.engineer, "submit", "churn", predictions(1, 0.99), "--gate").exit_code == 1


def test_the_gate_stays_shut_until_there_is_a_verdict(emma):
    engineer = Holdout(budget=3).engineer
    result = emma(engineer, "submit", "churn", predictions(0, 0.9), "--gate", "--timeout", "0.2")
    assert (result.exit_code, "no verdict yet" in result.stderr) == (1, True)


def test_a_neural_network_scores_as_its_own_predictions_do(emma, user, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    to_onnx = pytest.importorskip("skl2onnx").to_onnx
    from sklearn.neural_network import MLPClassifier  # slow to import

    inputs = np.random.default_rng(2).normal(world.TRUTH[:, None], 1, (world.ROWS, 2)).round(3)
    names = world.CLASSES[world.TRUTH]
    network = MLPClassifier((8,), solver="lbfgs", alpha=5, random_state=0).fit(
        inputs[:99], names[:99]
    )
    model = to_onnx(network, inputs[:1].astype("float32")).SerializeToString()
    rows = "".join(f"row-{i},{names[i]},{a},{b}\n" for i, (a, b) in enumerate(inputs))
    plan = LabelPlan((TaskPlan("label", "accuracy"),), features=("a", "b"))
    dataset = read_labels(f"id,label,a,b\n{rows}".encode(), plan)
    monkeypatch.setattr("emma.custody.custodian.new_secret", lambda: b"one split for both tracks")
    for track in Track:
        benchmark = Benchmark(slug=track.value, title=track.value)
        open_release(create_benchmark(benchmark, dataset, Terms(dataset.spec, track=track)))

    assert emma(user, "check", "models", model[:-40]).exit_code == 2
    own = world.as_csv("prediction", (network.predict(inputs) == "dog").astype(int))
    by_model, by_file = (
        json.loads(emma(user, "submit", slug, file, "--json").stdout)
        for slug, file in (("models", model), ("predictions", own))
    )
    assert by_model["score"] == by_file["score"] > 0.6
    assert by_model["ranking_score"] == by_file["ranking_score"]


def test_a_mistyped_benchmark_is_named(emma, user):
    result = emma(user, "submit", "pest", predictions(0))
    assert (result.exit_code, "benchmarks/pest/" in result.stderr) == (2, True)


def test_a_list_of_predictions_is_refused_for_having_no_ids(live_server):
    with Client(live_server.url, "token") as client, pytest.raises(BadInput, match="dict from id"):
        client.submit("pets", [0, 1])


def test_submit_picks_and_promotes_without_waiting_for_the_score(emma, user, monkeypatch):
    release = opened()
    world.submit(user, release, predictions(0, 0.9))
    monkeypatch.setattr("apps.submissions.queue.wake", lambda: None)  # the worker is busy
    flags = "--promote", "--final", "--timeout", 0
    result = emma(user, "submit", "pets", predictions(1, 0.6), *map(str, flags))
    assert result.exit_code == 1
    assert "It will be ranked once it is scored. It is your final entry." in result.output
    tested = world.close(release).rows.get(kind="test")
    assert (tested.attempt.number, tested.ranking_looks) == (2, 2)


PIPELINE = """
import csv, pickle, sys
rows = list(csv.DictReader(open(sys.argv[1] + "/inputs.csv")))
predicted = pickle.load(open("model.pkl", "rb")).predict([row["text"] for row in rows])
print("Predicted", len(rows))
with open(sys.argv[2], "w") as out:
    csv.writer(out).writerows([("id", "prediction"), *zip((row["id"] for row in rows), predicted)])
"""


@pytest.mark.usefixtures("runs_code")
def test_a_folder_with_a_text_pipeline_scores_as_it_does_at_home(emma, user, tmp_path):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    _, seen, labels = zip(*code_track.texts(1), strict=True)
    model = make_pipeline(TfidfVectorizer(min_df=2), MultinomialNB()).fit(seen, labels)
    (folder := tmp_path / "mine").mkdir()
    (folder / "predict.py").write_text(PIPELINE)
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    release = code_track.opened(seconds=60)
    assert "Predicted 64" in emma(user, "check", "pets", str(folder)).stdout
    sent = emma(user, "submit", "pets", str(folder), "--skip-practice", "--json")
    texts = embedded().load_rows(release.seal).features["text"]
    at_home = {"label": (model.predict(texts) == "dog").astype(np.int32)}
    assert json.loads(sent.stdout)["score"] == held(release).scorer.score(at_home).score > 0.6
    failed = emma(user, "check", "pets", code_track.script("1 / 0"), "--on-server")
    assert (failed.exit_code, "ZeroDivisionError" in failed.stderr) == (2, True)
