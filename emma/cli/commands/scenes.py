from pathlib import Path
from typing import Literal

import click
from rich.console import Console

from emma.cli.group import echo_json, json_option
from emma.errors import BadInput
from emma.scenes import PublicSet, get_generator, labelled_csv
from emma.scenes.files import write_file


@click.command()
@click.argument("name", metavar="SET", type=click.Choice(["train", "practice", "held-out"]))
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--rows", type=click.IntRange(min=1), default=20_000, show_default=True)
@click.option("--secret", metavar="HEX", help="A past release's published secret, for held-out.")
@click.option("--generator", "generator_name", default="radio", show_default=True)
@json_option
def command(
    name: PublicSet | Literal["held-out"],
    file: Path,
    rows: int,
    secret: str | None,
    generator_name: str,
    as_json: bool,
) -> None:
    """Write labelled scenes to FILE as CSV. SET is train, practice or held-out."""
    generator = get_generator(generator_name)
    with Console(stderr=True).status(f"Making {rows:,} scenes"):
        if name == "held-out":
            dataset = generator.held_out(_published(secret), rows)
        elif secret is None:
            dataset = generator.public(name, rows)
        else:
            raise BadInput(f"The {name} set is public, and takes no --secret.")
        write_file(file, labelled_csv(dataset))
    if as_json:
        echo_json(
            {
                "generator": generator.name,
                "version": generator.version,
                "rows": rows,
                "spec": dataset.spec,
            }
        )
        return
    click.echo(f"Wrote {rows:,} scenes of {generator.name} version {generator.version} to {file}.")


def _published(secret: str | None) -> bytes:
    if secret is None:
        raise BadInput("A held-out set needs --secret: the one published after its release closed.")
    try:
        return bytes.fromhex(secret)
    except ValueError:
        raise BadInput("The secret must be 64 hexadecimal digits.") from None
