from pathlib import Path

import click
from msgspec.structs import replace
from rich.console import Console

from emma.cli.group import EXISTING_FILE, echo_json, json_option
from emma.errors import BadInput
from emma.formats.files import read_path
from emma.models import RunnerUnavailable, require_runtime
from emma.scenes import get_generator
from emma.scenes.baselines import BASELINES, Network, train
from emma.scenes.files import predictions_csv, read_scenes, write_file

TARGET = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("name", type=click.Choice(list(BASELINES)))
@click.argument("training", type=EXISTING_FILE)
@click.option("--inputs", type=EXISTING_FILE, help="Rows to predict: an id and the features.")
@click.option("--predictions", type=TARGET, help="Write predictions for --inputs here.")
@click.option("--model", type=TARGET, help="Write the trained model here, as ONNX.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--generator", "generator_name", default="radio", show_default=True)
@json_option
def command(
    name: str,
    training: Path,
    inputs: Path | None,
    predictions: Path | None,
    model: Path | None,
    seed: int,
    generator_name: str,
    as_json: bool,
) -> None:
    """Train a baseline on the file TRAINING, and write its predictions or the model."""
    if (inputs is None) != (predictions is None) or not (predictions or model):
        raise BadInput("Give --inputs with --predictions, or --model, or all three.")
    written = [path for path in (predictions, model) if path]
    taken = {path.resolve() for path in (training, inputs) if path}
    if len({path.resolve() for path in written} - taken) < len(written):
        raise BadInput("Each output needs a file of its own, or it would overwrite another.")
    example = get_generator(generator_name).public("train", 1)
    spec, features = example.spec, [] if example.features is None else example.features.columns
    recipe = replace(BASELINES[name], seed=seed)
    with Console(stderr=True).status(f"Training the {name} baseline"):
        dataset = read_path(training, lambda raw: read_scenes(raw, features, spec.tasks))
        network = train(recipe, dataset)
        if inputs and predictions:
            asked = read_path(inputs, lambda raw: read_scenes(raw, features))
            assert asked.features is not None
            answers = network.predict(asked.features)
            write_file(predictions, predictions_csv(spec, asked.ids, answers))
        if model:
            write_file(model, _onnx(network))
    if as_json:
        echo_json(
            {
                "rows": len(dataset.ids),
                "architecture": recipe.architecture,
                "training": recipe.training,
            }
        )
        return
    click.echo(f"Trained on {len(dataset.ids):,} rows. Wrote {' and '.join(map(str, written))}.")


def _onnx(network: Network) -> bytes:
    try:
        require_runtime()
    except RunnerUnavailable as error:
        raise BadInput(str(error)) from None
    from emma.scenes.baselines.export import to_onnx  # here, since onnx is optional

    return to_onnx(network)
