"""An upload is read as its sender declares, and the sender is told how."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests import world

pytestmark = pytest.mark.django_db

READ_AS = "ids from `id`, predictions from `mine`."


def with_two_columns(accuracy=1):
    """The column `mine` is this accurate, and `<b>other</b>` is no better than chance."""
    mine, other = (world.predictions(0, each).decode().split()[1:] for each in (accuracy, 0.3))
    rows = (f"{first},{second.split(',')[1]}" for first, second in zip(other, mine, strict=True))
    return "\n".join(["id,<b>other</b>,mine", *rows]).encode()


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
    assert client.get(f"/api/v1/submissions/{taken.json()['id']}/").json()["score"] == 1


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
    assert release.attempts.count() == 1
