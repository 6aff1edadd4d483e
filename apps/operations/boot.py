"""Gets an installation ready for any command that needs the database."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from apps.audit.keys import LOG_KEYS, VAULT_KEYS
from emma.cli.group import loading
from emma.errors import BadInput
from emma.home import locked

_MIGRATION_LOCK = int.from_bytes(b"EMMA")


def ready() -> None:
    """Set Django up, and migrate if there is anything to migrate."""
    set_up()
    with alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if "emma_site_keyfingerprint" in connection.introspection.table_names():
                check_keys()  # a migration may encrypt, and must not do so under a wrong key
            call_command("migrate", verbosity=0, skip_checks=True)
            forget_old_rows()
    check_keys()


def forget_old_rows() -> None:
    """Empty SQLite's write-ahead log, which may hold rows as they were before being encrypted."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def set_up() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
    try:
        if not apps.ready:
            with loading():
                django.setup()
    except (ImproperlyConfigured, OSError) as error:
        raise BadInput(f"EMMA cannot start with these settings. {error}") from error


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
    """Raise `BadInput` unless the log and vault keys are those that this database was made with.

    Other hosts could not read what was written under different keys. A key may be added to a list.
    """
    from apps.operations.models import KeyFingerprint  # needs Django set up

    for kind in LOG_KEYS, VAULT_KEYS:
        keys = kind.all()
        digest, known = fingerprint(keys), KeyFingerprint.objects
        stored, _ = known.get_or_create(setting=kind.variable, defaults={"digest": digest})
        if stored.digest in (fingerprint(keys[:count]) for count in range(1, len(keys))):
            # This process will use the new key, so no other may start without it.
            known.filter(pk=stored.pk, digest=stored.digest).update(digest=digest)
        elif stored.digest != digest:
            raise BadInput(
                f"This database was made with another {kind.variable}. Set that variable, or put "
                f"the keys back in {kind.file.parent}. If the key was replaced, give the old one, "
                "a comma and the new one."
            )


def fingerprint(keys: list[bytes]) -> str:
    return hashlib.sha256(b"fingerprint" + b"".join(keys)).hexdigest()
