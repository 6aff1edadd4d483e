"""The `emma` command, with the subcommands that act on a server's own database."""

import os

from emma.cli.commands import COMMANDS
from emma.cli.group import LazyCommands

# Each command's module and function.
_SERVER_COMMANDS = {
    "add-practice": "apps.commands.phases:add_practice",
    "admit": "apps.commands.admit:command",
    "announce": "apps.commands.phases:announce",
    "archive": "apps.commands.backups:archive",
    "backup": "apps.commands.backups:backup",
    "close": "apps.commands.releases:close",
    "correct": "apps.commands.mending:correct",
    "create": "apps.commands.create:command",
    "delete": "apps.commands.mending:delete",
    "export": "apps.commands.phases:export",
    "try": "apps.commands.phases:try_",
    "late-scoring": "apps.commands.phases:late_scoring",
    "manage": "apps.commands.serving:manage",
    "open": "apps.commands.releases:open_command",
    "replace-key": "apps.commands.backups:replace_key",
    "reseal": "apps.commands.mending:reseal",
    "restore": "apps.commands.backups:restore",
    "role": "apps.commands.people:role",
    "rotate": "apps.commands.rotate:command",
    "team": "apps.commands.people:team",
    "up": "apps.commands.serving:up",
    "worker": "apps.commands.serving:worker",
}

main = LazyCommands(COMMANDS | _SERVER_COMMANDS)
main.callback = lambda: os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
