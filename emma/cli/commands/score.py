from pathlib import Path

import click

from emma.answers import answer_type
from emma.cli.group import (
    EXISTING_FILE,
    echo_json,
    json_option,
    prediction_column_option,
    reference_option,
)
from emma.cli.label_options import label_options
from emma.data import Dataset, Predictions
from emma.errors import BadInput
from emma.formats.files import read_path, read_predictions_for
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan
from emma.scoring.evaluation import Evaluator


@click.command()
@click.argument("labels", type=EXISTING_FILE)
@click.argument("predictions", type=EXISTING_FILE)
@label_options
@reference_option
@prediction_column_option
@json_option
def command(
    labels: Path,
    predictions: Path,
    plan: LabelPlan,
    references: tuple[Path, ...],
    prediction_column: str,
    as_json: bool,
) -> None:
    """Score PREDICTIONS on every row of LABELS, exactly and with no server."""
    dataset = read_path(labels, lambda raw: read_labels(raw, plan), references)
    spec, rows = dataset.spec, len(dataset.ids)
    file = read_predictions_for(dataset, predictions, prediction_column)
    predicted = file.predictions
    _warn_of_other_words(dataset, predicted)
    evaluator = Evaluator(spec, dataset.labels)
    if (scored := evaluator.score(predicted)) is None:
        raise BadInput("The score is undefined on these labels: they need more than one value.")
    estimate = scored.estimate
    also = {name: evaluator.score_secondary(name, predicted) for name in spec.secondary}
    name = "aggregate" if spec.is_mean_skill else spec.tasks[0].metric
    if as_json:
        echo_json(
            {
                "metric": name,
                "score": estimate.score,
                "rows": rows,
                "interval": estimate.interval,
                "standard_error": estimate.standard_error,
                "breakdown": estimate.breakdown,
                "also": {
                    metric: each and {"score": each.score, "interval": each.interval}
                    for metric, each in also.items()
                },
                "read_as": file.read_as,
                "labels_read_as": dataset.read_as,
            }
        )
        return
    low, high = estimate.interval
    click.echo(
        f"{name} {estimate.score:.6g}  (95% interval {low:.6g} to {high:.6g}, {rows:,} rows)"
    )
    for metric, each in also.items():
        figure = each and "{:.6g}  (95% interval {:.6g} to {:.6g})".format(
            each.score, *each.interval
        )
        click.echo(f"{metric} {figure or 'is undefined'}")
    for cell in estimate.breakdown if spec.is_aggregate else ():
        place = " in ".join(filter(None, [cell.task, cell.environment]))
        click.echo(f"  {place}: {cell.score:.6g}")
    click.echo(f"Labels: {dataset.read_as}\nPredictions: {file.read_as}")


def _warn_of_other_words(dataset: Dataset, predicted: Predictions) -> None:
    for task in dataset.spec.tasks:
        labels = dataset.labels.values[task.name]
        if warning := answer_type(task).mismatch(labels, predicted[task.name]):
            click.echo(warning, err=True)
