from pathlib import Path

import click

from apps.commands._progress import copying
from apps.operations.backup.restoring import restore
from emma.cli.group import EXISTING_FILE, echo_json, json_option
from emma.home import home
from emma.ledger.errors import Unverified


@click.command()
@click.argument("file", type=EXISTING_FILE)
@json_option
def command(file: Path, as_json: bool) -> None:
    """Restore a backup into an empty installation, and verify every log."""
    try:
        with copying("The backup was not restored.") as advance:
            manifest, reports = restore(file, advance)
    except Unverified as error:
        raise click.ClickException(f"{error} Nothing was restored.") from error
    if as_json:
        logs = [{"origin": r.origin, "size": r.size, "checkpoint": r.checkpoint} for r in reports]
        echo_json({"made_at": manifest.made_at, "logs": logs})
        return
    click.echo(f"Restored {home()} as it was at {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
    for report in reports:
        click.echo(f"  {report.origin}: {report.size:,} entries verified")
    click.echo("A receipt issued after that is not of these logs, and its holder can prove so.")
