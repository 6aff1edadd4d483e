"""The tables of subcommands name real functions, and the help needs none of them imported."""

import click
from click.testing import CliRunner

from apps.commands import main


def test_every_command_loads_and_is_listed_with_its_own_summary():
    listing = " ".join(CliRunner().invoke(main, ["--help"], terminal_width=500).stdout.split())
    context = click.Context(main)
    for name in main.list_commands(context):
        summary = main.get_command(context, name).help.partition("\n\n")[0]
        assert " ".join([name, *summary.split()]) in listing
