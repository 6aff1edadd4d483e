"""Scoring after close, under each custody."""

import zipfile

import pytest

from apps.benchmarks.custody import held
from apps.benchmarks.writing import record, writing
from apps.scoring.worker import work
from apps.stewardship.closing import close_release, set_late_scoring
from apps.stewardship.rotation import NewRows, rotate
from apps.submissions.services import choose_final, promote
from emma.errors import Violation
from emma.ledger.events.attempts import AttemptAccepted
from emma.terms import Part
from tests import world


def results(release):
    return list(release.rows.order_by("pk").values())


def test_a_late_attempt_is_asked_for_by_name_and_changes_no_result(ada, bob):
    release, api = world.opened(per_day=3), world.api(ada)
    set_late_scoring(release, True)
    assert world.upload(api, "pets", world.predictions(1), late="true").status_code == 409
    world.submit(ada, release, world.predictions(1))
    release = world.close(release)
    before = results(release)

    late = world.submit(ada, release, world.predictions(2, 0.9), late="true")
    vault = held(release).scorer
    exact = vault.test(held(release).predictions.of(str(late.uid))).score
    assert late.figure.step >= vault.floor > 0.001
    assert abs(late.score - exact) <= late.figure.step
    assert (vault.after_close._split == Part.FEEDBACK).sum() == release.seal.part_rows[2]
    shown = api.get(f"/api/v1/submissions/{late.uid}/").json()
    assert (shown["kind"], shown["late"], shown["promoted"]) == ("validation", True, False)
    assert promote(late, ada).reason == choose_final(late, ada).reason == "closed"

    for fields in {}, {"late": "false"}:  # a script that missed the deadline
        missed = world.upload(api, "pets", world.predictions(2, 0.9), **fields)
        assert (missed.status_code, missed.json()["reason"]) == (409, "closed")
    assert world.submit(ada, release, world.probe(1), late="true").reason == "context"
    assert world.submit(ada, release, world.predictions(3), late="true").status == "scored"
    assert world.submit(ada, release, world.predictions(4), late="true").reason == "rate_limit"
    assert world.submit(bob, release, world.predictions(5), late="true").status == "scored"
    stranger = world.person(team="New", admitted=False)
    assert "admitted" in world.submit(stranger, release, world.predictions(6), late="1").detail
    assert results(release) == before
    replayed = world.replay(release.benchmark).releases[str(release.uid)]
    assert sorted(team.looks for team in replayed.teams.values()) == [0, 1]
    page = world.browser_of(ada).get("/benchmarks/pets/submit/").text
    assert "Submit late attempt" in page


def test_no_late_score_is_given_while_a_live_release_shares_the_rows(ada):
    release = world.close(world.opened())
    assert world.submit(ada, release, world.predictions(1), late="true").reason == "closed"
    set_late_scoring(release, True)
    rows = NewRows(world.labels_file(), allow_overlap=True)
    following = rotate(world.fresh(release).benchmark, rows, window_days=0)

    def send():
        return world.upload(world.api(ada), "pets", world.predictions(1), late="1", release=1)

    assert "reuses earlier rows" in send().json()["detail"]
    world.close(following)
    assert send().status_code == 202
    work()
    assert release.attempts.get().status == "scored"
    world.replay(release.benchmark)


@pytest.mark.parametrize("shared", [False, True])
def test_the_verifier_rejects_a_late_attempt_that_the_rules_refuse(ada, shared):
    release = world.opened()
    team = str(world.submit(ada, release, world.predictions(1)).entrant.uid)
    set_late_scoring(world.close(release), shared)
    if shared:
        rows = NewRows(world.labels_file(), allow_overlap=True)
        rotate(world.fresh(release).benchmark, rows, window_days=0)
    with writing(release.benchmark) as log:
        record(log, AttemptAccepted(str(release.uid), team, "late", "", "", late=True))
    with pytest.raises(Violation, match="reuses" if shared else "no late attempts"):
        world.replay(release.benchmark)


@pytest.mark.parametrize("confirm", [True, False])
def test_the_co_steward_scores_after_close_only_if_they_agreed(pair, ada, confirm):
    pair.open(terms={"shares_entries": True})
    pair.score(ada, 1)
    close_release(pair.release)
    pair.work()
    before = results(pair.release)
    set_late_scoring(pair.release, True)
    late = pair.score(ada, 2, late="true")
    assert (late.status, "confirm scoring after close" in late.detail) == ("pending", True)
    assert [each.kind for each in pair.matters()] == ["late_scoring"]
    pair.answer_all(confirm)
    late.refresh_from_db()
    assert (late.status, bool(late.score)) == (("scored", True) if confirm else ("failed", False))
    assert results(pair.release) == before
    world.replay(pair.benchmark)
    pair.emma("entries", 1, pair.home / "entries.zip")
    with zipfile.ZipFile(pair.home / "entries.zip") as archive:
        assert list(map(archive.read, archive.namelist())) == [world.predictions(1)]
