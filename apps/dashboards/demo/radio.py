"""The demo's two radio benchmarks: one takes predictions, and one takes models."""

import hashlib
import json
from importlib.util import find_spec

import polars as pl
from msgspec.structs import replace

from apps.benchmarks.custody import files, public_name
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.releases import open_release
from apps.dashboards.demo.cast import HOUSE, IMPROVERS, Cast, free_address
from apps.preregistration.models import PreRegistration
from apps.scoring.worker import work
from apps.stewardship.carried_models import carry_over
from apps.stewardship.models import Rotation
from apps.stewardship.rotation import rotate
from apps.stewardship.tasks import keep_schedule
from emma.custody.vault import Generated
from emma.formats.sample import INPUTS_FILE
from emma.scenes import get_generator
from emma.scenes.baselines import BASELINES, Network, train
from emma.scenes.files import predictions_csv
from emma.terms import Policy, Terms, Track

_HELD_OUT_ROWS, _TRAINING_ROWS = 4000, 8000
_SCENES = """\
From what an antenna array hears in a room, tell where the signal comes from, whether the path is
clear, and what the walls are made of. The held-out rooms differ from the training rooms in ways
that derive from the release's secret, so this tests generalisation under shift.

"""
_PREDICTIONS = "Train on `train.csv`, and upload your predictions for `inputs.csv`."
_MODELS = "The held-out inputs are never released. Train on `train.csv`, and upload an ONNX model."


def play(cast: Cast) -> None:
    scenes, backbone = get_generator("radio").public("train", _TRAINING_ROWS), BASELINES["backbone"]
    house = train(backbone, scenes)
    improving = {
        "A linear model": train(BASELINES["linear"], scenes),
        "One small hidden layer": train(replace(backbone, hidden=(32,), seed=1), scenes),
    }

    release = _sealed(cast, "radio", "Radio scenes", _PREDICTIONS, Track.PREDICTIONS)
    cited = cast.approve(_register_backbone(cast, release))
    release = open_release(release, cast.operator)
    inputs = pl.read_csv(
        files.read(public_name(release, INPUTS_FILE)), schema_overrides={"id": pl.String}
    )

    def predicted(network: Network) -> bytes:
        return predictions_csv(scenes.spec, inputs["id"], network.predict(inputs.drop("id")))

    cast.submit(HOUSE, release, predicted(house), note="The backbone", pre_registration_id=cited)
    for note, network in improving.items():
        cast.submit(IMPROVERS, release, predicted(network), note=note)
    cast.promote_best(IMPROVERS, release, 1)

    # The next release is sealed and waits a week, so the co-steward has something to sign off.
    _register_backbone(
        cast, rotate(release.benchmark, cause=Rotation.Cause.SCHEDULE, window_days=7)
    )

    if find_spec("onnx") and find_spec("onnxruntime"):
        _play_sealed_track(cast, house, improving["One small hidden layer"])


def _play_sealed_track(cast: Cast, house: Network, outsider: Network) -> None:
    from emma.scenes.baselines.export import to_onnx  # needs the optional extra

    model = to_onnx(house)
    release = _sealed(cast, "radio-sealed", "Radio scenes, sealed", _MODELS, Track.MODELS)
    cited = cast.approve(_register_backbone(cast, release, hashlib.sha256(model).hexdigest()))
    release = open_release(release, cast.operator)
    cast.submit(HOUSE, release, model, note="The backbone", pre_registration_id=cited)
    attempt = cast.submit(IMPROVERS, release, to_onnx(outsider), note="One small hidden layer")

    # A new secret, so that the board has a closed release, and one model's score on both.
    rotate(release.benchmark, cause=Rotation.Cause.SCHEDULE, window_days=0)
    work()
    keep_schedule()
    attempt.refresh_from_db()
    carry_over(attempt, cast.member_of(IMPROVERS))
    work()


def _sealed(cast: Cast, slug: str, title: str, how: str, track: Track) -> Release:
    policy = Policy()
    benchmark = Benchmark(
        slug=free_address(slug),
        title=title,
        description=_SCENES + how,
        per_day=policy.per_day,
        budget=policy.budget,
    )
    source, terms = (
        Generated("radio", _HELD_OUT_ROWS),
        Terms(get_generator("radio").spec, track=track),
    )
    return create_benchmark(benchmark, source, terms, operator=cast.operator, steward=cast.steward)


def _register_backbone(cast: Cast, release: Release, model_digest: str = "") -> PreRegistration:
    recipe = BASELINES["backbone"]
    return cast.register(
        HOUSE,
        release,
        model_name="Backbone",
        architecture=recipe.architecture,
        training=json.dumps(recipe.training, indent=1),
        model_digest=model_digest,
    )
