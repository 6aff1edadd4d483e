"""Uploads under faults: is every attempt accounted for afterwards?

    python benchmarks/faults.py production   two web and two worker processes, PostgreSQL, Redis
    python benchmarks/faults.py embedded     one process on SQLite

It starts its own services on loopback, and harms only those. Exits 1 if a promise was broken.
"""

import itertools
import json
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx
from rig import Rig, wait_for
from traffic import SLUG, Traffic, labels

Faults = list[tuple[str, Callable[[], None]]]

_SENDERS = 8
_METRICS_TOKEN = "faults"
_ADD_TEAMS = """
from apps.accounts.services import add_team_with_token
for number in range({}):
    print(add_team_with_token(f"Team {{number}}")[1])
"""


def _set_up(rig: Rig, teams: int, cap: int) -> list[str]:
    """Returns the teams' tokens."""
    rig.environment["EMMA_METRICS_TOKEN"] = _METRICS_TOKEN
    (file := rig.folder / "labels.csv").write_text(labels())
    rig.emma("create", SLUG, "--labels", file, "--metric", "accuracy", "--per-day", cap, "--open")
    return rig.emma("manage", "shell", "-v0", "-c", _ADD_TEAMS.format(teams)).split()


def production(rig: Rig, teams: int, cap: int) -> tuple[list[str], Faults]:
    database, broker = rig.postgresql(), rig.redis()
    database.wait_until_ready()
    broker.wait_until_ready()
    tokens = _set_up(rig, teams, cap)
    webs, workers = [rig.web(), rig.web()], [rig.worker("worker-1"), rig.worker("worker-2")]
    for child in *webs, *workers:
        child.wait_until_ready()
    return tokens, [
        ("SIGKILL a worker", workers[0].restart),
        ("crash PostgreSQL", partial(database.restart, signal.SIGQUIT, 1)),
        ("flush Redis", rig.flush_redis),
        ("SIGKILL a web process", webs[0].restart),
        ("SIGKILL Redis", partial(broker.restart, after=2)),
        ("SIGKILL a worker", workers[1].restart),
        ("restart PostgreSQL", partial(database.restart, signal.SIGINT, 1)),
        ("SIGKILL a web process", webs[1].restart),
    ]


def embedded(rig: Rig, teams: int, cap: int) -> tuple[list[str], Faults]:
    tokens, server = _set_up(rig, teams, cap), rig.web()
    server.wait_until_ready()

    def fill_disk(*, kill: bool) -> None:
        with rig.full_disk(server, spare=random.randrange(100_000)):
            time.sleep(3)
            if kill:
                server.stop()
        if kill:
            server.restart()

    full = "fill a tmpfs" if rig.has_own_disk else "limit the size of files"
    return tokens, [
        (full, partial(fill_disk, kill=False)),
        ("SIGKILL the server", server.restart),
        (f"{full}, then SIGKILL", partial(fill_disk, kill=True)),
    ]


def _send(traffic: Traffic, each: int, faults: Faults) -> None:
    """A team's uploads go five at a time, so that they race each other at its cap."""
    order = sorted(
        itertools.product(traffic.teams, range(each)), key=lambda pair: (pair[1] + 2) // 5
    )
    with ThreadPoolExecutor(_SENDERS) as pool:
        sent = []
        # Each fault has a stretch of uploads of its own, so that it strikes at any machine's speed.
        for number, (name, strike) in enumerate(faults):
            stretch = order[len(sent) : len(order) * (number + 1) // len(faults)]
            sent += [pool.submit(traffic.upload, *pair) for pair in stretch]
            sent[-len(stretch) * 2 // 3].result()
            click.echo(f"{len(traffic.uploads):>6} answered: {name}", err=True)
            strike()
        for upload in sent:
            upload.result()


def _queue_is_empty(address: str) -> bool:
    headers = {"Authorization": f"Bearer {_METRICS_TOKEN}"}
    metrics = httpx.get(f"{address}/metrics", headers=headers, trust_env=False)
    return "\nemma_oldest_job_seconds 0.0\n" in metrics.text


@click.command(help=__doc__)
@click.argument("form", type=click.Choice(["production", "embedded"]))
@click.option("--teams", default=100, show_default=True)
@click.option("--cap", default=20, show_default=True, help="Each team sends a quarter more.")
@click.option("--faults", "strikes", default=24, show_default=True)
@click.option("--mount/--no-mount", default=True, help="Fill a tmpfs, if mounting is allowed.")
def main(form: str, teams: int, cap: int, strikes: int, mount: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the children are stopped too
    with TemporaryDirectory(prefix="emma-faults-") as folder, Rig(Path(folder)) as rig:
        if form == "embedded" and mount:
            rig.mount_small_disk()
        tokens, kinds = (production if form == "production" else embedded)(rig, teams, cap)
        faults = list(itertools.islice(itertools.cycle(kinds), strikes))
        traffic, started = Traffic(rig.addresses, tokens, cap), time.monotonic()
        _send(traffic, cap + cap // 4, faults)
        # The servers must drain the queue alone: `emma close` would lend a hand.
        wait_for("the queue to drain", partial(_queue_is_empty, rig.addresses[0]), 900)
        seconds = round(time.monotonic() - started)
        rig.emma("close", SLUG)
        (export := rig.folder / "log.jsonl").write_bytes(traffic.export())
        broken = list(traffic.broken_promises(export.read_bytes()))
        result = {
            "faults": Counter(name for name, _ in faults),
            "uploads": Counter(traffic.uploads),
            "answers": Counter(traffic.answers),
            "outcomes": Counter(s for team in traffic.teams for s in traffic.listed(team).values()),
            "verified": json.loads(rig.emma("verify", export, "--json"))["verified"],
            "seconds": seconds,
            "broken": broken,
        }
        click.echo(json.dumps(result, indent=2))
        if broken:
            for log in sorted(rig.folder.glob("w*.log")):
                click.echo(f"{log.name} ends:\n{log.read_text(errors='replace')[-5000:]}", err=True)
            sys.exit(1)


if __name__ == "__main__":
    main()
