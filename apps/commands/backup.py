import tarfile
from pathlib import Path

import click

from apps.commands._progress import copying
from apps.operations.backup.saving import save
from emma.cli.group import echo_json, json_option
from emma.errors import BadInput
from emma.home import home


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace FILE, once the new backup is whole.")
@json_option
def command(file: Path, replace: bool, as_json: bool) -> None:
    """Save the database, files and keys in one file, even while the server runs."""
    if file.exists() and not (replace and file.is_file() and tarfile.is_tarfile(file)):
        raise BadInput(f"{file} exists. Choose another name, or give --replace for an old backup.")
    if file.resolve().is_relative_to(home() / "files"):
        raise BadInput("A backup cannot lie among the files that it saves. Choose another folder.")
    with copying("No backup was made.") as advance:
        saved = save(file, advance)
    size = file.stat().st_size
    if as_json:
        echo_json({"file": str(file), "bytes": size, "missing": saved.missing})
    else:
        click.echo(f"Saved {file}, {size:,} bytes. It holds the keys and labels: keep it private.")
    if saved.missing:
        raise click.ClickException(
            f"The backup was kept, but the storage has lost or changed {len(saved.missing)} of "
            f"the releases' files, such as {saved.missing[0]}."
        )
