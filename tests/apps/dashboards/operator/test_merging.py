import pytest
from click.testing import CliRunner

from apps.accounts.services import create_team, join_team
from apps.benchmarks.models import Role
from apps.benchmarks.rules import speaks_for
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.roles import grant_role
from apps.commands import main
from apps.dashboards.operator.merging import merge
from apps.dashboards.operator.services import disqualify, grant_slot
from apps.scoring.worker import MOST_TRIES, work
from apps.stewardship.rescoring import nominate, start_round
from apps.submissions.services import choose_final, promote
from apps.submissions.states import allowance_of, ranking_looks_left
from emma.errors import BadInput
from tests import world

pytestmark = pytest.mark.django_db


@pytest.fixture
def release(client, tmp_path):
    release = world.opened()
    yield release
    export = tmp_path / "log.jsonl"
    export.write_bytes(client.get("/api/v1/benchmarks/pets/audit/export/").getvalue())
    verified = CliRunner().invoke(main, ["verify", str(export)])
    assert verified.exit_code == 0, verified.output


def play(release, team, *accuracies):
    user = world.person(team=team)
    files = (world.predictions(f"{team}{n}", each) for n, each in enumerate(accuracies))
    return user, [world.submit(user, release, file) for file in files]


def test_looks_and_grants_add_up_and_the_row_is_restated(release):
    _, [kept] = play(release, "Owls", 0.6)
    bat, [first, best] = play(release, "Bats", 0.7, 0.95)
    promote(best, bat)
    work()
    grant_slot(release, first.entrant, None)
    merge(first.entrant, kept.entrant, None)
    work()
    row = release.rows.get()
    assert (row.entrant, row.attempt, row.looks, row.ranking_looks) == (kept.entrant, best, 3, 3)
    assert allowance_of(release, kept.entrant).slots_left == 5 + 1 - 3
    assert ranking_looks_left(release, kept.entrant) == 2
    later = world.submit(bat, release, world.predictions(9))
    assert (later.entrant, later.number) == (kept.entrant, 4)


def test_a_chain_of_merges_ends_in_one_team_with_one_final_entry(release):
    (ant, [a]), (bat, [b]), (_, [c]) = (play(release, name, 0.8) for name in "ABC")
    choose_final(a, ant)
    choose_final(b, bat)
    merge(a.entrant, b.entrant, None)
    work()
    merge(b.entrant, c.entrant, None)
    assert speaks_for(ant, c.entrant)
    assert world.close(release).rows.get(kind="test").attempt == b


def test_a_team_with_no_row_takes_over_the_others(release):
    _, [scored] = play(release, "Owls", 0.8)
    empty = world.enter(world.person(team="Bats"), release.benchmark)
    merge(scored.entrant, empty, None)
    work()
    assert release.rows.get().entrant == empty


def test_a_closed_release_stays_as_it_was(release):
    (owl, [a]), (_, [b]) = play(release, "Owls", 0.8), play(release, "Bats", 0.7)
    before = list(world.close(release).rows.values())
    merge(a.entrant, b.entrant, None)
    work()
    assert list(release.rows.values()) == before
    assert speaks_for(owl, release.attempts.get(pk=a.pk).entrant)


def test_a_merge_waits_for_pending_work_and_never_lifts_a_disqualification(release):
    (owl, [a]), (_, [b]) = play(release, "Owls", 0.8), play(release, "Bats", 0.7)
    world.submit(owl, release, world.predictions(5), score=False)
    with pytest.raises(BadInput, match="waiting"):
        merge(a.entrant, b.entrant, None)
    work()
    disqualify(a.entrant, "Copied", None)
    with pytest.raises(BadInput, match="disqualified"):
        merge(a.entrant, b.entrant, None)


@pytest.mark.parametrize("operator_remains", [True, False])
@pytest.mark.parametrize("joins_late", [True, False])
def test_an_outsiders_work_never_becomes_the_operators(release, operator_remains, joins_late):
    benchmark, operator = release.benchmark, world.person()
    grant_role(benchmark, operator, Role.Kind.OPERATOR)
    team = create_team("House", None if joins_late else operator)
    house = admit(benchmark, team)
    join_team(team, operator)
    _, [unregistered] = play(release, "Owls", 0.9)
    sides = [unregistered.entrant, house]
    with pytest.raises(BadInput, match="has competed as an outsider"):
        merge(*(sides if operator_remains else reversed(sides)), operator)
    assert not speaks_for(operator, unregistered.entrant)
    merge(world.enter(world.person(team="Idle"), benchmark), house, operator)


def test_a_merge_does_not_put_the_steward_in_a_team_that_competes(release):
    steward = world.person(team="Lab")
    grant_role(release.benchmark, steward, Role.Kind.STEWARD)
    lab = admit(release.benchmark, steward.teams.get())
    _, [attempt] = play(release, "Owls", 0.9)
    with pytest.raises(BadInput, match="co-steward"):
        merge(lab, attempt.entrant, None)


def test_a_merge_opens_no_earlier_file_to_the_other_team(release):
    (owl, [a]), (bat, [b]), (cat, [c]) = (play(release, name, 0.8) for name in ("O", "B", "C"))
    merge(a.entrant, b.entrant, None)
    work()
    shared = world.submit(owl, release, world.predictions(9))
    merge(b.entrant, c.entrant, None)

    def readers(attempt):
        path = f"/api/v1/submissions/{attempt.uid}/file/"
        return [user for user in (owl, bat, cat) if world.api(user).get(path).status_code == 200]

    assert [readers(each) for each in (a, b, c, shared)] == [[owl], [bat], [cat], [owl, bat]]


def test_teams_merged_after_close_are_each_rescored_as_themselves(release):
    grant_role(release.benchmark, steward := world.person(), Role.Kind.STEWARD)
    (_, [a]), (_, [b]) = play(release, "Owls", 0.9), play(release, "Bats", 0.6)
    closed = world.close(release)
    nominate(closed, b.entrant, steward)  # so that it is the first to be answered
    merge(a.entrant, b.entrant, None)
    start_round(closed, steward)
    work()
    scores = closed.rows.filter(kind="test").values_list("entrant", "score")
    assert sorted(closed.rescorings.values_list("entrant", "shown")) == sorted(scores)


def test_restating_a_merged_row_is_never_given_up(release):
    grant_role(release.benchmark, steward := world.person(), Role.Kind.STEWARD)
    (_, [a]), (_, [b]) = play(release, "Owls", 0.9), play(release, "Bats", 0.6)
    merge(a.entrant, b.entrant, None)
    release.jobs.update(tries=MOST_TRIES)
    work()
    start_round(release, steward)
    work()
    row = release.rows.get()
    assert (row.attempt, row.ranking_looks, row.disputed) == (a, 2, False)
