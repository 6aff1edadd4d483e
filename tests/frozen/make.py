"""Makes this release's samples: `python -m tests.frozen.make`.

Once a release is out, its samples are never made again. Raise NUMBER and add new ones beside them.
"""

import json
import lzma
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

from django.db import connection

from apps.operations.backup.saving import save
from tests.frozen.use import start, state, steward_in_process

NUMBER = 1
HERE = Path(__file__).parent


def fill(steward_home):
    """An open release and a closed one under operator custody, and one under a co-steward's."""
    # These need Django set up.
    from apps.accounts.services import issue_token
    from tests import world
    from tests.steward.conftest import Pair
    from tests.two_factor import give_authenticator

    pair = Pair(steward_home)
    pair.token = issue_token(pair.user, "worker", days=36_500)
    pair.open()
    ada, bob = world.person("ada", team="Ada’s"), world.person("bob", team="Bob's")
    pair.score(ada, 0)
    for slug in "open", "closed":
        release = world.opened(slug, operator=pair.operator)
        for seed, user in enumerate([ada, bob, ada]):
            world.submit(user, release, world.predictions(seed), note="Größer")
    world.close(release)
    give_authenticator(pair.user)


def main(scratch):
    home, steward_home = scratch / "home", scratch / "steward"
    for name in list(os.environ):  # a sample must hold no real installation's keys or data
        if name.startswith(("EMMA_", "EMAIL_", "DATABASE_URL", "REDIS_URL", "SECRET_KEY")):
            del os.environ[name]
    os.environ["EMMA_HOME"] = str(home)
    start()
    with steward_in_process():
        fill(steward_home)
    (HERE / f"state-{NUMBER}.json").write_text(json.dumps(state(), indent=1) + "\n")
    save(scratch / "backup", lambda stage: None)
    with lzma.open(HERE / f"backup-{NUMBER}.tar.xz", "wb") as packed:
        packed.write((scratch / "backup").read_bytes())
    connection.close()
    for name, folder in ("home", home), ("steward", steward_home):
        shutil.rmtree(folder / "cache", ignore_errors=True)
        with tarfile.open(HERE / f"{name}-{NUMBER}.tar.xz", "w:xz") as tar:
            tar.add(folder, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
