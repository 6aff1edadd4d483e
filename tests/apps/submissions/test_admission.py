"""Any team gets validation scores. Ranking looks, a rank and a test score need admission."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.accounts.services import add_team_with_token
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.services.settings import set_deadline
from apps.benchmarks.writing import record, writing
from apps.dashboards.operator.merging import merge
from apps.scoring import handlers
from apps.scoring.worker import work
from apps.stewardship.closing import close_release
from apps.submissions.admission import admit_teams
from apps.submissions.services import choose_final, promote
from emma.errors import BadInput, Violation
from emma.ledger.events.governance import AdmissionGranted
from tests import world

pytestmark = pytest.mark.django_db


@pytest.fixture
def release():
    return world.opened()


@pytest.fixture
def owl():
    return world.person("owl", team="Owls", admitted=False)


def send(user, release, *accuracies, **options):
    files = (world.predictions((user.username, each), each) for each in accuracies)
    return [world.submit(user, release, file, **options) for file in files]


def board(release, kind="board"):
    return {row.entrant.name: row.attempt.number for row in release.rows.filter(kind=kind)}


def test_a_team_that_waits_gets_validation_scores_and_nothing_else(release, owl):
    [attempt] = send(owl, release, 0.8)
    assert attempt.score
    assert not attempt.promoted
    assert "not been admitted" in promote(attempt, owl).detail
    assert choose_final(attempt, owl) is None
    send(world.person(team="Larks"), release, 0.7)
    world.close(release)
    assert board(release) == board(release, "test") == {"Larks": 1}
    world.replay(release.benchmark)


def test_admission_ranks_the_best_attempt_so_far_once(release, owl):
    team = send(owl, release, 0.6, 0.9, 0.7)[0].entrant
    assert admit_teams(release.benchmark, [team], None) == [team]
    assert admit_teams(release.benchmark, [team], None) == []
    work()
    assert release.rows.get().ranking_looks == 1
    world.close(release)
    assert board(release) == board(release, "test") == {"Owls": 2}
    world.replay(release.benchmark)


def test_a_team_admitted_while_its_first_attempt_is_scored_is_ranked(release, owl, monkeypatch):
    [attempt] = send(owl, release, 0.8, score=False)

    def judge_and_admit(job):
        record = handlers.judge(job)
        admit_teams(release.benchmark, [attempt.entrant], None)
        return record

    monkeypatch.setitem(handlers.HANDLERS, "judge", judge_and_admit)
    work()
    assert board(release) == {"Owls": 1}
    world.replay(release.benchmark)


def test_admission_counts_after_the_deadline_but_not_once_closing(release, owl, monkeypatch):
    late = world.person(team="Late", admitted=False)
    owls, too_late = (send(user, release, 0.8)[0].entrant for user in (owl, late))
    deadline = timezone.now() + timedelta(hours=1)
    set_deadline(release, Deadline(deadline, "UTC"), None)
    monkeypatch.setattr(timezone, "now", lambda: deadline + timedelta(seconds=1))
    admit_teams(release.benchmark, [owls], None)
    close_release(world.fresh(release))
    with pytest.raises(BadInput, match="too late for a test score"):
        admit_teams(release.benchmark, [too_late], None)
    work()
    assert admit_teams(release.benchmark, [too_late], None)  # for the next release
    work()
    assert board(release) == board(release, "test") == {"Owls": 1}
    world.replay(release.benchmark)


def test_a_merge_neither_admits_a_team_nor_adds_a_ranking_look(release, owl):
    [theirs], [ours] = send(owl, release, 0.9), send(world.person(team="Larks"), release, 0.7)
    with pytest.raises(BadInput, match="“Owls” is not admitted"):
        merge(ours.entrant, theirs.entrant, None)
    merge(theirs.entrant, ours.entrant, None)
    work()
    assert (board(release), release.rows.get().ranking_looks) == ({"Larks": 1}, 1)
    assert promote(theirs, owl) is None
    work()
    assert (board(release), release.rows.get().ranking_looks) == ({"Larks": 2}, 2)
    world.replay(release.benchmark)


def test_a_team_from_the_command_line_is_admitted(release):
    team, _ = add_team_with_token("Bots")
    send(team.members.get(), release, 0.8)
    assert board(release) == {"Bots": 1}


@pytest.mark.parametrize("names_one", [True, False])
def test_the_verifier_holds_an_admission_to_the_best_attempt(release, owl, names_one):
    worse, _ = send(owl, release, 0.6, 0.9)
    named = (str(release.uid), str(worse.uid)) if names_one else ()
    with writing(release.benchmark) as log:
        record(log, AdmissionGranted(str(worse.entrant.uid), "operator", *named))
    with pytest.raises(Violation, match="best attempt so far"):
        world.replay(release.benchmark)
