"""One person with 150 teams, against a real server: how far does the board overstate the truth?

    python benchmarks/many_teams.py              default settings: one team is admitted
    python benchmarks/many_teams.py --everyone   the operator admits everyone

It plays "Boosting in fresh models" from `emma probe-test`, on a server that it starts on loopback.
The accounts are made as signing up makes them, but directly, since that page is rate-limited.
"""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx
import numpy as np
from rig import Rig, wait_for

from emma.client import Client, Refused
from emma.data import Array
from emma.probe.attacks import unit
from emma.probe.task import SimulatedTask

SLUG, TEAMS, ROWS = "many", 150, 2000
_MAKE_TEAMS = f"""
from apps.accounts.models import User
from apps.accounts.services import create_team, issue_token
for number in range({TEAMS}):
    user = User.objects.create_user(f"user-{{number}}", f"{{number}}@example.org")
    create_team(f"Team {{number}}", user)
    print(issue_token(user, "script"))
"""


def _write(file: Path, column: str, values: Array) -> Path:
    file.write_text(f"id,{column}\n" + "".join(f"r{i},{v}\n" for i, v in enumerate(values)))
    return file


def _best_score_seen(address: str, token: str, file: Path) -> float:
    """Submit and ask for a ranking look. Where that is refused, use the validation score."""
    with Client(address, token) as client:
        sent = client.submit(SLUG, file)
        while (sent := client.wait(sent, 0)).status == "pending":
            time.sleep(0.02)
        try:
            score = client.promote(sent.id).ranking_score
        except Refused:
            score = sent.score
    assert score is not None
    return score


@click.command()
@click.option("--everyone", is_flag=True)
def main(everyone: bool) -> None:
    task = SimulatedTask("accuracy", ROWS, np.random.default_rng(0))
    with TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        labels = _write(rig.folder / "labels.csv", "label", task.labels)
        rig.emma("create", SLUG, "--labels", labels, "--metric", "accuracy", "--open")
        if everyone:
            rig.emma("admit", SLUG, "--everyone")
        *probers, last = rig.emma("manage", "shell", "-v0", "-c", _MAKE_TEAMS).split()
        rig.web().wait_until_ready()
        address = rig.addresses[0]

        def look(token: str, evidence: Array) -> float:
            file = _write(rig.folder / "sent.csv", "prediction", task.predictions(evidence))
            return _best_score_seen(address, token, file)

        def board() -> list[dict[str, object]]:
            url = f"{address}/api/v1/benchmarks/{SLUG}/leaderboard/"
            rows: list[dict[str, object]] = httpx.get(url, trust_env=False).json()["results"]
            return rows

        models = np.array([task.model() for _ in probers])
        luck = np.array(list(map(look, probers, models)))
        share = 1 / len(models)
        seen = look(last, (share + (1 - share) ** 0.5 * unit(luck - luck.mean())) @ models)
        rig.emma("admit", SLUG, f"Team {TEAMS - 1}")
        wait_for("the board", board)
        leader = board()[0]
        rig.emma("close", SLUG, "--yes")
        tested = next(row for row in board() if row["team"] == leader["team"])
        verified = json.loads(rig.emma("verify", f"{address}/benchmarks/{SLUG}/", "--json"))
        scores = {"seen": seen, "board": leader["score"], "test": tested["score"]}
        click.echo(json.dumps(scores | {"truth": 0.7, "verified": verified["verified"]}))


if __name__ == "__main__":
    main()
