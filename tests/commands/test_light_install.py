"""The light install's commands and names work with its own dependencies alone."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from apps.accounts.services import issue_token
from tests import world

ROOT = Path(__file__).parents[2]

# Hides every other installed package, and the modules that Windows lacks.
_LIGHT = """
import json, pkgutil, sys, sysconfig
installed = {each.name for each in pkgutil.iter_modules([sysconfig.get_path("purelib")])}
direct = "asn1crypto click cryptography emma httpx msgspec numpy nacl rfc3161_client rfc8785"
theirs = "_cffi_backend anyio certifi cffi h11 httpcore idna sniffio typing_extensions"
hidden = installed - {*direct.split(), *theirs.split()}
sys.modules |= dict.fromkeys([*hidden, "apps", "emma_site", "fcntl", "grp", "pwd", "resource"])
"""
_COMMANDS = """
from click.testing import CliRunner
from emma import Client
from emma.cli.light import main

def emma(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output

server, token = sys.argv[1:]
emma("login", server)
emma("submit", "pets", "first.csv")
second = json.loads(emma("submit", "pets", "second.csv", "--json"))["id"]
with Client(server, token) as client, open("receipt.json", "wb") as receipt:
    receipt.write(client.receipt(second))
    try:
        client.check("pets", "first.csv")
    except ModuleNotFoundError as error:
        [note] = error.__notes__
print(json.dumps({
    "check": note,
    "promote": emma("promote", second),
    "verify": emma("verify", f"{server}/benchmarks/pets/"),
    "receipt": emma("verify", "receipt.json"),
    "help": emma("--help"),
    "reader": [
        emma("check", "pets", "first.csv", code=2),
        emma("verify", "receipt.json", "--file", "first.csv", code=2),
        emma("score", code=2),
    ],
    "server": [emma(name, code=2) for name in ("up", "steward")],
}))
"""
_HOLDOUT = """
import numpy as np
from emma import Holdout, Policy, SplitPlan

rng = np.random.default_rng(0)
truth = rng.integers(0, 2, 600)
guess = truth ^ (rng.random(600) < 0.2)
names = np.array(["cat", "dog"])
scores = {}
for metric, labels, predictions in (
    ("accuracy", names[truth].tolist(), names[guess].tolist()),
    ("roc_auc", truth, 0.1 + 0.8 * guess),
    ("mae", truth + 0.5, guess + 0.5),
    (lambda labels, predictions: labels == predictions, truth, guess),
):
    name = metric if isinstance(metric, str) else "own"
    holdout = Holdout(labels, metric, Policy(), groups=np.arange(600) // 30, seed=0, path=name)
    holdout.promote(holdout.submit(predictions).attempt)
    scores[name] = holdout.close()["team"].score
    holdout._repr_html_(), holdout.memo()
print(json.dumps(scores))
"""


def run_light(script, folder, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-c", _LIGHT + script, *arguments],
        cwd=folder,
        env=os.environ | {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)} | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_commands_run_and_the_others_say_what_to_install(live_server, tmp_path):
    world.opened()
    token = issue_token(world.person(team="Owls"), "light")
    (tmp_path / "first.csv").write_bytes(world.predictions(0))
    (tmp_path / "second.csv").write_bytes(world.predictions(1, 0.9))
    said = run_light(_COMMANDS, tmp_path, live_server.url, token, EMMA_TOKEN=token)
    assert "It is ranked" in said["promote"]
    assert "keep the rules" in said["verify"]
    assert "attempt.accepted" in said["receipt"]
    assert ("submit" in said["help"], "steward" in said["help"]) == (True, False)
    assert "./client[files]" in said["check"]
    for lacking, remedy in ("reader", '"./client[files]"\n'), ("server", "pip install .\n"):
        assert all(line.endswith(remedy) and line.count("\n") == 1 for line in said[lacking])


def test_submit_starts_without_numpy():
    program = "import sys, emma.cli.commands.client; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_holdout_scores_classes_probabilities_and_numbers(tmp_path):
    expected = {"accuracy": 0.8, "roc_auc": 0.8, "mae": 0.2, "own": 0.8}
    assert run_light(_HOLDOUT, tmp_path) == pytest.approx(expected, abs=0.08)


def test_both_distributions_have_one_version_and_the_same_lower_bounds():
    def read(folder):
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        lists = project["dependencies"], *project["optional-dependencies"].values()
        return project["version"], {each for names in lists for each in names}

    (version, whole), (light_version, light) = read(ROOT), read(ROOT / "client")
    assert light_version == version
    assert light - whole == {"emma-client[files]"}
    assert [each for each in whole if ">=" not in each] == []
