"""Opens the installation that the environment names, reports its state, and then scores on it.

`python -m tests.frozen.use [STEWARD_HOME]`. It runs as a process of its own.
"""

import json
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import httpx
from django.conf import settings

from apps.operations import boot


def steward_in_process():
    """The steward's requests go straight to this process's site, and never to a socket."""
    from tests.steward.conftest import _forward  # needs Django set up

    client = partial(httpx.Client, transport=httpx.MockTransport(_forward))
    return mock.patch("httpx.Client", client)


def state():
    """What must never change: boards, checkpoints, receipts, and the second factor's secret."""
    # These need Django set up.
    from allauth.mfa.models import Authenticator
    from allauth.mfa.utils import decrypt

    from apps.audit.selectors import checkpoint
    from apps.benchmarks.models import Benchmark
    from apps.submissions.models import Attempt
    from apps.submissions.proof import upload_receipt
    from tests import world

    found = {"totp": decrypt(Authenticator.objects.get().data["secret"])}
    for benchmark in Benchmark.objects.order_by("pk"):
        rows = world.api().get(f"/api/v1/benchmarks/{benchmark.slug}/leaderboard/").json()
        found[benchmark.slug] = {
            "board": [
                [row[key] for key in ("rank", "team", "score", "interval", "looks", "kind")]
                for row in rows["results"]
            ],
            "checkpoint": checkpoint(benchmark.log),
            "receipt": upload_receipt(
                Attempt.objects.filter(release=benchmark.current).latest("pk")
            ),
        }
    return found


def go_on(steward_home):
    """A near-copy is refused only if the attempts from before can still be read."""
    # These need Django set up.
    from apps.accounts.models import User
    from apps.benchmarks.models import Release
    from emma.steward.steward import Steward
    from emma.steward.worker import Worker
    from tests import world

    ada, outcomes = User.objects.get(username="ada"), {}
    for slug in ["open", "pets"] if steward_home else ["open"]:
        release = Release.objects.get(benchmark__slug=slug)
        files = world.predictions("perfect", accuracy=1), world.probe(0)
        sent = [world.submit(ada, release, file).pk for file in files]
        if slug == "pets":
            with steward_in_process(), Steward(steward_home) as steward:
                Worker(steward).catch_up()
        attempts = release.attempts.filter(pk__in=sent).order_by("pk")
        outcomes[slug] = list(attempts.values_list("status", "score"))
        world.replay(release.benchmark)
    return outcomes


def start():
    boot.ready()
    settings.ALLOWED_HOSTS += ["testserver"]


if __name__ == "__main__":
    start()
    report = {"state": state(), "then": go_on(Path(sys.argv[1]) if sys.argv[1:] else None)}
    print(json.dumps(report))
