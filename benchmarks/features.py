"""Each feature at a usual size and at ten times that: `python -m benchmarks.features [PART]...`.

Pages, the API and commands run in this process, so start-up is left out, except in `emma restore`.
Times are processor times, with those of child processes. Each size gets a new installation.
"""

import json
import logging
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from resource import RUSAGE_CHILDREN, getrusage

import click
import numpy as np
from celery import current_app
from click.testing import CliRunner
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from apps.commands import main as commands
from benchmarks.caller import uncached
from benchmarks.fill import fill
from benchmarks.rig import EMMA
from benchmarks.timing import duration, installation, print_machine, print_table, run
from emma import Holdout, Policy

SCORER = """
def score(labels, predictions):
    return abs(labels - predictions)

score.answer, score.higher_is_better = "number", False
"""


def cost(work):
    """Return the seconds of processor time and the number of SQL statements."""
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    def clock():
        return time.process_time() + sum(getrusage(RUSAGE_CHILDREN)[:2])

    with connection.execute_wrapper(note):
        start = clock()
        work()
        return clock() - start, len(statements)


def least(work, repeats=5):
    return min(cost(work) for _ in range(repeats))


def emma(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def page(client, address):
    def read():
        assert client.get(uncached(address)).status_code == 200, address

    return least(read)


def post(client, address, **fields):
    response = client.post(address, fields)
    assert response.status_code < 400, response.content
    return response


def saved(rig, name, content):
    (path := rig.folder / name).write_bytes(content)
    return path


def challenge(rig, scale):
    """120 teams, of which 12 have sent a file"""
    # These need Django set up.
    from apps.accounts.outbox import send_due
    from apps.benchmarks.services.entrants import enter
    from apps.scoring.worker import work
    from tests import world

    operator = world.person()
    release, base = (
        world.opened(operator=operator, terms={"shares_entries": True}),
        "/benchmarks/pets/",
    )
    users = [world.person(team=f"Team {n}", admitted=False) for n in range(120 * scale)]
    teams = [enter(user, release.benchmark) for user in users]
    for user in users[::10]:
        world.submit(user, release, world.predictions(user.pk))
    browser, api, queue = (
        world.browser_of(operator),
        world.api(operator),
        f"{base}manage/admission/",
    )
    yield "Admission queue, page", page(browser, queue)
    yield "Admission queue, API", page(api, f"/api/v1{base}admissions/")
    yield "An operator's home page", page(browser, "/")
    half = len(teams) // 2
    names = "\n".join(user.username for user in users[:half])
    listing = partial(post, browser, queue, action="list", text=names)
    yield "A class list that admits half, page", cost(listing)
    assert sum(team.is_admitted for team in release.benchmark.entrants.all()) == half
    yield "Admitting the rest, `emma admit`", cost(partial(emma, "admit", "pets", "--all"))
    yield "Ranking their best attempts", cost(work)
    yield "Sending each team its email", cost(send_due)
    yield "A submitter's home page", page(world.browser_of(users[0]), "/")
    yield "An announcement, page", cost(partial(post, browser, f"{base}announcements/", title="Hi"))
    labels = saved(rig, "corrected.csv", world.corrected_file())
    correct = "correct", "pets", "--labels", labels, "--reason", "Mislabelled"
    yield "`emma correct`", cost(partial(emma, *correct))
    yield "`emma close`", cost(partial(emma, "close", "pets"))
    for name in "results.csv", "results.tex", "roster.csv", "entries.zip":
        yield f"`{name}`, API", page(api, f"/api/v1{base}releases/1/exports/{name}")
    emma("late-scoring", "pets", "on")
    late = scored(world.api(users[0]), "pets", lambda n: world.predictions(-n), late="true")
    yield "Scoring after close, API", late
    backup = rig.folder / "backup"
    yield "`emma backup`", cost(partial(emma, "backup", backup))
    elsewhere = os.environ | {"EMMA_HOME": str(rig.folder / "restored"), "DATABASE_URL": ""}
    yield "`emma restore`", (cost(partial(run, [*EMMA, "restore", backup], elsewhere))[0], 0)
    for key in "log", "vault":
        yield f"`emma replace-key {key}`", cost(partial(emma, "replace-key", key))


def scored(client, slug, make, **fields):
    """The cost from upload to score. `make` returns another file for each seed."""
    from apps.scoring.worker import work
    from tests import world

    files = [make(seed) for seed in (1, 2, 3)]

    def send():
        accepted = world.upload(client, slug, files.pop(), **fields).json()
        assert "id" in accepted, accepted
        work()
        attempt = client.get(f"/api/v1/submissions/{accepted['id']}/").json()
        assert attempt["status"] == "scored", attempt

    return least(send, len(files))


def reading(rig, scale):
    """120 teams on the board, 100 earlier looks, or a `Holdout` of 10,000 rows"""
    from tests.holdouts import Holdout as Hosted
    from tests.world import browser_of

    fill("board", 120 * scale, attempts=1)
    yield "The board, uncached", page(Client(), "/benchmarks/board/")
    yield "Comparing two teams", page(Client(), "/benchmarks/board/releases/1/compare/")
    yield "A guide", page(Client(), "/docs/organiser/")
    hosted = Hosted()
    lead = browser_of(hosted.lead)
    looks = "".join(f"2024-03-04,Model {n},0.{700 + n % 99}\n" for n in range(100 * scale))

    def bring():
        sheet = SimpleUploadedFile("looks.csv", f"Date,Model,Score\n{looks}".encode())
        preview = post(lead, hosted.url("holdout_import"), file=sheet).text
        packed = preview.partition('name="looks" value="')[2].partition('"')[0]
        post(lead, hosted.url("holdout_confirm"), looks=packed)

    yield "Importing earlier looks, page", cost(bring)
    assert hosted.release.earlier_looks.count() == 100 * scale
    yield "The hold-out's page after that", page(lead, hosted.url())
    rng, path = np.random.default_rng(0), rig.folder / "holdout"
    truth = rng.integers(2, size=10_000 * scale)

    def look():
        holdout = Holdout(truth, policy=Policy(None, None), path=path)
        holdout.submit(truth ^ (rng.random(len(truth)) > 0.75))

    yield "Opening `Holdout(path=...)` for its 10th look", [cost(look) for _ in range(10)][-1]


def answers(rows, seed):
    """A file for each kind of benchmark, with the options that seal it. Seed 0 gives the labels."""
    rng, column = np.random.default_rng(seed), "prediction" if seed else "label"
    truth = np.random.default_rng(0).integers(50, size=(rows, 20))
    values = np.where(rng.random(truth.shape) < 0.3 * bool(seed), truth[::-1] ^ seed, truth)
    values = list(enumerate(values.tolist()))

    def table(header, cells):
        return f"id,{header}\n" + "".join(f"{i},{cells(row)}\n" for i, row in values)

    def boxes():
        box = {"score": 0.5} if seed else {"area": 900, "iscrowd": 0}
        found = [
            {"id": 3 * i + k, "image_id": i, "category_id": k, "bbox": [*row[k::10], 30, 30]} | box
            for i, row in values
            for k in range(3)
        ]
        images, kinds = [{"id": i} for i, _ in values], [{"id": k, "name": k} for k in range(3)]
        return json.dumps(
            found if seed else {"images": images, "categories": kinds, "annotations": found}
        )

    def spans():
        tags = "O", "O", "O", "B-PER", "B-LOC"
        return "\n".join("".join(f"w{i}\t{tags[v % 5]}\n" for v in row) for i, row in values)

    def ranking():
        line = "{0} Q0 d{1} {2} -{2} run\n" if seed else "{0} 0 d{1} 1\n"
        kept = ((i, dict.fromkeys(row if seed else row[:3])) for i, row in values)
        return "".join(line.format(i, v, at) for i, row in kept for at, v in enumerate(row, 1))

    def records():
        return "".join(json.dumps({"id": i, column: row[0] % 5}) + "\n" for i, row in values)

    text = partial(table, column, lambda row: " ".join(f"w{v}" for v in row))
    number = partial(table, column, lambda row: row[0] / 7)
    weighted = partial(table, "label,weight", lambda row: f"{row[0] / 7},{row[1] + 1}")
    days = ",".join(f"day_{n}" for n in range(20))
    wide = partial(table, days, lambda row: ",".join(map(str, row)))
    return {
        "Text, BLEU": (text, "--metric bleu"),
        "Spans": (spans, "--metric span_f1"),
        "Rankings": (ranking, "--metric ndcg@10"),
        "Boxes": (boxes, "--metric coco_ap"),
        "Weighted rows": (number if seed else weighted, "--metric rmse --weight weight"),
        "20 columns": (wide, "--metric rmse --label-column day_*"),
        "Your own scorer, less its time in the sandbox": (number, "--scorer {}"),
        "JSON Lines": (records, "--metric accuracy"),
    }


def uploads(rig, scale):
    """1,000 rows, from upload to score through the API"""
    from tests import world

    client, scorer = world.api(world.person(team="Team")), saved(rig, "own.py", SCORER.encode())
    files = [answers(1000 * scale, seed) for seed in range(4)]
    for number, (kind, (labels, options)) in enumerate(files[0].items()):
        slug, path = f"kind-{number}", saved(rig, "labels", labels().encode())
        emma("create", slug, "--labels", path, "--open", *options.format(scorer).split())
        yield kind, scored(client, slug, lambda seed, kind=kind: files[seed][kind][0]().encode())
    rows = "".join(f"practice-{n},{n % 5}\n" for n in range(1000 * scale))
    emma("add-practice", slug, "--labels", saved(rig, "practice.csv", f"id,label\n{rows}".encode()))
    file = f"id,prediction\n{rows}".encode()

    def practise():
        assert world.upload(client, slug, file, "practice").status_code == 200

    yield "Scoring on a practice set", least(practise)


PARTS = {part.__name__: part for part in (challenge, reading, uploads)}


def measure(part, scale):
    with ExitStack() as stack:
        rig = installation(stack)
        logging.disable(logging.WARNING)
        settings.EMMA_SENDS_EMAIL = True
        settings.STATIC_ROOT.mkdir(parents=True, exist_ok=True)
        plain = "django.contrib.staticfiles.storage.StaticFilesStorage"
        settings.STORAGES["staticfiles"]["BACKEND"] = plain
        os.environ["EMMA_BACKUP_PASSPHRASE"] = "for this measurement only"
        settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
        settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
        settings.ALLOWED_HOSTS.append("testserver")
        # As on a server, jobs and emails wait for a worker.
        current_app.conf.update(CELERY_TASK_ALWAYS_EAGER=False)
        return dict(PARTS[part](rig, scale))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
        for part in parts or PARTS:
            usual, large = process.map(measure, [part, part], [1, 10])
            rows = (
                (name, duration(took), duration(large[name][0]), count or "", large[name][1] or "")
                for name, (took, count) in usual.items()
            )
            print_table((PARTS[part].__doc__, "Usual", "Ten times", "SQL", "Ten times"), rows)
    print_machine()


if __name__ == "__main__":
    main()
