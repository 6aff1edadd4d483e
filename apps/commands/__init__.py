"""The subcommands of `emma` that act on a server's own database, one module for each."""

import os

from emma.cli.group import LazyCommands

main = LazyCommands("emma.cli.commands", __name__)
main.callback = lambda: os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
