"""The group that loads `emma`'s subcommands, and the options and output that they share."""

import ast
import gc
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import click
import msgspec

from emma.errors import BadInput

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
prediction_column_option = click.option(
    "--prediction-column",
    metavar="COLUMN",
    default="",
    help="Where the predictions are, if not in `prediction`.",
)
reference_option = click.option(
    "--reference",
    "references",
    type=EXISTING_FILE,
    multiple=True,
    help="A further reference, for text with one item a line. Repeat it for each.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def with_options(
    options: Sequence[Callable[..., Any]], command: Callable[..., Any]
) -> Callable[..., Any]:
    """Add these options to a command. Its help lists them in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def ask(question: str, yes: bool) -> None:
    """Ask for confirmation, and abort on a no. With `yes`, or with no terminal, do not ask."""
    if not yes and sys.stdin.isatty():
        click.confirm(question, abort=True, err=True)


def echo_json(result: object) -> None:
    click.echo(msgspec.json.encode(result))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `show(done, total)`, which draws a bar on stderr if that is a terminal."""
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=100, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield lambda done, total: bar.update(100 * done // max(total, done, 1) - bar.pos)


@contextmanager
def loading() -> Iterator[None]:
    """Keep imported modules out of garbage collection, which takes 100 ms to go through them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class BadInputExit(click.ClickException):
    exit_code = 2


class LazyCommands(click.Group):
    """Imports only the command asked for, so that `emma score` never waits for Django."""

    def __init__(self, commands: dict[str, str], distribution: str = "emma") -> None:
        super().__init__(
            "emma", help="EMMA keeps a leaderboard true, and lets an outsider prove it."
        )
        click.version_option(package_name=distribution)(self)
        self._locations = commands

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._locations)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands, with summaries read from source: importing all takes over a second."""
        rows = [(name, _summary(self._locations[name])) for name in self.list_commands(ctx)]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._locations:
            return None
        location = self._locations[cmd_name]
        with nullcontext() if location.partition(":")[0] in sys.modules else loading():
            command: click.Command = pkgutil.resolve_name(location)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BadInput as error:
            raise BadInputExit(str(error)) from error


def _summary(location: str) -> str:
    module, _, function = location.partition(":")
    return _docstrings(module)[function].partition("\n\n")[0]


@cache
def _docstrings(module: str) -> dict[str, str]:
    package, _, name = module.rpartition(".")
    source = pkgutil.get_data(package, f"{name}.py") or b""
    functions = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    return {each.name: ast.get_docstring(each) or "" for each in functions}
