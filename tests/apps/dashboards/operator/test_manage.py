import polars as pl
import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.accounts.services import create_team
from apps.benchmarks.custody import held
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.publishing import add_download
from apps.scoring.worker import work
from emma.custody.vault import Generated, in_secret_order
from tests import world

pytestmark = pytest.mark.django_db
MANAGE = "/benchmarks/pets/manage/"


@pytest.fixture
def release(client):
    operator = world.person()
    client.force_login(operator)
    release = world.opened(operator=operator, per_day=1)
    yield release
    world.replay(release.benchmark)


def post(client, page="", **fields):
    response = client.post(MANAGE + page, fields, follow=True)
    work()
    return response.text


def board(client):
    return client.get("/api/v1/benchmarks/pets/leaderboard/").json()["results"]


def last_event(release):
    return release.benchmark.log.entries.latest("index").event


def test_only_the_operator_gets_in(client, release):
    attempt = world.submit(user := world.person(team="Owls"), release, world.predictions(1))
    client.force_login(user)
    pages = ["", "text/", "files/", "roles/", "teams/", f"teams/{attempt.entrant.uid}/"]
    for page in [*pages, "releases/1/open/", "releases/1/close/"]:
        assert client.post(MANAGE + page).status_code == 403


def test_the_operator_opens_and_closes_the_release(client):
    client.force_login(operator := world.person())
    world.sealed(operator=operator)
    assert "Open the release" in client.get(MANAGE).text
    assert "Close the release" in post(client, "releases/1/open/")
    assert client.get(MANAGE + "releases/1/close/").status_code == 405
    post(client, "releases/1/close/")
    assert "Release 1 is closed" in client.get(MANAGE).text


def test_a_change_of_limits_is_logged_and_holds_at_once(client, release):
    user = world.person(team="Owls")
    world.submit(user, release, world.predictions(1))
    post(client, action="policy", per_day="", budget=2)
    assert (last_event(release).per_day, last_event(release).budget) == (None, 2)
    assert world.submit(user, release, world.predictions(2)).status == "scored"
    assert world.submit(user, release, world.predictions(3)).reason == "budget"


def test_a_deadline_is_shown_again_as_it_was_typed(client, release):
    page = post(client, action="deadline", day="2099-07-01", time="17:00", zone="Asia/Kolkata")
    assert last_event(release).deadline.isoformat() == "2099-07-01T11:30:00+00:00"
    assert 'value="17:00"' in page
    assert "has passed" in post(client, action="deadline", day="2020-01-01", zone="AoE")
    post(client, action="deadline", zone="AoE")
    assert world.fresh(release).deadline is None


def test_only_the_text_that_changed_is_logged_and_never_in_the_clear(client, release):
    fields = {"title": "Pets", "rules": "Ask Kim", "access": "invite"}
    post(client, "text/", **fields)
    entry = release.benchmark.log.entries.latest("index")
    assert entry.event.fields == ("rules", "access")
    assert b"Kim" not in bytes(entry.data)
    post(client, "text/", **fields)
    assert release.benchmark.log.entries.latest("index") == entry


def test_the_labelled_file_cannot_be_added_as_a_download(client, release):
    def add(content):
        return post(
            client, "files/", action="download", download=SimpleUploadedFile("a.csv", content)
        )

    assert "holds the labels" in add(world.labels_file())
    assert "a.csv" not in world.fresh(release).files
    assert "The download is added" in add(world.predictions(1))
    assert "Only a download" in post(client, "files/", remove="sample.csv")
    post(client, "files/", remove="a.csv")
    assert list(world.fresh(release).files) == ["sample.csv"]


def test_a_baseline_stands_on_the_board_without_a_rank(client, release):
    def add(content):
        file = SimpleUploadedFile("b.csv", content)
        return post(client, "files/", action="baseline", name="Simple", file=file)

    assert "missing" in add(b"id,prediction\nrow-1,cat\n")
    assert not release.benchmark.entrants.exists()
    add(world.predictions(1))
    [row] = board(client)
    assert (row["team"], row["rank"], row["badges"]) == ("Simple", None, ["baseline"])
    assert "has a baseline called" in add(world.predictions(2))


def test_an_extra_slot_lets_one_more_attempt_in(client, release):
    user = world.person(team="Owls")
    team = world.submit(user, release, world.predictions(1)).entrant
    post(client, f"teams/{team.uid}/", action="grant")
    assert world.submit(user, release, world.predictions(2)).status == "scored"
    assert world.submit(user, release, world.predictions(3)).reason == "rate_limit"


def test_a_disqualified_team_loses_its_rank_and_sends_no_more(client, release):
    cheat = world.person(team="Cheats")
    team = world.submit(cheat, release, world.predictions(1, 0.95)).entrant
    world.submit(world.person(team="Owls"), release, world.predictions(2))
    assert "&lt;b&gt;Copied" in post(
        client, f"teams/{team.uid}/", action="disqualify", reason="<b>Copied"
    )
    assert [(row["team"], row["rank"]) for row in board(client)] == [("Owls", 1), ("Cheats", None)]
    with pytest.raises(PermissionDenied, match="Copied"):
        world.submit(cheat, release, world.predictions(3))


def test_teams_are_admitted_and_found_by_name_or_member(client, release):
    world.person("kim", team="Élan")
    post(client, "text/", title="Pets", access="invite")
    assert "No team is called" in post(client, "teams/", action="admit", name="x")
    post(client, "teams/", action="admit", name="élan")
    for query, found in [("ÉL", True), ("KI", True), ("zz", False)]:
        assert (">Élan</a>" in client.get(MANAGE + "teams/", {"q": query}).text) is found


def test_the_list_of_teams_takes_no_more_queries_for_more_teams(client, release):
    def queries(names):
        for name in names:
            admit(release.benchmark, create_team(name))
        with CaptureQueriesContext(connection) as captured:
            client.get(MANAGE + "teams/")
        return len(captured)

    assert queries("a") == queries("bcdefg")


def test_a_download_cannot_test_guesses_at_generated_labels():
    release = world.radio()
    truth = in_secret_order(Generated("radio", 400), held(release).secret, features=False)
    right = pl.DataFrame({"id": truth.ids, "guess": truth.labels.values["angle"]})
    for guesses in (right, right.with_columns(guess=0.5)):
        add_download(release, "guesses.csv", guesses.write_csv().encode(), None)
    assert "guesses.csv" in world.fresh(release).files
