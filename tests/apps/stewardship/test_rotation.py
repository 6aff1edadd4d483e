import json
import threading

import polars as pl
import pytest
from click.testing import CliRunner
from django.db import connection
from django.utils import timezone

from apps.benchmarks.custody import files, held, public_name
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services import releases
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.settings import set_deadline
from apps.commands import main
from apps.scoring.worker import work
from apps.stewardship import rotation
from apps.stewardship.rotation import NewRows, end_window, publish_secret, rotate
from apps.stewardship.schedule import awaiting_rows, end_schedule, set_schedule
from apps.stewardship.selectors import published_secrets
from apps.stewardship.tasks import keep_schedule
from emma.custody.keys import Tampered
from emma.custody.publication import regenerate
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.scenes.files import predictions_csv
from emma.terms import Terms
from emma.values import to_json
from tests import world

pytestmark = pytest.mark.django_db

FRESH = world.labels_file().replace(b"row-", b"new-")


def tick():
    keep_schedule()
    work()
    keep_schedule()


def stages(benchmark):
    return list(benchmark.releases.order_by("number").values_list("stage", flat=True))


def now_of(benchmark):
    return Benchmark.objects.get(pk=benchmark.pk)


def predicted(release, network):
    inputs = pl.read_csv(
        files.read(public_name(release, "inputs.csv")), schema_overrides={"id": str}
    )
    return predictions_csv(release.terms.spec, inputs["id"], network.predict(inputs.drop("id")))


def emma(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), env={"DJANGO_SETTINGS_MODULE": None})


def test_a_schedule_rotates_end_to_end_and_the_old_secret_checks_a_test_score(
    operator, steward, days_pass, tmp_path
):
    old = open_release(world.radio(operator=operator, steward=steward))
    benchmark, ada, network = old.benchmark, world.person(team="Owls"), world.radio_network()
    set_schedule(benchmark, 30, 5, operator)
    file = predicted(old, network)
    first = world.submit(ada, old, file)

    days_pass(24.9)
    tick()
    assert stages(benchmark) == ["open"]
    days_pass(0.2)
    tick()
    assert stages(benchmark) == ["open", "sealed"]
    with pytest.raises(BadInput, match="has not closed"):
        publish_secret(world.fresh(old))
    new = benchmark.releases.get(number=2)
    record = world.register(operator, new)
    world.approve(record, steward)
    days_pass(5.001)
    tick()
    assert stages(benchmark) == ["superseded", "open"]

    old, new = world.fresh(old), world.fresh(new)
    assert held(old).secret != held(new).secret
    assert world.submit(ada, old, predicted(old, world.radio_network(1))).reason == "closed"
    house = world.submit(
        operator, new, predicted(new, network), pre_registration_id=str(record.uid)
    )
    assert house.status == "scored"
    board = "/api/v1/benchmarks/radio/leaderboard/"
    assert [row["team"] for row in world.api().get(board).json()["results"]] == ["House"]
    [final] = world.api().get(board, {"release": 1}).json()["results"]

    log, sent = tmp_path / "log.jsonl", tmp_path / "sent.csv"
    sent.write_bytes(file)
    log.write_bytes(world.api().get("/api/v1/benchmarks/radio/audit/export/").getvalue())
    assert emma("recompute", log, sent, "--release", 1).exit_code == 2
    publish_secret(old)
    publish_secret(old)
    log.write_bytes(world.api().get("/api/v1/benchmarks/radio/audit/export/").getvalue())
    again = json.loads(emma("recompute", log, sent, "--release", 1, "--json").stdout)
    assert (again["test"]["score"], again["validation"]["score"]) == (final["score"], first.score)
    named = emma("recompute", log, sent, "--release", 1, "--prediction-column", "angle")
    assert (named.exit_code, "no one column can be chosen" in named.stderr) == (2, True)
    assert published_secrets(benchmark) == {str(old.uid): held(old).secret.hex()}
    with pytest.raises(Tampered):
        regenerate(old.seal, held(new).secret.hex())

    days_pass(25.1)
    tick()
    assert stages(benchmark) == ["superseded", "open", "sealed"]
    world.replay(benchmark)


@pytest.mark.django_db(transaction=True)
def test_workers_that_tick_at_once_rotate_once(days_pass):
    benchmark = open_release(world.radio(rows=100)).benchmark
    set_schedule(benchmark, 10, 2, None)

    def worker():
        start.wait()
        keep_schedule()
        connection.close()

    for days, expected in ((8.1, ["open", "sealed"]), (2.1, ["superseded", "open"])):
        days_pass(days)
        for _ in range(2):
            start, threads = threading.Barrier(3), [threading.Thread(target=worker) for _ in "abc"]
            for step in (threading.Thread.start, threading.Thread.join):
                list(map(step, threads))
        assert stages(benchmark) == expected
    world.replay(benchmark)


@pytest.mark.parametrize(
    ("module", "step"), [(rotation, "set_deadline"), (releases, "record_opening")]
)
def test_a_worker_that_dies_halfway_leaves_the_rest_to_the_next(
    module, step, days_pass, monkeypatch
):
    benchmark = open_release(world.radio(rows=100)).benchmark
    set_schedule(benchmark, 10, 2, None)
    for days, expected in ((8.1, ["open", "sealed"]), (2.1, ["superseded", "open"])):
        days_pass(days)
        with monkeypatch.context() as patch:
            patch.setattr(module, step, lambda *_: 1 / 0)
            tick()
        tick()
        assert stages(benchmark) == expected
    world.replay(benchmark)


def test_the_schedule_keeps_an_announced_deadline_and_can_be_ended(days_pass):
    release = open_release(world.radio(rows=100))
    set_deadline(release, Deadline(timezone.now() + timezone.timedelta(days=50), "UTC"), None)
    set_schedule(release.benchmark, 10, 2, None)
    days_pass(47)
    tick()
    end_schedule(release.benchmark, None)
    days_pass(2)
    tick()
    assert stages(release.benchmark) == ["open"]


def test_a_labelled_file_is_not_rotated_but_its_operator_is_reminded_once(
    operator, steward, days_pass, mailoutbox, django_capture_on_commit_callbacks
):
    benchmark = world.opened(operator=operator, steward=steward).benchmark
    set_schedule(benchmark, 30, 5, operator)
    assert awaiting_rows(operator) == []
    days_pass(26)
    with django_capture_on_commit_callbacks(execute=True):
        tick()
    assert [mail.to for mail in mailoutbox] == [[operator.email]]
    assert (awaiting_rows(operator), awaiting_rows(steward)) == ([benchmark], [])
    new = rotate(now_of(benchmark), NewRows(FRESH), by=operator)
    assert (awaiting_rows(operator), stages(benchmark)) == ([], ["open", "sealed"])
    with pytest.raises(BadInput, match="on its way already"):
        rotate(now_of(benchmark), NewRows(FRESH))
    end_window(new, operator)
    tick()
    assert stages(benchmark) == ["superseded", "open"]
    with pytest.raises(BadInput, match="regenerates nothing"):
        publish_secret(benchmark.releases.get(number=1))
    world.replay(benchmark)


def test_a_hold_out_rotates_at_once_and_no_earlier_release_gives_its_rows_again():
    benchmark = world.opened(is_holdout=True, access="private").benchmark
    rotate(now_of(benchmark), NewRows(FRESH))
    tick()
    assert stages(benchmark) == ["superseded", "open"]
    with pytest.raises(BadInput, match="800 of the 800 rows") as refusal:
        rotate(now_of(benchmark), NewRows(world.labels_file()))
    assert "row-" not in str(refusal.value)
    assert stages(benchmark) == ["superseded", "open"]
    mended = rotate(now_of(benchmark), NewRows(world.labels_file(), allow_overlap=True))
    assert mended.rotation.reused_rows == 800
    assert benchmark.log.entries.get(type="release.reused").event.rows == 800
    world.replay(benchmark)


def test_used_features_under_new_ids_are_found_however_they_are_written():
    def table(prefix, sizes):
        kinds = (f"a long text about {float(size or 0)}" for size in sizes)
        rows = enumerate(zip(sizes, kinds, strict=True))
        lines = (f"{prefix}{n},{'ab'[n % 2]},{size},{kind}\n" for n, (size, kind) in rows)
        return f"id,label,size,kind\n{''.join(lines)}".encode()

    plan = LabelPlan((TaskPlan("label", "accuracy"),), features=("size", "kind"))
    dataset = read_labels(table("old", ["", *range(1, 100)]), plan)
    benchmark = Benchmark(slug="sizes", title="Sizes", label_plan=to_json(plan))
    open_release(create_benchmark(benchmark, dataset, Terms(dataset.spec)))
    sizes = ["", "7.0", "8", *(n + 0.5 for n in range(97))]
    with pytest.raises(BadInput, match="0 have the same id, and 3 the same features"):
        rotate(now_of(benchmark), NewRows(table("new", sizes)))


def test_what_cannot_be_rotated_says_why():
    with pytest.raises(BadInput, match="has not opened"):
        rotate(world.sealed("early").benchmark, NewRows(FRESH))
    with pytest.raises(BadInput, match="needs new rows"):
        rotate(now_of(world.opened().benchmark))
    generated = now_of(open_release(world.radio(rows=100)).benchmark)
    with pytest.raises(BadInput, match="takes no file"):
        rotate(generated, NewRows(FRESH))
    with pytest.raises(BadInput, match="window must be shorter"):
        set_schedule(generated, 5, 5, None)
