"""How much SQL one upload takes."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.submissions.models import Job
from tests import world

MOST = 40


@pytest.mark.django_db(transaction=True)
def test_an_upload_takes_at_most_forty_statements_from_request_to_banded_row():
    """Every statement counts, BEGIN and COMMIT too.

    That is the token, the team's admission, the upload, its scoring and ranking, the new bands, and
    the worker's last look at an empty queue. With no broker, the request's own thread does it all.
    """
    release = world.opened()

    def statements(client, seed, accuracy):
        with CaptureQueriesContext(connection) as queries:
            response = world.upload(client, "pets", world.predictions(seed, accuracy))
        assert response.status_code == 202
        assert not Job.objects.exists()
        return len(queries)

    for accuracy in 0.55, 0.75, 0.97:  # each new leader moves every other row's band
        client = world.api(world.person(team=f"At {accuracy}"))
        assert statements(client, accuracy, accuracy) <= MOST
    assert [row.band for row in release.rows.all()] == [1, 2, 3]

    assert statements(client, "later", 0.9) <= 27
    assert release.rows.first().looks == 2


@pytest.mark.django_db(transaction=True)
def test_the_form_puts_a_new_team_on_the_board_within_forty_statements():
    """The session, and the guard against a double click, take six that the API does without."""
    release, page = world.opened(), "/benchmarks/pets/submit/"
    browser = world.browser_of(world.person(team="Owls"))
    form = {
        "csrfmiddlewaretoken": str(browser.get(page).context["csrf_token"]),
        "file": SimpleUploadedFile("predictions.csv", world.predictions(1)),
    }
    with CaptureQueriesContext(connection) as queries:
        assert browser.post(page, form).status_code == 302
    statements = [query["sql"] for query in queries]
    row = [sql.startswith('INSERT INTO "leaderboard_') for sql in statements].index(True)
    assert statements.index("COMMIT", row) < MOST
    assert len(statements) <= MOST + 6  # with the bands, which come after the row
    assert release.rows.get().band == 1
