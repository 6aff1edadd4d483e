from datetime import timedelta

import httpx
import pytest

from apps.benchmarks.models import Custody
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.releases import draft_release, open_release
from apps.dashboards.operator.merging import merge
from apps.dashboards.operator.services import disqualify
from apps.leaderboard.services import lineup_of
from apps.stewardship.carried_models import carry_over
from apps.stewardship.closing import close_release, final_entries
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import start_round
from apps.stewardship.rotation import rotate
from apps.submissions.models import Attempt
from apps.submissions.services import choose_final, promote
from apps.submissions.validation import Checked, SubmissionValidator
from apps.submissions.waiting import waiting_reason
from emma.custody.held import HeldRelease
from emma.models import RunnerUnavailable
from emma.steward import actions, bands
from emma.steward.remote import ServerUnavailable
from emma.terms import SplitPlan
from tests import world
from tests.misreads import with_two_columns
from tests.steward.conftest import URL


def test_an_attempt_is_scored_ranked_banded_and_cosigned(pair, ada, bob):
    pair.open()
    good = world.submit(ada, pair.release, world.predictions(1, 0.95), score=False)
    pair.score(bob, 2)
    good.refresh_from_db()
    assert good.status == "scored"
    assert good.score == pytest.approx(0.95, abs=0.05)
    assert [(row.entrant.name, row.band) for row in pair.release.rows.all()] == [
        ("Ada's", 1),
        ("Bob's", 2),
    ]
    state = world.replay(pair.benchmark)
    assert pair.benchmark.log.cosignatures.latest("size").size == state.size


def test_the_steward_scores_the_column_that_the_sender_chose(pair, ada):
    pair.open()
    sent = world.submit(
        ada, pair.release, with_two_columns(), score=False, prediction_column="mine"
    )
    pair.work()
    sent.refresh_from_db()
    assert sent.score == 1


def test_the_stewards_view_of_the_board_is_the_servers(pair, ada, bob):
    pair.open()
    for seed, user in enumerate([ada, bob, ada, bob, world.person(team="Third")]):
        promote(pair.score(user, seed), user)
    close_release(pair.release)
    pair.work()
    state = world.replay(pair.benchmark)
    for kind in ("board", "test"):
        own = bands.board_to_compare(
            state, state.releases[str(pair.release.uid)], closed=kind == "test"
        )
        servers = lineup_of(pair.release, kind)
        assert (list(own.attempts), own.looks) == (servers.attempts, servers.looks)
        assert len(own.attempts) == 3
    assert not pair.release.rows.filter(band=None).exists()


@pytest.mark.parametrize("split", [SplitPlan(), SplitPlan(0.5, 0, 0.5), SplitPlan(0, 0, 1)])
def test_closing_waits_for_uploads_and_picks_the_servers_final_entries(pair, ada, bob, split):
    pair.open(terms={"split": split})
    pick = pair.score(ada, 1)
    pair.score(ada, 2)
    choose_final(pick, ada)
    pair.send(bob, 3)
    pair.send(bob, 4)
    close_release(pair.release)
    pair.work()
    release = pair.release
    scored = {str(r.entrant.uid): str(r.attempt.uid) for r in release.rows.filter(kind="test")}
    assert release.stage == "closed"
    assert scored == {team: entry for team, [entry] in final_entries(release).items()}
    assert len(scored) == 2
    assert str(pick.uid) in scored.values()


def test_the_query_audit_runs_on_the_stewards_own_history(pair, ada):
    pair.open()
    pair.score(ada, 1)
    attempt = world.submit(ada, pair.release, world.probe(1), score=False)
    pair.work()
    attempt.refresh_from_db()
    assert (attempt.status, attempt.reason, attempt.spent_at) == ("refused", "context", None)
    assert pair.status().releases[0].looks == 1


def test_concerns_about_copies_reach_the_server(pair, ada, bob):
    pair.open()
    pair.score(ada, 1)
    assert [flag.kind for flag in pair.score(bob, 1).flags.all()] == ["near_copy"]


def test_a_backlog_of_several_days_is_scored_at_once(pair, ada, travel):
    pair.open(per_day=2)
    for day in range(3):
        pair.send(ada, (day, 0))
        pair.send(ada, (day, 1))
        travel(hours=25)
    assert "last heard from" in waiting_reason(pair.release)
    pair.work()
    assert pair.release.attempts.filter(status="scored").count() == 6
    assert waiting_reason(pair.release) is None


@pytest.mark.parametrize("skew", [-4, 4])
def test_clocks_a_few_minutes_apart_cost_no_attempt(pair, ada, travel, skew):
    pair.open(per_day=1)
    pair.ahead = timedelta(minutes=skew)
    pair.score(ada, 1)
    travel(days=1, seconds=1)
    assert pair.score(ada, 2).status == "scored"


@pytest.mark.parametrize("arrives", [False, True])
def test_a_lost_request_or_reply_gives_exactly_one_result(pair, ada, arrives):
    pair.open()
    attempt = pair.send(ada, 1)

    def lose(request, forward):
        if not request.url.path.endswith("/answers/"):
            return forward(request)
        if arrives:
            forward(request)
        raise httpx.ReadError("reset")

    honest, pair.meddle = pair.meddle, lose
    with pytest.raises(ServerUnavailable):
        pair.work()
    pair.meddle = honest
    pair.work()
    attempt.refresh_from_db()
    assert attempt.status == "scored"
    assert pair.benchmark.log.entries.filter(type="attempt.judged").count() == 1
    assert pair.status().releases[0].looks == 1


def test_a_long_log_is_read_in_pages(pair, ada, monkeypatch):
    monkeypatch.setattr("apps.scoring.steward_api.api._PAGE", 2)
    pair.open()
    for seed in range(5):
        pair.send(ada, seed)
    pair.work()
    assert pair.release.attempts.filter(status="scored").count() == 5


def test_a_generated_release_gets_a_successor_with_the_same_terms_and_a_new_secret(pair):
    pair.draft()
    pair.emma("init", "http://localhost:8000", "pets")
    pair.emma("seal", "--generator", "radio", "--rows", 400, "--ranking-looks", 3)
    first = pair.release.seal
    draft_release(pair.benchmark, Custody.STEWARD, cause="schedule")
    pair.work()
    second = pair.release.seal
    assert (second.terms, second.rows, second.terms.ranking_looks) == (first.terms, 400, 3)
    assert second.ids_digest != first.ids_digest


def test_a_labelled_file_is_not_rotated_without_new_rows(pair):
    pair.seal()
    draft_release(pair.benchmark, Custody.STEWARD, cause="schedule")
    pair.work()
    assert pair.release.stage == "draft"
    assert "needs new rows" in pair.emma("status").stdout


def test_rows_of_an_earlier_release_are_sealed_again_only_knowingly_and_in_the_log(pair, tmp_path):
    pair.open()
    rotate(pair.release.benchmark)
    (file := tmp_path / "labels.csv").write_bytes(world.labels_file())
    options = ("seal", "--labels", file, "--metric", "accuracy")
    assert "were used in an earlier release" in pair.emma(*options).stderr
    assert pair.emma(*options, "--allow-overlap").exit_code == 0
    assert pair.release.rotation.reused_rows == world.ROWS
    assert pair.benchmark.log.entries.get(type="release.reused").event.rows == world.ROWS


def test_a_model_is_carried_over_and_run_again_only_once_for_each_row(
    pair, ada, tmp_path, monkeypatch
):
    runs = []

    def run_model(model, signature, features):
        runs.append(model)
        return {"label": 2 * features["x"].to_numpy()}

    def seal(first):
        rows = "".join(f"r{i},{i / 7},{2 * i / 7 + i % 3}\n" for i in range(first, first + 400))
        (file := tmp_path / "rows.csv").write_text(f"id,x,label\n{rows}")
        pair.emma(
            "seal", "--labels", file, "--metric", "mae", "--features", "x", "--track", "models"
        )

    monkeypatch.setattr("emma.models.run_model", run_model)
    monkeypatch.setattr(
        SubmissionValidator, "schema", lambda _, file, *__, **___: Checked([file.getvalue()])
    )
    pair.draft()
    pair.emma("init", "http://localhost", "pets")
    seal(0)
    open_release(pair.release)
    pair.work()
    earlier = world.submit(ada, pair.release, b"a model", score=False)
    for _ in range(3):
        pair.work()
        start_round(pair.release, pair.user)
    pair.work()
    assert (pair.release.rescorings.filter(matches=True).count(), len(runs)) == (3, 2)

    rotate(pair.release.benchmark, window_days=0)
    pair.work()
    seal(400)
    open_release(pair.release)
    pair.work()
    carry_over(Attempt.objects.get(pk=earlier.pk), ada)
    pair.work()
    assert pair.release.attempts.get().score == pytest.approx(1, abs=0.3)
    assert runs == [b"a model"] * 3


def test_an_older_copy_of_the_journal_is_noticed_and_brought_up_to_date(pair, ada):
    pair.seal(per_day=3)
    backup = (pair.home / "journal.sqlite3").read_bytes()
    open_release(pair.release)
    pair.work()
    pair.score(ada, 1)
    second = pair.score(ada, 2)
    (pair.home / "journal.sqlite3").write_bytes(backup)
    assert "older copy of the journal" in pair.emma("run", "--once").stderr
    pair.do(actions.resume)
    promote(second, ada)
    assert pair.score(ada, 3).status == "scored"
    assert pair.release.rows.get().ranking_looks == 2
    assert pair.status().releases[0].looks == 3


def test_each_request_to_rescore_is_answered_before_and_after_close(pair, ada, bob):
    pair.open()
    pair.score(ada, 1)
    promote(pair.score(ada, 2), ada)
    pair.score(bob, 3)
    for step in (None, None, close_release):
        if step:
            step(pair.release)
            pair.work()
        start_round(pair.release, pair.user)
        pair.work()
    outcomes = pair.release.rescorings.values_list("kind", "matches")
    assert sorted(outcomes) == [("board", True)] * 4 + [("test", True)] * 2


@pytest.mark.parametrize("both_have_rows", [True, False])
def test_merged_teams_get_one_row_one_history_and_one_final_entry(pair, ada, bob, both_have_rows):
    pair.open()
    gone = pair.score(ada, 1).entrant
    into = pair.score(bob, 2).entrant if both_have_rows else enter(bob, pair.benchmark)
    merge(gone, into, pair.operator)
    pair.work()
    row = pair.release.rows.get()
    assert (row.entrant, row.ranking_looks, row.band) == (into, 1 + both_have_rows, 1)
    assert row.entry.event.team == str(into.uid)
    assert pair.emma("rescore").stdout.count("matches") == 1
    probe = world.submit(bob, pair.release, world.probe(1), score=False)
    close_release(pair.release)
    pair.work()
    assert pair.release.attempts.get(pk=probe.pk).reason == "context"
    assert pair.release.rows.get(kind="test").entrant == into


def test_a_disqualified_team_leaves_the_bands_and_is_not_disputed(pair, ada, bob):
    pair.open()
    leader = world.submit(ada, pair.release, world.predictions(1, 0.95), score=False).entrant
    pair.score(bob, 2)
    disqualify(leader, "Copied.", pair.operator)
    pair.work()
    assert [row.band for row in pair.release.rows.all()] == [1, None]
    assert pair.emma("rescore").stdout.count("matches") == 2


@pytest.mark.parametrize(
    ("fault", "status", "looks"), [(RunnerUnavailable, "pending", 0), (IndexError, "failed", 1)]
)
def test_a_fault_while_scoring_leaves_the_worker_running_and_no_free_look(
    pair, ada, monkeypatch, fault, status, looks
):
    def fail(*_, **__):
        raise fault("a label")

    pair.open()
    monkeypatch.setattr(HeldRelease, "judge", fail)
    attempt = pair.score(ada, 1)
    assert (attempt.status, pair.status().releases[0].looks) == (status, looks)
    assert "co-steward's machine" in attempt.detail
    assert "a label" not in attempt.detail


def test_weights_and_secondary_metrics_are_scored_in_custody_and_rescored(pair, ada, tmp_path):
    rows = (f"r{i},{i % 2},{1 + i % 2}" for i in range(600))
    (labels := tmp_path / "labels.csv").write_text("\n".join(["id,label,w", *rows]))
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    pair.emma("seal", "--labels", labels, "--metric", "f1", "--weight", "w", "--also", "precision")
    open_release(pair.release)
    pair.work()
    ones = "\n".join(["id,prediction", *(f"r{i},1" for i in range(600))]).encode()
    sent = world.submit(ada, pair.release, ones, score=False)
    pair.work()
    [also] = world.api(ada).get(f"/api/v1/submissions/{sent.uid}/").json()["also"]
    assert (also["metric"], also["score"]) == ("precision", pytest.approx(2 / 3, abs=0.02))
    close_release(pair.release)
    pair.work()
    start_round(pair.release, pair.user)
    pair.work()
    [row] = pair.release.rows.filter(kind="test")
    assert (row.score, row.figure.also[0][1].score) == pytest.approx((0.8, 2 / 3), abs=0.001)
    assert [result.matches for result in ReScoringLog.objects.all()] == [True]
    world.replay(pair.benchmark)
