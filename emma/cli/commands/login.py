import click

from emma.cli.credentials import Login, ask_for_token, save_login
from emma.client import Client, Refused, Unreachable
from emma.errors import BadInput


@click.command()
@click.argument("server", metavar="URL")
def command(server: str) -> None:
    """Remember a server and your API token, which is asked for unless it is in EMMA_TOKEN."""
    login = Login(server.rstrip("/"), ask_for_token(server))
    try:
        with Client(login.server, login.token) as client:
            client.log_in()
    except (Refused, Unreachable) as error:
        raise BadInput(str(error)) from error
    click.echo(f"Logged in. The token is in {save_login(login)}, which only you can read.")
