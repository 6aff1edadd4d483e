"""The people on the server's side, in a process of its home. Reads `function slug` lines."""

import json
import sys

from django.conf import settings

from apps.operations import boot

boot.ready()

from apps.accounts.services import issue_token  # noqa: E402
from apps.benchmarks.models import Benchmark, Custody  # noqa: E402
from apps.benchmarks.services import creation, releases  # noqa: E402
from apps.stewardship import closing, rotation  # noqa: E402
from tests import world  # noqa: E402

settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # for speed
people = {}


def latest(slug):
    return Benchmark.objects.get(slug=slug).releases.latest("number")


def create(slug):
    """Gives each person's API token."""
    for role, team in [("operator", f"{slug} house"), ("steward", None), ("guest", slug)]:
        people[role] = world.person(f"{slug}-{role}", team=team)
    benchmark = Benchmark(slug=slug, title=slug, per_day=5, budget=100)
    creation.draft_benchmark(
        benchmark, Custody.STEWARD, None, people["operator"], people["steward"]
    )
    return {role: issue_token(user, "test") for role, user in people.items()}


def register_and_approve(slug):
    record = world.register(people["operator"], latest(slug), architecture="A small network")
    world.approve(record, people["steward"])
    return str(record.uid)


def unseal(slug):
    releases.open_release(latest(slug))


def close(slug):
    closing.close_release(latest(slug))


def rotate(slug):
    rotation.rotate(latest(slug).benchmark)


def stage(slug):
    return latest(slug).stage


answers, sys.stdout = sys.stdout, sys.stderr  # with no mail server, mail is printed
for line in sys.stdin:
    name, slug = line.split()
    print(json.dumps(globals()[name](slug)), file=answers, flush=True)
