import io

import numpy as np
import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from onnx import parser

from apps.benchmarks.custody import embedded, held
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.writing import record_signed, writing
from apps.commands import main
from apps.leaderboard.selectors import exported_rows
from apps.scoring import handlers, worker
from apps.stewardship import corrections
from apps.stewardship.closing import close_release
from apps.stewardship.rescoring import start_round
from apps.submissions import queue
from apps.submissions.lost import send_again
from apps.submissions.services import choose_final, promote
from apps.submissions.states import allowance_of
from emma.custody.statements import Signed
from emma.custody.storage import upload_path
from emma.errors import BadInput, Violation
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.ledger.board import check_board
from emma.ledger.events.corrections import LabelsCorrected
from emma.terms import Part, Terms, Track
from emma.values import to_json
from tests import world
from tests.two_factor import two_factor_client
from tests.world import corrected_file, corrected_truth

pytestmark = pytest.mark.django_db


@pytest.fixture
def release():
    return world.opened(operator=world.person("olga"))


def correct(release, file=None, reason="Mislabelled"):
    release = world.fresh(release)
    draft = corrections.compare(release, file or corrected_file(), reason)
    return corrections.go_ahead(corrections.propose(release, draft, None))


def verified(release):
    state = world.replay(release.benchmark)
    check_board(exported_rows(release.benchmark), state)
    return state.releases[str(release.uid)]


def rows_in(release, part):
    """The numbers of the file's rows in one part of the split as it was sealed."""
    seal = release.seal.with_labels("")
    ids = embedded().load_rows(seal).ids.filter(embedded().vault(seal).parts == part)
    return ids.str.strip_prefix("row-").cast(int).to_numpy()


def accuracy(release, part, seed, dropped=0):
    rows = rows_in(release, part)
    rows = rows[rows < world.ROWS - dropped]
    return np.mean(world.guesses(seed, 0.95)[rows] == corrected_truth()[rows])


def send(user, release, seed, **options):
    return world.submit(user, release, world.predictions(seed, 0.95), **options)


def test_attempts_looks_and_pick_carry_over_and_the_reserve_is_scored_once_at_close(release):
    ada = world.person(team="Ada's")
    first, second, third = (send(ada, release, seed) for seed in range(3))
    promote(second, ada)
    choose_final(third, ada)
    worker.work()
    left, sealed = allowance_of(release, first.entrant), release.seal.commitment

    correction = correct(release, corrected_file(dropped=30))
    worker.work()

    release, row = world.fresh(release), release.rows.get()
    assert (correction.change.changed, correction.change.dropped) == (120, 30)
    assert row.release_hash == release.seal.commitment != sealed
    assert (release.stage, row.looks, row.ranking_looks) == ("open", 3, 2)
    assert allowance_of(release, first.entrant) == left
    for seed, attempt in enumerate(release.attempts.order_by("pk")):
        step = attempt.figure.step * 0.501
        assert attempt.score == pytest.approx(accuracy(release, Part.FEEDBACK, seed, 30), abs=step)
        assert (attempt.ranking_score is None) == (seed == 2)
    assert row.score < 0.9 < first.score
    assert not any(team.final for team in verified(release).teams.values())

    test = world.close(release).rows.get(kind="test")
    assert test.attempt == third
    assert test.score == pytest.approx(accuracy(release, Part.RESERVE, 2, 30), abs=1e-3)
    assert verified(release).seal.part_rows == (200, 200, 400)


def test_work_under_way_and_a_crash_leave_no_score_on_the_old_labels(release, monkeypatch):
    ada, bob = world.person(team="Ada's"), world.person(team="Bob's")
    send(bob, release, 1)
    send(ada, release, 0, score=False)
    running = queue.claim()
    answer = handlers.judge(running)  # on the old labels
    correct(release)
    worker._finish(running, answer)
    with pytest.raises(BadInput, match="still being scored"):
        correct(release, corrected_file(changed=5))
    close_release(release)
    with monkeypatch.context() as patch:
        patch.setattr(corrections, "_replace_scores", lambda *_: 1 / 0)
        worker.work()
    assert world.fresh(release).stage == "closing"
    assert len(verified(release).to_correct) == 2

    release.jobs.update(available_at=release.opened_at)
    worker.work()

    assert all(attempt.score < 0.9 for attempt in release.attempts.all())
    assert not verified(release).to_correct
    assert world.fresh(release).is_closed


def test_after_close_corrected_scores_stand_beside_the_first_ones(release, client):
    send(world.person(team="Ada's"), release, 0)
    first = world.close(release).rows.get(kind="test")
    correction = correct(release, reason="<b>Audit</b>")
    worker.work()

    assert release.rows.get(kind="test").score == first.score
    new = correction.teams.get().final.score
    assert new == pytest.approx(accuracy(release, Part.RESERVE, 0), abs=1e-3)
    page = client.get("/benchmarks/pets/corrections/").text
    assert f"{first.score:.2f}"[:3] in page
    assert str(new) in page
    assert "&lt;b&gt;Audit" in page
    board = client.get("/benchmarks/pets/").text
    assert "120 rows changed and 0 dropped" in board
    assert f"corrected score {new}" in board
    [row] = client.get("/api/v1/benchmarks/pets/leaderboard/").json()["results"]
    assert (row["score"], row["corrected_score"]) == (first.score, new)
    assert "Audit" in client.get("/benchmarks/pets/log/").text
    assert verified(release).seal.commitment == release.seal.commitment


@pytest.mark.parametrize("after_close", [True, False])
def test_a_final_entry_restored_late_gets_the_same_scores_as_the_others(release, after_close):
    ada = world.person(team="Ada's")
    attempt, _ = send(ada, release, 0), send(world.person(team="Bob's"), release, 1)
    if not after_close:
        correct(release)
        worker.work()
    default_storage.delete(upload_path(str(release.uid), str(attempt.uid)))
    held(world.fresh(release)).predictions.of.cache_clear()
    release = world.close(release)
    if after_close:
        correct(release)
        worker.work()

    attempt.refresh_from_db()
    assert send_again(attempt, io.BytesIO(world.predictions(0, 0.95)), {}, ada) is None
    worker.work()

    rows = world.api().get("/api/v1/benchmarks/pets/leaderboard/").json()["results"]
    scores = {row["team"]: row["corrected_score" if after_close else "score"] for row in rows}
    due = {"Ada's": accuracy(release, Part.RESERVE, 0), "Bob's": accuracy(release, Part.RESERVE, 1)}
    assert scores == pytest.approx(due, abs=1e-3)
    assert not verified(release).to_correct


def test_the_co_steward_confirms_first_and_rescoring_disputes_nothing():
    steward = world.person()
    release = world.opened(operator=world.person(), steward=steward)
    send(world.person(team="Ada's"), release, 0)
    start_round(release, steward)  # asked before the correction, and answered after it
    correction = correct(release)
    assert (correction.state, world.fresh(release).seal) == ("waiting", release.seal)

    desk = two_factor_client(steward)
    for _ in range(2):
        sent = {"action": "confirm", "correction": correction.pk}
        assert desk.post("/benchmarks/pets/desk/corrections/", sent).status_code == 302
    worker.work()
    start_round(release, steward)
    worker.work()

    assert [each.matches for each in release.rescorings.all()] == [True, True]
    assert len(verified(release).corrections) == 1


def test_verify_rejects_a_correction_that_the_co_steward_did_not_confirm():
    release = world.opened(operator=world.person(), steward=world.person())
    statement = LabelsCorrected(str(release.uid), correct(release).change)
    with writing(release.benchmark) as log:
        record_signed(log, Signed(statement, held(release).sign(statement).signature))
    with pytest.raises(Violation, match="did not confirm"):
        world.replay(release.benchmark)


def test_the_command_is_safe_to_repeat_and_the_first_file_undoes_it(release, tmp_path):
    before = send(world.person(team="Ada's"), release, 0).score

    def run(content, *options):
        (file := tmp_path / "labels.csv").write_bytes(content)
        arguments = ["correct", "pets", "--labels", str(file), *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False).output

    assert "120 rows changed and 9 dropped" in run(corrected_file(dropped=9), "--dry-run")
    assert not release.corrections.exists()
    assert "are corrected" in run(corrected_file(dropped=9))
    assert "Nothing changed" in run(corrected_file(dropped=9))
    assert release.attempts.get().score < before
    assert "129 rows changed" in run(world.labels_file())
    assert release.attempts.get().score == before
    assert verified(release).seal == release.seal == world.fresh(release).seal


def test_a_file_that_is_plainly_the_wrong_one_is_refused(release):
    lines = world.labels_file().splitlines(keepends=True)
    wrong = {
        "lacks 786 of the 800 rows": b"".join(lines[:15]),
        "More than 25%": world.as_csv("label", world.guesses(0, 0.5)),
        "file of predictions": world.predictions(0, 0.95),
        "ids that the release does not": world.labels_file() + b"row-x,cat\n",
        "hidden": world.labels_file().replace(b"cat", b"bird", 1),
    }
    for says, file in wrong.items():
        with pytest.raises(BadInput, match=says):
            corrections.compare(release, file)
    with pytest.raises(BadInput, match="Rotate it"):
        corrections.compare(world.radio(), world.labels_file())


def test_numbered_rows_and_huge_labels_cannot_mislead_or_show_the_split():
    values = np.random.default_rng(0).normal(size=200).round(3).tolist()

    def file(labels):
        return ("id,label\n" + "".join(f"{i},{v}\n" for i, v in enumerate(labels))).encode()

    release = world.opened(labels=file(values), metric="rmse")
    with pytest.raises(BadInput, match="numbered again"):
        corrections.compare(release, file(values[:190] + values[191:]))
    with pytest.raises(BadInput, match="far outside"):
        corrections.compare(release, file([1e6, *values[1:]]))
    for made in range(5):
        correct(release, file([made / 7, *values[1:]]))
    with pytest.raises(BadInput, match="5 times"):
        correct(release, file(values))


def test_a_label_that_a_download_gives_away_is_not_corrected_to(release):
    errata = b"".join(corrected_file(changed=20).splitlines(keepends=True)[:41])
    add_download(release, "errata.csv", errata, allow_unchecked=True)
    with pytest.raises(BadInput, match=r"errata\.csv"):
        correct(release, corrected_file(changed=20))


def test_the_page_shows_counts_and_no_label_before_anything_changes(release):
    browser = world.browser_of(release.benchmark.roles.get().user)
    for _ in range(2):
        sent = {"action": "check", "labels": SimpleUploadedFile("new.csv", corrected_file())}
        page = browser.post("/benchmarks/pets/manage/labels/", sent, follow=True).text
    assert "120" in page
    assert "row-" not in page
    assert world.fresh(release).seal == release.seal
    for _ in range(2):
        sent = {"action": "confirm", "correction": release.corrections.get().pk}
        browser.post("/benchmarks/pets/manage/labels/", sent)
    assert len(verified(release).corrections) == 1


def test_a_lost_upload_loses_its_score_and_holds_up_nothing(release):
    ada = world.person(team="Ada's")
    lost, kept = send(ada, release, 0), send(ada, release, 1)
    promote(kept, ada)
    worker.work()
    default_storage.delete(upload_path(str(release.uid), str(lost.uid)))
    correct(release)
    worker.work()

    lost.refresh_from_db()
    assert (lost.score, lost.is_lost, release.rows.get().attempt) == (None, True, kept)
    assert not verified(release).to_correct


def test_a_model_is_scored_again_from_its_stored_predictions(monkeypatch):
    def file(labels):
        rows = (f"row-{i},{world.TRUTH[i] + i / 1e4},{v}\n" for i, v in enumerate(labels))
        return f"id,x,label\n{''.join(rows)}".encode()

    plan = LabelPlan((TaskPlan("label", "mae"),), features=("x",))
    dataset = read_labels(file(world.TRUTH), plan)
    benchmark = Benchmark(slug="pets", title="Pets", label_plan=to_json(plan))
    terms = Terms(dataset.spec, track=Track.MODELS)
    release = open_release(create_benchmark(benchmark, dataset, terms))
    graph = "g (float[N,1] x) => (float[N,1] y) { y = Identity(x) }"
    model = parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> {graph}')
    attempt = world.submit(world.person(team="Ada's"), release, model.SerializeToString())

    monkeypatch.delattr("emma.models.run_model")
    correct(release, file(corrected_truth()))
    worker.work()
    assert attempt.score < 0.06 < 0.1 < release.attempts.get().score
    assert not verified(release).to_correct
