import json
import sqlite3
from contextlib import closing

import httpx
import numpy as np
import pytest

from apps.accounts.services import issue_token
from apps.benchmarks.services.releases import open_release
from apps.stewardship.closing import close_release
from emma.answers import answer_type
from emma.ledger.signing import SigningKey
from emma.scenes import get_generator
from emma.spec import Task, TaskKind
from tests import world

URL = "https://localhost"


def fails(result, code, cause):
    assert (result.exit_code, cause in result.stderr) == (code, True), result.output


@pytest.mark.parametrize(
    "url",
    [
        "http://emma.example.org",
        "http://127.0.0.1.example.org",
        "http://localhost@example.org",
        "x",
    ],
)
def test_the_token_is_not_sent_in_the_clear(pair, url):
    pair.meddle = lambda request, forward: pytest.fail("a request was made")
    fails(pair.emma("init", url, "pets"), 2, "https")


def test_a_redirect_is_not_followed(pair):
    asked = []
    pair.meddle = lambda request, _: (
        asked.append(request) or httpx.Response(302, headers={"Location": "/elsewhere"})
    )
    fails(pair.emma("init", URL, "pets"), 1, "answered 302")
    assert len(asked) == 1


def test_init_names_what_is_wrong_and_leaves_no_home(pair):
    pair.draft()
    operators = issue_token(pair.operator, "test")
    fails(pair.emma("init", URL, "pets", env={"EMMA_TOKEN": "stale"}), 1, "may have expired")
    fails(pair.emma("init", URL, "pets", env={"EMMA_TOKEN": operators}), 1, "not the co-steward")
    fails(pair.emma("init", URL, "cats"), 1, "nothing at")
    fails(pair.emma("init", URL, "pets", "--key", SigningKey(bytes(32)).public), 1, "not the one")
    fails(pair.emma("run"), 2, "emma steward init")
    assert not pair.home.exists()


def test_init_again_takes_a_new_token_and_keeps_keys_and_pins(pair, settings):
    pair.draft()
    asked = {"env": {"EMMA_TOKEN": None}, "input": f"{pair.token}\n"}
    first = pair.emma("init", URL, "pets", "--teams", 3, "--json", **asked)
    assert pair.token not in first.output
    pair.token = issue_token(pair.user, "newer")
    assert json.loads(pair.emma("init", URL, "pets", "--json").stdout) == json.loads(first.stdout)
    settings.EMMA_LOG_KEY = bytes(32)
    fails(pair.emma("init", URL, "pets"), 1, "not the pinned")


def test_the_secret_is_not_kept_inside_a_servers_home(pair, settings):
    pair.home = settings.EMMA_HOME / "steward"
    fails(pair.emma("init", URL, "pets"), 2, "inside a server's home")


def test_the_home_is_its_owners_alone_and_a_newer_journal_is_refused(pair):
    pair.open()
    assert not any(path.stat().st_mode & 0o077 for path in [pair.home, *pair.home.iterdir()])
    with closing(sqlite3.connect(pair.home / "journal.sqlite3")) as journal:
        journal.execute("PRAGMA user_version = 2")
    fails(pair.emma("status"), 2, "Upgrade EMMA")


def test_bad_sealing_options_name_the_cause_and_seal_nothing(pair, tmp_path):
    pair.draft()
    pair.emma("init", URL, "pets")
    (file := tmp_path / "labels.csv").write_bytes(world.labels_file())
    labelled = ("--labels", file, "--metric", "accuracy")
    fails(pair.emma("seal"), 2, "Give --generator")
    fails(pair.emma("seal", "--generator", "radio", *labelled), 2, "Give --generator")
    fails(pair.emma("seal", "--generator", "sonar"), 2, "No generator")
    fails(pair.emma("seal", *labelled, "--split", "half"), 2, "three percentages")
    fails(pair.emma("seal", *labelled, "--split", "50/50/50"), 2, "add up to 100%")
    fails(pair.emma("seal", *labelled, "--track", "models"), 2, "feature column")
    assert pair.emma("seal", *labelled, "--split", "30/0/70").exit_code == 0
    assert pair.release.seal.part_rows == (240, 0, 560)
    fails(pair.emma("seal", *labelled), 2, "No release waits")


def test_status_works_while_the_server_is_away(pair):
    pair.seal()

    def refuse(request, forward):
        raise httpx.ConnectError("refused")

    pair.meddle = refuse
    shown = pair.emma("status").stdout
    assert "cannot be reached" in shown
    assert "Release 1 is sealed" in shown
    fails(pair.emma("run", "--once"), 1, "cannot be reached")


def test_a_secret_is_published_only_after_close_and_regenerates_the_set(pair):
    pair.draft()
    pair.emma("init", URL, "pets")
    pair.emma("seal", "--generator", "radio", "--rows", 400)
    open_release(pair.release)
    pair.work()
    fails(pair.emma("reveal", 1, "--yes"), 2, "has not closed")
    close_release(pair.release)
    pair.work()
    printed = pair.emma("reveal", 1, "--yes").stdout.strip()
    assert world.replay(pair.benchmark).releases[str(pair.release.uid)].secret == printed
    again = get_generator("radio").held_out(bytes.fromhex(printed), 400, features=False)
    sample = world.api().get("/api/v1/benchmarks/pets/").json()["files"]
    url = next(each["url"] for each in sample if each["name"] == "sample.csv")
    assert again.ids[0].encode() in world.api().get(url).getvalue()


def test_a_labelled_files_secret_is_never_published(pair):
    pair.open()
    close_release(pair.release)
    pair.work()
    fails(pair.emma("reveal", 1, "--yes"), 2, "labelled file")


@pytest.mark.parametrize(
    ("kind", "classes", "good", "bad"),
    [
        ("class", "ab", np.int32([0, 1]), [np.int32([0, 2]), np.int32([-1, 0]), np.ones(2)]),
        ("class", "", np.int64([-5, 9]), [np.ones(2), np.int64([1, 2, 3])]),
        ("number", "", np.ones(2), [np.array([1, np.nan]), np.array([1e31, 0]), np.ones((2, 1))]),
        ("probability", "ab", np.array([0, 1.0]), [np.array([0, 1.1]), np.array([np.nan, 0])]),
        ("probability", "abc", np.eye(3)[:2], [np.ones((2, 3)), np.ones(2)]),
    ],
)
def test_predictions_are_held_to_their_tasks_form(kind, classes, good, bad):
    metric = {"class": "accuracy", "number": "mae", "probability": "log_loss"}[kind]
    task = Task("label", TaskKind(kind), metric, tuple(classes))
    assert answer_type(task).is_valid(good, 2)
    assert not any(answer_type(task).is_valid(values, 2) for values in bad)
