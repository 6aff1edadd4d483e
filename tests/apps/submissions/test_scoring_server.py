import threading
from collections import Counter
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from apps.accounts.services import create_team, join_team, leave_team
from apps.benchmarks.models import Benchmark, Release
from apps.dashboards.operator.services import disqualify
from apps.scoring.worker import work
from apps.submissions.models import Flag
from tests import world
from tests.world import api, opened, person, predictions, submit, upload

pytestmark = pytest.mark.django_db


@pytest.fixture
def user():
    return person(team="Owls")


@pytest.fixture
def clock(monkeypatch):
    real, shift = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + sum(shift, timedelta()))
    return lambda **span: shift.append(timedelta(**span))


def test_first_attempt_is_scored_and_ranked_with_its_hashes(user):
    release = opened()
    attempt = submit(user, release, predictions(0), note="first")
    row = release.rows.get()
    assert (attempt.status, attempt.number, attempt.promoted) == ("scored", 1, True)
    assert attempt.score == pytest.approx(0.75, abs=0.13)
    assert (row.score, row.looks, row.ranking_looks, row.band) == (attempt.ranking_score, 1, 1, 1)
    assert (row.predictions_hash, row.release_hash) == (attempt.digest, release.seal.commitment)
    assert row.entry_hash == row.entry.leaf_hash
    assert row.entry.event.board.score == row.score


def test_later_attempts_add_looks_but_do_not_move_the_board(user):
    release = opened()
    first = submit(user, release, predictions(0, 0.6))
    submit(user, release, predictions(1, 0.95))
    row = release.rows.get()
    assert (row.attempt, row.looks, row.ranking_looks) == (first, 2, 1)


def test_sixth_attempt_in_a_day_is_refused_with_the_next_slot(user, clock):
    release, client = opened(), api(user)
    first = submit(user, release, predictions(0))
    clock(hours=2)
    for seed in range(1, 5):
        submit(user, release, predictions(seed))
    response = upload(client, "pets", predictions(5))
    assert (response.status_code, response.json()["reason"]) == (429, "rate_limit")
    assert int(response["Retry-After"]) == pytest.approx(22 * 3600, abs=60)
    assert f"{first.created_at + timedelta(days=1):%H:%M}" in response.json()["detail"]
    clock(hours=22, minutes=1)
    assert upload(client, "pets", predictions(5)).status_code == 202
    assert upload(client, "pets", predictions(6)).status_code == 429
    assert world.replay(release.benchmark).size == release.benchmark.log.size


def test_budget_outlasts_the_day(user, clock):
    release = opened(budget=2)
    for seed in range(2):
        submit(user, release, predictions(seed))
    clock(days=3)
    response = upload(api(user), "pets", predictions(2))
    assert (response.status_code, response.json()["reason"]) == (409, "budget")


def test_refused_upload_is_logged_spends_nothing_and_leaves_no_file(user):
    release = opened(per_day=1)
    assert submit(user, release, b"id,prediction\nrow-0,cat\n").reason == "schema"
    assert submit(user, release, predictions(0), commit="HEAD").reason == "provenance"
    assert submit(user, release, predictions(0)).status == "scored"
    assert submit(user, release, predictions(1)).reason == "rate_limit"
    assert release.benchmark.log.entries.filter(type="upload.refused").count() == 3
    assert len(default_storage.listdir(f"custody/{release.uid}/parcels")[1]) == 1


def test_same_values_in_another_form_return_the_earlier_result_even_at_the_cap(user):
    release, file = opened(per_day=1), predictions(0)
    first = submit(user, release, file)
    header, *lines = file.decode().splitlines()
    again = upload(api(user), "pets", "\r\n".join([header, *reversed(lines)]).upper().encode())
    assert again.status_code == 422  # ids are text, and their case counts
    resaved = "\r\n".join([header, *reversed(lines)]).replace(",", ";").replace("cat", "Cat")
    again = upload(api(user), "pets", resaved.encode())
    assert (again.status_code, again.json()["id"]) == (200, str(first.uid))


def test_another_teams_same_file_is_scored_and_flagged_out_of_its_sight(user, mailoutbox):
    release = opened()
    submit(user, release, predictions(0))
    copier = person(team="Copies")
    copy = submit(copier, release, predictions(0))
    flag = Flag.objects.get()
    assert (copy.status, flag.attempt, flag.others.get().name) == ("scored", copy, "Owls")
    assert "cop" not in api(copier).get(f"/api/v1/submissions/{copy.uid}/").content.decode()
    assert not release.benchmark.log.entries.filter(type__startswith="flag").exists()


def test_one_row_change_is_refused_by_the_audit_and_gives_the_slot_back(user):
    release, codes = opened(per_day=2), world.guesses(0)
    submit(user, release, world.as_csv("prediction", codes))
    codes[3] ^= 1
    probe = submit(user, release, world.as_csv("prediction", codes))
    assert (probe.status, probe.reason, probe.score) == ("refused", "context", None)
    assert Flag.objects.get().kind == "context"
    assert submit(user, release, predictions(1)).status == "scored"
    assert release.rows.get().looks == 2


def test_required_provenance_is_named(user):
    release = opened(required_provenance=["model_name", "training_data"])
    refusal = submit(user, release, predictions(0), model_name="Net")
    assert refusal.reason == "provenance"
    assert "training_data" in refusal.detail
    assert submit(user, release, predictions(0), code_url="javascript:x").reason == "provenance"


def test_lowering_the_cap_or_changing_teams_frees_no_slot(user):
    release = opened(per_day=2)
    for seed in range(2):
        submit(user, release, predictions(seed))
    Benchmark.objects.update(per_day=1)
    assert submit(user, release, predictions(2)).reason == "rate_limit"
    join_team(user.teams.get(), world.person())
    leave_team(user.teams.get(), user)
    create_team("Fresh start", user)
    response = upload(api(user), "pets", predictions(2))
    assert response.status_code == 403
    assert "another team" in response.json()["detail"]


def test_uploads_stop_at_the_deadline_and_before_the_opening(user):
    assert submit(user, world.sealed("soon"), predictions(0)).reason == "closed"
    release = opened()
    Release.objects.update(deadline=timezone.now())
    assert upload(api(user), release.benchmark.slug, predictions(0)).status_code == 409


def test_format_check_lists_problems_and_spends_nothing(user):
    release, client = opened(), api(user)
    assert upload(client, "pets", predictions(0), to="check").json()["rows"] == world.ROWS
    bad = predictions(0).replace(b"row-7,", b"row-x,")
    problems = upload(client, "pets", bad, to="check").json()["problems"]
    assert {"row-7", "row-x"} <= {word for p in problems for word in p["cause"].split("`")}
    assert not release.attempts.exists()


def test_every_saved_form_is_the_same_upload_and_every_broken_one_is_refused(user, shared):
    forms = shared / "forms"
    opened(labels=(forms / "labels.csv").read_bytes(), metric="brier")
    client = api(user)
    same = [upload(client, "pets", file.read_bytes()) for file in (forms / "same").iterdir()]
    assert len({response.json()["id"] for response in same}) == 1
    for file in (forms / "refused").iterdir():
        assert upload(client, "pets", file.read_bytes()).json()["reason"] == "schema", file.name


@pytest.mark.django_db(transaction=True)
def test_forty_simultaneous_uploads_score_exactly_five(user):
    release = opened()
    clients = [api(user) for _ in range(40)]
    start, codes = threading.Barrier(40), []

    def send(seed):
        file = predictions(seed)
        start.wait()
        codes.append(upload(clients[seed], "pets", file).status_code)
        connection.close()

    threads = [threading.Thread(target=send, args=[seed]) for seed in range(40)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    work()
    assert Counter(codes) == {202: 5, 429: 35}
    assert sorted(release.attempts.values_list("number", "status")) == [
        (number, "scored") for number in range(1, 6)
    ]
    assert not world.replay(release.benchmark).releases[str(release.uid)].pending


def test_a_barred_team_leaves_no_file_behind(db):
    release, member = world.opened(), world.person(team="Barred")
    disqualify(world.enter(member, release.benchmark), "Copied.", None)
    with pytest.raises(PermissionDenied):
        world.submit(member, release, world.predictions(0))
    assert default_storage.listdir(f"custody/{release.uid}/parcels") == ([], [])
