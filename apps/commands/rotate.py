from pathlib import Path

import click

from apps.commands.releases import close_anyway_option, refuse_if_teams_wait, release_named
from emma.cli.group import EXISTING_FILE, FILE_OR_FOLDER, echo_json, json_option, reference_option
from emma.cli.label_options import scorer_option
from emma.cli.sealing_options import allow_overlap_option, allow_unchecked_option, show_warning
from emma.errors import BadInput
from emma.formats.files import file_name, read_path
from emma.spec import Scorer


@click.command()
@click.argument("slug")
@click.option(
    "--labels", type=EXISTING_FILE, help="The new rows, in the columns of the first file."
)
@reference_option
@scorer_option
@click.option("--inputs", type=FILE_OR_FOLDER, help="Their inputs, as for `emma create`.")
@allow_overlap_option
@allow_unchecked_option
@click.option("--cause", type=click.Choice(["new_rows", "bug"]), default="new_rows")
@click.option(
    "--window",
    metavar="DAYS",
    type=int,
    help="For pre-registration; 0 rotates at once.  [default: the schedule's, or 7]",
)
@close_anyway_option
@json_option
def command(
    slug: str,
    labels: Path | None,
    references: tuple[Path, ...],
    scorer: Scorer | None,
    inputs: Path | None,
    allow_overlap: bool,
    allow_unchecked: bool,
    cause: str,
    window: int | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Seal a new release under a new secret. It replaces the current one after --window days."""
    if (inputs or references or scorer) and not labels:
        raise BadInput("--inputs, --reference and --scorer go with --labels.")
    current = release_named(slug)
    # These need Django set up.
    from apps.stewardship.models import Rotation
    from apps.stewardship.rotation import NewRows, rotate, usual_window

    window = usual_window(current.benchmark) if window is None else window
    if window == 0 and not yes:
        refuse_if_teams_wait(current)
    beside = (file_name(inputs), read_path(inputs, bytes)) if inputs else None
    rows = None
    if labels:
        content = read_path(labels, bytes, references)
        rows = NewRows(content, beside, allow_overlap, allow_unchecked, show_warning, scorer)
    new = rotate(current.benchmark, rows, cause=Rotation.Cause(cause), window_days=window)
    opens_at = new.rotation.opens_at
    if as_json:
        echo_json({"slug": slug, "release": new.number, "stage": new.stage, "opens_at": opens_at})
    elif new.opened_at:
        click.echo(f"Release {new.number} of {slug} is open, and supersedes the last.")
    else:
        state = "sealed" if new.sealed else "drafted for the co-steward's seal"
        click.echo(
            f"Release {new.number} of {slug} is {state}. It opens from "
            f"{opens_at:%Y-%m-%d %H:%M} UTC, once release {new.number - 1} has closed."
        )
