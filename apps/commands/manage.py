import click
from django.core.management import execute_from_command_line

from apps.operations import boot


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run one of Django's commands, such as changepassword."""
    # These must see the database as it is.
    if not {"check", "migrate", "showmigrations"} & set(arguments[:1]):
        boot.ready()
    execute_from_command_line(["emma manage", *arguments])
