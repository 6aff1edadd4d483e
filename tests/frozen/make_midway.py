"""Made the `midway` samples: an installation of release 0.1.0, stopped during a challenge.

It ran in a checkout of that release, as `python make_midway.py FOLDER`, and is never run again.
Two benchmarks, one for each kind of custody, have the same four teams with the same history.
"""

import lzma
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

from django.db import connection

from tests.frozen.make import save
from tests.frozen.use import start, steward_in_process


def fill(steward_home):
    # These need Django set up.
    from apps.accounts.services import issue_token
    from apps.submissions.services import choose_final, promote
    from tests import world
    from tests.steward.conftest import Pair

    pair = Pair(steward_home)
    pair.token = issue_token(pair.user, "worker", days=36_500)
    pair.open()
    releases = pair.release, world.opened("open", operator=pair.operator)
    users = {name: world.person(name, team=name) for name in ("idle", "picker", "keen", "late")}

    def send(name, accuracy):
        file = world.predictions(f"{name} {accuracy}", accuracy)
        return [world.submit(users[name], each, file, score=False) for each in releases]

    def ask(action, attempts):
        for attempt in attempts:
            assert action(attempt, attempt.sender) is None

    send("idle", 0.7), send("idle", 0.95), send("picker", 0.9), send("keen", 0.55)
    picked, ranked, waiting = send("picker", 0.6), send("keen", 0.7), send("keen", 0.9)
    world.work(), pair.work()
    ask(choose_final, picked), ask(promote, ranked)
    world.work(), pair.work()
    # No custodian has seen these yet: a promotion, a team's first attempt, and a later attempt.
    ask(promote, waiting), send("late", 0.65), send("picker", 0.8)


def main(scratch, folder):
    home, steward_home = scratch / "home", scratch / "steward"
    os.environ["EMMA_HOME"] = str(home)
    start()
    with steward_in_process(), mock.patch("apps.submissions.queue.wake"):
        fill(steward_home)
    save(scratch / "backup", lambda stage: None)
    (folder / "backup-midway.tar.xz").write_bytes(lzma.compress((scratch / "backup").read_bytes()))
    connection.close()
    for name, made in ("home", home), ("steward", steward_home):
        shutil.rmtree(made / "cache", ignore_errors=True)
        with tarfile.open(folder / f"{name}-midway.tar.xz", "w:xz") as tar:
            tar.add(made, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]))
