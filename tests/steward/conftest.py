"""A steward's real worker and journal, against the real API called in this process."""

from datetime import timedelta
from functools import partial

import httpx
import pytest
from click.testing import CliRunner
from django.test import Client
from django.utils import timezone

from apps.accounts.services import issue_token
from apps.benchmarks.models import Benchmark, Custody
from apps.benchmarks.services.creation import draft_benchmark
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.writing import record, writing
from apps.commands import main
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.steward import actions, remote
from emma.steward.review import review
from emma.steward.status import overview
from emma.steward.steward import Steward
from emma.steward.worker import Worker
from emma.terms import Terms
from tests import world

URL = "http://127.0.0.1:8000"


class Pair:
    """A server and its co-steward. `meddle(request, forward)` stands between them."""

    def __init__(self, home):
        self.home, self.ahead = home, timedelta()
        self.meddle = lambda request, forward: forward(request)
        self.user, self.operator = world.person("steward"), world.person("operator", team="House")
        self.token = issue_token(self.user, "worker")

    def draft(self, **fields):
        fields = {"per_day": 5, "budget": 100} | fields
        self.benchmark = Benchmark(slug="pets", title="Pets", **fields)
        draft_benchmark(self.benchmark, Custody.STEWARD, operator=self.operator, steward=self.user)

    def seal(self, teams=None, terms=None, **fields):
        self.draft(**fields)
        actions.init(self.home, URL, "pets", self.token, teams=teams)
        dataset = read_labels(world.labels_file(), LabelPlan((TaskPlan(None, "accuracy"),)))
        self.do(actions.seal, dataset, Terms(dataset.spec, **(terms or {})))

    def open(self, **options):
        self.seal(**options)
        open_release(self.release)
        self.work()

    @property
    def release(self):
        return self.benchmark.releases.select_related("benchmark").latest("number")

    def do(self, action, *arguments, **options):
        """Each call starts from the journal on disk, as a new process would."""
        with Steward(self.home, lambda: timezone.now() + self.ahead) as steward:
            return action(steward, *arguments, **options)

    def work(self):
        self.do(lambda steward: Worker(steward).catch_up())

    def matters(self):
        return self.do(review)

    def status(self):
        return self.do(overview)

    def answer_all(self, confirm):
        self.do(actions.decide, [each.entry for each in self.matters()], confirm=confirm)
        self.work()

    def send(self, user, seed, **fields):
        return world.submit(user, self.release, world.predictions(seed), score=False, **fields)

    def score(self, user, seed, **fields):
        attempt = self.send(user, seed, **fields)
        self.work()
        attempt.refresh_from_db()
        return attempt

    def log(self, event, by=None):
        """The operator writes an entry by hand."""
        with writing(self.benchmark) as log:
            return record(log, event, by)

    def emma(self, *arguments, **options):
        arguments = ["steward", "--home", str(self.home), *map(str, arguments)]
        environment = {"EMMA_TOKEN": self.token, "DJANGO_SETTINGS_MODULE": None}
        environment |= options.pop("env", {})
        return CliRunner().invoke(
            main, arguments, env=environment, catch_exceptions=False, **options
        )


_client = Client()  # one, since each loads the middleware anew


def _forward(request):
    reply = _client.generic(
        request.method,
        request.url.raw_path.decode(),
        request.content,
        content_type=request.headers.get("Content-Type", ""),
        headers={"Authorization": request.headers.get("Authorization", "")},
    )
    return httpx.Response(reply.status_code, headers=dict(reply.headers), content=reply.getvalue())


@pytest.fixture
def pair(db, tmp_path, monkeypatch):
    pair = Pair(tmp_path / "steward")
    transport = httpx.MockTransport(lambda request: pair.meddle(request, _forward))
    monkeypatch.setattr(remote.httpx, "Client", partial(httpx.Client, transport=transport))
    return pair


@pytest.fixture
def ada(db):
    return world.person("ada", team="Ada's")


@pytest.fixture
def bob(db):
    return world.person("bob", team="Bob's")


@pytest.fixture
def travel(monkeypatch):
    """Moves the clock of the server and of the steward alike."""

    def move(**by):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + timedelta(**by))

    return move
