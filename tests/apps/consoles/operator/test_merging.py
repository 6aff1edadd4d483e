import pytest
from click.testing import CliRunner

from apps.benchmarks.rules import speaks_for
from apps.consoles.operator.merging import merge
from apps.consoles.operator.services import disqualify, grant_slot
from apps.submissions.selectors import allowance_of, ranking_looks_left
from apps.submissions.services import choose_final, promote
from apps.submissions.worker import work
from emma.errors import BadInput
from emma_site.cli import main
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
