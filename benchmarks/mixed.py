"""An honest team beside everything that could hold it up: `python -m benchmarks.mixed`.

It starts its own server and mail server on loopback. Quiet and loaded rounds take turns, so that
other work on the machine slows both. It needs Linux and bubblewrap, and exits 1 past a bound.
"""

import itertools
import json
import multiprocessing
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click
import httpx

from benchmarks.rig import wait_for
from benchmarks.stalls import stalled, still_served
from benchmarks.timing import installation
from tests.mail_server import mail_server

STALLS, FLOODERS, UPLOADS, MODEL_SECONDS = 200, 4, 9, 29
MOST_SLOWDOWN, MOST_MEMORY_MB, MOST_DISK_MB = 3, 750, 100
_API = "/api/v1/benchmarks"
_BUSY = f"while hidden and time.monotonic() < started + {MODEL_SECONDS}: pass"
_seeds = itertools.count()


def client(address, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False)


def new_team():
    from apps.accounts.services import add_team_with_token  # needs Django set up

    return add_team_with_token(f"Team {next(_seeds)}")[1]


def send(team, slug, name, content, **fields):
    answer = team.post(f"{_API}/{slug}/submissions/", files={"file": (name, content)}, data=fields)
    return f"/api/v1/submissions/{answer.raise_for_status().json()['id']}/"


def status(team, submission):
    return team.get(submission).raise_for_status().json()["status"]


def honest_uploads(address):
    """Yield the seconds from each of a new team's uploads to its score."""
    from tests import world

    with client(address, new_team()) as team:
        for _ in range(UPLOADS):
            file, started = world.predictions(next(_seeds)), time.perf_counter()
            submission = send(team, "pets", "predictions.csv", file)
            while (found := status(team, submission)) == "pending":
                time.sleep(0.01)
            assert found == "scored", found
            yield time.perf_counter() - started
            time.sleep(0.1)


def flood(address, token, on, refused):
    """Send bad files as fast as they are refused, whenever `on` is set."""

    def keep_sending():
        with client(address, token) as team:
            while on.wait():
                file = {"file": ("bad.csv", b"id,prediction\nnobody,cat\n")}
                if team.post(f"{_API}/pets/submissions/", files=file).is_client_error:
                    with refused.get_lock():
                        refused.value += 1

    for _ in range(FLOODERS - 1):
        threading.Thread(target=keep_sending, daemon=True).start()
    keep_sending()


@contextmanager
def slow_models(address):
    """Two teams' code keeps a processor busy each, from before the block until after it."""
    from apps.submissions.models import Job
    from tests import code_track

    with client(address, new_team()) as one, client(address, new_team()) as other:
        code = code_track.script(f"started = time.monotonic()\n{_BUSY}")
        runs = [(t, send(t, "code", "code.zip", code, skip_practice="true")) for t in (one, other)]
        running = Job.objects.filter(kind=Job.Kind.JUDGE, release__benchmark__slug="code", tries=1)
        wait_for("both models to start", lambda: running.count() == 2, 30)
        time.sleep(1)
        yield lambda: all(status(*run) == "pending" for run in runs)
        wait_for("the models", lambda: all(status(*run) != "pending" for run in runs), 60)
        assert [status(*run) for run in runs] == ["scored"] * 2


@contextmanager
def hanging(mailbox):
    from apps.accounts import outbox
    from apps.accounts.models import OutgoingEmail

    mailbox.hangs, greeted = True, mailbox.greetings
    text = outbox.cipher().encrypt(b"Subject\nText").decode()
    for _ in range(10):
        OutgoingEmail.objects.create(address="ada@example.org", encrypted=text)
    wait_for("the mail server to be asked", lambda: mailbox.greetings > greeted, 30)
    yield
    mailbox.hangs = False


def family(pid):
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield from family(child)


def usage(server, home):
    """MB of memory at each process's peak, and of disk in its home and unnamed files."""
    memory, disk = 0, 0
    for pid in family(server.process.pid):
        with suppress(OSError, IndexError):
            memory += int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
            for file in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    disk += file.stat().st_size * (file.stat().st_nlink == 0)
    disk += sum(file.stat().st_size for file in [*home.glob("emma.*"), *home.glob("files/**/*")])
    return round(memory * 1024 / 1e6), round(disk / 1e6)


def read_board(address, answers, done):
    with client(address) as reader:
        while not done.wait(0.25):
            started = time.perf_counter()
            try:
                code = reader.get("/benchmarks/pets/").status_code
            except httpx.HTTPError:
                code = 0
            answers.append((code, time.perf_counter() - started))


def start(stack):
    rig, mailbox = installation(stack), stack.enter_context(mail_server())
    from apps.benchmarks.services.releases import open_release
    from tests import code_track, world

    world.opened("pets", per_day=UPLOADS)
    open_release(code_track.sealed("code", seconds=4 * MODEL_SECONDS))
    del rig.environment["EMMA_WRITE_RATE"]  # the server has its defaults
    rig.environment["EMAIL_URL"] = f"smtp://127.0.0.1:{mailbox.port}"
    server = rig.web()
    server.wait_until_ready()
    return rig, server, mailbox


@click.command(help=__doc__)
@click.option("--rounds", default=2, show_default=True)
def main(rounds):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the children are stopped too
    processes = multiprocessing.get_context("spawn")
    flooding, refused, done = processes.Event(), processes.Value("i"), threading.Event()
    quiet, loaded, board, used, lasted = [], [], [], [], []
    with ExitStack() as stack:
        rig, server, mailbox = start(stack)
        address = rig.addresses[0]
        port = httpx.URL(address).port
        flooder = processes.Process(target=flood, args=(address, new_team(), flooding, refused))
        flooder.start()
        stack.callback(flooder.kill)
        list(honest_uploads(address))  # the first job loads the scoring code
        threading.Thread(target=read_board, args=(address, board, done), daemon=True).start()
        for _ in range(rounds):
            quiet += honest_uploads(address)
            with (
                stalled(port, STALLS) as clients,
                hanging(mailbox),
                slow_models(address) as running,
            ):
                flooding.set()
                time.sleep(0.5)
                loaded += honest_uploads(address)
                lasted.append((running(), still_served(port, clients) >= STALLS))
                used.append(usage(server, rig.home))
                flooding.clear()
            time.sleep(1)
        done.set()
    result = {
        "quiet_seconds": round(statistics.median(quiet), 3),
        "loaded_seconds": round(statistics.median(loaded), 3),
        "slowest_loaded_seconds": round(max(loaded), 3),
        "slowdown": round(statistics.median(loaded) / statistics.median(quiet), 2),
        "board_answers": Counter(code for code, _ in board),
        "slowest_board_seconds": round(max(seconds for _, seconds in board), 3),
        "refusals": refused.value,
        "memory_mb": max(memory for memory, _ in used),
        "disk_mb": max(disk for _, disk in used),
    }
    promises = {
        "the models lasted": all(models for models, _ in lasted),
        "the stalls lasted": all(stalls for _, stalls in lasted),
        "the flood was refused": refused.value > 0,
        "slowdown": result["slowdown"] <= MOST_SLOWDOWN,
        "the board answers": set(result["board_answers"]) == {200},
        "memory": result["memory_mb"] <= MOST_MEMORY_MB,
        "disk": result["disk_mb"] <= MOST_DISK_MB,
    }
    result["broken"] = [name for name, is_kept in promises.items() if not is_kept]
    click.echo(json.dumps(result, indent=2))
    sys.exit(bool(result["broken"]))


if __name__ == "__main__":
    main()
