from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

from emma.cli.group import echo_json, json_option
from emma.errors import BadInput
from emma.metrics import get_metric
from emma.probe.boards import BOARDS, EMMA, TrialSettings
from emma.probe.report import as_csv, as_html, line_name
from emma.probe.suite import MatchResult, matches, play
from emma.probe.task import METRICS
from emma.terms import SplitPlan

_SHARE = click.FloatRange(0.05, 0.9)
_LEGEND = (
    "Each figure is the board less the reserve, in hundredths; zero is true. ± is the 95% margin "
    "of EMMA's figure. Gain is EMMA's board less the true score of an honest model."
)


@click.command(context_settings={"show_default": True})
@click.option(
    "--metric",
    "metrics",
    type=click.Choice(METRICS, case_sensitive=False),
    multiple=True,
    default=METRICS[:1],
    help="Repeat it for several.",
)
@click.option("--trials", type=click.IntRange(2), default=20, help="For each strategy and board.")
@click.option(
    "--rows", type=click.IntRange(500, 100_000), default=TrialSettings.rows, help="Held out."
)
@click.option(
    "--budget", type=click.IntRange(1, 1000), default=TrialSettings.attempts, help="Attempts."
)
@click.option("--ranking-looks", type=click.IntRange(1, 100), default=TrialSettings.ranking_looks)
@click.option(
    "--feedback", type=_SHARE, default=TrialSettings.split.feedback, help="Share of the rows."
)
@click.option(
    "--ranking", type=_SHARE, default=TrialSettings.split.ranking, help="Share of the rows."
)
@click.option("--emma-only", is_flag=True, help="Leave out exact feedback and the Ladders.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="probe-test",
    help="The folder for the chart and the table.",
)
@json_option
def command(
    metrics: tuple[str, ...],
    trials: int,
    rows: int,
    budget: int,
    ranking_looks: int,
    feedback: float,
    ranking: float,
    emma_only: bool,
    seed: int,
    out: Path,
    as_json: bool,
) -> None:
    """Simulate attacks on a policy, and compare EMMA with a plain leaderboard and the Ladder."""
    reserve = round(1 - feedback - ranking, 9)
    if not reserve >= 0.05:
        raise BadInput("--feedback and --ranking must leave at least 0.05 for the reserve.")
    rules = TrialSettings(rows, budget, ranking_looks, SplitPlan(feedback, ranking, reserve))
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"The folder {out} cannot be made: {error.strerror}.") from error
    boards = [EMMA] if emma_only else list(BOARDS)
    planned = list(matches(list(dict.fromkeys(metrics)), boards))
    console = Console(stderr=True)
    progress = track(
        planned, "Playing", console=console, transient=True, disable=not console.is_terminal
    )
    results = [play(match, rules, trials, seed) for match in progress]
    chart, table = out / "chart.html", out / "table.csv"
    chart.write_text(as_html(results), encoding="utf-8")
    table.write_text(as_csv(results), encoding="utf-8")
    if as_json:
        echo_json({"rules": rules, "results": results, "chart": str(chart), "table": str(table)})
        return
    for metric in dict.fromkeys(row.metric for row in results):
        Console().print(_table([row for row in results if row.metric == metric], boards), "")
    click.echo(f"{_LEGEND}\nWrote {chart} and {table}.")


def _table(rows: Sequence[MatchResult], boards: Sequence[str]) -> Table:
    short = dict(zip(BOARDS, ("Exact", "Fixed Ladder", "Free Ladder", EMMA), strict=True))
    heads = [*(short[board] for board in boards), "±", "Gain", "Refused"]
    columns = [Column(head.replace(" ", "\n"), justify="right", no_wrap=True) for head in heads]
    title = get_metric(rows[0].metric).title
    table = Table(title, *columns, box=None, pad_edge=False, collapse_padding=True)
    for name, group in groupby(rows, line_name):
        played = {row.venue: row for row in group}
        ours = played[EMMA]
        if any(row.labels_read for row in played.values()):
            read = (f"{short[board]} {row.labels_read:.1f}" for board, row in played.items())
            name += f". Labels read: {', '.join(read)}"
        table.add_row(
            name,
            *(f"{100 * played[v].overstated:z.1f}" if v in played else "" for v in boards),
            f"{196 * ours.overstated_error:.1f}",
            f"{100 * ours.gained:z.1f}",
            f"{ours.refused:.0%}",
        )
    return table
