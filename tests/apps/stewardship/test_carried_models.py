import hashlib

import pytest
from msgspec.structs import replace

from apps.benchmarks.selectors import benchmark_named
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.writing import record, writing
from apps.scoring.worker import work
from apps.stewardship.carried_models import carry_over
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import start_round
from apps.stewardship.rotation import end_window, rotate
from apps.stewardship.tasks import keep_schedule
from apps.submissions.services import original_file
from emma.custody import rescoring
from emma.errors import Violation
from emma.stats.figures import Figure
from emma.terms import Track
from tests import world

pytest.importorskip("onnx")
pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def model():
    from emma.scenes.baselines.export import to_onnx

    return to_onnx(world.radio_network())


@pytest.fixture
def old(operator, steward):
    return world.radio(track="models", operator=operator, steward=steward)


def take_over(new):
    end_window(new, None)
    work()
    keep_schedule()
    return world.fresh(new)


def test_a_carried_model_is_scored_rescored_and_shown_beside_its_old_score(
    old, model, steward, client
):
    ada, bob = world.person(team="Owls"), world.person(team="Larks")
    earlier = world.submit(ada, open_release(old), model, model_name="<script>x</script>")
    address = f"/api/v1/submissions/{earlier.uid}/carry-over/"
    assert world.api(ada).post(address).status_code == 409
    new = take_over(rotate(benchmark_named("radio")))
    assert world.api(bob).post(address).status_code == 403
    client.force_login(ada)
    assert f"/attempts/{earlier.uid}/carry-over/" in client.get("/benchmarks/radio/releases/").text
    sent = client.post(f"/attempts/{earlier.uid}/carry-over/")
    work()
    carried = new.attempts.get()
    assert (sent.url, carried.status) == (carried.get_absolute_url(), "scored")
    assert world.api(ada).post(address).status_code == 200
    assert (new.attempts.count(), original_file(carried)) == (1, model)

    start_round(new, steward)
    work()
    assert ReScoringLog.objects.get().matches
    page = client.get("/benchmarks/radio/releases/2/carried/")
    [pair] = page.context["page"]
    assert pair.change == carried.score - earlier.score
    assert pair.earlier.tests == [old.rows.get(kind="test")]
    assert "&lt;script&gt;x" in page.text

    third = take_over(rotate(benchmark_named("radio")))
    onward = carry_over(world.fresh(new).attempts.get(), ada).attempt
    work()
    assert third.attempts.get().status == "scored"
    world.replay(old.benchmark)
    stolen = replace(
        onward.accepted_entry.event, attempt="stolen", team=str(enter(bob, old.benchmark).uid)
    )
    with writing(old.benchmark) as log:
        record(log, stolen)
    with pytest.raises(Violation, match="not one that this team uploaded"):
        world.replay(old.benchmark)


def test_carrying_is_held_to_pre_registration_and_the_caps(old, model, operator, steward):
    def registered(release, digest):
        filed = world.register(operator, release, model_digest=digest)
        world.approve(filed, steward)
        return str(filed.uid)

    digest = hashlib.sha256(model).hexdigest()
    first = registered(old, digest)
    earlier = world.submit(operator, open_release(old), model, pre_registration_id=first)
    new = rotate(benchmark_named("radio"))
    right, wrong = registered(new, digest), registered(new, "0" * 64)
    take_over(new)

    def carry(cited):
        address = f"/api/v1/submissions/{earlier.uid}/carry-over/"
        return world.api(operator).post(address, {"pre_registration_id": cited}).json()

    assert [carry(cited)["reason"] for cited in ("", first, wrong)] == ["pre_registration"] * 3
    assert carry(right)["status"] == "pending"
    allowance = world.api(operator).get("/api/v1/benchmarks/radio/allowance/").json()
    assert (allowance["slots_left"], allowance["budget_left"]) == (4, 99)
    world.replay(old.benchmark)


@pytest.mark.parametrize(
    ("track", "score", "agrees"),
    [(Track.MODELS, 0.51, True), (Track.MODELS, 0.512, False), (Track.PREDICTIONS, 0.501, False)],
)
def test_only_a_model_may_differ_and_by_a_third_of_a_standard_error(track, score, agrees):
    signed = Figure(0.5, (0.44, 0.56), 0.03, 0.001)
    assert rescoring._agree(replace(signed, score=score), signed, track) is agrees
