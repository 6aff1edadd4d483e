"""An upload is read as its sender declares, and the sender is told how."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.benchmarks.custody import embedded, files, public_name
from emma.custody.statements import SAMPLE_FILE
from emma.data import take
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.sample import read_sample_ids
from emma.ledger.digests import unpack
from emma.scoring import evaluate
from tests import world
from tests.misreads import MISREADS, with_two_columns

pytestmark = pytest.mark.django_db

READ_AS = "ids from `id`, predictions from `mine`."


@pytest.fixture
def user():
    return world.person(team="Owls")


def test_the_api_lists_the_choices_and_scores_the_chosen_column(user):
    release, client, file = world.opened(), world.api(user), with_two_columns()
    for to in ("check", "submissions"):
        refused = world.upload(client, "pets", file, to)
        assert refused.json()["problems"][0]["choices"] == ["<b>other</b>", "mine"]
        assert not release.attempts.exists()
        taken = world.upload(client, "pets", file, to, prediction_column="mine")
        assert taken.json()["read_as"].endswith(READ_AS)
    world.work()
    later = client.get(f"/api/v1/submissions/{taken.json()['id']}/").json()
    assert (later["score"], later["read_as"]) == (1, taken.json()["read_as"])


def test_the_page_offers_the_columns_and_says_which_it_read(user):
    release, browser = world.opened(), world.browser_of(user)

    def send(**fields):
        data = {"file": SimpleUploadedFile("p.csv", with_two_columns()), **fields}
        return browser.post("/benchmarks/pets/submit/", data, follow=True).text

    refused = send()
    assert '<option value="mine">' in refused
    assert "<b>other" not in refused
    checked = send(do="check", prediction_column="mine")
    assert '<option value="mine" selected>' in checked
    for page in checked, send(prediction_column="mine"):
        assert "predictions from <code>mine</code>" in page
    address = release.attempts.get().get_absolute_url()
    world.work()
    assert "predictions from <code>mine</code>" in world.browser_of(user).get(address).text
    assert "<code>mine</code>" not in world.browser_of(world.person()).get(address).text


def uploaded_score(user, slug, labels, file, metric):
    """The score on all rows of what the server stored of an upload, or None if it refused."""
    release = world.opened(slug, labels=labels, metric=metric, per_day=100)
    answer = world.upload(world.api(user), slug, file)
    if answer.status_code == 422:
        return None
    upload = embedded().release_store(str(release.uid)).upload(answer.json()["id"])
    ids = read_sample_ids(files.read(public_name(release, SAMPLE_FILE))).to_list()
    dataset = read_labels(labels, LabelPlan((TaskPlan(None, metric),)))
    stored = take(unpack(upload.content), [ids.index(each) for each in dataset.ids])
    return evaluate(dataset.spec, dataset.labels, stored).score


@pytest.mark.parametrize(("name", "metric", "right"), MISREADS)
def test_files_that_other_tools_misread_are_right_or_refused(shared, user, name, metric, right):
    labels, file = (path.read_bytes() for path in sorted((shared / "misreads" / name).iterdir()))
    assert uploaded_score(user, "case", labels, file, metric) == pytest.approx(right, abs=1e-6)


def test_real_forms_are_one_attempt_or_are_refused(shared, user):
    forms, client = shared / "forms", world.api(user)
    labels, clean = ((forms / name).read_bytes() for name in ("labels.csv", "same/clean.csv"))
    assert uploaded_score(user, "forms", labels, clean, "brier") == pytest.approx(0.091875)
    for folder, status in ("same", 200), ("refused", 422):  # 200: the same values as before
        for path in (forms / folder).iterdir():
            assert world.upload(client, "forms", path.read_bytes()).status_code == status, path
