"""`emma open` and `close`: the commands that move a release to its next stage."""

import time
from typing import TYPE_CHECKING

import click
from rich.console import Console

from apps.operations import boot
from emma.cli.group import ask, echo_json, json_option, yes_option
from emma.errors import BadInput

if TYPE_CHECKING:
    from apps.benchmarks.models import Release

close_anyway_option = click.option(
    "--yes", "-y", is_flag=True, help="Close the release even though teams wait for admission."
)


@click.command("open")
@click.argument("slug")
@yes_option
@json_option
def open_command(slug: str, yes: bool, as_json: bool) -> None:
    """Open the release: publish its files, and take attempts."""
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import active_release, benchmark_named
    from apps.benchmarks.services.releases import open_release
    from apps.stewardship.opening import lockout_warning

    release = active_release(benchmark_named(slug))
    if warning := lockout_warning(release):
        click.echo(f"Warning: {warning}", err=True)
        ask("Open it all the same?", yes)
    release = open_release(release)
    if as_json:
        echo_json({"slug": slug, "stage": release.stage})
    elif release.opened_at:
        click.echo(f"{slug} is open.")
    else:
        click.echo(f"{slug} opens when the co-steward has answered.")


@click.command()
@click.argument("slug")
@close_anyway_option
@json_option
def close(slug: str, yes: bool, as_json: bool) -> None:
    """Close the release, and score each team's final entry on the reserve."""
    release = release_named(slug)
    # These need Django set up.
    from apps.benchmarks.models import Stage
    from apps.scoring.handlers import progress
    from apps.stewardship.closing import close_release
    from apps.submissions.admission import waiting_teams

    if not yes:
        refuse_if_teams_wait(release)
    waiting = waiting_teams(release.benchmark).count()
    with Console(stderr=True).status(f"Closing {slug}") as status:
        progress.set(lambda done, of: status.update(f"Scored {done:,} of {of:,} final entries"))
        if release.stage != Stage.CLOSING:
            release = close_release(release)
        finish_jobs(release, "Closing")
    release.refresh_from_db()
    if waiting:
        click.echo(f"Teams with no test score, as they were not admitted: {waiting:,}.", err=True)
    if as_json:
        echo_json({"slug": slug, "stage": release.stage})
    elif release.is_closed:
        click.echo(f"{slug} is closed. The board now shows {release.reserve_title.lower()}s.")
    else:
        click.echo(f"{slug} takes no more uploads. It closes when the co-steward has answered.")


def refuse_if_teams_wait(release: "Release") -> None:
    from apps.stewardship.opening import closing_warning  # needs Django set up

    if warning := closing_warning(release):
        raise BadInput(
            f"{warning} It is still open. Admit them with "
            f"`emma admit {release.benchmark.slug} --all`, or give --yes to close it without them."
        )


def release_named(slug: str, number: int | None = None) -> "Release":
    """Set Django up, and find the release with this number, or else the current one."""
    boot.ready()
    from apps.benchmarks.selectors import benchmark_named, current_release

    benchmark = benchmark_named(slug)
    if number is None:
        return current_release(benchmark)
    if release := benchmark.releases.filter(number=number).first():
        return release
    raise BadInput(f"{slug} has no release {number}.")


def finish_jobs(release: "Release", doing: str) -> None:
    """Run the release's jobs in this process, since there may be no server running."""
    from apps.scoring.worker import work

    work()
    while release.jobs.exists():
        if job := release.jobs.filter(attempt=None).exclude(error="").first():
            raise click.ClickException(f"{doing} failed, and will be tried again: {job.error}")
        time.sleep(0.05)
        work()
