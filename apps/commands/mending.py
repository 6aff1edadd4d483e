"""`emma correct` and `emma delete`: the commands that put a mistake right."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from apps.commands.releases import finish_jobs
from apps.operations import boot
from emma.cli import correcting
from emma.cli.group import echo_json
from emma.errors import BadInput
from emma.formats.files import read_path

if TYPE_CHECKING:
    from apps.benchmarks.models import Release


@click.command()
@click.argument("slug")
@correcting.correction_options
def correct(
    slug: str,
    labels: Path,
    reason: str,
    number: int | None,
    dry_run: bool,
    yes: bool,
    allow_unchecked: bool,
    as_json: bool,
) -> None:
    """Correct or drop labelled rows. Every team keeps its attempts, which are scored again."""
    boot.ready()
    # These need Django set up.
    from apps.stewardship import corrections

    release = _release(slug, number)
    if corrections.teams_waiting(release) and not dry_run:  # an earlier run was cut short
        finish_jobs(release, "Scoring again")
    raw = read_path(labels, bytes)
    draft = corrections.compare(release, raw, reason, allow_unchecked=allow_unchecked)
    state = "checked" if draft else "unchanged"
    if draft and correcting.agree(draft.change, release.seal.rows, dry_run=dry_run, yes=yes):
        state = corrections.go_ahead(corrections.propose(release, draft, None)).state
        finish_jobs(release, "Scoring again")
    if as_json:
        echo_json({"slug": slug} | correcting.outcome(draft.change if draft else None, state))
    else:
        click.echo(correcting.SAYS[state])


def _release(slug: str, number: int | None) -> "Release":
    from apps.benchmarks.selectors import benchmark_named, current_release

    benchmark = benchmark_named(slug)
    if number is None:
        return current_release(benchmark)
    if release := benchmark.releases.filter(number=number).first():
        return release
    raise BadInput(f"{slug} has no release {number}.")
