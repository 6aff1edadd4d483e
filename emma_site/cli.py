"""The `emma` command. Each module in `commands` is one subcommand, named after its file."""

import ast
import importlib
import os
import pkgutil
from pathlib import Path
from typing import Any

import click
import msgspec

from emma.errors import BadInput
from emma_site import commands

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def echo_json(result: object) -> None:
    click.echo(msgspec.json.encode(result))


class _BadInputExit(click.ClickException):
    exit_code = 2


class _LazyCommands(click.Group):
    """Imports only the command asked for, so that `emma score` never waits for Django."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Reads each summary from the source. Importing every command would take over a second."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BadInput as error:
            raise _BadInputExit(str(error)) from error


def _summary(name: str) -> str:
    source = pkgutil.get_data(commands.__name__, f"{name.replace('-', '_')}.py") or b""
    functions = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    text = ast.get_docstring(next(each for each in functions if each.name == "command")) or ""
    return text.partition("\n\n")[0]


@click.group(cls=_LazyCommands)
@click.version_option(package_name="emma")
def main() -> None:
    """EMMA keeps a leaderboard true, and lets an outsider prove it."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
