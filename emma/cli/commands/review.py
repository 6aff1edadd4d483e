from collections.abc import Iterator
from pathlib import Path

import click
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table
from rich.text import Text

from emma.cli.group import (
    EXISTING_FILE,
    echo_json,
    json_option,
    prediction_column_option,
    reference_option,
)
from emma.cli.label_options import label_options
from emma.data import Dataset, Predictions
from emma.formats.files import read_path, read_predictions_for
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan
from emma.review import HistoryReview, review


@click.command()
@click.argument("labels", type=EXISTING_FILE)
@click.argument("predictions", type=EXISTING_FILE, nargs=-1, required=True)
@label_options
@reference_option
@prediction_column_option
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    show_default=True,
    help="The level at which each look would have been called a win.",
)
@json_option
def command(
    labels: Path,
    predictions: tuple[Path, ...],
    plan: LabelPlan,
    references: tuple[Path, ...],
    prediction_column: str,
    alpha: float,
    as_json: bool,
) -> None:
    """Estimate the luck in the best of several scores on LABELS. Give PREDICTIONS oldest first."""
    dataset = read_path(labels, lambda raw: read_labels(raw, plan), references)
    looks = _read(predictions, dataset, prediction_column)
    result = review(dataset.spec, dataset.labels, looks, alpha)
    if as_json:
        echo_json(result)
    else:
        _show(result)


def _read(
    paths: tuple[Path, ...], dataset: Dataset, column: str
) -> Iterator[tuple[str, Predictions]]:
    console = Console(stderr=True)
    quiet = not console.is_terminal
    for path in track(paths, "Reading", console=console, transient=True, disable=quiet):
        yield click.format_filename(path), read_predictions_for(dataset, path, column).predictions


def _show(result: HistoryReview) -> None:
    look, score = Column("Look", justify="right"), Column("Score", justify="right")
    others = [Column(name, justify="right") for name in result.attempts[0].also]
    attempts = Table(look, score, *others, Column("File", overflow="fold"), box=None)
    for number, attempt in enumerate(result.attempts, 1):
        note = f"\nWould be refused. {attempt.detail}" if attempt.reason else ""
        scores = ("" if s is None else f"{s:#.5g}" for s in (attempt.score, *attempt.also.values()))
        attempts.add_row(str(number), *scores, Text(attempt.name + note))
    summary = Table("", Column(justify="right"), "", box=None, show_header=False)
    summary.add_row("Looks", str(result.looks))
    summary.add_row("Best score", f"{result.best:#.5g}", f"look {result.best_attempt}")
    summary.add_row("Corrected for selection", f"{result.adjusted:#.5g}", "the one to report")
    summary.add_row("Standard error, σ", f"{result.standard_error:#.2g}")
    summary.add_row("Bound on luck", f"{result.optimism_bound:#.2g}", "σ√(2 ln k), for k looks")
    level = f"1 − (1 − α)^k, at α = {result.alpha:g}"
    summary.add_row("Chance of a false win", f"{result.false_win_chance:.1%}", level)
    Console(highlight=False).print(attempts, "", summary, "", result.caveat)
