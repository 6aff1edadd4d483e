import httpx
import pytest
from click.testing import CliRunner

from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Custody
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.starting_again import draft_again
from apps.benchmarks.writing import record_signed, writing
from apps.commands import main
from apps.dashboards.operator import services
from apps.dashboards.operator.merging import merge
from apps.leaderboard.selectors import exported_rows
from apps.stewardship import corrections as on_server
from apps.stewardship.closing import close_release
from apps.submissions.services import promote
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.ledger.board import check_board
from emma.ledger.events.corrections import Change, LabelsCorrected
from emma.steward.corrections import correct
from emma.steward.log_follower import Stopped
from emma.steward.remote import ServerUnavailable
from emma.steward.rescoring import check_board as rescore
from tests import world


def verified(pair):
    state = world.replay(pair.benchmark)
    check_board(exported_rows(pair.benchmark), state)
    return state.releases[str(pair.release.uid)]


def test_the_steward_corrects_and_every_team_keeps_its_looks(pair, ada, bob):
    pair.open()
    first, second, other = pair.score(ada, 1), pair.score(ada, 2), pair.score(bob, 3)
    promote(second, ada)
    pair.work()
    with pytest.raises(BadInput, match="emma steward correct"):
        on_server.compare(pair.release, world.corrected_file())

    pair.do(correct, world.corrected_file(200), "A second annotator")
    merge(other.entrant, first.entrant, None)
    pending = pair.send(ada, 4)
    pair.work()

    pending.refresh_from_db()
    row = pair.release.rows.get()
    assert (row.looks, row.ranking_looks, pending.status) == (4, 3, "scored")
    assert sum(each.score for each in pair.release.attempts.all()) / 4 < 0.7
    assert pair.release.corrections.get().reason == "A second annotator"
    assert pair.status().releases[0].looks == 4
    assert row.band == 1
    assert all(each.matches for each in pair.do(rescore))
    assert not verified(pair).to_correct
    assert not on_server.teams_waiting(pair.release)

    close_release(pair.release)
    pair.work()
    pair.do(correct, world.labels_file())
    pair.work()
    test, corrected = pair.release.rows.get(kind="test"), pair.release.corrections.last()
    assert test.score < 0.7 < corrected.teams.get().final.score
    assert all(each.matches for each in pair.do(rescore))
    assert not verified(pair).to_correct


def test_a_correction_and_a_verdict_that_were_cut_off_are_sent_later(pair, ada):
    pair.open()
    attempt, working = pair.send(ada, 1), pair.meddle
    away = httpx.Response(503)
    pair.meddle = lambda request, forward: away if request.method == "POST" else forward(request)
    with pytest.raises(ServerUnavailable):
        pair.work()
    with pytest.raises(ServerUnavailable):
        pair.do(correct, world.corrected_file(200))
    pair.meddle = working
    pair.work()

    attempt.refresh_from_db()
    judged = attempt.judged_entry.event.figure.score
    assert attempt.score < judged
    assert len(verified(pair).corrections) == 1
    assert pair.do(correct, world.corrected_file(200)) is None


def test_a_correction_that_the_steward_did_not_make_is_rejected(pair, tmp_path):
    pair.open()
    change = Change(1, pair.release.seal.commitment, "0" * 64, 14, 0, "")
    forged = LabelsCorrected(str(pair.release.uid), change)
    with writing(pair.benchmark) as log:
        record_signed(log, Signed(forged, embedded().keys.signing.sign(forged)))
    export = world.api().get("/api/v1/benchmarks/pets/audit/export/").getvalue()
    (file := tmp_path / "log.jsonl").write_bytes(export)
    checked = CliRunner().invoke(main, ["verify", str(file)])
    assert checked.exit_code == 1
    assert "not signed by the release's custodian" in checked.output
    with pytest.raises(Stopped):
        pair.work()


def test_the_steward_follows_what_the_operator_takes_back_and_seals_again(pair, ada, tmp_path):
    pair.open()
    services.add_baseline(pair.release, "Majority", world.predictions(0), {}, pair.operator)
    pair.answer_all(confirm=True)
    services.grant_slot(pair.release, enter(ada, pair.benchmark), pair.operator)
    draft_again(pair.release, Custody.STEWARD, pair.operator)
    pair.work()
    (file := tmp_path / "labels.csv").write_bytes(world.labels_file())
    assert pair.emma("seal", "--labels", file, "--metric", "macro_f1").exit_code == 0
    open_release(pair.release)
    pair.work()

    baseline = services.add_baseline(pair.release, "Net", world.predictions(1), {}, pair.operator)
    pair.answer_all(confirm=True)
    services.withdraw_baseline(baseline.entrant, pair.operator)
    team = pair.score(ada, 2).entrant
    services.grant_slot(pair.release, team, pair.operator)
    services.take_slot_back(pair.release, team, pair.release.grants.get().pk, pair.operator)
    assert not pair.matters()
    file.write_bytes(world.corrected_file())
    assert "120 rows changed" in pair.emma("correct", "--labels", file).output
    close_release(pair.release)
    pair.work()
    assert pair.release.rows.get(kind="test").entrant == team
    assert verified(pair).number == 1


def test_a_journal_older_than_a_correction_resumes_with_the_corrected_file(pair, ada, tmp_path):
    pair.open()
    backup = (pair.home / "journal.sqlite3").read_bytes()
    pair.score(ada, 1)
    for changed in (50, 200):
        pair.do(correct, world.corrected_file(changed))
        pair.work()
    (pair.home / "journal.sqlite3").write_bytes(backup)
    assert "older copy of the journal" in pair.emma("run", "--once").stderr

    file = tmp_path / "fixed.csv"
    file.write_bytes(world.corrected_file(50))
    assert "older than correction 2" in pair.emma("resume", "--labels", str(file)).stderr
    file.write_bytes(world.corrected_file(200))
    assert pair.emma("resume", "--labels", str(file)).exit_code == 0
    assert pair.score(ada, 2).score < 0.7
    assert pair.do(correct, world.labels_file()).number == 3
    pair.work()
    assert not verified(pair).to_correct
