"""Everything at a usual size and at ten times that: `python -m benchmarks.wide`.

It works in a temporary folder, on SQLite unless DATABASE_URL names an empty PostgreSQL database.
Pages are read uncached, in this process. Commands are timed whole, with their start-up.
"""

import logging
import statistics
import time
from contextlib import ExitStack, closing
from functools import partial

import click
import numpy as np
from django.conf import settings
from django.test import Client

from benchmarks import peers
from benchmarks.caller import Caller, fresh_form, fresh_predictions, uncached
from benchmarks.fill import open_and_fill, sealed
from benchmarks.pages import pages, read
from benchmarks.rig import EMMA
from benchmarks.timing import (
    duration,
    installation,
    median,
    print_machine,
    print_table,
    run,
    seconds,
)
from emma import Holdout, Policy

SCALES = 1, 10


def emma(*arguments):
    return run([*EMMA, *arguments]).seconds


def benchmark(rig, scale):
    """1,000 teams with 10 attempts each, and one team with 100; or ten times as many."""
    # These need Django set up.
    from apps.accounts.services import issue_token
    from apps.scoring.handlers import compare
    from apps.submissions.models import Job
    from tests import world
    from tests.two_factor import two_factor_client

    slug = f"times-{scale}"
    operator, steward = world.person(is_operator=True), world.person()
    release, member = sealed(slug, operator=operator, steward=steward), world.person(team=slug)
    world.register(member, release)
    release = open_and_fill(release, 1000 * scale, every_upload=True)
    token = issue_token(member, "timing")
    yield from _attempts(rig, slug, token, 100 * scale)
    yield "Bands for every team", median(partial(compare, Job(release=release)), 3)

    attempt = member.attempts.last()
    clients = [world.browser_of(member), world.browser_of(operator), two_factor_client(steward)]
    for route, address, client in pages(attempt, clients):
        yield f"`/{route}`", _page(client, address)
    board = f"/benchmarks/{slug}/"
    yield "The board, searched", _page(Client(), f"{board}?q=99")
    yield "The board, sorted by name", _page(Client(), f"{board}?sort=team")
    yield "The board's last page", _page(Client(), f"{board}?page={40 * scale}")
    yield "`emma close`", emma("close", slug)
    yield "Before and after", _page(Client(), f"{board}releases/1/before-and-after/")
    yield "`emma team add`", emma("team", "add", f"{slug}-script")
    yield "`emma backup`", emma("backup", rig.folder / f"{slug}.backup")


def _page(client, address):
    def once():
        read(client, uncached(address))

    return first if (first := seconds(once)) > 1 else median(once, 5)


def _attempts(rig, slug, token, count):
    server = rig.web()
    server.wait_until_ready()
    address = rig.addresses[-1]
    with closing(Caller(address, {"Authorization": f"Bearer {token}"})) as team:
        times = [seconds(partial(team.score, slug, fresh_form())) for _ in range(count)]
    yield "A team's 100th or 1,000th attempt, upload to score", statistics.median(times[-9:])

    server.stop()
    yield "`emma up`, until it answers", seconds(partial(server.restart, after=0))
    took = seconds(partial(Caller.new_team(address).score, slug, fresh_form()))
    yield "The first attempt after that, which loads every sketch for cross-team flags", took
    time.sleep(3)  # for the bands that its row sets off
    took = seconds(partial(team.score, slug, fresh_form()))
    yield "That team's next attempt, which loads all of its own", took

    file = rig.folder / "predictions.csv"
    file.write_bytes(fresh_predictions())
    for command in ("check", "submit"):
        environment = rig.environment | {"EMMA_SERVER": address, "EMMA_TOKEN": token}
        yield f"`emma {command}`", run([*EMMA, command, slug, file], environment).seconds
    server.stop()


def library(rig, scale):
    """100,000 rows, or 10,000 scenes, or a Holdout of 10,000 rows; or ten times as many."""
    folder = peers.write_files(rig.folder / f"rows-{scale}", 100_000 * scale)
    labels, predictions = folder / "labels.csv", folder / "predictions.csv"
    auc = "--metric", "roc_auc"
    yield "`emma --help`", emma("--help")
    yield "`emma score --help`, which is its start-up", emma("score", "--help")
    yield "`emma score`, 100,000 or 1M rows", emma("score", labels, predictions, *auc)
    yield "`emma review`, the same", emma("review", labels, predictions, *auc)
    yield "`emma create`, the same", emma("create", f"rows-{scale}", "--labels", labels, *auc)
    yield "`emma open`, the same", emma("open", f"rows-{scale}")
    scenes = "scenes", "train", folder / "scenes.csv", "--rows", 10_000 * scale
    yield "`emma scenes`, 10,000 or 100,000", emma(*scenes)

    rng = np.random.default_rng()

    def attempts(rows, count):
        truth = rng.integers(0, 2, rows)
        holdout = Holdout(truth, policy=Policy(None, None))
        guesses = (truth ^ (rng.random(rows) > 0.75) for _ in range(count))
        times = [seconds(partial(holdout.submit, each)) for each in guesses]
        return statistics.median(times[-9:])

    truth = rng.integers(0, 2, 100_000 * scale)
    yield "Making a `Holdout`, 100,000 or 1M rows", seconds(partial(Holdout, truth))
    yield "Its 20th attempt", attempts(100_000 * scale, 24)
    yield "Its 100th or 1,000th attempt, at 10,000 rows", attempts(10_000, 100 * scale)


def grown(measure, rig):
    usual = dict(measure(rig, SCALES[0]))
    for name, took in measure(rig, SCALES[1]):
        yield name, duration(usual[name]), duration(took), f"{took / usual[name]:.1f}×"


@click.command()
@click.option("--only", type=click.Choice(["benchmark", "library"]))
def main(only):
    with ExitStack() as stack:
        rig = installation(stack)
        logging.getLogger("django.request").setLevel(logging.ERROR)  # of each refused reader
        settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
        settings.ALLOWED_HOSTS.append("testserver")
        for measure in (benchmark, library):
            if only in (None, measure.__name__):
                title = measure.__doc__.rstrip(".")
                print_table((title, "Usual", "Ten times", "Growth"), grown(measure, rig))
        print_machine()


if __name__ == "__main__":
    main()
