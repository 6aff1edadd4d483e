"""The server and `emma steward run` as separate processes with separate homes."""

import base64
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from onnx import parser

from apps.commands import main
from emma.custody.vault import Generated, in_secret_order
from emma.scenes.files import predictions_csv
from emma.steward.steward import Steward
from tests import world
from tests.installations import Installation, eventually

ROWS = 400
DOUBLER = """<ir_version: 9, opset_import: ["": 17]>
    g (float[N,1] x) => (float[N,1] y) { y = Add(x, x) }"""


@contextmanager
def serving(folder):
    server = Installation(folder).migrated()
    try:
        server.process = server.up()
        with subprocess.Popen(
            [sys.executable, "-m", "tests.steward.operator_shell"],
            cwd=Path(__file__).parents[2],
            env=server.environment | {"DJANGO_SETTINGS_MODULE": "emma_site.settings"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as shell:

            def ask(action, slug):
                print(action, slug, file=shell.stdin, flush=True)
                return json.loads(shell.stdout.readline())

            server.ask = ask
            yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


class Run:
    """One benchmark's life. Keeps every answer that the server gave."""

    def __init__(self, server, slug, folder):
        self.server, self.slug, self.folder, self.answers = server, slug, folder, []
        self.tokens = server.ask("create", slug)
        self.environment = {"EMMA_HOME": str(folder), "EMMA_TOKEN": self.tokens["steward"]}
        self.key = self.emma("init", server.web.base_url, slug, "--json")["steward_key"]

    def emma(self, *arguments, command="steward", exit_code=0):
        """The steward's short commands. They run here, in neither of the other two processes."""
        environment = self.environment | {"DJANGO_SETTINGS_MODULE": None}
        result = CliRunner().invoke(main, [command, *map(str, arguments)], env=environment)
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    @contextmanager
    def worker(self):
        """It always ends by SIGKILL."""
        command = [sys.executable, "-m", "apps.commands", "steward", "run"]
        with (
            (self.folder / "worker.log").open("a") as log,
            subprocess.Popen(command, env=os.environ | self.environment, stderr=log) as process,
        ):
            try:
                yield
                assert process.poll() is None
            finally:
                process.kill()

    def call(self, path, role="guest", **upload):
        headers = {"Authorization": f"Bearer {self.tokens[role]}"}
        reply = self.server.web.request(
            "POST" if upload else "GET", path, headers=headers, **upload
        )
        self.answers.append(reply.content)
        assert reply.is_success, reply.text
        return reply

    def api(self, path, **options):
        return self.call(f"/api/v1/benchmarks/{self.slug}/{path}", **options)

    def reaches(self, stage):
        eventually(lambda: self.server.ask("stage", self.slug) == stage)

    def unseal(self):
        """Gives the operator's registration, and the published files."""
        registration = self.server.ask("register_and_approve", self.slug)
        self.server.ask("unseal", self.slug)
        (matter,) = self.emma("review", "--json")["waiting"]
        assert matter["details"]["architecture"] == "A small network"
        self.emma("confirm", matter["entry"])
        self.reaches("open")
        files = self.api("").json()["files"]
        return registration, {each["name"]: self.call(each["url"]).content for each in files}

    def submit(self, file, role="guest", **fields):
        sent = self.api("submissions/", role=role, files={"file": file}, data=fields)
        return f"/api/v1/submissions/{sent.json()['id']}/", role

    def score(self, submission):
        eventually(lambda: self.call(*submission).json()["status"] != "pending")
        return self.call(*submission).json()["score"]

    def close_and_rotate(self):
        self.server.ask("close", self.slug)
        self.reaches("closed")
        assert all(each["matches"] for each in self.emma("rescore", "--json")["rescored"])
        rows = self.api("leaderboard/").json()["results"]
        assert [row["kind"] for row in rows] == ["test", "test"]
        self.call(f"/benchmarks/{self.slug}/")
        self.server.ask("rotate", self.slug)
        return rows

    def verify(self):
        (export := self.folder / "export.jsonl").write_bytes(self.api("audit/export/").content)
        assert self.emma(export, "--steward-key", self.key, "--json", command="verify")["verified"]

    def secrets(self):
        with Steward(self.folder / "steward") as steward, steward.locked():
            held = [steward.held(release).secret for release in steward.own_releases()]
            return [*held, steward.settings.seed]

    def assert_the_server_has_none_of(self, *columns):
        """Searches its database, files, logs and answers for the secrets and these values."""
        needles = [
            form
            for secret in self.secrets()
            for form in (secret, secret.hex().encode(), base64.b64encode(secret)[:40])
        ]
        needles += [needle for column in columns for needle in column]
        stored = [path for path in self.server.folder.rglob("*") if path.is_file()]
        own = [path for path in stored if "cache" not in path.parts]  # which holds static files
        haystack = b"\0".join([*(path.read_bytes() for path in own), *self.answers])
        assert self.key.encode() in haystack
        assert any("parcels" in path.parts for path in own)
        assert [needle for needle in needles if needle in haystack] == []


def traces(values):
    """How a few long random numbers would look, in text or in an array, in any order."""
    for value in values[:8]:
        yield from (np.float64(value).tobytes(), f"{value:.12f}"[:9].encode())


def labelled_file(folder, name, seed):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(1, 9, ROWS).astype(np.float32).astype(float)
    labels = 2 * inputs + rng.normal(0, 0.5, ROWS)
    table = pl.DataFrame({"id": [f"{name}{i}" for i in range(ROWS)], "x": inputs, "label": labels})
    table.write_csv(folder / name)
    return table, ("--labels", folder / name, "--metric", "rmse", "--features", "x")


def test_a_generated_set_from_seal_to_rotation_through_kills_of_both(server, tmp_path):
    run = Run(server, "scenes", tmp_path)
    run.emma("seal", "--generator", "radio", "--rows", ROWS)
    truth = in_secret_order(Generated("radio", ROWS), run.secrets()[0], features=False)

    def guess(seed):
        rng = np.random.default_rng(seed)
        values = {
            "angle": truth.labels.values["angle"] + rng.normal(0, 5, ROWS),
            "line_of_sight": rng.random(ROWS),
            "material": rng.integers(0, 2, ROWS),
        }
        return predictions_csv(truth.spec, truth.ids, values)

    with run.worker():
        registration, files = run.unseal()
        assert {"inputs.csv", "train.csv"} <= files.keys()
        ours = run.submit(guess(1), "operator", pre_registration_id=registration)
    theirs = run.submit(guess(2))
    assert run.call(*theirs).json()["status"] == "pending"
    os.killpg(server.process.pid, signal.SIGKILL)
    server.process.wait()
    with run.worker():
        eventually(lambda: "Trying again" in (tmp_path / "worker.log").read_text())
        server.process = server.up()
        assert None not in (run.score(ours), run.score(theirs))
        rows = run.close_and_rotate()
        run.reaches("sealed")
    assert [row["looks"] for row in rows] == [1, 1]
    assert len(set(run.secrets())) == 3
    run.verify()

    columns = truth.labels.values
    scenes = zip(truth.ids[:8], columns["angle"], strict=False)
    run.assert_the_server_has_none_of(
        [values.tobytes()[:256] for values in columns.values()],
        [f"{scene},{angle}".encode() for scene, angle in scenes if angle],
    )


def test_a_labelled_file_from_seal_to_rotation(server, tmp_path):
    run = Run(server, "table", tmp_path)
    table, options = labelled_file(tmp_path, "old", seed=1)
    new_table, new_options = labelled_file(tmp_path, "new", seed=2)
    run.emma("seal", *options)
    with run.worker():
        registration, files = run.unseal()
        inputs = pl.read_csv(io.BytesIO(files["inputs.csv"]))
        file = inputs.select("id", prediction=2 * pl.col("x")).write_csv().encode()
        ours = run.submit(file, "operator", pre_registration_id=registration)
        assert run.score(ours) == run.score(run.submit(file)) == pytest.approx(0.5, abs=0.15)
        run.close_and_rotate()
        run.emma("seal", *new_options)
        run.reaches("sealed")
    run.verify()
    run.assert_the_server_has_none_of(traces(table["label"]), traces(new_table["label"]))
    with pytest.raises(AssertionError):  # the search does find what was published
        run.assert_the_server_has_none_of(traces(table["x"]))


def test_a_model_track_shows_the_server_no_input_label_or_prediction(server, tmp_path):
    run = Run(server, "models", tmp_path)
    table, options = labelled_file(tmp_path, "rows", seed=3)
    model = parser.parse_model(DOUBLER).SerializeToString()
    run.emma("seal", *options, "--track", "models")
    with run.worker():
        registration, files = run.unseal()
        assert "inputs.csv" not in files
        ours = run.submit(model, "operator", pre_registration_id=registration)
        assert run.score(run.submit(model)) == run.score(ours) == pytest.approx(0.5, abs=0.15)
        run.close_and_rotate()
    run.verify()
    run.assert_the_server_has_none_of(*map(traces, (table["x"], table["label"], 2 * table["x"])))


def test_a_model_is_run_on_generated_scenes_that_the_server_never_sees(server, tmp_path):
    export = pytest.importorskip("emma.scenes.baselines.export")
    run = Run(server, "sealed-scenes", tmp_path)
    run.emma("seal", "--generator", "radio", "--rows", ROWS, "--track", "models")
    model = export.to_onnx(world.radio_network())
    with run.worker():
        registration, files = run.unseal()
        assert not {"inputs.csv", "sample.csv"} & files.keys()
        ours = run.submit(model, "operator", pre_registration_id=registration)
        assert run.score(run.submit(model)) == run.score(ours) is not None
        assert [row["rank"] for row in run.close_and_rotate()] == [1, 1]  # the same model
    run.verify()
    truth = in_secret_order(Generated("radio", ROWS), run.secrets()[0], features=True)
    columns = [*truth.labels.values.values(), *truth.features[:, :3].to_numpy().T]
    run.assert_the_server_has_none_of([values.tobytes()[:256] for values in columns])


def test_a_restore_of_an_older_backup_stops_the_steward_and_frees_no_look(
    tmp_path_factory, tmp_path
):
    def send(seed):
        return run.submit(world.predictions(seed))

    (labels := tmp_path / "labels.csv").write_bytes(world.labels_file())
    with serving(tmp_path_factory.mktemp("restored")) as server:
        run, backup = Run(server, "pets", tmp_path), str(tmp_path / "backup")
        run.emma("seal", "--labels", labels, "--metric", "accuracy")
        with run.worker():
            run.unseal()
            run.score(send(0))
            assert server.run("backup", backup)[0] == 0
            assert None not in [run.score(send(seed)) for seed in (1, 2, 3)]
        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait()
        shutil.rmtree(server.home)
        assert server.run("restore", backup)[0] == 0
        server.process = server.up()

        assert "restored to an older state" in run.emma("review", exit_code=1)
        run.emma("resume", "--accept-log")
        with run.worker():
            fifth, sixth = send(4), send(5)
            assert (run.score(fifth) is None, run.score(sixth) is None) == (False, True)
        assert "own count" in run.call(*sixth).json()["detail"]
        run.verify()
