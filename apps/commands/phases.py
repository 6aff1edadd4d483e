"""`emma try`, `add-practice`, `announce`, `late-scoring` and `export`.

Most are for the time before a release opens or after it closes.
"""

import io
from pathlib import Path
from typing import IO

import click

from apps.commands.releases import release_named
from emma.cli.group import EXISTING_FILE, FILE_OR_FOLDER, reference_option
from emma.cli.sealing_options import allow_unchecked_option
from emma.formats.files import file_name, read_path

_release_option = click.option("--release", "number", type=int, help="[default: the current one]")


@click.command("try")
@click.argument("slug")
@click.argument("file", type=FILE_OR_FOLDER)
@_release_option
def try_(slug: str, file: Path, number: int | None) -> None:
    """Check FILE's format against a release that has not opened. Nothing is scored or logged."""
    release = release_named(slug, number)
    from apps.stewardship.opening import try_file  # needs Django set up

    checked = try_file(release, io.BytesIO(read_path(file, bytes)), None)
    click.echo(f"The file passes the format check. {checked.read_as}")


@click.command("add-practice")
@click.argument("slug")
@click.option("--labels", type=EXISTING_FILE, required=True, help="Published as it is.")
@reference_option
@click.option("--inputs", type=FILE_OR_FOLDER, help="Unless they are columns of that file.")
@allow_unchecked_option
@_release_option
def add_practice(
    slug: str,
    labels: Path,
    references: tuple[Path, ...],
    inputs: Path | None,
    allow_unchecked: bool,
    number: int | None,
) -> None:
    """Publish a practice set, on which teams are scored for free even before the opening."""
    release = release_named(slug, number)
    from apps.benchmarks.services.practice_sets import add_practice_set  # needs Django set up

    def named(path: Path, others: tuple[Path, ...] = ()) -> tuple[str, bytes]:
        return "files.zip" if others else file_name(path), read_path(path, bytes, others)

    given = named(labels, references), named(inputs) if inputs else None
    rows = add_practice_set(release, *given, allow_unchecked=allow_unchecked)
    click.echo(f"{slug} has a practice set. {rows.read_as}")


@click.command()
@click.argument("slug")
@click.argument("title")
@click.argument("text", default="")
def announce(slug: str, title: str, text: str) -> None:
    """Post an announcement, and email it to everyone who has entered. TEXT is Markdown."""
    benchmark = release_named(slug).benchmark
    from apps.benchmarks import announcements  # needs Django set up

    announcements.announce(benchmark, {"title": title, "text": text})
    click.echo("It is posted, and is being sent by email.")


@click.command("late-scoring")
@click.argument("slug")
@click.argument("choice", type=click.Choice(["on", "off"]))
@_release_option
def late_scoring(slug: str, choice: str, number: int | None) -> None:
    """Let admitted teams get validation scores after close, or stop that."""
    release = release_named(slug, number)
    from apps.stewardship.closing import set_late_scoring  # needs Django set up

    set_late_scoring(release, choice == "on")
    click.echo(f"Scoring after close is {choice} for release {release.number} of {slug}.")


@click.command()
@click.argument("slug")
@click.argument(
    "name", type=click.Choice(["results.csv", "results.tex", "roster.csv", "entries.zip"])
)
@click.option("--output", "-o", type=click.File("wb", lazy=True), help="[default: that name]")
@_release_option
def export(slug: str, name: str, output: IO[bytes] | None, number: int | None) -> None:
    """After close, write the results, the roster or the final entries to a file."""
    release = release_named(slug, number)
    from apps.dashboards.operator import exports  # needs Django set up

    response = exports.export(release, name)
    with output or Path(name).open("wb") as file:
        file.writelines(response)
    click.echo(f"Wrote {file.name}.", err=True)
