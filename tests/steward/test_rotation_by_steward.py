"""Rotation, re-scoring and carrying over, where the server has no secret."""

import pytest

from apps.benchmarks.selectors import benchmark_named
from apps.benchmarks.services.releases import open_release
from apps.stewardship.carried_models import carry_over
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import start_round
from apps.stewardship.rotation import NewRows, rotate
from apps.stewardship.schedule import set_schedule
from apps.stewardship.tasks import keep_schedule
from emma.custody.vault import Generated
from emma.errors import BadInput
from emma.scenes import get_generator
from emma.steward import actions
from emma.terms import ShipRule, SplitPlan, Terms, Track
from tests import world
from tests.steward.conftest import URL
from tests.two_factor import two_factor_client


def test_the_schedule_drafts_the_worker_seals_and_a_model_is_carried_over(
    pair, ada, travel, monkeypatch
):
    export = pytest.importorskip("emma.scenes.baselines.export")
    for name in ("TRAINING_ROWS", "PRACTICE_ROWS"):
        monkeypatch.setattr(f"emma.custody.publication.{name}", 20)
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    terms = Terms(get_generator("radio").spec, track=Track.MODELS)
    pair.do(actions.seal, Generated("radio", 400), terms)
    open_release(pair.release)
    pair.work()
    earlier = world.submit(ada, pair.release, export.to_onnx(world.radio_network()))
    pair.work()
    set_schedule(pair.benchmark, 10, 2, pair.operator)

    travel(days=8.1)
    keep_schedule()
    assert (pair.release.number, pair.release.stage) == (2, "draft")
    pair.work()
    assert pair.release.stage == "sealed"
    travel(days=2.1)
    for _ in range(2):
        keep_schedule()
        pair.work()
    assert pair.release.stage == "open"

    carry_over(type(earlier).objects.get(pk=earlier.pk), ada)
    pair.work()
    assert pair.release.attempts.get().status == "scored"
    start_round(pair.release, pair.user)
    pair.work()
    assert ReScoringLog.objects.get().matches
    world.replay(pair.benchmark)


def test_the_server_takes_no_labels_and_the_desk_says_what_to_run(pair):
    pair.open()
    with pytest.raises(BadInput, match="co-steward holds the labels"):
        rotate(benchmark_named("pets"), NewRows(world.labels_file()))
    assert rotate(benchmark_named("pets")).stage == "draft"
    desk = two_factor_client(pair.user).get("/benchmarks/pets/desk/").text
    assert "Release 2 waits for your seal" in desk
    assert ">running<" in desk


def test_a_round_on_a_hold_out_is_answered_though_it_has_no_board(pair, ada):
    pair.open(is_holdout=True)
    pair.score(ada, 1)
    world.close(pair.release)
    pair.work()
    start_round(pair.release, pair.user)
    pair.work()
    assert ReScoringLog.objects.get().matches


def test_the_secret_of_a_pass_or_fail_release_is_never_revealed(pair, monkeypatch):
    for name in ("TRAINING_ROWS", "PRACTICE_ROWS"):
        monkeypatch.setattr(f"emma.custody.publication.{name}", 20)
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    spec, whole = get_generator("radio").spec, SplitPlan(0, 0, 1)
    terms = Terms(spec, whole, ship_rule=ShipRule(0.5), pass_or_fail=True)
    pair.do(actions.seal, Generated("radio", 400), terms)
    open_release(pair.release)
    pair.work()
    world.close(pair.release)
    pair.work()
    with pytest.raises(BadInput, match="pass-or-fail"):
        pair.do(actions.reveal, 1)
