import pytest

from apps.scoring.worker import work
from apps.submissions.services import choose_final, promote
from emma.terms import ShipRule, SplitPlan
from tests import world
from tests.world import api, close, opened, person, predictions, submit

pytestmark = pytest.mark.django_db


@pytest.fixture
def user():
    return person(team="Owls")


def probe_of(seed):
    codes = world.guesses(seed)
    codes[0] ^= 1
    return world.as_csv("prediction", codes)


@pytest.mark.django_db(transaction=True)
def test_promotion_moves_the_board_and_spends_a_look_once(user):
    release, client = opened(per_day=3, terms={"ranking_looks": 2}), api(user)
    _, better, third = (
        submit(user, release, predictions(s, a)) for s, a in enumerate([0.6, 0.95, 0.7])
    )
    for _ in range(2):
        assert client.post(f"/api/v1/submissions/{better.uid}/promote/").status_code == 200
    row = release.rows.get()
    assert (row.attempt, row.ranking_looks) == (better, 2)
    assert row.score == pytest.approx(0.95, abs=0.07)
    response = client.post(f"/api/v1/submissions/{third.uid}/promote/")
    assert (response.status_code, response.json()["reason"]) == (409, "budget")


def test_refused_file_cannot_be_promoted_but_may_be_the_final_entry(user):
    release = opened()
    submit(user, release, predictions(0))
    refused = submit(user, release, probe_of(0))
    assert promote(refused, user).reason == "status"
    assert choose_final(refused, user) is None
    assert close(release).rows.get(kind="test").attempt == refused
    world.replay(release.benchmark)


def test_the_test_row_counts_the_teams_looks(user):
    release = opened()
    attempts = [submit(user, release, predictions(s, a)) for s, a in enumerate([0.6, 0.85, 0.65])]
    promote(attempts[1], user)
    row = close(release).rows.get(kind="test")
    assert (row.attempt, row.looks, row.ranking_looks, row.band) == (attempts[1], 3, 2, 1)
    assert row.score == pytest.approx(0.85, abs=0.07)


def test_closing_waits_for_accepted_uploads_and_then_refuses_everything(user):
    release = opened()
    late = submit(user, release, predictions(0), score=False)
    release = close(release)
    assert (release.stage, release.rows.get(kind="test").attempt) == ("closed", late)
    assert submit(user, release, predictions(1)).reason == "closed"
    assert choose_final(late, user).reason == "closed"
    work()
    world.replay(release.benchmark)


@pytest.mark.parametrize(("accuracy", "ship"), [(0.9, True), (0.7, False)])
def test_pass_or_fail_releases_the_verdict_and_no_figure(user, accuracy, ship):
    terms = {"split": SplitPlan(0, 0, 1), "ship_rule": ShipRule(0.8), "pass_or_fail": True}
    release = opened(budget=1, terms=terms)
    assert submit(user, release, predictions(0, accuracy)).score is None
    row = close(release).rows.get()
    assert (row.ship, row.score, row.disclosed) == (ship, None, None)
    assert not any(b'"score"' in bytes(e.data) for e in release.benchmark.log.entries.all())


def test_only_its_team_fetches_a_file_or_promotes_it(user):
    operator, steward = person(), person()
    attempt = submit(user, opened(operator=operator, steward=steward), predictions(0))
    url = f"/api/v1/submissions/{attempt.uid}/"
    file = api(user).get(f"{url}file/")
    assert file.content == predictions(0)
    assert file["Content-Disposition"] == 'attachment; filename="attempt-1.csv"'
    for other in (operator, steward, person(team="Rivals"), person(is_superuser=True)):
        assert api(other).get(f"{url}file/").status_code == 403
        assert api(other).post(f"{url}promote/").status_code == 403
    assert api().get(f"{url}file/").status_code == 401
