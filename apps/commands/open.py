import click

from apps.operations import boot
from emma.cli.group import echo_json, json_option


@click.command()
@click.argument("slug")
@json_option
def command(slug: str, as_json: bool) -> None:
    """Open the release: publish its files, and take attempts."""
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import active_release, benchmark_named
    from apps.benchmarks.services.releases import open_release

    release = open_release(active_release(benchmark_named(slug)))
    if as_json:
        echo_json({"slug": slug, "stage": release.stage})
    elif release.opened_at:
        click.echo(f"{slug} is open.")
    else:
        click.echo(f"{slug} opens when the co-steward has answered.")
