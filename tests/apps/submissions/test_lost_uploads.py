"""Storage loses or damages one team's upload."""

from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.accounts.models import OutgoingEmail
from apps.benchmarks.custody import embedded, files
from apps.operations.backup import saving
from apps.scoring.worker import work
from apps.submissions import lost
from apps.submissions.models import Job
from emma.custody.storage import upload_path
from tests import world
from tests.world import opened, person, predictions, submit

pytestmark = pytest.mark.django_db


def name_of(attempt):
    return upload_path(str(attempt.release.uid), str(attempt.uid))


def damage(name):
    files.write(name, files.read(name)[:-1])


def forget_predictions(release):
    embedded().hold(release.seal).predictions.of.cache_clear()


def scored_teams(release):
    return sorted(release.rows.filter(kind="test").values_list("entrant__name", flat=True))


@pytest.mark.parametrize("lose", [damage, default_storage.delete], ids=["damaged", "missing"])
def test_others_get_their_scores_and_the_team_gets_its_own_with_the_same_file(lose):
    release, owl = opened(), person(team="Owls")
    attempt = submit(owl, release, predictions(0))
    submit(person(team="Foxes"), release, predictions(1))
    lose(name_of(attempt))
    forget_predictions(release)
    assert (world.close(release).stage, scored_teams(release)) == ("closed", ["Foxes"])
    assert OutgoingEmail.objects.filter(address=owl.email).count() == 2  # closed, and lost

    browser, page = world.browser_of(owl), attempt.get_absolute_url()

    def send(file):
        data = {"file": SimpleUploadedFile("again.csv", file)}
        answer = browser.post(f"{page}restore/", data, follow=True)
        work()
        return answer.text

    assert "lost the final entry of Owls" in browser.get("/benchmarks/pets/embed/").text
    assert "Send it again" in browser.get(page).text
    assert "does not match the hash" in send(predictions(0, accuracy=1))
    assert scored_teams(release) == ["Foxes"]
    for _ in range(2):
        assert "Send it again" not in send(predictions(0).replace(b"\n", b"\r\n"))
    assert scored_teams(release) == ["Foxes", "Owls"]
    assert "lost the final entry" not in browser.get("/benchmarks/pets/").text
    assert release.benchmark.log.entries.filter(type="upload.restored").count() == 1
    assert not Job.objects.exists()
    world.replay(release.benchmark)


def test_the_audit_passes_nothing_until_a_lost_earlier_upload_is_sent_again():
    release, owl = opened(), person(team="Owls")
    first = submit(owl, release, predictions(0))
    damage(name_of(first))
    forget_predictions(release)
    second = submit(owl, release, world.probe(0))
    assert (second.status, second.spent_at, "attempt 1" in second.detail) == ("failed", None, True)

    assert world.upload(world.api(owl), "pets", predictions(0)).status_code == 200
    assert submit(owl, release, world.probe(0)).reason == "context"
    world.replay(release.benchmark)


def test_a_file_put_back_by_the_host_is_scored():
    release = opened()
    name = name_of(submit(person(team="Owls"), release, predictions(0)))
    whole = files.read(name)
    damage(name)
    forget_predictions(release)
    world.close(release)
    for content, expected in [(whole[1:], []), (whole, ["Owls"])]:
        files.write(name, content)
        lost.notice_restored_files()
        work()
        assert scored_teams(release) == expected


def test_a_release_does_not_close_while_all_its_storage_is_away(tmp_path):
    release = opened()
    submit(person(team="Owls"), release, predictions(0))
    Path(default_storage.path(f"custody/{release.uid}")).rename(tmp_path / "away")
    forget_predictions(release)
    assert world.close(release).stage == "closing"
    assert "storage is away" in Job.objects.get().error


@pytest.mark.django_db(transaction=True)
def test_a_backup_reports_lost_uploads(tmp_path):
    release = opened()
    attempts = [submit(person(team=team), release, predictions(team)) for team in "ABCDE"]
    missing, damaged, damaged_old, *_ = names = [name_of(each) for each in attempts]
    release.attempts.filter(pk__in=[attempts[2].pk, attempts[3].pk]).update(stored_hash="")
    default_storage.delete(missing)
    damage(damaged)
    damage(damaged_old)
    with (tmp_path / "backup").open("wb") as file:
        assert saving._write(file, "a passphrase", lambda _: None).missing == sorted(names[:3])
