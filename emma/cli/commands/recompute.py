import io
from codecs import BOM_UTF8
from itertools import islice
from pathlib import Path

import click
import msgspec

from emma import models
from emma.cli.group import EXISTING_FILE, echo_json, json_option, prediction_column_option
from emma.custody.keys import Tampered
from emma.custody.publication import regenerate
from emma.data import Dataset, Predictions
from emma.errors import BadInput, Unverified
from emma.formats.files import read_path, read_predictions_for
from emma.ledger.export import Header
from emma.ledger.files import verify_file
from emma.ledger.replay import LogState
from emma.ledger.report import Pins
from emma.models.code import run_code
from emma.models.inputs import held_out_inputs
from emma.models.packing import read_model
from emma.terms import Terms, Track


@click.command()
@click.argument("log", type=EXISTING_FILE)
@click.argument("file", type=EXISTING_FILE)
@click.option("--release", "number", type=int, required=True, help="Its number.")
@prediction_column_option
@json_option
def command(log: Path, file: Path, number: int, prediction_column: str, as_json: bool) -> None:
    """Score predictions, a model or code in FILE on a release whose secret is in the LOG.

    It needs no server. Exits 1 if the secret does not give the set that was sealed.
    """
    try:
        releases = read_path(log, _replayed).releases.values()
        release = next((each for each in releases if each.number == number), None)
        if release is None or release.secret is None:
            raise BadInput(f"This log holds no published secret of a release {number}.")
        seal = release.sealed()
        dataset, scorer = regenerate(seal, release.secret)
    except (Unverified, Tampered) as error:
        raise click.ClickException(str(error)) from error
    predictions = _predictions(file, dataset, seal.terms, prediction_column)
    ranked = scorer.rank(predictions)
    figures = {
        "validation": scorer.score(predictions),
        "ranking": ranked.figure if ranked else None,
        "reserve_validation" if release.rows_seen_before else "test": scorer.test(predictions),
    }
    if as_json:
        echo_json({"commitment": seal.commitment, **figures})
        return
    click.echo(f"The secret gives the {seal.rows:,} rows and the split that were sealed.")
    for name, figure in figures.items():
        if figure:
            title, interval = name.replace("_", " "), "{:g} to {:g}".format(*figure.interval)
            click.echo(f"{title} score {figure.score:g}  (95% interval {interval})")


def _replayed(export: bytes) -> LogState:
    report = verify_file(io.BytesIO(export), Pins())
    if report.kind != "export":
        raise BadInput("This is a receipt. Download the whole log from the benchmark's Log page.")
    lines = filter(bytes.strip, export.removeprefix(BOM_UTF8).splitlines())
    stamps = msgspec.json.decode(next(lines), type=Header).stamps
    state = LogState(check=lambda _: None)  # the signatures have just been checked
    for entry in islice(lines, stamps, stamps + report.size):
        state.feed(entry.strip())
    return state


def _predictions(file: Path, dataset: Dataset, terms: Terms, column: str) -> Predictions:
    if terms.track is Track.PREDICTIONS:
        return read_predictions_for(dataset, file, column).predictions
    assert dataset.features is not None
    try:
        if terms.code:
            code = file.read_bytes()
            return run_code(code, terms.code, terms.spec, held_out_inputs(dataset))
        return models.run_model(read_model(file), models.signature_of(dataset), dataset.features)
    except (models.ModelFailed, models.RunnerUnavailable) as error:
        raise BadInput(str(error)) from error
