"""Makes a backup while the server runs.

A file is stored before the row that names it. So the tables are read first, as of one moment, and
the files after: each that those rows need is there by then.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO

from django.apps.registry import Apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from apps.audit.keys import LOG_KEYS, VAULT_KEYS, as_text
from apps.operations import boot
from apps.operations.backup import container, tables
from apps.operations.snapshot import snapshot
from apps.submissions.integrity import uploads_named
from emma.disk import PARTIAL, replacing
from emma.errors import BadInput
from emma.home import home, locked


@dataclass(frozen=True)
class Saved:
    files: int
    missing: list[str]  # named by the database, and not in storage or damaged there


def require_installation() -> None:
    if not (os.environ.get("DATABASE_URL") or (home() / "emma.sqlite3").exists()):
        raise _nothing_here()


def _nothing_here() -> BadInput:
    return BadInput(f"There is no installation in {home()}. Set EMMA_HOME.")


def save(path: Path, passphrase: str, advance: Callable[[str], object]) -> Saved:
    """Write a backup. This never migrates, so a new version can back up an old version's data."""
    require_installation()
    boot.set_up()
    with boot.alone():
        if not tables.applied_migrations():
            raise _nothing_here()
        boot.check_keys()
    # With the lock, no file is encrypted under a key that the manifest lacks.
    with locked("replacing-keys"), replacing(path) as file:
        saved = _write(file, passphrase, advance)
        if saved.missing:  # an operator may have replaced or removed a download meanwhile
            file.seek(0)
            file.truncate()
            saved = _write(file, passphrase, advance)
        if saved.missing and not saved.files:
            raise BadInput(
                "The storage is empty, though the database has releases. "
                "Give this command the server's EMMA_HOME and EMMA_S3_BUCKET."
            )
    return saved


def current_keys() -> container.Keys:
    return container.Keys(settings.SECRET_KEY, as_text(LOG_KEYS.all()), as_text(VAULT_KEYS.all()))


def _write(file: IO[bytes], passphrase: str, advance: Callable[[str], object]) -> Saved:
    with snapshot():
        migrations = tables.applied_migrations()
        schema = tables.models_at(migrations)
        about = version("emma"), timezone.now(), migrations, current_keys()
        writer = container.Writer(
            file, container.Manifest("emma-backup", container.VERSION, *about), passphrase
        )
        for name, batch in tables.batches(schema):
            writer.add_bytes(container.TABLES + name, batch)
            advance("Tables")
        expected = dict(_release_files(schema))
        uploads = dict(uploads_named(schema))
    count = 0
    for name in stored_names(""):
        try:
            stored = default_storage.open(name)
        except FileNotFoundError:
            continue  # a refused upload's, removed since the listing
        with stored:
            size = stored.seek(0, os.SEEK_END)  # of what was opened, even if since replaced
            stored.seek(0)
            writer.add(container.FILES + name, size, stored)
            stored.seek(0)
            if name in uploads and uploads[name].matches(name, stored):
                del uploads[name]
        if expected.get(name) in (None, size):
            expected.pop(name, None)
        count += 1
        advance("Files")
    writer.finish()
    return Saved(count, sorted([*expected, *uploads]))


def _release_files(schema: Apps) -> Iterator[tuple[str, int | None]]:
    """Each release's vault and downloads, with the size where the database has it."""
    releases = schema.get_model("benchmarks", "Release").objects
    for uid, custody, stage, files in releases.values_list("uid", "custody", "stage", "files"):
        if custody == "operator" and stage != "draft":
            yield f"custody/{uid}/vault", None
        yield from ((f"public/{uid}/{name}", size) for name, size in files.items())


def stored_names(folder: str) -> Iterator[str]:
    try:
        folders, names = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (folder + name for name in sorted(names) if not name.startswith(PARTIAL))
    for name in sorted(folders):
        yield from stored_names(f"{folder}{name}/")
