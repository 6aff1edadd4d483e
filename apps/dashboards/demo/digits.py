"""The demo's digits benchmark, with the predictions of real scikit-learn models."""

import json

import polars as pl
from django.conf import settings

from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from apps.dashboards.demo.cast import HOUSE, IMPROVERS, REROLLERS, Cast, free_address
from apps.scoring.worker import work
from apps.stewardship.rescoring import start_round
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.terms import Terms

_DESCRIPTION = """\
Name the digit in an 8 × 8 image. Train on `train.csv`, predict for `inputs.csv`, and upload a file
like `sample.csv`. To try it at once, upload `example-predictions.csv`.

**Steady Improvers** tried better and better models. **Re-rollers** sent one model nineteen times
with new seeds: compare their best validation score with their board score. **House Model** is the
operator's team, which pre-registered before the release opened.

The images are from *Optical Recognition of Handwritten Digits* (E. Alpaydin and C. Kaynak, UCI
Machine Learning Repository), as scikit-learn bundles them. This demo's labels are no secret.
"""


def play(cast: Cast) -> None:
    folder = settings.BASE_DIR / "fixtures" / "digits"
    held_out = (folder / "held-out.csv").read_bytes()
    pixels = tuple(held_out.partition(b"\n")[0].decode().split(",")[2:])
    dataset = read_labels(held_out, LabelPlan((TaskPlan("label", "accuracy"),), features=pixels))
    benchmark = Benchmark(
        slug=free_address("digits"),
        title="Handwritten digits",
        description=_DESCRIPTION,
        per_day=25,
        budget=100,
    )
    release = create_benchmark(
        benchmark, dataset, Terms(dataset.spec), operator=cast.operator, steward=cast.steward
    )
    registration = cast.register(
        HOUSE,
        release,
        model_name="MLPClassifier",
        architecture="One hidden layer of 64 rectified units, on pixels scaled to 0–1.",
        training="Adam with scikit-learn's defaults, at most 2,000 epochs, seed 0, on train.csv.",
    )
    cited = {HOUSE: cast.approve(registration)}
    add_download(release, "train.csv", (folder / "train.csv").read_bytes())
    table = pl.read_csv(folder / "predictions.csv")
    *attempts, example = json.loads((folder / "attempts.json").read_text())
    add_download(release, "example-predictions.csv", _file(table["id"], table[example["column"]]))
    release = open_release(release, cast.operator)

    for attempt in attempts:
        team, answers = attempt.pop("team"), table[attempt.pop("column")]
        file = _file(table["id"], answers)
        details = {"training_data": "train.csv", "pre_registration_id": cited.get(team, "")}
        cast.submit(team, release, file, **attempt, **details)
        if team == REROLLERS:
            last_roll = answers
    tweaked = last_roll.clone().scatter(0, (last_roll[0] + 1) % 10)
    cast.submit(REROLLERS, release, _file(table["id"], tweaked), note="Changed one answer by hand")
    for team, looks in ((IMPROVERS, 2), (REROLLERS, 4), ("Linear Thinkers", 1)):
        cast.promote_best(team, release, looks)
    start_round(release, cast.steward)
    work()


def _file(ids: pl.Series, answers: pl.Series) -> bytes:
    return pl.DataFrame({"id": ids, "prediction": answers}).write_csv().encode()
