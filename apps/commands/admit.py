"""`emma admit`: which teams get ranking looks, a rank and a test score."""

from typing import TextIO

import click

from apps.operations import boot
from emma.cli.group import echo_json, json_option


@click.command()
@click.argument("slug")
@click.argument("names", metavar="[TEAM]...", nargs=-1)
@click.option("--all", "all_waiting", is_flag=True, help="Admit every team that waits now.")
@click.option(
    "--list",
    "class_list",
    type=click.File(encoding="utf-8", errors="replace"),
    help="Replace the class list. Each line has an address, a username or a team's name.",
)
@click.option(
    "--everyone/--no-everyone",
    default=None,
    help="Admit every team as it enters, or stop doing so. The board says that you chose it.",
)
@json_option
def command(
    slug: str,
    names: tuple[str, ...],
    all_waiting: bool,
    class_list: TextIO | None,
    everyone: bool | None,
    as_json: bool,
) -> None:
    """Admit teams, and list those that still wait."""
    boot.ready()
    # These need Django set up.
    from apps.benchmarks.selectors import benchmark_named
    from apps.dashboards.operator import admission
    from apps.submissions.admission import admit_teams, waiting_teams

    benchmark, admitted = benchmark_named(slug), []
    chosen = admission.unadmitted_named(benchmark, names)
    if class_list:
        listed = admission.set_class_list(benchmark, class_list.read(), None)
        admitted += listed.admitted
        for line in listed.not_understood:
            click.echo(f"Left out, as it names no address, account or team: {line!r}", err=True)
    if everyone is not None:
        admitted += admission.change_rules(benchmark, {"admits_everyone": everyone}, None)
    chosen += waiting_teams(benchmark) if all_waiting else []
    admitted += admit_teams(benchmark, chosen, None)
    teams = {"admitted": admitted, "waiting": list(waiting_teams(benchmark))}
    if as_json:
        echo_json({"slug": slug} | {key: list(map(str, found)) for key, found in teams.items()})
        return
    for title, found in ("Admitted just now", admitted), ("Waiting", teams["waiting"]):
        click.echo("\n  ".join([f"{title}: {len(found):,}", *map(str, found)]))
