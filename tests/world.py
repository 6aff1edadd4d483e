"""Small benchmarks, teams and uploads for tests, made through the real services."""

import itertools
import zlib

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from rest_framework.test import APIClient

from apps.accounts.models import User
from apps.accounts.services import create_team, issue_token
from apps.audit.selectors import all_entries
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.releases import open_release
from apps.preregistration import services as preregistration
from apps.preregistration.models import PreRegistration
from apps.scoring.worker import work
from apps.stewardship.closing import close_release
from apps.submissions.server import Accepted, ScoringServer
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.ledger.replay import LogState
from emma.terms import Terms

ROWS = 800
CLASSES = np.array(["cat", "dog"])
TRUTH = np.random.default_rng(0).integers(0, 2, ROWS)
_numbers = itertools.count()


def as_csv(column, codes):
    lines = (f"row-{i},{name}\n" for i, name in enumerate(CLASSES[codes]))
    return f"id,{column}\n{''.join(lines)}".encode()


def labels_file():
    return as_csv("label", TRUTH)


def corrected_truth(changed=120):
    return TRUTH ^ (np.arange(ROWS) < changed)


def corrected_file(changed=120, dropped=0):
    """The labelled file with its first rows changed and its last rows dropped."""
    return as_csv("label", corrected_truth(changed)[: ROWS - dropped])


def guesses(seed, accuracy=0.75):
    rng = np.random.default_rng([1, zlib.crc32(str(seed).encode())])
    return TRUTH ^ (rng.random(ROWS) > accuracy)


def predictions(seed, accuracy=0.75):
    return as_csv("prediction", guesses(seed, accuracy))


def person(name=None, team=None, *, admitted=True, **fields):
    """Their team is admitted wherever it enters, as one from `emma team add` is, unless told."""
    name = name or f"user-{next(_numbers)}"
    user = User.objects.create_user(name, f"{name}@example.org", "a long password", **fields)
    if team:
        create_team(team, user, made_by_host=admitted)
    return user


def sealed(slug="pets", *, labels=None, metric="accuracy", terms=None, **fields):
    """A sealed release. `terms` are keywords of Terms; `fields` are the Benchmark's, or roles."""
    dataset = read_labels(labels or labels_file(), LabelPlan((TaskPlan(None, metric),)))
    roles = {role: fields.pop(role, None) for role in ("operator", "steward")}
    fields = {"title": slug.title(), "per_day": 5, "budget": 100} | fields
    benchmark = Benchmark(slug=slug, **fields)
    return create_benchmark(benchmark, dataset, Terms(dataset.spec, **(terms or {})), **roles)


def opened(slug="pets", **options):
    return open_release(sealed(slug, **options))


def fresh(release):
    return Release.objects.select_related("benchmark").get(pk=release.pk)


def submit(user, release, file, *, score=True, **fields):
    """The Attempt after scoring, or the Refusal at the door."""
    release = fresh(release)
    outcome = ScoringServer(release).submit(enter(user, release.benchmark), file, fields, user)
    if not isinstance(outcome, Accepted):
        return outcome
    if score:
        work()
    return release.attempts.get(pk=outcome.attempt.pk)


def register(user, release, **content):
    content = {"model_name": "Net", "architecture": "Two layers", "training": "SGD"} | content
    entrant = enter(user, release.benchmark)
    return preregistration.register(PreRegistration(**content), release, entrant, user)


def approve(record, steward):
    return preregistration.decide(
        record, steward=steward, seen_hash=record.content_hash, approve=True
    )


def close(release):
    close_release(release)
    work()
    return fresh(release)


def api(user=None):
    client = APIClient()
    if user:
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {issue_token(user, 'test')}")
    return client


def upload(client, slug, file, to="submissions", **fields):
    data = {"file": SimpleUploadedFile("predictions.csv", file), **fields}
    return client.post(f"/api/v1/benchmarks/{slug}/{to}/", data)


def replay(benchmark):
    """The log as an outsider replays it. Raises if any entry breaks a rule."""
    state = LogState()
    benchmark.log.refresh_from_db()
    for entry in all_entries(benchmark.log):
        state.feed(entry)
    return state


def probe(seed):
    """`predictions(seed)` with one row changed, which the query audit refuses after them."""
    nudged = guesses(seed)
    nudged[0] ^= 1
    return as_csv("prediction", nudged)


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def radio(slug="radio", *, rows=400, track="predictions", **roles):
    """A sealed release of generated scenes."""
    from emma.custody.vault import Generated
    from emma.scenes import get_generator
    from emma.terms import Track

    benchmark = Benchmark(slug=slug, title=slug.title(), per_day=5, budget=100)
    terms = Terms(get_generator("radio").spec, track=Track(track))
    return create_benchmark(benchmark, Generated("radio", rows), terms, **roles)


def radio_network(seed=0):
    """A linear model of the radio scenes, trained just enough to beat a constant."""
    from emma.scenes import get_generator
    from emma.scenes.baselines import Recipe, train

    return train(Recipe((), 60, 0.02, seed=seed), get_generator("radio").public("train", 500))
