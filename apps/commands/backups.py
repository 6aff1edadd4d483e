"""`emma backup`, `restore`, `replace-key` and `archive`: commands on the stored data in bulk."""

import os
import sys
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.console import Console

from apps.audit.keys import LOG_KEYS, VAULT_KEYS
from apps.operations import boot
from apps.operations.backup.encryption import SHORTEST_PASSPHRASE, BackupFile, is_encrypted
from apps.operations.backup.saving import require_installation, save
from apps.scoring.outages import is_outage
from emma.cli.group import EXISTING_FILE, echo_json, json_option
from emma.errors import BadInput, Unverified
from emma.home import home
from emma.ledger.signing import SigningKey


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace FILE, once the new backup is whole.")
@json_option
def backup(file: Path, replace: bool, as_json: bool) -> None:
    """Save the database, files and keys in one encrypted file, even while the server runs.

    The passphrase comes from EMMA_BACKUP_PASSPHRASE, or is asked for.
    """
    is_backup = file.is_file() and (is_encrypted(file) or tarfile.is_tarfile(file))
    if file.exists() and not (replace and is_backup):
        raise BadInput(f"{file} exists. Choose another name, or give --replace for an old backup.")
    if file.resolve().is_relative_to(home() / "files"):
        raise BadInput("A backup cannot lie among the files that it saves. Choose another folder.")
    if len(passphrase := _passphrase(is_new=True)) < SHORTEST_PASSPHRASE:
        raise BadInput(f"The passphrase needs at least {SHORTEST_PASSPHRASE} characters.")
    with _copying("No backup was made.") as advance:
        saved = save(file, passphrase, advance)
    size = file.stat().st_size
    if as_json:
        echo_json({"file": str(file), "bytes": size, "missing": saved.missing})
    else:
        click.echo(f"Saved {file}, {size:,} bytes. Only its passphrase can open it.")
    if saved.missing:
        raise click.ClickException(
            f"The backup was kept, but the storage has lost or changed {len(saved.missing)} of "
            f"the releases' files, such as {saved.missing[0]}. --json lists them all. A team can "
            "send a lost upload again, on its attempt's page."
        )


@click.command()
@click.argument("file", type=EXISTING_FILE)
@json_option
def restore(file: Path, as_json: bool) -> None:
    """Restore a backup into an empty installation, and verify every log.

    The passphrase comes from EMMA_BACKUP_PASSPHRASE, or is asked for.
    """
    from apps.operations.backup import restoring  # loads the verifier, which is slow to import

    source = BackupFile(file, _passphrase)
    try:
        with _copying("The backup was not restored.") as advance:
            manifest, reports = restoring.restore(source, advance)
    except Unverified as error:
        raise click.ClickException(f"{error} Nothing was restored.") from error
    if lost := restoring.lost_uploads():
        click.echo(
            f"The backup had lost {len(lost):,} of the teams' uploads, such as {lost[0]}. "
            "A team can send a lost upload again, on its attempt's page.",
            err=True,
        )
    if as_json:
        logs = [{"origin": r.origin, "size": r.size, "checkpoint": r.checkpoint} for r in reports]
        echo_json({"made_at": manifest.made_at, "logs": logs, "missing": lost})
        return
    click.echo(f"Restored {home()} as it was at {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
    for report in reports:
        click.echo(f"  {report.origin}: {report.size:,} entries verified")
    click.echo("A receipt issued after that is not of these logs, and its holder can prove so.")


@click.command("replace-key")
@click.argument("which", type=click.Choice(["log", "vault"]))
@json_option
def replace_key(which: str, as_json: bool) -> None:
    """Replace the log key or the vault key, even while the server runs.

    If this is cut short, nothing is lost. Run it again to finish.
    """
    require_installation()
    boot.ready()
    from apps.operations import replacing_keys  # needs Django set up

    with _copying("Nothing is lost. Run this again to finish.") as advance:
        replacing_keys.replace(LOG_KEYS if which == "log" else VAULT_KEYS, advance)
    public = SigningKey(LOG_KEYS.newest()).public
    if as_json:
        echo_json({"replaced": which, "log_key": public})
    elif which == "log":
        click.echo(f"Every log is now signed with {public}. Publish that key, and back up.")
        click.echo("Give it to each co-steward, who confirms it in `emma steward review`.")
    else:
        click.echo("All that the vault key protects is now under a new one. Make a new backup.")


@click.command()
@click.argument("slug")
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@json_option
def archive(slug: str, folder: Path, as_json: bool) -> None:
    """Write a benchmark's public record as pages that open with no server."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty. Choose a new folder.")
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import benchmark_named
    from apps.operations.archive import archive_files
    from emma_site.storage import collect_assets

    benchmark = benchmark_named(slug)
    with _copying("No archive was made.") as advance:
        collect_assets()
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch)
            for name, content in archive_files(benchmark.slug):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("wb") as file:
                    file.writelines(content)
                advance("Files")
            for made in list(draft.iterdir()):
                made.rename(folder / made.name)
    if as_json:
        echo_json({"slug": benchmark.slug, "index": str(folder / "index.html")})
    else:
        click.echo(f"Open {folder / 'index.html'} in a browser.")


def _passphrase(*, is_new: bool = False) -> str:
    # A value that was read from a file often keeps the end of its line.
    if given := os.environ.get("EMMA_BACKUP_PASSPHRASE", "").rstrip("\r\n"):
        return given
    if not sys.stdin.isatty():
        raise BadInput("Backups are encrypted. Set EMMA_BACKUP_PASSPHRASE to the passphrase.")
    return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=is_new, err=True))


@contextmanager
def _copying(failure: str) -> Iterator[Callable[[str], None]]:
    """Yield `advance(stage)`, which shows progress. A storage error is reported in one line."""
    done: Counter[str] = Counter()
    with Console(stderr=True).status("Starting") as status:

        def advance(stage: str) -> None:
            done[stage] += 1
            status.update(f"{stage}: {done[stage]:,}")

        try:
            yield advance
        except Exception as error:
            if isinstance(error, OSError) or is_outage(error):
                raise BadInput(f"{failure} {error}") from error
            raise
