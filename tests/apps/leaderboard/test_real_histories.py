"""Real predictions go in by REST, and the board is held against plain NumPy."""

import csv
import json
from collections import defaultdict

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from apps.benchmarks.custody import embedded
from emma.cli.commands import verify
from emma.custody.vault import Vault
from emma.terms import Part
from tests import world
from tests.apps.leaderboard.reading import API, PAGE, names


def column(path, name):
    with path.open() as file:
        return {row["id"]: row[name] for row in csv.DictReader(file)}


def corrected(correct):
    """The bootstrap bias correction, row by row. `correct` is attempts by rows."""
    rng, rows = np.random.default_rng(0), correct.shape[1]
    drawn = rng.multinomial(rows, np.full(rows, 1 / rows), 1000)
    winners = (drawn @ correct.T).argmax(axis=1)
    return np.mean((correct[winners] * (drawn == 0)).sum(axis=1) / (drawn == 0).sum(axis=1))


def assert_in_order(board, histories):
    assert {row["team"]: row["looks"] for row in board} == {t: len(h) for t, h in histories.items()}
    scores = [row["score"] for row in board]
    assert [row["rank"] for row in board] == [scores.index(score) + 1 for score in scores]
    assert board == sorted(board, key=lambda row: -row["score"])
    assert board == sorted(board, key=lambda row: row["band"])
    assert all(row["interval"][0] < row["score"] < row["interval"][1] for row in board)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", ["swebench_verified", "mnli_bert_seeds"])
def test_a_real_history_gives_the_right_board(client, shared, fixed_secret, tmp_path, name):
    folder = shared / "data" / name
    release = world.opened(labels=(folder / "labels.csv").read_bytes(), per_day=None)
    vault = msgspec.msgpack.decode(
        embedded().release_store(str(release.uid)).get("vault"), type=Vault
    )
    labels = column(folder / "labels.csv", "label")
    feedback, ranking, reserve = (vault.parts == part for part in list(Part)[:3])

    clients, histories = {}, defaultdict(list)
    for line in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        team, file = line["team"], folder / line["file"]
        if team not in clients:
            clients[team] = world.api(world.person(team=team))
        uid = world.upload(clients[team], "pets", file.read_bytes()).json()["id"]
        answer = clients[team].get(f"/api/v1/submissions/{uid}/").json()
        answers = column(file, "prediction")
        correct = np.array([answers[row] == labels[row] for row in vault.table.ids], float)
        step = release.attempts.get(uid=uid).figure.step
        # With a single label the answers are open, and those are rounded up or down at random.
        most = step / 2 if release.terms.spec.tasks[0].classes else step
        assert abs(answer["score"] - correct[feedback].mean()) <= most + 1e-9
        histories[team].append((uid, answer["score"], correct))

    ranked = {}
    for team, (first, *later) in histories.items():
        promoted = sorted(later, key=lambda attempt: -attempt[1])[:4]
        for uid, _, _ in promoted:
            assert clients[team].post(f"/api/v1/submissions/{uid}/promote/").status_code == 200
        ranked[team] = np.array([correct for _, _, correct in (first, *promoted)])

    board = client.get(API).json()["results"]
    assert_in_order(board, histories)
    assert names(client.get(PAGE)) == [row["team"] for row in board[:25]]
    steps = {row.entrant.name: row.figure.step for row in release.rows.all()}
    for row in board:
        looks, step = ranked[row["team"]][:, ranking], steps[row["team"]]
        assert (row["kind"], row["ranking_looks"]) == ("board", len(looks))
        assert row["score"] <= looks.mean(axis=1).max() + step / 2 + 1e-9
        if len(looks) == 1:
            assert abs(row["score"] - looks.mean()) <= step / 2 + 1e-9
        else:  # two bootstraps differ a little, on top of the rounding
            assert abs(row["score"] - corrected(looks)) <= step

    for team, history in histories.items():
        assert clients[team].post(f"/api/v1/submissions/{history[-1][0]}/final/").status_code == 200
    world.close(release)
    board = client.get(API).json()["results"]
    assert_in_order(board, histories)
    for row in board:
        exact = histories[row["team"]][-1][2][reserve].mean()
        assert (row["kind"], row["score"]) == ("test", pytest.approx(exact, abs=5e-5))

    export = tmp_path / "log.jsonl"
    export.write_bytes(client.get("/api/v1/benchmarks/pets/audit/export/").getvalue())
    verified = CliRunner().invoke(verify.command, [str(export), "--json"])
    assert json.loads(verified.stdout)["verified"], verified.output
