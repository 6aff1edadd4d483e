import click

from apps.operations import boot
from emma.cli.group import echo_json, json_option


@click.group()
def command() -> None:
    """Give people roles in a benchmark, with no invitation, or end them."""


@command.command()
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


@command.command()
@click.argument("slug")
@click.argument("username", metavar="USER")
@json_option
def remove(slug: str, username: str, as_json: bool) -> None:
    """End USER's role. For a co-steward, `emma verify` tells readers that the server did it."""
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
