from pathlib import Path

import click

from emma.advice import advise
from emma.formats import LabelPlan, read_labels, read_path
from emma.terms import Policy, Terms
from emma_site import boot
from emma_site.cli import echo_json, json_option
from emma_site.label_options import label_options

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("slug")
@click.option("--labels", type=_FILE, required=True, help="The labelled file.")
@label_options
@click.option("--inputs", type=_FILE, help="Published when the release opens.")
@click.option("--operator", metavar="USER")
@click.option("--steward", metavar="USER")
@click.option("--per-day", type=click.IntRange(1), default=Policy().per_day, show_default=True)
@click.option("--budget", type=click.IntRange(1), default=Policy().budget, show_default=True)
@click.option("--open", "unseal", is_flag=True, help="Unseal it at once.")
@json_option
def command(
    slug: str,
    labels: Path,
    plan: LabelPlan,
    inputs: Path | None,
    operator: str | None,
    steward: str | None,
    per_day: int,
    budget: int,
    unseal: bool,
    as_json: bool,
) -> None:
    """Create and seal a public benchmark."""
    dataset = read_path(labels, lambda raw: read_labels(raw, plan))
    terms = Terms(dataset.spec)
    boot.ready()
    # These need Django set up.
    from apps.accounts.selectors import user_named
    from apps.benchmarks.models import Benchmark
    from apps.benchmarks.services.creation import create_benchmark
    from apps.benchmarks.services.releases import attach_file, open_release

    release = create_benchmark(
        Benchmark(slug=slug, title=slug, per_day=per_day, budget=budget),
        dataset,
        terms,
        operator=user_named(operator) if operator else None,
        steward=user_named(steward) if steward else None,
    )
    for warning in advise(dataset, terms.split):
        click.echo(f"Warning: {warning}", err=True)
    if inputs:
        release = attach_file(release, inputs.name, inputs.read_bytes())
    if unseal:
        release = open_release(release)
    if as_json:
        echo_json({"slug": slug, "stage": release.stage, "commitment": release.seal.commitment})
    else:
        click.echo(f"{slug} is {release.stage}, with {release.seal.rows:,} rows.")
