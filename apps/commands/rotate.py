from pathlib import Path

import click

from apps.operations import boot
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
    as_json: bool,
) -> None:
    """Seal a new release under a new secret. It supersedes the current one after the window."""
    if (inputs or references or scorer) and not labels:
        raise BadInput("--inputs, --reference and --scorer go with --labels.")
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import benchmark_named
    from apps.stewardship.models import Rotation
    from apps.stewardship.rotation import NewRows, rotate

    beside = (file_name(inputs), read_path(inputs, bytes)) if inputs else None
    rows = None
    if labels:
        content = read_path(labels, bytes, references)
        rows = NewRows(content, beside, allow_overlap, allow_unchecked, show_warning, scorer)
    new = rotate(benchmark_named(slug), rows, cause=Rotation.Cause(cause), window_days=window)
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
