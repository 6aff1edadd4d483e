import click

from emma.cli.client_options import client_options, describe
from emma.cli.group import echo_json, json_option
from emma.client import Client


@click.command()
@click.argument("submission", metavar="SUBMISSION_ID", type=click.UUID)
@json_option
@client_options
def command(client: Client, submission: object, as_json: bool) -> None:
    """Spend a ranking look, to put a scored attempt on the board."""
    promoted = client.promote(str(submission))
    if as_json:
        echo_json(promoted)
    else:
        click.echo(describe(promoted))
