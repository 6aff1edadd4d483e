from pathlib import Path

import click

from emma.cli.client_options import client_options
from emma.cli.group import EXISTING_FILE, echo_json, json_option, prediction_column_option
from emma.client import Client


@click.command()
@click.argument("slug")
@click.argument("file", type=EXISTING_FILE)
@prediction_column_option
@json_option
@client_options
def command(client: Client, slug: str, file: Path, prediction_column: str, as_json: bool) -> None:
    """Check a file's format, for free. The file does not leave this machine."""
    read_as = client.check(slug, file, prediction_column=prediction_column)
    if as_json:
        echo_json({"valid": True, "read_as": read_as})
    else:
        click.echo(f"{file} is in good form for {slug}. No attempt was spent.\n{read_as}".strip())
