"""EMMA beside a trivial Django view, pandas and SciPy, in one run: `python -m benchmarks.speed`.

It starts its own servers in a temporary folder, and needs wrk. It uses SQLite, unless DATABASE_URL
names an empty PostgreSQL database, which it fills. docs/speed.md has the method and the figures.
"""

import math
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain

import click
import httpx

from benchmarks import peers
from benchmarks.caller import Caller, fresh_form, uncached
from benchmarks.fill import fill
from benchmarks.rig import Child, free_port
from benchmarks.timing import (
    duration,
    installation,
    median,
    print_machine,
    print_table,
    run,
    seconds,
)

BOARDS = {"small": 1_000, "large": 10_000}
SCORES_A_SECOND = 5
UPLOADS = 40


class Yardstick:
    """Measured afresh beside each figure, because a shared machine's speed drifts."""

    def __init__(self, rig):
        port = free_port()
        self._caller = Caller(f"http://127.0.0.1:{port}")
        ready = partial(httpx.get, self._caller.address, trust_env=False)
        command = [sys.executable, "-m", "benchmarks.trivial", port]
        server = Child(command, rig.folder / "trivial.log", ready)
        rig.callback(server.stop)
        server.wait_until_ready()

    def time(self):
        with closing(self._caller):
            return median(lambda: self._caller.get("/"), 300)

    def rate(self):
        return self._caller.rate("/")

    def beside(self, took):
        return duration(took), f"{took / self.time():.1f}×"


def first_pages(address, yardstick):
    stranger, member = Caller(address), Caller.new_team(address)
    yield "Trivial view", *yardstick.beside(yardstick.time()), "", f"{yardstick.rate():,.0f}", ""
    for slug, teams in BOARDS.items():
        html, api = f"/benchmarks/{slug}/", f"/api/v1/benchmarks/{slug}/leaderboard/"
        ways = [("HTML", stranger, html), ("JSON", stranger, api), ("JSON, token", member, api)]
        for form, caller, path in ways:
            best = yardstick.rate()
            for state, took, rate in _states(caller, slug, path):
                name = f"{teams:,} teams, {form}, {state}"
                yield name, *yardstick.beside(took), "4×", f"{rate:,.0f}", f"{rate / best:.2f}"


def _states(caller, slug, path):
    with closing(caller):
        yield "cached", median(lambda: caller.get(path), 300), caller.rate(path)
        took = median(lambda: caller.get(uncached(path)), 40)
        yield "uncached", took, caller.rate(path, cached=False)
        with _scores_landing(caller.address, slug):
            took, rate = _mean_of_a_second(lambda: caller.get(path)), caller.rate(path)
        yield "scores landing", took, rate


def _mean_of_a_second(work):
    """A median would hide the few readers who wait for the new board."""
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 1:
        work()
        count += 1
    return elapsed / count


@contextmanager
def _scores_landing(address, slug):
    team, done = Caller.new_team(address), threading.Event()
    forms = [fresh_form() for _ in range(6 * SCORES_A_SECOND)]
    team.score(slug, fresh_form())

    def send():
        due = time.monotonic()
        while not done.wait(due - time.monotonic()):
            due += 1 / SCORES_A_SECOND
            team.score(slug, forms.pop())

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            done.set()
        sending.result()


def large_board(address, yardstick):
    reader = Caller(address)
    for form in ("json", "csv"):
        path, name = f"/benchmarks/large/releases/1/board.{form}", f"Whole board as {form.upper()}"
        took = median(lambda path=path: reader.get(path), 20)
        yield f"{name}, cached", *yardstick.beside(took), "150×"
        took = median(lambda path=path: reader.get(uncached(path)), 7)
        yield f"{name}, uncached", *yardstick.beside(took), "150×"

    team, accepting = Caller.new_team(address), []
    team.score("large", fresh_form())
    for _ in range(UPLOADS):
        form, start = fresh_form(), time.perf_counter()
        submission = team.upload("large", form)
        accepting.append(time.perf_counter() - start)
        team.await_score(submission)
    yield "Accepting 10,000 rows", *yardstick.beside(statistics.median(accepting)), "25×"
    took = statistics.median(_to_score(team) for _ in range(UPLOADS))
    yield "Upload to visible score", *yardstick.beside(took), "150×"
    took = statistics.median(_to_score(Caller.new_team(address), rest=0.5) for _ in range(10))
    yield "A new team's upload to its row on the board", *yardstick.beside(took), "150×"


def _to_score(team, rest=0.0):
    """A new row has the bands compared again afterwards, and `rest` lets that finish."""
    took = seconds(partial(team.score, "large", fresh_form()))
    time.sleep(rest)
    return took


def scoring(folder):
    million = peers.write_files(folder / "million", 1_000_000)
    yield _duel("Read, align and score 1M rows", million, "emma_files", "pandas_files", 3)
    fewer = peers.write_files(folder / "fewer", 100_000)
    yield _duel("Interval for AUC, 100,000 rows", fewer, "emma_interval", "scipy_interval", 1)


def _duel(name, folder, ours, theirs, repeats):
    def side(job):
        command = [sys.executable, "-m", "benchmarks.peers", job, folder]
        runs = [run(command) for _ in range(repeats)]
        took, *figures = sorted(list(map(float, each.output.split())) for each in runs)[
            repeats // 2
        ]
        return took, figures, f"{duration(took)}, {max(each.megabytes for each in runs):,.0f} MB"

    (took, figures, cell), (peer_took, peer_figures, peer_cell) = side(ours), side(theirs)
    for figure, other, room in zip(figures, peer_figures, (1e-9, 1e-3, 1e-3), strict=False):
        if not math.isclose(figure, other, abs_tol=room):
            raise RuntimeError(f"{name}: EMMA gave {figures}, and its peer {peer_figures}.")
    return name, cell, peer_cell, f"{peer_took / took:,.1f}×"


@click.command()
@click.option("--only", type=click.Choice(["server", "scoring"]))
def main(only):
    with ExitStack() as stack:
        rig = installation(stack)
        if only != "scoring":
            for slug, teams in BOARDS.items():
                click.echo(f"Filling a board of {teams:,} teams, with 10 attempts each.", err=True)
                fill(slug, teams)
            rig.web().wait_until_ready()
            address, yardstick = rig.addresses[0], Yardstick(rig)
            header = "Work", "Time", "Of trivial", "Target", "Requests/s", "Of trivial"
            without_rates = ((*row, "", "") for row in large_board(address, yardstick))
            print_table(header, chain(first_pages(address, yardstick), without_rates))
        if only != "server":
            print_table(("Scoring", "EMMA", "Peer", "Faster by"), scoring(rig.folder))
        print_machine()


if __name__ == "__main__":
    main()
