import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage

from apps.benchmarks.custody import files, held
from apps.benchmarks.services.releases import open_release
from apps.dashboards.operator.merging import merge
from apps.leaderboard.models import LeaderboardRow
from apps.scoring.worker import work
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import DAILY_NOMINATIONS, nominate, start_round
from apps.submissions.services import promote
from emma.custody.storage import Upload, encrypt_upload, upload_path
from emma.errors import BadInput
from emma.scoring import HoldoutScorer
from emma.terms import ShipRule, SplitPlan
from tests import world

pytestmark = pytest.mark.django_db


@pytest.fixture
def release(steward):
    return world.opened(steward=steward)


@pytest.fixture
def attempt(release):
    return world.submit(world.person(team="Owls"), release, world.predictions(0))


def rescored(release, steward):
    asked = start_round(release, steward)
    work()
    world.replay(release.benchmark)
    return [ReScoringLog.objects.get(pk=each.pk) for each in asked]


def many_teams(release, count):
    people = [world.person(team=f"Team {n}") for n in range(count)]
    return [world.submit(p, release, world.predictions(p.username)).entrant for p in people]


def test_an_honest_row_of_several_looks_matches_before_and_after_close(release, steward, attempt):
    for seed in (1, 2):
        promote(world.submit(attempt.sender, release, world.predictions(seed)), attempt.sender)
    work()
    [board] = rescored(release, steward)
    [test] = rescored(world.close(release), steward)
    for result, row in zip((board, test), release.rows.order_by("kind"), strict=True):
        assert (result.matches, result.kind, result.shown) == (True, row.kind, row.score)
        assert (result.figure, row.disputed) == (row.figure, False)


@pytest.mark.parametrize(
    "doctor",
    [
        lambda row: {"score": 0.99},
        lambda row: {"score": float("inf")},
        lambda row: {"disclosed": row.disclosed | {"score": 0.99}},
        lambda row: {"disclosed": row.disclosed | {"interval": [0.7, 0.71]}},
        lambda row: {"disclosed": None},
        lambda row: {"ship": True},
    ],
)
def test_a_doctored_row_is_disputed_on_the_board(release, steward, attempt, doctor):
    LeaderboardRow.objects.update(**doctor(release.rows.get()))
    [result] = rescored(release, steward)
    assert (result.matches, result.fault) == (False, "board")
    [row] = world.api().get("/api/v1/benchmarks/pets/leaderboard/").json()["results"]
    assert "disputed" in row["badges"]


def test_a_dispute_outlasts_the_close_and_marks_no_other_team(release, steward, attempt):
    world.submit(world.person(team="Foxes"), release, world.predictions(1))
    attempt.rows.update(score=0.99)
    rescored(release, steward)
    world.close(release)
    assert dict(release.rows.filter(kind="test").values_list("entrant__name", "disputed")) == {
        "Owls": True,
        "Foxes": False,
    }


def test_a_signed_figure_that_was_wrong_is_disputed_and_the_right_one_kept_back(
    release, steward, monkeypatch
):
    rank = HoldoutScorer.rank
    with monkeypatch.context() as patch:
        labels = held(release).scorer._labels.values
        patch.setattr(HoldoutScorer, "rank", lambda scorer, _: rank(scorer, labels))
        world.submit(world.person(team="Owls"), release, world.predictions(0))
    [result] = rescored(release, steward)
    assert (result.fault, result.shown, result.entry.event.figure) == ("score", 1, None)


@pytest.mark.parametrize("fault", ["upload", "lost upload", "labels"])
def test_swapped_or_lost_files_are_a_mismatch(release, steward, attempt, fault):
    name = upload_path(str(release.uid), str(attempt.uid))
    if fault == "upload":
        files.write(name, encrypt_upload(Upload(b"salt", b"other"), release.seal, str(attempt.uid)))
    elif fault == "labels":
        files.write(f"custody/{release.uid}/vault", b"\x01" + bytes(64))
    else:
        default_storage.delete(name)
    [result] = rescored(release, steward)
    assert (result.matches, result.fault) == (False, fault.split()[-1])


def test_a_round_just_after_a_merge_disputes_nothing(release, steward):
    first, second = many_teams(release, 2)
    merge(first, second, None)
    start_round(release, steward)
    work()
    assert set(ReScoringLog.objects.values_list("matches", flat=True)) == {True}
    world.replay(release.benchmark)


def test_a_mismatch_cannot_be_buried_under_later_matches(release, steward, client):
    doctored, _ = many_teams(release, 2)
    doctored.rows.update(score=0.99)
    rescored(release, steward)
    page = client.get("/benchmarks/pets/rescoring/?mismatches").context["page"]
    assert [each.entrant for each in page] == [doctored]


def test_pass_or_fail_is_rescored_with_no_figure_at_all(steward):
    terms = {"split": SplitPlan(0, 0, 1), "ship_rule": ShipRule(0.9), "pass_or_fail": True}
    release = world.opened(steward=steward, terms=terms)
    world.submit(world.person(team="Owls"), release, world.predictions(0))
    release = world.close(release)
    [honest] = rescored(release, steward)
    release.rows.update(ship=True)
    [doctored] = rescored(release, steward)
    assert (honest.matches, doctored.matches) == (True, False)
    for event in (honest.entry.event, doctored.entry.event):
        assert (event.shown, event.figure) == (None, None)


def test_a_round_takes_the_operators_team_the_nominated_and_a_sample(steward, operator):
    release = world.sealed(steward=steward, operator=operator)
    record = world.register(operator, release)
    world.approve(record, steward)
    release = open_release(release)
    world.submit(operator, release, world.predictions(0), pre_registration_id=str(record.uid))
    teams = many_teams(release, 8)
    nominate(release, teams[3], world.person())
    causes = {each.entrant.name: each.cause for each in rescored(release, steward)}
    assert (causes.pop("House"), causes.pop("Team 3")) == ("operator_team", "nominated")
    assert list(causes.values()) == ["sample"] * 5
    assert not release.nominations.filter(waiting=True).exists()


def test_nominations_are_bounded_and_write_nothing_to_the_log(release):
    *allowed, one_more = many_teams(release, DAILY_NOMINATIONS + 1)
    reader, size = world.person(), release.benchmark.log.entries.count()
    for team in allowed * 2:
        nominate(release, team, reader)
    with pytest.raises(BadInput, match="rows a day"):
        nominate(release, one_more, reader)
    assert release.nominations.count() == DAILY_NOMINATIONS
    assert release.benchmark.log.entries.count() == size


def test_only_the_steward_starts_a_round_and_a_second_click_adds_nothing(release, steward, attempt):
    with pytest.raises(PermissionDenied):
        start_round(release, attempt.sender)
    start_round(release, steward)
    with pytest.raises(BadInput, match="under way"):
        start_round(release, steward)
