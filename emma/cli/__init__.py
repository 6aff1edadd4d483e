"""The `emma` command, without the subcommands that need a server's database."""
