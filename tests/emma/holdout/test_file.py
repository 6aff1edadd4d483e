"""A Holdout's file: restarts, other processes, kills, and files that are not its own."""

import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emma import Holdout, Policy
from emma.errors import BadInput
from emma.holdout.file import LooksFile
from tests.frozen import make_holdout
from tests.frozen.make_holdout import LABELS, ROWS, model

FROZEN = Path(make_holdout.__file__).parent
UNCAPPED = Policy(None, None)
KINDS = np.arange(ROWS) % 3


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a folder" / "looks #1?.emma"


def test_a_restart_before_every_step_changes_nothing(path):
    now = datetime(2030, 1, 1, tzinfo=UTC)
    terms = {"also": "mcc", "groups": np.arange(ROWS) // 2, "weights": 1 + KINDS, "seed": 0}
    terms |= {"policy": Policy(3, 4, 2), "admits_everyone": False, "clock": lambda: now}
    probe = np.r_[1 - model(0)[0], model(0)[1:]]
    steps = [
        *(lambda h, p=p: h.submit(p, note="n") for p in (model(0), probe, model(1), model(0))),
        lambda h: h.admit("team"),
        *(lambda h, s=s: h.submit(model(s)) for s in (2, 3)),
        lambda h: h.change_policy(Policy(None, 4, 2)),
        *(lambda h, s=s: h.submit(model(s)) for s in (3, 4)),
        *(lambda h, n=n: h.promote(n) for n in (1, 2, 3, 4, 5)),
        lambda h: h.standing(),
        lambda h: h.pick_final(2),
        lambda h: h.close(),
        lambda h: h.submit(model(5)),
        lambda h: h.history(refused=True),
        lambda h: repr(h.memo()),
    ]
    in_memory = Holdout(LABELS, "f1", **terms)
    expected = [step(in_memory) for step in steps]
    assert [step(Holdout(LABELS, "f1", path=path, **terms)) for step in steps] == expected
    reasons = {getattr(result, "reason", None) for result in expected}
    assert reasons >= {"context", "rate_limit", "budget", "closed"}


def box(shift, **rest):
    return [{"category_id": 1, "bbox": [shift, 0, 9, 9], **rest}]


@pytest.mark.parametrize(
    ("metric", "label", "guess"),
    [
        ("accuracy", "abc".__getitem__, "abc".__getitem__),
        ("log_loss", int, lambda k: 0.1 + 0.7 * np.eye(3)[k]),
        ("rmse", float, float),
        ("exact_match", lambda k: [f"owl {k}", "bird"], lambda k: f"owl {k}"),
        ("jaccard", lambda k: ["a", f"b{k}"], lambda k: ["a", f"b{k}"]),
        ("span_f1", lambda k: ["O", f"B-T{k}"], lambda k: ["O", f"B-T{k}"]),
        ("mrr", lambda k: {f"d{k}": 1}, lambda k: [f"d{k}", "d9"]),
        ("dice", lambda k: np.eye(4, k=k, dtype=bool), lambda k: np.eye(4, k=k, dtype=bool)),
        ("coco_ap", lambda k: box(20 * k), lambda k: box(20 * k, score=0.9)),
    ],
)
def test_every_type_of_answer_is_kept(path, metric, label, guess):
    def answers(seed):
        return [guess(int(k)) for k in ((KINDS + (model(seed) != LABELS)) % 3)[:120]]

    labels = [label(int(k)) for k in KINDS[:120]]
    in_memory = Holdout(labels, metric, seed=0)
    for seed in 0, 1, 0:
        expected = in_memory.submit(answers(seed))
        assert expected.score is not None
        assert Holdout(labels, metric, path=path, seed=0).submit(answers(seed)) == expected
    assert Holdout(labels, metric, path=path).close() == in_memory.close()
    with pytest.raises(BadInput, match="another order"):
        Holdout(labels[::-1], metric, path=path)


def test_a_closed_notebook_can_be_run_again_from_the_top(path):
    def run():
        holdout = Holdout(LABELS, policy=Policy(budget=1), path=path)
        holdout.submit(model(0), note="first")
        holdout.change_policy(Policy(budget=2))
        attempt = holdout.submit(model(1)).attempt
        holdout.pick_final(attempt)
        return holdout.promote(attempt), holdout.close(), holdout.history()

    assert run() == run()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": np.r_[1 - LABELS[0], LABELS[1:]]}, "other labels"),
        ({"labels": LABELS[1:]}, "other labels: 600, not 599"),
        ({"labels": np.array(["a", "b"])[LABELS]}, "other labels"),
        ({"labels": LABELS[::-1]}, "same labels in another order"),
        ({"labels": pd.Series(LABELS, range(ROWS, 0, -1))}, "another pandas index"),
        ({"metric": "f1"}, "metric='accuracy', not 'f1'"),
        ({"also": "macro_f1"}, "also="),
        ({"split": (0.5, 0, 0.5)}, "split="),
        ({"groups": np.arange(ROWS)}, "without `groups`"),
        ({"weights": 1 + KINDS}, "without `weights`"),
        ({"policy": UNCAPPED}, "change_policy"),
        ({"seed": 1}, "seed"),
        ({"admits_everyone": False}, "admits_everyone=True"),
    ],
)
def test_other_rows_or_terms_are_refused_by_name(path, change, cause):
    Holdout(pd.Series(LABELS, range(1, ROWS + 1)), path=path).submit(model(0))
    before = path.read_bytes()
    with pytest.raises(BadInput, match=cause):
        Holdout(**{"labels": LABELS, "path": path} | change)
    assert path.read_bytes() == before
    assert len(Holdout((LABELS * 1.0).tolist(), path=str(path)).history()) == 1


def sql(statement):
    def change(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(statement)

    return change


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda p: p.write_text("id,label\n1,0\n"), "not a Holdout's file"),
        (lambda p: p.write_text("\n"), "not a Holdout's file"),
        (sql("PRAGMA application_id = 0"), "not a Holdout's file"),
        (sql("PRAGMA user_version = 2"), "newer version"),
        (lambda p: p.write_bytes(p.read_bytes()[:6000]), "damaged"),
        (lambda p: p.write_bytes(p.read_bytes().replace(b"my note", b"my nose")), "damaged"),
        (sql("DELETE FROM events WHERE number = 2"), "damaged"),
        (sql("DELETE FROM events WHERE number = 4"), "damaged"),
        (sql("DELETE FROM events"), "damaged"),
        (sql("UPDATE predictions SET packed = substr(packed, 1, 50)"), "damaged"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_left_alone(path, harm, cause):
    for seed in 0, 1:
        Holdout(LABELS, path=path).submit(model(seed), note="my note")
    harm(path)
    before = path.read_bytes()
    with pytest.raises(BadInput, match=cause):
        Holdout(LABELS, path=path).submit(model(2))
    assert path.read_bytes() == before


def test_a_file_that_is_deleted_or_replaced_in_use_is_noticed(path):
    holdout = Holdout(LABELS, path=path)
    old = path.read_bytes()
    holdout.submit(model(0))
    current = path.read_bytes()
    for harm in lambda: path.write_bytes(old), path.unlink:
        harm()
        with pytest.raises(BadInput, match="deleted, moved or replaced"):
            holdout.submit(model(1))
    path.write_bytes(current)
    assert holdout.submit(model(1)).looks == 2


def test_an_interrupted_look_is_neither_shown_nor_counted(path, monkeypatch):
    holdout, add = Holdout(LABELS, path=path), LooksFile.add

    def interrupted(self, event, predictions=None):
        if predictions is None:  # the first attempt's ranking, which follows it
            raise KeyboardInterrupt
        add(self, event, predictions)

    with monkeypatch.context() as patch:
        patch.setattr(LooksFile, "add", interrupted)
        with pytest.raises(KeyboardInterrupt):
            holdout.submit(model(0))
    assert holdout.history() == []
    assert pickle.loads(pickle.dumps(holdout)).submit(model(1)).looks == 1
    assert holdout.submit(model(2)).looks == 2


_WORKER = """
import os, sys
sys.modules["fcntl"] = None
from emma import Holdout, Policy
from emma.holdout.file import LooksFile
from tests.frozen.make_holdout import LABELS, model

path, first = sys.argv[1], int(sys.argv[2])
print(flush=True), input()
holdout = Holdout(LABELS, policy=Policy(None, 25), path=path)
for seed in range(first, first + 20):
    print(holdout.submit(model(seed)).attempt or "", flush=True)

def add_and_die(self, *event, add=LooksFile.add):
    self._run("PRAGMA cache_size = 1")
    add(self, *event)
    self._run("INSERT INTO predictions VALUES (999, zeroblob(1e6))")  # so that it reaches the disk
    os._exit(9)

LooksFile.add = add_and_die
holdout.submit(model(99), "late")
"""


def test_two_processes_share_one_budget_and_a_kill_in_a_write_loses_no_look(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": FROZEN.parents[1]}
    command = sys.executable, "-W", "ignore", "-c", _WORKER, path
    workers = [subprocess.Popen([*command, first], **pipes) for first in ("0", "20")]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:  # they start together, so that they also race to make the file
        worker.stdin.write(b"\n")
        worker.stdin.flush()
    shown = [int(number) for worker in workers for number in worker.communicate()[0].split()]
    assert [worker.returncode for worker in workers] == [9, 9]
    assert sorted(shown) == [row["attempt"] for row in Holdout(LABELS, path=path).history()]
    assert len(shown) == 25


def test_the_first_version_of_the_file_opens_whole(tmp_path):
    path = shutil.copy(FROZEN / "holdout-1.emma", tmp_path)
    holdout = Holdout(LABELS, path=path, **make_holdout.TERMS)
    rows = holdout.history(refused=True)
    assert [(row["team"], row["reason"], row["note"]) for row in rows] == [
        ("team", None, "First\nAgain"),
        ("team", "context", ""),
        ("team", None, "Zweiter Versuch ✓"),
    ]
    assert [row["score"] for row in rows] == [0.76, None, 0.66]
    assert holdout.submit(model(1)).attempt == 3
    assert holdout.submit(model(2)).reason == "closed"
    assert holdout.close()["team"].score == 0.6294
