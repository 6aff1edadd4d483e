"""The subcommands of `emma` that need no database."""

# Each command's module and function.
COMMANDS = {
    "baseline": "emma.cli.commands.baseline:command",
    "check": "emma.cli.commands.client:check",
    "login": "emma.cli.commands.client:login",
    "practice": "emma.cli.commands.client:practice",
    "probe-test": "emma.cli.commands.probe_test:command",
    "promote": "emma.cli.commands.client:promote",
    "recompute": "emma.cli.commands.recompute:command",
    "review": "emma.cli.commands.review:command",
    "scenes": "emma.cli.commands.scenes:command",
    "score": "emma.cli.commands.score:command",
    "steward": "emma.cli.commands.steward:command",
    "submit": "emma.cli.commands.client:submit",
    "verify": "emma.cli.commands.verify:command",
}
