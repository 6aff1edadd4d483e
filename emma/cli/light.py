"""The `emma` command of the light install (`client/`), which lacks the server and its packages."""

from typing import Any

import click

from emma.cli.commands import COMMANDS
from emma.cli.group import BadInputExit, LazyCommands

# These commands may read a labels or predictions file, and need nothing else.
_FILE_COMMANDS = ("check", "review", "score", "verify")
_SERVER_INSTALL_COMMANDS = ("baseline", "probe-test", "scenes", "steward")


class _LightCommands(LazyCommands):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in super().list_commands(ctx) if name not in _SERVER_INSTALL_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            command = super().get_command(ctx, cmd_name)
        except ModuleNotFoundError as error:
            raise _what_to_install(cmd_name) from error
        if command is None and not (ctx.resilient_parsing or cmd_name.startswith("-")):
            raise _what_to_install(cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            raise _what_to_install(ctx.invoked_subcommand) from error


def _what_to_install(name: str | None) -> BadInputExit:
    if name in _FILE_COMMANDS:
        return BadInputExit(
            f"`emma {name}` needs the file reader for this. "
            'In EMMA\'s folder, run: pip install "./client[files]"'
        )
    return BadInputExit(
        f"The light install has no `emma {name}`. For every command, "
        "run this in EMMA's folder, in a new virtual environment: pip install ."
    )


main = _LightCommands(COMMANDS, distribution="emma-client")
