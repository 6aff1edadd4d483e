"""`emma up`, `worker` and `manage`: the commands that start a process of the server."""

import os
import socket
import sys

import click
from django.conf import settings
from django.core.management import execute_from_command_line
from django.db import connections

from apps.operations import boot
from emma.errors import BadInput
from emma.home import remember_address


@click.command()
@click.option("--demo", is_flag=True, help="Fill in demonstration benchmarks and accounts.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--processes", type=click.IntRange(1), default=1, help="More than one needs REDIS_URL."
)
def up(demo: bool, port: int, host: str, processes: int) -> None:
    """Migrate, then serve the pages, the API and scoring."""
    from emma_site import server  # loads granian, which the other commands do not need

    host = "127.0.0.1" if host == "localhost" else host
    server.check_free(host, port)
    if not os.environ.get("EMMA_URL"):
        os.environ["EMMA_URL"] = _address(host, port)
    boot.ready()
    if processes > 1 and not settings.REDIS_URL:
        raise BadInput("Several processes share their queue and limits in Redis. Set REDIS_URL.")
    remember_address(settings.EMMA_URL)
    if demo:
        _fill_demo()
    _greet()
    connections.close_all()
    server.serve(host, port, processes)


def _address(host: str, port: int) -> str:
    if host in {"0.0.0.0", "::"}:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _fill_demo() -> None:
    from apps.dashboards.demo import fill  # needs Django set up

    click.echo("Preparing the demo. The first time, this scores every model in it.", err=True)
    if accounts := fill():
        click.echo("Demo accounts. Their passwords are shown only this once:\n")
        for role, username, password in [("Role", "Username", "Password"), *accounts]:
            click.echo(f"  {role:<18} {username:<18} {password}")
        click.echo()


def _greet() -> None:
    from apps.accounts.services import setup_link  # needs Django set up

    click.echo(f"EMMA is starting at {settings.EMMA_URL} with its data in {settings.EMMA_HOME}")
    if link := setup_link():
        click.echo(f"Become the first operator with this link, which works once:\n\n  {link}\n")
    if not settings.EMMA_SENDS_EMAIL:
        click.echo("EMAIL_URL is not set, so no email goes out, and nobody can reset a password.")
    if settings.REDIS_URL:
        click.echo("REDIS_URL is set, so scoring needs `emma worker` running too.")
    click.echo("Press Ctrl-C to stop.")


@click.command()
@click.option(
    "--threads",
    type=click.IntRange(1),
    default=2,
    show_default=True,
    help="How many models, or jobs of one release, to run at once.",
)
def worker(threads: int) -> None:
    """Score submissions, send email and keep deadlines, for servers that use Redis."""
    boot.ready()
    if not settings.REDIS_URL:
        raise BadInput("A worker needs REDIS_URL. Without it, `emma up` does this work itself.")
    from emma_site.background import run_worker  # needs Django set up

    click.echo("The worker is starting. Press Ctrl-C to stop.")
    sys.exit(run_worker(threads))


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands, such as changepassword."""
    # These must see the database as it is.
    if not {"check", "migrate", "showmigrations"} & set(arguments[:1]):
        boot.ready()
    execute_from_command_line(["emma manage", *arguments])
