import click

from apps.operations import boot
from emma.cli.group import echo_json, json_option


@click.group()
def command() -> None:
    """Make teams for scripts, with no sign-up."""


@command.command()
@click.argument("name")
@json_option
def add(name: str, as_json: bool) -> None:
    """Create a team that may submit, and print its API token."""
    boot.ready()
    from apps.accounts.services import add_team_with_token  # needs Django set up

    team, secret = add_team_with_token(name)
    _show(team.name, secret, as_json)


@command.command()
@click.argument("name")
@json_option
def token(name: str, as_json: bool) -> None:
    """Revoke such a team's token, and print a new one."""
    boot.ready()
    from apps.accounts.services import replace_team_token  # needs Django set up

    team, secret = replace_team_token(name)
    _show(team.name, secret, as_json)


def _show(team: str, secret: str, as_json: bool) -> None:
    if as_json:
        echo_json({"team": team, "token": secret})
    else:
        click.echo(f"The token of “{team}” lasts a year and cannot be shown again:\n{secret}")
