"""Each way of publishing goes through the check. The library's tests cover what it finds."""

import io
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Benchmark, Release, Setup
from apps.benchmarks.services import publishing
from apps.commands import main
from apps.stewardship.rotation import NewRows, rotate
from emma.errors import BadInput
from tests import world
from tests.apps.benchmarks.test_wizard import answer, start

pytestmark = pytest.mark.django_db
OPAQUE = b"\x93NUMPY\1\0" + bytes(50)
CODES = np.random.default_rng(5).integers(0, 2, world.ROWS)
NEXT = world.as_csv("label", CODES).replace(b"row-", b"new-")
SORTED = world.as_csv("label", np.sort(CODES)).replace(b"row-", b"new-")


@pytest.fixture
def release(client):
    client.force_login(operator := world.person(is_operator=True))
    release = world.opened(operator=operator)
    yield release
    world.replay(release.benchmark)


def by_class(labels):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for line in labels.decode().split()[1:]:
            archive.writestr("{1}/{0}.png".format(*line.split(",")), b"\x89PNG\r\n")
    return content.getvalue()


def manage(client, page, **fields):
    files = {k: SimpleUploadedFile("a.bin", v) for k, v in fields.items() if isinstance(v, bytes)}
    return client.post(f"/benchmarks/pets/manage/{page}/", fields | files, follow=True).text


def add(client, content, **fields):
    return manage(client, "files", action="download", download=content, **fields)


def rotate_on_page(client, labels, **fields):
    return manage(
        client, "rotation", action="rotate", labels=labels, cause="new_rows", window=7, **fields
    )


def emma(tmp_path, *arguments):
    def word(place, argument):
        if isinstance(argument, bytes):
            (tmp_path / str(place)).write_bytes(argument)
            return str(tmp_path / str(place))
        return argument

    words = [word(*each) for each in enumerate(arguments)]
    return CliRunner().invoke(main, words, env={"DJANGO_SETTINGS_MODULE": None})


def is_public(number=1):
    return Client().get(f"/benchmarks/pets/releases/{number}/files/a.bin").status_code == 200


def test_confirming_lets_through_what_was_not_checked_and_never_a_leak(client, release):
    assert "was not checked" in add(client, OPAQUE)
    assert "holds the labels" in add(client, world.labels_file(), allow_unchecked="on")
    assert not is_public()
    add(client, OPAQUE, allow_unchecked="on")
    assert is_public()


def test_a_training_set_is_published_without_the_rows_that_repeat_held_out_ones(client, release):
    training = b"id,label\n" + b"".join(b"train-%d,cat\n" % n for n in range(50))
    repeats = b"".join(world.labels_file().splitlines(True)[1:6])
    assert "5 rows of the table are held-out ones" in add(client, training + repeats)
    assert "holds the labels" in add(client, world.labels_file(), leave_out_repeats="on")
    assert "Rows left out: 5." in add(client, training + repeats, leave_out_repeats="on")
    assert Client().get("/benchmarks/pets/releases/1/files/a.bin").getvalue() == training


def test_ids_in_the_order_of_the_labels_are_not_sealed_by_default(tmp_path):
    done = emma(tmp_path, "create", "pets", "--labels", SORTED, "--metric", "accuracy")
    assert (done.exit_code, "order of their labels" in done.stderr) == (2, True)
    assert not Benchmark.objects.exists()


def test_the_next_releases_labels_cannot_be_added_during_the_window(client, release):
    rotate(release.benchmark, NewRows(NEXT))
    assert "holds the labels" in add(client, NEXT)
    assert not is_public()


def test_a_closed_releases_labels_may_be_published(client, release):
    world.close(release)
    add(client, world.labels_file())
    assert is_public()


def test_rows_that_are_published_already_are_sealed_only_once_that_is_withdrawn(client, release):
    add(client, NEXT)
    assert "release 1/a.bin" in rotate_on_page(client, NEXT, allow_unchecked="on")
    assert Release.objects.count() == 1
    manage(client, "files", remove="a.bin", release=1)
    assert "Release 2 is sealed" in rotate_on_page(client, NEXT)


def test_a_download_of_an_earlier_release_can_be_withdrawn_twice(client, release):
    add(client, b"Some notes")
    world.close(release)
    rotate(world.fresh(release).benchmark, NewRows(NEXT, inputs=("b.txt", b"Notes")), window_days=0)
    assert is_public()
    assert "Withdraw a.bin of release 1" in client.get("/benchmarks/pets/manage/files/").text
    for _ in range(2):
        assert "is withdrawn" in manage(client, "files", remove="a.bin", release=1)
    assert not is_public()


def test_a_release_sealed_during_the_check_is_not_missed(release, monkeypatch):
    def check_then_rotate(*arguments, check=publishing.check_files):
        rotate(release.benchmark, NewRows(NEXT))
        return check(*arguments)

    monkeypatch.setattr(publishing, "check_files", check_then_rotate)
    with pytest.raises(BadInput, match="Try again"):
        publishing.add_download(release, "a.bin", NEXT)


def test_the_rotation_page_shows_warnings_and_checks_inputs_before_it_seals(client, release):
    assert "The ids predict" in rotate_on_page(client, SORTED)
    assert "holds the labels" in rotate_on_page(client, NEXT, inputs=by_class(NEXT))
    assert "holds the labels" in rotate_on_page(client, NEXT, inputs=world.labels_file() + b"x,cat")
    assert "Release 2 is sealed" in rotate_on_page(client, SORTED, allow_unchecked="on")


def test_emma_rotate_warns_and_asks_for_the_flag(release, tmp_path):
    command = ("rotate", "pets", "--labels", SORTED, "--inputs", OPAQUE)
    assert "--allow-unchecked" in emma(tmp_path, *command).stderr
    done = emma(tmp_path, *command, "--allow-unchecked")
    assert done.exit_code == 0
    assert "Warning: The ids predict" in done.stderr


def test_emma_create_checks_its_inputs(tmp_path):
    command = ("create", "pets", "--labels", NEXT, "--metric", "accuracy", "--inputs")
    assert (
        "holds the labels" in emma(tmp_path, *command, by_class(NEXT), "--allow-unchecked").stderr
    )
    assert "was not checked" in emma(tmp_path, *command, OPAQUE).stderr
    assert not Benchmark.objects.exists()
    assert emma(tmp_path, *command, OPAQUE, "--allow-unchecked").exit_code == 0


def test_the_wizard_refuses_a_leak_and_has_the_unchecked_confirmed(client):
    client.force_login(world.person(is_operator=True))
    columns = start(client, NEXT)
    refused = answer(client, columns, inputs=SimpleUploadedFile("a.zip", by_class(NEXT)))
    assert "holds the labels" in refused.text
    review = answer(client, columns, inputs=SimpleUploadedFile("a.bin", OPAQUE))
    assert "was not checked" in review.text
    assert "No warnings" not in review.text
    setup = Setup.objects.get()  # as it was stored before there was anything to confirm
    del setup.answers["unchecked"]
    setup.save()
    assert "Nothing is sealed yet" in answer(client, review, action="open").text
    answer(client, review, action="open", allow_unchecked="on")
    assert is_public()


def test_a_folder_of_inputs_is_published_as_a_zip_at_a_rotation(release, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in "a.png", "b.png":
        (folder / name).write_bytes(b"\x89PNG\r\n")
    command = ("rotate", "pets", "--labels", NEXT, "--inputs", str(folder), "--allow-unchecked")
    assert emma(tmp_path, *command).exit_code == 0
    assert list(Release.objects.get(number=2).files) == ["photos.zip"]


def test_the_rotation_page_takes_further_references_for_text_without_ids(client):
    def lines(words):
        return "".join(f"{words} number {n} here\n" for n in range(world.ROWS)).encode()

    client.force_login(operator := world.person(is_operator=True))
    world.opened(labels=lines("the old"), metric="token_f1", operator=operator)
    page = rotate_on_page(client, lines("a new"), references=lines("one more"), allow_unchecked=1)
    assert "Release 2 is sealed" in page
    [labels] = embedded().load_rows(Release.objects.get(number=2).seal).labels.values.values()
    assert labels[0] == ("a new number 0 here", "one more number 0 here")
