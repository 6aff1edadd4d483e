from pathlib import Path
from tempfile import TemporaryDirectory

import click

from apps.commands._progress import copying
from apps.operations import boot
from emma.cli.group import echo_json, json_option
from emma.errors import BadInput


@click.command()
@click.argument("slug")
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@json_option
def command(slug: str, folder: Path, as_json: bool) -> None:
    """Write a benchmark's public record as pages that open with no server."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty. Choose a new folder.")
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import benchmark_named
    from apps.operations.archive import archive
    from emma_site.storage import collect_assets

    benchmark = benchmark_named(slug)
    with copying("No archive was made.") as advance:
        collect_assets()
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch)
            for name, content in archive(benchmark.slug):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("wb") as file:
                    file.writelines(content)
                advance("Files")
            for made in list(draft.iterdir()):
                made.rename(folder / made.name)
    if as_json:
        echo_json({"slug": benchmark.slug, "index": str(folder / "index.html")})
    else:
        click.echo(f"Open {folder / 'index.html'} in a browser.")
