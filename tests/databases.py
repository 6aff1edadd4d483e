"""Migrated databases for tests, copied from a template that is kept until a migration changes."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psycopg
from django.apps import apps

POSTGRESQL_URL = os.environ.get("EMMA_TEST_DATABASE_URL")
_ROOT = Path(__file__).parents[1]
_TEMPLATES = _ROOT / ".pytest_cache" / "databases"


def copy_sqlite(file):
    """Write a migrated SQLite database, with no rows of EMMA's, to `file`."""
    template = _TEMPLATES / f"{_migrations_digest()}.sqlite3"
    with _one_process_at_a_time():
        if not template.exists():
            with TemporaryDirectory(dir=_TEMPLATES) as folder:
                _migrate(f"sqlite:///{folder}/draft")
                Path(folder, "draft").replace(template)
    shutil.copyfile(template, file)


@contextmanager
def postgresql(*, migrated):
    """Yields the URL of a new database on the server at `EMMA_TEST_DATABASE_URL`."""
    name = f"emma_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRESQL_URL, autocommit=True) as admin:
        template = _postgresql_template(admin) if migrated else "template1"
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield _url_of(name)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _postgresql_template(admin):
    name = f"emma_template_{_migrations_digest(str(_ROOT))}"
    with _one_process_at_a_time():
        if not admin.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            admin.execute(f"DROP DATABASE IF EXISTS {name}_draft")
            admin.execute(f"CREATE DATABASE {name}_draft")
            _migrate(_url_of(f"{name}_draft"))
            admin.execute(f"ALTER DATABASE {name}_draft RENAME TO {name}")
    return name


def _url_of(name):
    return urlsplit(POSTGRESQL_URL)._replace(path=f"/{name}").geturl()


@cache
def _migrations_digest(prefix=""):
    digest = hashlib.sha256(prefix.encode())
    for app in apps.get_app_configs():
        for file in sorted(Path(app.path).glob("migrations/*.py")):
            digest.update(f"{app.label}/{file.name}".encode() + file.read_bytes())
    return digest.hexdigest()[:16]


def _migrate(url):
    command = [sys.executable, "-m", "django", "migrate", "--settings=emma_site.settings"]
    environment = os.environ | {"DATABASE_URL": url}
    subprocess.run([*command, "--skip-checks", "-v0"], cwd=_ROOT, env=environment, check=True)


@contextmanager
def _one_process_at_a_time():
    _TEMPLATES.mkdir(parents=True, exist_ok=True)
    with (_TEMPLATES / "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
