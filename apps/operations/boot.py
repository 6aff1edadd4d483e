"""Gets an installation ready for any command that needs the database."""

import gc
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from emma.errors import BadInput
from emma.home import locked

_MIGRATION_LOCK = int.from_bytes(b"EMMA")


def ready() -> None:
    """Set Django up, and migrate if there is anything to migrate."""
    set_up()
    with alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
    check_keys()


def set_up() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
    try:
        if not apps.ready:
            with loading():
                django.setup()
    except (ImproperlyConfigured, OSError) as error:
        raise BadInput(f"EMMA cannot start with these settings. {error}") from error


@contextmanager
def loading() -> Iterator[None]:
    """Keep imported modules out of garbage collection, which takes 100 ms to go through them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def alone() -> Iterator[None]:
    """Connect, and keep every other process from migrating or restoring meanwhile."""
    with locked("migrate"):
        _connect()
        with _alone_among_hosts():
            yield


def _connect() -> None:
    if connection.vendor == "sqlite":
        file = Path(connection.settings_dict["NAME"])
        # Closing any handle on a file drops this process's locks on it, so never touch it twice.
        if not file.exists():
            file.touch(mode=0o600)  # SQLite gives its journal the same mode
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise BadInput(f"The database cannot be opened. {error}") from error


@contextmanager
def _alone_among_hosts() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def check_keys() -> None:
    """Refuse keys that this database was not made with: no other host could read their work."""
    from apps.operations.models import KeyFingerprint  # needs Django set up

    for setting in ("EMMA_LOG_KEY", "EMMA_VAULT_KEY"):
        digest = hashlib.sha256(b"fingerprint" + getattr(settings, setting)).hexdigest()
        stored, _ = KeyFingerprint.objects.get_or_create(
            setting=setting, defaults={"digest": digest}
        )
        if stored.digest != digest:
            raise BadInput(
                f"This database was made with another {setting}. Set that variable, or put the "
                f"original keys back in {settings.EMMA_HOME / 'keys'}."
            )
