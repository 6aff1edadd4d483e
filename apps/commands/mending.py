"""`emma correct`, `reseal` and `delete`: the commands that put a mistake right."""

from pathlib import Path

import click

from apps.commands.create import read_source, show_release
from apps.commands.releases import finish_jobs, release_named
from apps.operations import boot
from emma.cli import correcting
from emma.cli.group import FILE_OR_FOLDER, ask, echo_json, json_option, yes_option
from emma.cli.sealing_options import (
    Sealing,
    allow_overlap_option,
    allow_unchecked_option,
    sealing_options,
)
from emma.data import Dataset
from emma.errors import BadInput
from emma.formats.files import read_path
from emma.values import to_json


@click.command()
@click.argument("slug")
@correcting.correction_options
def correct(
    slug: str,
    labels: Path,
    references: tuple[Path, ...],
    reason: str,
    number: int | None,
    dry_run: bool,
    yes: bool,
    allow_unchecked: bool,
    as_json: bool,
) -> None:
    """Correct or drop labelled rows. Every team keeps its attempts, which are scored again."""
    release = release_named(slug, number)
    from apps.stewardship import corrections  # needs Django set up

    if corrections.teams_waiting(release) and not dry_run:  # an earlier run was cut short
        finish_jobs(release, "Scoring again")
    raw = read_path(labels, bytes, references)
    draft = corrections.compare(release, raw, reason, allow_unchecked=allow_unchecked)
    state = "checked" if draft else "unchanged"
    if draft and correcting.agree(draft.change, release.seal.rows, dry_run=dry_run, yes=yes):
        state = corrections.go_ahead(corrections.propose(release, draft, None)).state
        finish_jobs(release, "Scoring again")
    if as_json:
        echo_json({"slug": slug} | correcting.outcome(draft.change if draft else None, state))
    else:
        click.echo(correcting.SAYS[state])


@click.command()
@click.argument("slug")
@yes_option
@json_option
def delete(slug: str, yes: bool, as_json: bool) -> None:
    """Delete a benchmark that no team has submitted to, which frees its address."""
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import benchmark_named
    from apps.benchmarks.services.starting_again import delete_benchmark, why_it_stays

    benchmark = benchmark_named(slug)
    if not why_it_stays(benchmark.releases.all()):
        ask(f"Delete {slug} for good, with its labels and files?", yes)
    delete_benchmark(benchmark)
    if as_json:
        echo_json({"slug": slug, "deleted": True})
    else:
        click.echo(f"{slug} is deleted, and its address is free.")


@click.command()
@click.argument("slug")
@sealing_options
@click.option("--inputs", type=FILE_OR_FOLDER, help="As for `emma create`.")
@click.option("--practice", type=FILE_OR_FOLDER, help="As for `emma create`.")
@allow_overlap_option
@allow_unchecked_option
@yes_option
@json_option
def reseal(
    slug: str,
    sealing: Sealing,
    inputs: Path | None,
    practice: Path | None,
    allow_overlap: bool,
    allow_unchecked: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Seal the newest release again, with any rows, metric and split, if no team has submitted."""
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.models import Custody
    from apps.benchmarks.selectors import benchmark_named
    from apps.benchmarks.services import starting_again

    old = starting_again.newest_release(benchmark_named(slug))
    if old.custody == Custody.STEWARD:
        raise BadInput(
            "The co-steward seals this release. Ask for that under Manage → Change or delete."
        )
    starting_again.check_can_seal_again(old, Custody.OPERATOR)
    source, terms, downloads = read_source(sealing, inputs, practice)
    ask(f"Discard release {old.number}, with its downloads and registrations?", yes)
    new = starting_again.seal_again(
        old,
        source,
        terms,
        label_plan=to_json(sealing.label_plan),
        downloads=downloads,
        allow_overlap=allow_overlap,
        allow_unchecked=allow_unchecked,
    )
    show_release(new, source.read_as if isinstance(source, Dataset) else "", as_json)
