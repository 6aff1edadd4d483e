"""The co-steward's copy of an upload is damaged, and perhaps the server's too."""

from django.core.files.uploadedfile import SimpleUploadedFile

from apps.benchmarks.custody import files
from apps.stewardship.closing import close_release
from emma.custody.storage import Upload, encrypt_upload, upload_path
from emma.ledger.digests import pack
from emma.steward.corrections import correct
from tests import world


def damage(pair, attempt, *, on_server=None):
    name = upload_path(str(pair.release.uid), str(attempt.uid))

    def overwrite(steward):
        with steward.locked():
            steward.journal.write(name, b"damaged")

    pair.do(overwrite)
    if on_server is not None:
        files.write(name, on_server)


def send_again(user, attempt, seed):
    data = {"file": SimpleUploadedFile("again.csv", world.predictions(seed))}
    return world.api(user).post(f"/api/v1/submissions/{attempt.uid}/restore/", data).status_code


def test_a_final_entry_lost_on_both_sides_is_scored_once_its_team_sends_it_again(pair, ada, bob):
    pair.open()
    lost, mended = pair.score(ada, 1), pair.score(bob, 2)
    better = Upload(bytes(lost.salt), pack({"label": world.TRUTH.astype("int32")}))
    damage(pair, lost, on_server=encrypt_upload(better, pair.release.seal, str(lost.uid)))
    damage(pair, mended)
    close_release(pair.release)
    pair.work()
    tested = pair.release.rows.filter(kind="test").values_list("attempt", flat=True)
    assert (pair.release.stage, list(tested)) == ("closed", [mended.pk])

    assert [send_again(ada, lost, seed) for seed in (2, 1)] == [422, 200]
    pair.work()
    assert sorted(tested.all()) == [lost.pk, mended.pk]
    assert pair.release.rows.get(kind="test", attempt=lost).score < 0.9
    world.replay(pair.benchmark)


def test_a_final_entry_restored_after_a_correction_gets_its_corrected_score(pair, ada):
    pair.open()
    lost = pair.score(ada, 1)
    damage(pair, lost, on_server=b"")
    close_release(pair.release)
    pair.work()
    pair.do(lambda steward: correct(steward, world.corrected_file()))
    assert send_again(ada, lost, 1) == 200
    pair.work()
    [team] = pair.release.corrections.get().teams.all()
    assert 0.5 < team.final.score < 0.9
    assert not world.replay(pair.benchmark).releases[str(pair.release.uid)].to_correct


def test_a_lost_earlier_upload_holds_up_only_its_own_team(pair, ada, bob):
    pair.open()
    first = pair.score(ada, 1)
    damage(pair, first, on_server=b"")
    assert [pair.score(user, 3).status for user in (ada, bob)] == ["failed", "scored"]
    assert pair.release.attempts.get(is_lost=True) == first
    assert send_again(ada, first, 1) == 200
    assert pair.score(ada, 4).status == "scored"
    world.replay(pair.benchmark)
