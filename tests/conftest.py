import gc
import itertools
import os
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from django.core.cache import caches
from django.db import connection
from hypothesis import HealthCheck, settings

from emma.secret import derive
from tests import databases
from tests.installations import Installation

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Real predictions and files, kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder ../shared is absent")
    return folder


@pytest.fixture(autouse=True, scope="session")
def _commands_use_the_real_settings():
    """A command started by a test must not inherit the suite's settings."""
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, tmp_path_factory):
    """Replaces pytest-django's fixture, which would run every migration in every process."""
    if databases.POSTGRESQL_URL:
        with databases.postgresql(migrated=True) as url:
            connection.settings_dict["NAME"] = urlsplit(url).path[1:]
            yield
    else:
        file = tmp_path_factory.mktemp("database") / "test.sqlite3"  # so that threads can race
        databases.copy_sqlite(file)
        connection.settings_dict["NAME"] = str(file)
        yield


@pytest.fixture(autouse=True)
def _empty_caches():
    for cache in caches.all():
        cache.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that CI runs again on PostgreSQL: not those of a browser or of real data."""
    for item in items:
        fixtures = set(item.fixturenames)
        uses_database = fixtures & {"db", "transactional_db"} or item.get_closest_marker(
            "django_db"
        )
        runs_once = "live_server" in fixtures or "shared" in fixtures
        if uses_database and not runs_once:
            item.add_marker("database")


def pytest_collection():
    gc.disable()


def pytest_collection_finish():
    """Keep the imported modules out of garbage collection, which would scan them over and over."""
    gc.freeze()
    gc.enable()


@pytest.fixture(autouse=True)
def _repeatable_splits(request, monkeypatch):
    """A test's releases get the same secrets on every run, so no unlucky split can fail it."""
    name, numbers = request.node.name.encode(), itertools.count()
    monkeypatch.setattr(
        "emma.custody.custodian.new_secret", lambda: derive(name, str(next(numbers)))
    )


@pytest.fixture
def install_metrics(tmp_path, monkeypatch):
    """Installs each function of a source as a plug-in metric, and forgets as a restart would."""
    from apps.benchmarks.custody import embedded
    from emma.metrics import installed_metric

    (package := tmp_path / "site" / "own_metrics").mkdir(parents=True)
    (info := package.with_name("own_metrics-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: own-metrics\nVersion: 1\n")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def restart():
        sys.modules.pop("own_metrics", None)
        installed_metric.cache_clear()
        embedded.cache_clear()

    def install(source, helper=""):
        (package / "__init__.py").write_bytes(source.encode())
        (package / "helper.py").write_text(helper)
        points = (f"{name} = own_metrics:{name}" for name in re.findall(r"def (\w+)", source))
        (info / "entry_points.txt").write_text("\n".join(["[emma.metrics]", *points]))
        restart()

    yield install
    restart()


@pytest.fixture
def needs_sandbox():
    """Skips only where bubblewrap is absent. One that is there and does not work fails the test."""
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")


@pytest.fixture
def runs_code(needs_sandbox, monkeypatch):
    """Lets a run on hidden inputs end at once, and not at a round time."""
    monkeypatch.setattr("emma.models.limits.time", SimpleNamespace(monotonic=float, sleep=id))


@pytest.fixture
def own_keys(settings, tmp_path):
    """Key files and a storage of the test's own, so that it may replace a key."""
    shutil.copytree(settings.EMMA_HOME / "keys", tmp_path / "own" / "keys")
    settings.EMMA_HOME = tmp_path / "own"
    folder = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "own" / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": folder}


@pytest.fixture
def installation(tmp_path):
    installation = Installation(tmp_path)
    yield installation
    installation.stop()


@pytest.fixture
def empty_postgresql():
    if not databases.POSTGRESQL_URL:
        pytest.skip("EMMA_TEST_DATABASE_URL is not set")
    with databases.postgresql(migrated=False) as url:
        yield url
