from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from apps.operations import boot
from emma.cli.group import FILE_OR_FOLDER, echo_json, json_option
from emma.cli.sealing_options import Sealing, allow_unchecked_option, sealing_options, warn
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.formats.files import read_path
from emma.models import signature_of
from emma.models.inputs import practice_download
from emma.terms import Policy, Terms
from emma.values import to_json

if TYPE_CHECKING:
    from apps.benchmarks.models import Benchmark, Release

_LIMIT = click.IntRange(1, 10**9)
_PROVENANCE = click.Choice(["model_name", "training_data", "code_url", "commit"])


@click.command()
@click.argument("slug")
@click.option("--title", help="[default: the slug]")
@sealing_options
@click.option(
    "--inputs",
    type=FILE_OR_FOLDER,
    help="Published at the opening: a table in the secret order, any other file as it is. "
    "With --track code, a table or a folder that only the teams' code sees.",
)
@click.option("--practice", type=FILE_OR_FOLDER, help="Public inputs, for practice runs of code.")
@allow_unchecked_option
@click.option(
    "--custody",
    type=click.Choice(["operator", "steward"]),
    default="operator",
    show_default=True,
    help="With steward, give no labels: this makes a draft for `emma steward seal`.",
)
@click.option(
    "--access",
    type=click.Choice(["public", "invite", "private"]),
    default="public",
    show_default=True,
)
@click.option("--operator", metavar="USER")
@click.option("--steward", metavar="USER")
@click.option("--per-day", type=_LIMIT, default=Policy().per_day, show_default=True)
@click.option("--budget", type=_LIMIT, default=Policy().budget, show_default=True)
@click.option("--deadline", metavar="WHEN", help="Such as “2030-06-30 AoE”, or with “17:00 UTC”.")
@click.option("--require", type=_PROVENANCE, multiple=True, help="Of each attempt. Repeat it.")
@click.option("--open", "opens", is_flag=True, help="Open it at once.")
@json_option
def command(
    slug: str,
    title: str | None,
    sealing: Sealing,
    inputs: Path | None,
    practice: Path | None,
    allow_unchecked: bool,
    custody: str,
    access: str,
    operator: str | None,
    steward: str | None,
    per_day: int,
    budget: int,
    deadline: str | None,
    require: tuple[str, ...],
    opens: bool,
    as_json: bool,
) -> None:
    """Create a benchmark, and seal its first release from a labelled file or a generator."""
    if custody == "steward" and (inputs or practice or opens or _says_what_to_seal(sealing)):
        raise click.UsageError(
            "With --custody steward, the co-steward gives the labels, metric and split to "
            "`emma steward seal`. Leave them out here, and open the release afterwards."
        )
    boot.ready()
    # These need Django set up.
    from apps.accounts.selectors import user_named
    from apps.benchmarks.deadlines import parse_deadline
    from apps.benchmarks.models import Benchmark, Custody
    from apps.benchmarks.services.creation import check_new, draft_benchmark
    from apps.benchmarks.services.releases import open_release

    benchmark = Benchmark(
        slug=slug,
        title=title or slug,
        access=access,
        per_day=per_day,
        budget=budget,
        required_provenance=list(dict.fromkeys(require)),
        label_plan=to_json(sealing.label_plan),
    )
    check_new(benchmark)
    options: dict[str, Any] = {
        "operator": user_named(operator) if operator else None,
        "steward": user_named(steward) if steward else None,
        "deadline": parse_deadline(deadline) if deadline else None,
    }
    if custody == "steward":
        release, read_as = draft_benchmark(benchmark, Custody.STEWARD, **options), ""
    else:
        options["allow_unchecked"] = allow_unchecked
        release, read_as = _sealed(benchmark, sealing, inputs, practice, options)
    show_release(open_release(release) if opens else release, read_as, as_json)
    if not as_json:
        click.echo(f"Teams that sign up are ranked once you admit them: see `emma admit {slug}`.")


def _says_what_to_seal(sealing: Sealing) -> bool:
    source_of = click.get_current_context().get_parameter_source
    given = (source_of(name) is ParameterSource.COMMANDLINE for name in vars(sealing))
    return bool(sealing.plan) or any(given)


def _sealed(
    benchmark: "Benchmark",
    sealing: Sealing,
    inputs: Path | None,
    practice: Path | None,
    options: dict[str, Any],
) -> tuple["Release", str]:
    """The release, and the line that says how its labelled file was read."""
    # These need Django set up.
    from apps.benchmarks.services.creation import create_benchmark

    source, terms, downloads = read_source(sealing, inputs, practice)
    release = create_benchmark(benchmark, source, terms, downloads=downloads, **options)
    return release, source.read_as if isinstance(source, Dataset) else ""


def read_source(
    sealing: Sealing, inputs: Path | None, practice: Path | None
) -> tuple[Dataset | Generated, Terms, dict[str, bytes]]:
    """What to seal, its terms, and the downloads that go with it."""
    source, terms, downloads = sealing.read_with(inputs)
    if practice:
        if not (terms.code and isinstance(source, Dataset)):
            raise click.UsageError("--practice goes with --track code and --labels.")
        signature = signature_of(source)
        downloads |= read_path(practice, lambda raw: practice_download(signature, raw))
    warn(source, terms)
    return source, terms, downloads


def show_release(release: "Release", read_as: str, as_json: bool) -> None:
    slug, seal = release.benchmark.slug, release.seal if release.sealed else None
    if as_json:
        made = {"slug": slug, "stage": release.stage, "commitment": seal and seal.commitment}
        echo_json(made | {"read_as": read_as})
    elif seal is None:
        click.echo(f"{slug} is a draft. Its co-steward seals it with `emma steward seal`.")
    else:
        then = "" if release.opened_at else f" Open it with `emma open {slug}`."
        click.echo(f"{slug} is {release.stage}, with {seal.rows:,} rows.{then}")
        if read_as:
            click.echo(read_as)
