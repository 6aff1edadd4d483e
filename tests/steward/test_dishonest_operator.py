"""The operator has the database, the files and the log's key. None of it buys an extra look."""

import uuid
from datetime import timedelta

import httpx
import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from django.db import transaction
from msgspec.structs import replace

from apps.audit import selectors as audit
from apps.benchmarks.custody import files
from apps.benchmarks.models import Custody
from apps.benchmarks.services import releases
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.writing import record_signed, writing
from apps.commands import main
from apps.leaderboard.models import LeaderboardRow
from apps.scoring import results
from apps.stewardship.closing import close_release
from apps.submissions.models import Attempt, Job
from apps.submissions.services import promote
from apps.submissions.validation import Checked, SubmissionValidator
from emma.custody.statements import Signed
from emma.custody.storage import Upload, encrypt_upload, upload_path
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.ledger import checkpoints, entries
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.digests import pack
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.events.registrations import SignOffConfirmed
from emma.ledger.signing import SigningKey
from emma.ledger.tree import Frontier
from emma.steward import actions
from emma.steward.log_follower import Stopped
from emma.steward.messages import Batch, LogPage, Outcome, statements_of
from emma.steward.remote import ServerUnavailable
from emma.terms import Terms
from tests import world


def stops(pair, cause):
    result = pair.emma("run", "--once")
    assert (result.exit_code, cause in result.stderr) == (1, True), result.output


def verify(pair, *options):
    export = pair.home.parent / "export.jsonl"
    export.write_bytes(world.api().get("/api/v1/benchmarks/pets/audit/export/").getvalue())
    pin = ["--steward-key", pair.release.benchmark.releases.last().seal.signing_key]
    arguments = ["verify", str(export), *pin, *map(str, options)]
    return CliRunner().invoke(main, arguments, env={"DJANGO_SETTINGS_MODULE": None})


def show_instead(pair, settings, rewrite):
    """Serve the steward another history, renumbered and signed with the log's real key."""
    pair.benchmark.log.refresh_from_db()
    log, tree = pair.benchmark.log, Frontier()
    history = rewrite([entries.decode(data) for data in audit.all_entries(log)])
    leaves = [entries.encode(replace(entry, index=at)) for at, entry in enumerate(history)]
    for leaf in leaves:
        tree.append(leaf)
    key = SigningKey(settings.EMMA_LOG_KEY)
    note = checkpoints.sign(Checkpoint(log.origin, tree.size, tree.root()), key)

    def serve(request, forward):
        page = LogPage(
            audit.log_key(log), note, tuple(leaves[int(request.url.params["start"]) :]), False
        )
        return httpx.Response(200, content=msgspec.msgpack.encode(page))

    pair.meddle = serve


def edit_a_score(history):
    at = next(i for i, entry in enumerate(history) if getattr(entry.event, "figure", None))
    event = replace(history[at].event, figure=replace(history[at].event.figure, score=0.99))
    return [*history[:at], replace(history[at], event=event), *history[at + 1 :]]


def drop_an_entry(history):
    return [*history[:1], *history[2:], history[-1]]


def reorder_entries(history):
    return [*history[:2], history[3], history[2], *history[4:]]


def redate_an_entry(history):
    return [replace(history[0], time=history[0].time - timedelta(days=1)), *history[1:]]


@pytest.mark.parametrize("rewrite", [edit_a_score, drop_an_entry, reorder_entries, redate_an_entry])
def test_a_rewritten_log_stops_the_steward_until_they_act(pair, ada, settings, rewrite):
    pair.open()
    pair.score(ada, 1)
    honest = pair.meddle
    show_instead(pair, settings, rewrite)
    stops(pair, "has another history")
    assert pair.emma("resume").exit_code == 1
    pair.meddle = honest
    stops(pair, "has another history")
    assert pair.emma("status").exit_code == 1
    assert pair.emma("resume").exit_code == 0
    assert pair.score(ada, 2).status == "scored"


def test_a_restore_to_an_older_state_is_noticed_proved_and_refunds_nothing(pair, ada):
    pair.open(per_day=2)
    pair.score(ada, 1)
    with transaction.atomic():
        pair.score(ada, 2)
        transaction.set_rollback(True)
    stops(pair, "restored to an older state")
    assert verify(pair).exit_code == 0
    assert verify(pair, "--since", pair.home / "last-checkpoint.txt").exit_code == 1

    assert "Gave up 2 entries" in pair.emma("resume", "--accept-log").stdout
    third = pair.score(ada, 3)
    assert (third.status, "own count" in third.detail) == ("failed", True)


def test_a_ranking_look_lost_in_a_restore_stays_spent_and_off_the_board(pair, ada):
    pair.open(terms={"ranking_looks": 3})
    pair.score(ada, 1)
    with transaction.atomic():
        best = world.submit(ada, pair.release, world.predictions(2, 0.99), score=False)
        pair.work()
        promote(best, ada)
        pair.work()
        transaction.set_rollback(True)
    pair.do(actions.resume, accept_log=True)
    for seed in (3, 4):
        promote(pair.score(ada, seed), ada)
    pair.work()
    row = pair.release.rows.get()
    assert (row.ranking_looks, row.score < 0.9) == (2, True)


def test_a_server_that_says_yes_and_does_nothing_does_not_spin_the_worker(pair, ada):
    pair.open(teams=0)
    pair.score(ada, 1)
    overhear(pair, reply=None)
    with pytest.raises(ServerUnavailable, match="did not record"):
        pair.answer_all(False)


def test_a_log_shown_only_to_the_steward_fails_against_the_public_one(pair, ada, bob):
    pair.open()
    with transaction.atomic():
        pair.score(ada, 1)
        transaction.set_rollback(True)
    for seed in range(4):
        pair.send(bob, seed)
    stops(pair, "has another history")
    assert "log was changed" in verify(pair, "--since", pair.home / "last-checkpoint.txt").stderr


def test_a_seal_lost_in_a_restore_is_sent_again_unchanged(pair):
    pair.draft()
    pair.emma("init", "http://localhost", "pets")
    with transaction.atomic():
        pair.emma("seal", "--generator", "radio", "--rows", 400)
        sealed = pair.release.seal
        transaction.set_rollback(True)
    stops(pair, "older state")
    pair.emma("resume", "--accept-log")
    assert pair.emma("seal", "--generator", "radio").exit_code == 2
    pair.work()
    assert pair.release.seal == sealed


def test_the_reserve_is_not_opened_twice_by_restoring_the_server(pair, ada):
    pair.open()
    first, second = pair.score(ada, 1), pair.score(ada, 2)
    world.api(ada).post(f"/api/v1/submissions/{first.uid}/final/")
    with transaction.atomic():
        close_release(pair.release)
        pair.work()
        transaction.set_rollback(True)
    stops(pair, "older state")
    pair.emma("resume", "--accept-log")
    world.api(ada).post(f"/api/v1/submissions/{second.uid}/final/")
    close_release(pair.release)
    seen = overhear(pair)
    with pytest.raises(ServerUnavailable):
        pair.work()
    finals = {(each.attempt, each.repeated) for each in seen if hasattr(each, "ship")}
    assert finals == {(str(first.uid), True)}
    pair.meddle = lambda request, forward: forward(request)
    pair.work()
    assert pair.release.rows.get(kind="test").attempt == first
    world.replay(pair.benchmark)


def test_a_log_under_another_key_stops_the_steward(pair, settings):
    pair.open()
    settings.EMMA_LOG_KEY = bytes(32)
    stops(pair, "not signed by the log's key")


def scores_only_the_first_after_resuming(pair):
    pair.do(actions.resume)
    pair.work()
    assert [each.status for each in pair.release.attempts.order_by("pk")] == ["scored", "failed"]


def test_a_slot_taken_from_tomorrow_stops_the_steward_and_earns_nothing(pair, ada, travel):
    pair.open(per_day=1)
    pair.score(ada, 1)
    travel(hours=25)
    pair.send(ada, 2)
    travel(hours=-25)
    with pytest.raises(Stopped, match="in the future"):
        pair.work()
    scores_only_the_first_after_resuming(pair)


def test_slots_back_dated_into_quiet_days_stop_the_steward_and_earn_nothing(pair, ada, travel):
    pair.open(per_day=1)
    pair.ahead = timedelta(hours=50)
    pair.work()
    for seed in range(2):
        pair.send(ada, seed)
        travel(hours=25)
    pair.ahead = timedelta()
    with pytest.raises(Stopped, match="was not in the log"):
        pair.work()
    scores_only_the_first_after_resuming(pair)


def test_an_attempt_past_the_logged_cap_stops_the_steward(pair, ada):
    pair.open(per_day=1)
    pair.score(ada, 1)
    Attempt.objects.update(spent_at=None)
    attempt = pair.send(ada, 2)
    stops(pair, "attempts for the last 24 hours")
    attempt.refresh_from_db()
    assert attempt.status == "pending"
    assert "attempts for the last 24 hours" in verify(pair).stderr


def test_an_attempt_that_is_not_in_the_log_is_never_scored(pair, ada, monkeypatch):
    pair.open()
    entry = pair.score(ada, 1).accepted_entry
    monkeypatch.setattr("apps.submissions.server.record_all", lambda *_: [entry])
    assert pair.score(ada, 2).status == "pending"
    assert pair.status().releases[0].looks == 1


def overhear(pair, reply="Not now."):
    """The operator reads the answers, and records none. Returns the statements read."""
    seen = []

    def listen(request, forward):
        if not request.url.path.endswith("/answers/"):
            return forward(request)
        answers = msgspec.msgpack.decode(request.content, type=Batch).answers
        seen.extend(signed.statement for answer in answers for signed in statements_of(answer))
        return httpx.Response(200, content=msgspec.msgpack.encode(Outcome((reply,) * len(answers))))

    pair.meddle = listen
    return seen


def read_and_refund(pair, attempt, kind):
    honest, seen = pair.meddle, overhear(pair)
    with pytest.raises(ServerUnavailable):
        pair.work()
    assert seen[0].figure
    with writing(pair.benchmark) as log:
        results.record_failure(log, Job(kind=kind, release=pair.release, attempt=attempt))
    pair.meddle = honest


def test_a_score_that_was_read_and_logged_as_a_failure_still_counts(pair, ada):
    pair.open(per_day=1)
    read_and_refund(pair, pair.send(ada, 1), Job.Kind.JUDGE)
    second = pair.score(ada, 2)
    assert (second.status, second.score) == ("failed", None)
    assert "logged as failures: 1" in pair.emma("status").stdout


def test_a_ranking_that_was_read_and_logged_as_a_failure_still_counts(pair, ada):
    pair.open(terms={"ranking_looks": 2})
    _, second, third = (pair.score(ada, seed) for seed in range(3))
    promote(second, ada)
    read_and_refund(pair, second, Job.Kind.RANK)
    assert promote(third, ada) is None
    pair.work()
    third.refresh_from_db()
    assert (third.promoted, third.ranking_score) == (False, None)


def test_a_statement_that_is_taken_and_not_logged_stops_the_steward(pair, ada):
    pair.open()
    pair.send(ada, 1)
    overhear(pair, reply=None)
    stops(pair, "left it out of the log")


def test_a_forged_sign_off_stops_the_steward_and_fails_verification(pair):
    pair.seal()
    record = world.register(pair.operator, pair.release)
    world.approve(record, pair.user)
    forged = SignOffConfirmed(str(pair.release.uid), str(record.uid), record.content_hash)
    with writing(pair.benchmark) as log:
        record_signed(log, Signed(forged, SigningKey(bytes(32)).sign(forged)))
    stops(pair, "not signed by the release's custodian")
    assert verify(pair).exit_code == 1


def test_an_unregistered_attempt_by_the_operator_stops_the_steward(pair):
    pair.open()
    team = str(enter(pair.operator, pair.benchmark).uid)
    pair.log(AttemptAccepted(str(pair.release.uid), team, str(uuid.uuid4()), "digest", "digest"))
    stops(pair, "needs a registration")


def test_an_id_that_could_name_another_file_stops_the_steward(pair, ada):
    pair.open()
    team = str(enter(ada, pair.benchmark).uid)
    pair.log(AttemptAccepted(str(pair.release.uid), team, "../vault", "digest", "digest"))
    stops(pair, "not an id that EMMA makes")


@pytest.mark.parametrize("custody", list(Custody))
def test_other_labels_sealed_by_the_operator_are_caught(pair, custody):
    pair.open()
    other = read_labels(world.labels_file(), LabelPlan((TaskPlan(None, "accuracy"),)))
    signed = releases.seal_in_house(other, Terms(other.spec))
    draft = releases.draft_release(pair.benchmark, custody, signed.statement.release)
    releases.record_seal(draft, signed)
    stops(pair, "sealed with another key")
    assert "not a pinned key" in verify(pair).stderr


def test_a_swapped_upload_is_not_scored(pair, ada):
    pair.open()
    attempt = pair.send(ada, 1)
    better = Upload(bytes(attempt.salt), pack({"label": world.TRUTH.astype(np.int32)}))
    name = upload_path(str(pair.release.uid), str(attempt.uid))
    files.write(name, encrypt_upload(better, pair.release.seal, str(attempt.uid)))
    pair.work()
    attempt.refresh_from_db()
    assert (attempt.status, "not the upload that the log" in attempt.detail) == ("failed", True)


def test_values_that_skipped_the_format_check_never_meet_the_labels(pair, ada, monkeypatch):
    pair.open()
    short = pack({"label": np.zeros(world.ROWS - 1, np.int32)})
    monkeypatch.setattr(SubmissionValidator, "schema", lambda *_, **__: Checked([short]))
    attempt = pair.score(ada, 1)
    assert (attempt.status, "format check" in attempt.detail) == ("failed", True)
    assert pair.status().releases[0].looks == 0


def test_an_edited_board_row_is_disputed_by_rescoring_and_fails_verification(pair, ada):
    pair.open()
    pair.score(ada, 1)
    assert pair.emma("rescore").exit_code == 0
    assert verify(pair).exit_code == 0
    row = LeaderboardRow.objects.get()
    LeaderboardRow.objects.update(score=0.99, disclosed=row.disclosed | {"score": 0.99})
    pair.benchmark.revision += 100
    pair.benchmark.save(update_fields=["revision"])
    assert verify(pair).exit_code == 1
    result = pair.emma("rescore")
    assert (result.exit_code, "shown as 0.99: DISPUTED" in result.stdout) == (1, True)
    assert LeaderboardRow.objects.get().disputed
