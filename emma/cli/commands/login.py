import os

import click

from emma.cli.client_options import save_login
from emma.client import Client, Refused, Unreachable
from emma.errors import BadInput


@click.command()
@click.argument("server", metavar="URL")
def command(server: str) -> None:
    """Remember a server and your API token, which is asked for unless it is in EMMA_TOKEN."""
    token = (os.environ.get("EMMA_TOKEN") or click.prompt("API token", hide_input=True)).strip()
    try:
        with Client(server, token) as client:
            client.log_in()
    except (Refused, Unreachable) as error:
        raise BadInput(str(error)) from error
    click.echo(f"Logged in. The token is in {save_login(server, token)}, for your eyes only.")
