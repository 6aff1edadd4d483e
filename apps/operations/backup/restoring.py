"""Restores a backup: all of it, or nothing.

The file is checked before anything is touched. The schema, rows, migrations and the check of every
log are then one transaction, which commits only once the files and keys are in place.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any

import msgspec
from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, ProgrammingError, connection, transaction

from apps.audit.keys import as_text
from apps.operations import boot
from apps.operations.backup import container, tables
from apps.operations.backup.encryption import BackupFile, Damaged
from apps.submissions.integrity import uploads_named
from emma.disk import replacing
from emma.errors import BadInput, Unverified
from emma.home import home, parse_keys
from emma.ledger.report import Pins, Verification
from emma.ledger.verifier import verify_export

_VARIABLES = {"secret": "SECRET_KEY", "log": "EMMA_LOG_KEY", "vault": "EMMA_VAULT_KEY"}
_NOT_ROWS = (
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
    RecursionError,
    zlib.error,
)
_BAD_ROWS = (DataError, IntegrityError, ProgrammingError, ValidationError)

Advance = Callable[[str], object]


def restore(backup: BackupFile, advance: Advance) -> tuple[container.Manifest, list[Verification]]:
    advance("Checking")
    manifest = container.check(backup)
    new_keys = _adopt(manifest.keys)
    with _cleared_on_failure() as undo:
        boot.set_up()
        with boot.alone():
            if connection.introspection.table_names():
                undo.pop_all()  # nothing here is this command's to clear
                raise _taken("The database is in use")
            # SQLite alters tables only with these checks off, and cannot switch in a transaction.
            with connection.constraint_checks_disabled(), transaction.atomic():
                reports = _load(backup, manifest, advance)
                _copy_files(backup, advance, undo)
                for file, key in new_keys.items():
                    undo.callback(file.unlink, missing_ok=True)
                    with replacing(file) as draft:
                        draft.write(key.encode())
                undo.pop_all()  # a commit that seems to fail may have happened
    return manifest, reports


def lost_uploads() -> list[str]:
    """The uploads that the restored database names, and that are missing or damaged."""
    return [name for name, expected in uploads_named(apps) if not expected.is_stored(name)]


def _taken(what: str) -> BadInput:
    return BadInput(
        f"{what}, and a restore overwrites nothing. "
        "Restore into a new EMMA_HOME, with an empty database."
    )


def _adopt(keys: container.Keys) -> dict[Path, str]:
    """Make this process use the backup's keys. Return the key files that are yet to be written."""
    new = {}
    for name, key in msgspec.structs.asdict(keys).items():
        variable, file = _VARIABLES[name], home() / "keys" / name
        if given := os.environ.get(variable):
            # Another secret only signs people out.
            if name != "secret" and not as_text(parse_keys(given)).startswith(key):
                raise BadInput(f"{variable} is not the backup's key. Unset it, and try again.")
            continue
        if not file.exists():
            new[file] = key
        elif file.read_text().strip() != key:
            raise _taken(f"{home()} holds another installation's keys")
        os.environ[variable] = key
    return new


@contextmanager
def _cleared_on_failure() -> Iterator[ExitStack]:
    before = set(home().glob("*"))

    def clear() -> None:
        if apps.ready:
            connection.close()
        for made in set(home().glob("*")) - before:
            if made.is_dir():
                for folder, _, _ in os.walk(made, topdown=False):
                    with suppress(OSError):
                        Path(folder).rmdir()
            elif made.match("emma.sqlite3*") or made.match("*.lock"):
                made.unlink()

    with ExitStack() as undo:
        if not (home() / "emma.sqlite3").exists():
            undo.callback(clear)
        yield undo


def _load(backup: BackupFile, manifest: container.Manifest, advance: Advance) -> list[Verification]:
    try:
        schema = tables.models_at(manifest.migrations)
        tables.migrate(manifest.migrations)
        for _, content in _under(backup, container.TABLES):
            tables.load(schema, content)
            advance("Tables")
        tables.finish_loading(schema)
        tables.migrate()
        boot.check_keys()
        return list(_verified_logs(advance))
    except (BadInput, Unverified):
        raise
    except (*_NOT_ROWS, *_BAD_ROWS) as error:
        raise Damaged(f"its tables do not fit together ({error})") from error


def _verified_logs(advance: Advance) -> Iterator[Verification]:
    """Verify each restored log and its boards, as `emma verify` would."""
    # These need Django set up.
    from apps.audit.selectors import export
    from apps.benchmarks.models import Benchmark
    from apps.leaderboard.selectors import exported_rows

    for benchmark in Benchmark.objects.select_related("log").order_by("pk"):
        advance("Logs")
        chunks = export(benchmark.log, lambda each=benchmark: exported_rows(each))  # type: ignore[misc]
        try:
            yield verify_export((line for chunk in chunks for line in chunk.splitlines()), Pins())
        except Unverified as error:
            raise Unverified(f"The log of {benchmark.slug} does not verify. {error}") from error


def _copy_files(backup: BackupFile, advance: Advance, undo: ExitStack) -> None:
    """Copy the files into storage. One that is there already must have the same content."""
    written = undo.enter_context(TemporaryFile("w+", encoding="utf-8", newline="\n"))  # noqa: SIM115

    @undo.callback
    def remove_written() -> None:
        written.seek(0)
        for line in written:
            default_storage.delete(line.removesuffix("\n"))

    for name, content in _under(backup, container.FILES):
        if not default_storage.exists(name):
            with SpooledTemporaryFile(2**24) as copy:  # a bucket's client may read it twice
                shutil.copyfileobj(content, copy)
                default_storage.save(name, File(copy))
            print(name, file=written)
        else:
            with default_storage.open(name) as there:
                if _digest(there.file) != _digest(content):
                    raise _taken(f"The storage holds another {name}")
        advance("Files")


def _digest(content: Any) -> bytes:
    return hashlib.file_digest(content, "sha256").digest()


def _under(backup: BackupFile, folder: str) -> Iterator[tuple[str, IO[bytes]]]:
    for member, content in container.members(backup):
        if member.name.startswith(folder):
            yield member.name.removeprefix(folder), content
