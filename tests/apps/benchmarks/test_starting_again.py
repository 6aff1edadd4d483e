from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from apps.accounts.models import OutgoingEmail
from apps.benchmarks.deadlines import parse_deadline
from apps.benchmarks.models import Benchmark, Entrant
from apps.benchmarks.services.practice_sets import add_practice_set
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.settings import set_deadline
from apps.benchmarks.services.starting_again import delete_benchmark
from apps.benchmarks.writing import record, writing
from apps.commands import main
from apps.dashboards.operator import services
from apps.leaderboard.selectors import exported_rows
from apps.preregistration.services import decide
from apps.scoring.worker import work
from apps.stewardship.models import Rotation
from apps.stewardship.rotation import NewRows, cancel_rotation, end_window, rotate
from apps.stewardship.tasks import keep_schedule
from apps.submissions.states import allowance_of
from emma.errors import BadInput, Violation
from emma.ledger.board import check_board
from emma.ledger.events.corrections import ReleaseDiscarded
from tests import world
from tests.apps.benchmarks.test_wizard import Prefilled, answer

pytestmark = pytest.mark.django_db
AGAIN = "This benchmark was started again."
NEW_ROWS = world.labels_file().replace(b"row-", b"new-")


@pytest.fixture
def olga(client):
    user = world.person("olga", team="House", is_operator=True)
    client.force_login(user)
    return user


def emma(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def verified(benchmark):
    state = world.replay(benchmark)
    check_board(exported_rows(benchmark), state)
    return state


def test_deleting_frees_the_address_and_the_labels_and_keeps_the_log(
    olga, client, django_capture_on_commit_callbacks
):
    old = world.sealed(operator=olga)
    with django_capture_on_commit_callbacks(execute=True):
        assert emma("delete", "pets").exit_code == 0
    assert not default_storage.exists(f"custody/{old.uid}/vault")
    assert client.get("/benchmarks/pets/").status_code == 404
    (log := old.benchmark.log).refresh_from_db()
    assert not world.replay(old.benchmark).releases

    new = world.opened(operator=olga)
    assert new.benchmark.log.origin == f"{log.origin}/2"
    assert AGAIN not in client.get("/benchmarks/pets/").text


def test_a_trial_that_published_or_registered_leaves_a_trace(olga, client):
    first = world.sealed(operator=olga, steward=(steward := world.person()))
    world.approve(world.register(olga, first), steward)
    services.add_baseline(open_release(first), "Majority", world.predictions(0), {}, olga)
    work()
    delete_benchmark(first.benchmark, olga)

    same_address = world.sealed(labels=NEW_ROWS)
    same_inputs = world.opened("dogs", operator=olga)
    for release in (same_address, same_inputs):
        [trace] = verified(release.benchmark).false_starts
        assert (trace.opened, trace.registrations) == (True, 1)
        assert AGAIN in client.get(release.benchmark.get_absolute_url()).text
    assert "which was deleted" in client.get("/benchmarks/dogs/log/").text
    assert not verified(world.opened("cats", operator=world.person()).benchmark).false_starts


def test_once_a_team_has_submitted_it_can_only_be_archived(olga, client):
    release = world.opened(operator=olga)
    world.submit(world.person(team="Ada's"), release, world.predictions(0))
    refused = emma("delete", "pets")
    assert (refused.exit_code, "can be archived" in refused.output) == (2, True)

    client.post("/benchmarks/pets/manage/change/", {"action": "archive"}, follow=True)
    for page in ("/", "/benchmarks/", "/api/v1/benchmarks/"):
        assert "Pets" not in client.get(page).text
    assert client.get("/benchmarks/pets/").status_code == 200
    with writing(release.benchmark) as log:
        record(log, ReleaseDiscarded(str(release.uid), 1, True, 0))
    with pytest.raises(Violation, match="has submitted"):
        world.replay(release.benchmark)


def test_the_wizard_seals_again_with_another_split_and_keeps_the_rest(olga, client):
    old = world.opened(operator=olga, access="private", per_day=3)
    address = f"/new/?again={old.uid}"
    file = SimpleUploadedFile("labels.csv", world.labels_file())
    given = Prefilled(client.get(address).text).values | {"labels": file}
    review = answer(client, client.post(address, given, follow=True))
    answer(client, review, action="create", feedback="10")

    benchmark = Benchmark.objects.get()
    new = benchmark.releases.get()
    assert (new.number, new.stage, new.seal.part_rows[0]) == (1, "sealed", 80)
    assert (benchmark.current, benchmark.access, benchmark.per_day) == (new, "private", 3)
    assert list(verified(benchmark).releases) == [str(new.uid)]
    assert AGAIN in client.get("/benchmarks/pets/registrations/").text
    assert "A discarded release was sealed" in client.get("/benchmarks/pets/log/").text
    assert (
        world.browser_of(world.person(is_operator=True)).get(f"/new/?again={new.uid}").status_code
        == 404
    )


def test_a_next_release_is_sealed_again_or_called_off_in_its_window(olga, tmp_path):
    old = set_deadline(world.opened(operator=olga), parse_deadline("2099-01-01 AoE"), olga)
    world.submit(world.person(team="Ada's"), old, world.predictions(0))
    opens_at = rotate(old.benchmark, NewRows(NEW_ROWS, allow_unchecked=True)).rotation.opens_at
    (file := tmp_path / "labels.csv").write_bytes(NEW_ROWS)
    assert emma("reseal", "pets", "--labels", file, "--metric", "macro_f1").exit_code == 0

    new = old.benchmark.releases.get(number=2)
    assert (new.terms.spec.tasks[0].metric, new.rotation.opens_at) == ("macro_f1", opens_at)
    cancel_rotation(new, olga)
    assert (world.fresh(old).deadline, world.fresh(old).deadline_zone) == (old.deadline, "AoE")
    assert list(verified(old.benchmark).releases) == [str(old.uid)]


def test_a_release_without_the_inputs_that_the_last_had_says_why_it_does_not_open(olga, client):
    old = add_download(world.opened(operator=olga), "images.bin", b"\0", allow_unchecked=True)
    with pytest.raises(BadInput, match="has only ids"):
        rotate(old.benchmark, NewRows(NEW_ROWS, allow_unchecked=True), window_days=0)
    new = rotate(old.benchmark, NewRows(NEW_ROWS, allow_unchecked=True))
    with pytest.raises(BadInput, match="has only ids"):
        end_window(new, olga)
    world.close(old)
    Rotation.objects.update(opens_at=timezone.now())
    with pytest.raises(BadInput, match=r"images\.bin"):
        open_release(new)
    assert "release 2 has not opened" in client.get("/benchmarks/pets/manage/").text
    told = OutgoingEmail.objects.filter(address=olga.email)
    before = told.count()
    for minutes, emails in ((1, 0), (11, 1), (60, 1)):
        Rotation.objects.update(opens_at=timezone.now() - timedelta(minutes=minutes))
        keep_schedule()
        assert told.count() == before + emails

    sent = {"action": "download", "release": 2, "allow_unchecked": "on"}
    sent["download"] = SimpleUploadedFile("images.bin", b"\1")
    client.post("/benchmarks/pets/manage/files/", sent)
    assert open_release(world.fresh(new)).stage == "open"


def test_before_opening_the_operator_is_warned_of_a_lockout_and_can_try_a_file(olga, client):
    release = world.sealed(operator=olga, steward=(steward := world.person()))
    filed = world.register(olga, release)
    decide(filed, steward=steward, seen_hash=filed.content_hash, approve=False, comment="Vague")

    def tried(content):
        sent = {"action": "try", "file": SimpleUploadedFile("p.csv", content)}
        return client.post("/benchmarks/pets/manage/", sent, follow=True).text

    assert "passes the format check" in tried(world.predictions(0))
    page = tried(world.predictions(0)[:-12])
    assert "missing" in page
    assert "its pre-registration was returned" in page
    assert not release.attempts.exists()
    assert client.get("/benchmarks/pets/releases/1/files/sample.csv").status_code == 404
    assert "was returned" in emma("open", "pets").output


def test_a_baseline_is_replaced_or_withdrawn_and_gets_no_test_score(olga):
    release = world.opened(operator=olga)
    for name, seed, replace in (("Majority", 0, False), ("Majority", 1, True), ("Net", 2, False)):
        services.add_baseline(release, name, world.predictions(seed), {}, olga, replace=replace)
        work()
    for _ in range(2):
        services.withdraw_baseline(Entrant.objects.get(name="Net"), olga)
    assert release.rows.get().attempt == release.attempts.order_by("pk")[1]
    verified(release.benchmark)
    assert world.close(release).rows.filter(kind="test").count() == 1
    verified(release.benchmark)


def test_an_extra_slot_is_taken_back_once_and_only_if_unused(olga):
    release, ada = world.opened(operator=olga, per_day=1), world.person(team="Ada's")
    team = world.submit(ada, release, world.predictions(0)).entrant
    for _ in range(2):
        services.grant_slot(release, team, olga)
    first, second = release.grants.order_by("pk")
    for _ in range(2):
        services.take_slot_back(release, team, second.pk, olga)
    assert allowance_of(release, team).slots_left == 1
    world.submit(ada, release, world.predictions(1))
    with pytest.raises(BadInput, match="has used that slot"):
        services.take_slot_back(release, team, first.pk, olga)
    verified(release.benchmark)


def test_a_practice_set_that_was_public_cannot_be_sealed_as_the_held_out_rows(tmp_path):
    rows = world.as_csv("label", world.TRUTH[::-1]).replace(b"row-", b"dev-")
    add_practice_set(world.sealed(), ("dev.csv", rows), allow_unchecked=True)
    (file := tmp_path / "dev.csv").write_bytes(rows)
    refused = emma("reseal", "pets", "--labels", file, "--metric", "accuracy")
    assert refused.exit_code
    assert "practice-labels.csv" in refused.output


def test_a_file_is_tried_from_a_terminal_before_the_opening(tmp_path):
    world.sealed()
    (file := tmp_path / "p.csv").write_bytes(world.predictions(1))
    assert "passes the format check" in emma("try", "pets", file).output
    file.write_bytes(world.predictions(1)[:-12])
    assert "missing" in emma("try", "pets", file).output


def test_a_page_from_before_sealing_again_does_not_open_the_new_release(olga, client, tmp_path):
    old = world.sealed(operator=olga)
    assert f'name="seen" value="{old.uid}"' in client.get("/benchmarks/pets/manage/").text
    (file := tmp_path / "new.csv").write_bytes(NEW_ROWS)
    emma("reseal", "pets", "--labels", file, "--metric", "macro_f1")
    page = client.post("/benchmarks/pets/manage/releases/1/open/", {"seen": old.uid}, follow=True)
    assert "has been replaced" in page.text
    assert old.benchmark.releases.get().stage == "sealed"
