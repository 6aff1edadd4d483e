"""`emma team` and `emma role`: who may submit to a benchmark, and who runs it."""

import click

from apps.operations import boot
from emma.cli.group import echo_json, json_option


@click.group()
def team() -> None:
    """Make teams for scripts, with no sign-up, or restore an empty team."""


@team.command("add")
@click.argument("name")
@json_option
def add_team(name: str, as_json: bool) -> None:
    """Create a team that counts as admitted, and print its API token."""
    boot.ready()
    from apps.accounts.services import add_team_with_token  # needs Django set up

    team, secret = add_team_with_token(name)
    _show_token(team.name, secret, as_json)


@team.command()
@click.argument("name")
@json_option
def token(name: str, as_json: bool) -> None:
    """Replace the API token of a team made by `emma team add`, and print the new one."""
    boot.ready()
    from apps.accounts.services import replace_team_token  # needs Django set up

    team, secret = replace_team_token(name)
    _show_token(team.name, secret, as_json)


@team.command()
@click.argument("name")
@click.argument("username", metavar="USER")
@json_option
def restore(name: str, username: str, as_json: bool) -> None:
    """Put USER into a team that has no member left."""
    boot.ready()
    # These need Django set up.
    from apps.accounts.selectors import user_named
    from apps.accounts.services import restore_team

    user = user_named(username)
    team = restore_team(name, user)
    if as_json:
        echo_json({"team": team.name, "user": user.username})
    else:
        click.echo(f"{user} is a member of “{team}”.")


def _show_token(name: str, secret: str, as_json: bool) -> None:
    if as_json:
        echo_json({"team": name, "token": secret})
    else:
        click.echo(f"The token of “{name}” lasts a year and cannot be shown again:\n{secret}")


@click.group()
def role() -> None:
    """Give people roles in a benchmark, with no invitation, or end them."""


@role.command()
@click.argument("slug")
@click.argument("username", metavar="USER")
@click.argument("role", type=click.Choice(["operator", "steward"]))
@json_option
def add(slug: str, username: str, role: str, as_json: bool) -> None:
    """Make USER an operator or a co-steward of the benchmark."""
    boot.ready()
    # These need Django set up.
    from apps.accounts.selectors import user_named
    from apps.benchmarks.models import Role
    from apps.benchmarks.selectors import benchmark_named
    from apps.benchmarks.services.roles import grant_role

    user, kind = user_named(username), Role.Kind(role)
    grant_role(benchmark_named(slug), user, kind)
    if as_json:
        echo_json({"slug": slug, "user": user.username, "role": role})
    else:
        click.echo(f"{user} is {kind.label.lower()} of {slug}.")


@role.command()
@click.argument("slug")
@click.argument("username", metavar="USER")
@json_option
def remove(slug: str, username: str, as_json: bool) -> None:
    """End USER's role. If it is a co-steward's, `emma verify` reports that the server ended it."""
    boot.ready()
    # These need Django set up.
    from apps.accounts.selectors import user_named
    from apps.benchmarks.selectors import benchmark_named
    from apps.benchmarks.services.roles import remove_role

    role = remove_role(benchmark_named(slug), user_named(username))
    if as_json:
        echo_json({"slug": slug, "user": role.user.username, "removed": role.kind})
    else:
        click.echo(f"{role.user} is no longer {role.title} of {slug}.")
