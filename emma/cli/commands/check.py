from pathlib import Path

import click

from emma.cli.client_options import client_options
from emma.cli.group import EXISTING_FILE, echo_json, json_option
from emma.client import Client


@click.command()
@click.argument("slug")
@click.argument("file", type=EXISTING_FILE)
@json_option
@client_options
def command(client: Client, slug: str, file: Path, as_json: bool) -> None:
    """Check a file's format, for free. The file does not leave this machine."""
    client.check(slug, file)
    if as_json:
        echo_json({"valid": True})
    else:
        click.echo(f"{file} is in good form for {slug}. No attempt was spent.")
