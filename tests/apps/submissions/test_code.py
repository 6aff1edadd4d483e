"""The code track, from the practice run to the close."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue

import numpy as np
import pytest
from django.db import connection
from msgspec.structs import replace

from apps.benchmarks.custody import embedded, held
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.writing import record_signed, writing_to
from apps.scoring.worker import work
from apps.stewardship import corrections
from apps.stewardship.carried_models import carry_over
from apps.stewardship.closing import close_release
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import start_round
from apps.stewardship.rotation import NewRows, end_window, rotate
from apps.stewardship.tasks import keep_schedule
from apps.submissions import practice, services
from emma import sandbox
from emma.advice.publishing import Findings
from emma.custody.checks import check_release
from emma.errors import BadInput, Violation
from emma.formats.folders import zip_of
from emma.formats.labels import read_labels
from emma.ledger.events.attempts import FinalScored
from emma.models.inputs import with_files
from emma.sandbox.overlap import hidden_run
from emma.terms import Part, SplitPlan, Track
from emma.values import to_json
from tests import code_track, world
from tests.code_track import opened, script, table, texts

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("runs_code")]

FAILS_ON_THE_RESERVE = "assert not hidden or len(rows) < 500"
LARGE_RESERVE = SplitPlan(0.15, 0.15, 0.7)


@pytest.fixture
def ada():
    return world.person("ada", team="Owls")


def send(user, release, code, **fields):
    return world.submit(user, release, code, skip_practice="true", **fields)


@pytest.fixture
def given(monkeypatch):
    """The inputs of each run."""
    seen, run = [], sandbox.run

    def watched(*arguments, folders, **options):
        seen.append({each.name: each.read_text() for each in folders["/inputs"].iterdir()})
        return run(*arguments, folders=folders, **options)

    monkeypatch.setattr(sandbox, "run", watched)
    return seen


def test_code_gets_shuffled_rows_with_no_label_and_the_reserve_only_at_close(ada, given):
    release = opened()
    assert set(release.files) == {"signature.json", "requirements.txt"}
    assert f"numpy=={np.__version__}" in release.terms.code.packages
    # Dropped rows are scored nowhere, but those of the reserve must still stay there.
    kept = list(texts())[:-40]
    draft = corrections.compare(release, table(kept))
    corrections.go_ahead(corrections.propose(release, draft, None))
    assert send(ada, release, script()).status == "scored"
    world.close(release)

    ids = embedded().load_rows(release.seal).ids
    part_of = dict(zip(ids, embedded().vault(release.seal).parts, strict=True))
    (head, *early), (_, *late) = (run.pop("inputs.csv").splitlines() for run in given)
    assert (head, given) == ("id,text", [{}, {}])
    early, late = ([line.split(",")[0] for line in lines] for lines in (early, late))
    assert set(late) == {name for name in ids if part_of[name] == Part.RESERVE}
    assert set(early) == set(ids) - set(late)
    for tells in [part_of[name] for name in early], [int(name[4:]) for name in early]:
        assert abs(np.corrcoef(tells, range(len(early)))[0, 1]) < 0.25
    right = {
        name: (text.split()[1] in "barks fetches digs") == (label == "dog")
        for name, text, label in kept
    }
    assert release.rows.get(kind="test").score == pytest.approx(
        np.mean([right[n] for n in late if n in right]), abs=0.005
    )


def test_a_practice_run_shows_everything_for_free_and_is_rationed(ada, monkeypatch):
    public = table([(f"p{i}", "it naps <b>", "cat") for i in range(3)])
    release, api = opened(downloads={"practice.csv": public}), world.api(ada)
    monkeypatch.setattr(practice, "RUNS_AN_HOUR", 3)
    passed = world.upload(api, "pets", script("print(rows[0])"), to="check").json()
    assert passed["output"] == "{'id': 'p0', 'text': 'it naps <b>'}"
    broken = script("print(rows[0]['text'], '\\x1b[2J'); 1 / 0")
    refused = world.upload(api, "pets", broken).json()
    assert 'predict.py", line 5' in refused["detail"]
    assert "\x1b" not in refused["detail"]
    data = {"do": "check", "file": world.SimpleUploadedFile("code.zip", broken)}
    page = world.browser_of(ada).post("/benchmarks/pets/submit/", data).text
    assert "it naps &lt;b&gt;" in page
    assert "ZeroDivisionError" in page
    assert world.upload(api, "pets", script(), to="check").status_code == 429
    assert not release.attempts.exists()
    assert world.upload(api, "pets", script("print(rows[0])")).status_code == 202


def test_code_can_change_its_own_folder(ada):
    opened()
    writes = "os.mkdir('logs'); open('predict.py', 'a').write('#'); print(sorted(os.listdir()))"
    said = world.upload(world.api(ada), "pets", script(writes), to="check").json()
    assert said["output"] == "['logs', 'predict.py']"


def test_a_flood_of_practice_runs_holds_few_web_threads(monkeypatch):
    monkeypatch.setattr(practice, "_WAIT_SECONDS", 30)

    def take_turn(person):
        with practice._turn(person) as has_turn:
            return has_turn

    with ThreadPoolExecutor(12) as threads:
        with practice._turn(1), practice._turn(2), practice._turn(3):
            asked = [threads.submit(take_turn, person) for person in [1] * 6 + [4, 5, 6, 7, 8, 9]]
            answers = as_completed(asked, timeout=20)
            assert not any(next(answers).result() for _ in range(12 - practice.RUNS_AT_ONCE))
        assert sum(each.result() for each in asked) == practice.RUNS_AT_ONCE


def test_held_out_inputs_are_not_published_under_any_name():
    def inputs(rows):
        return table([(f"p{i}", row[1]) for i, row in enumerate(rows)], ("id", "text"))

    with pytest.raises(BadInput, match="30 rows are held-out inputs"):
        opened(downloads={"practice.csv": inputs(texts()[:30])})
    release = opened(downloads={"practice.csv": inputs(texts(1))})
    with pytest.raises(BadInput, match="held-out inputs"):
        add_download(release, "a.zip", zip_of({"a.csv": inputs(texts())}), allow_unchecked=True)
    mixed = inputs(texts(1) + texts()[:30])
    with pytest.raises(BadInput, match="30 rows are held-out inputs"):
        add_download(release, "train.csv", mixed)
    assert "train.csv" in add_download(release, "train.csv", mixed, allow_unchecked=True).files


def test_held_out_files_are_known_by_their_content():
    def folder(seed, name):
        pictures = enumerate(code_track.images(seed))
        return {f"{name}-{row}.png": code_track.png(each) for row, each in pictures}

    rows = with_files(read_labels(table(texts()), code_track.PLAN), folder(0, "row"))
    copies, others = ({"practice.zip": zip_of(f)} for f in (folder(0, "a/b"), folder(1, "c")))
    [leak] = check_release(rows, Track.CODE, copies).leaks
    assert f"{world.ROWS:,} files are held-out inputs" in leak.cause
    assert check_release(rows, Track.CODE, others) == Findings()


def test_a_practice_run_beside_a_hidden_run_shows_nothing_that_it_could_have_been_told(ada):
    opened()
    tells = script("print('told'); rows[0]['id'] = 'told'")
    with hidden_run():
        withheld = world.upload(world.api(ada), "pets", tells, to="check")
    assert (b"withheld" in withheld.content, b"told" in withheld.content) == (True, False)
    assert b"told" in world.upload(world.api(ada), "pets", tells, to="check").content


@pytest.mark.parametrize(
    ("first", "said"),
    [
        ("print(rows); raise ValueError(rows)", "stopped with an error"),
        ("rows[0]['id'] = rows[0]['text']", "gave an invalid prediction"),
        ("time.sleep(5)", "ran out of time"),
    ],
)
def test_a_hidden_run_tells_only_its_category_and_is_spent(first, said, ada, caplog, capfd):
    release = opened(seconds=0.2 if "sleep" in first else 5)
    attempt = send(ada, release, script(first))
    assert (attempt.status, attempt.reason, bool(attempt.spent_at)) == ("refused", "model", True)
    assert said in attempt.detail
    logged = b"".join(world.all_entries(world.fresh(release).benchmark.log)).decode()
    assert "secret" not in "".join([attempt.detail, logged, caplog.text, *capfd.readouterr()])


@pytest.mark.django_db(transaction=True)
def test_other_teams_are_scored_while_one_run_sleeps(ada, monkeypatch):
    folders, run = SimpleQueue(), sandbox.run
    monkeypatch.setattr(sandbox, "run", lambda *a, **k: folders.put(k["folders"]) or run(*a, **k))
    release, bob = opened(), world.person(team="Larks")
    sleeps = "[os.path.exists('/code/wake') or time.sleep(0.05) for _ in range(300)]"
    with ThreadPoolExecutor(1) as other_worker:
        other_worker.submit(lambda: (send(ada, release, script(sleeps)), connection.close()))
        its_code = folders.get(timeout=30)["/code"]
        assert world.submit(bob, release, script()).status == "scored"
        [told] = world.api(ada).get("/api/v1/benchmarks/pets/submissions/").json()["results"]
        (its_code / "wake").touch()
    assert told["detail"] == "It is running now."


def test_a_refusal_by_the_audit_is_spent_and_says_nothing_of_the_rows(ada):
    release = opened()
    send(ada, release, script())
    flip = "r = next(r for r in rows if 'barks' in r['text']); r['text'] = 'it naps'"
    probe = send(ada, release, script(flip))
    assert (probe.reason, bool(probe.spent_at)) == ("context", True)
    assert not any(map(str.isdigit, probe.detail))


def test_a_queued_run_shows_its_place(ada):
    release, bob = opened(), world.person(team="Larks")
    send(ada, release, script(), score=False)
    second = send(bob, release, script(), score=False)
    told = world.api(bob).get(f"/api/v1/submissions/{second.uid}/").json()
    assert told["detail"] == "It is number 2 in the queue."


def test_the_next_best_entry_is_run_if_the_final_one_fails_at_close(ada):
    steward, bob = world.person(), world.person(team="Larks")
    release = opened(split=LARGE_RESERVE, steward=steward)
    good = send(ada, release, script())
    fragile = send(ada, release, script(FAILS_ON_THE_RESERVE, dog="naps"))
    services.choose_final(fragile, ada)
    send(bob, release, script(FAILS_ON_THE_RESERVE, dog="digs"))
    release = world.close(release)
    won, lost = release.rows.filter(kind="test")
    assert (won.attempt, won.entry.event.failed) == (good, (str(fragile.uid),))
    assert (won.score > 0.7, lost.score) == (True, None)
    assert "failed on the reserve" in world.browser_of(ada).get(fragile.get_absolute_url()).text
    start_round(release, steward)
    work()
    assert [each.matches for each in ReScoringLog.objects.all()] == [True, True]
    world.replay(release.benchmark)


@pytest.mark.parametrize("skips", ["the pick", "the next best"])
def test_the_verifier_holds_the_custodian_to_the_order_of_entries(skips, ada):
    release = opened()
    best, second = (
        str(send(ada, release, script(dog=d)).uid) for d in ("barks digs fetches", "naps")
    )
    close_release(release)
    final = FinalScored(str(release.uid), str(release.attempts.first().entrant.uid), second)
    if skips == "the next best":
        final = replace(final, attempt=best, failed=(best,))
    with writing_to(release) as (log, _):
        record_signed(log, held(release).sign(final))
    with pytest.raises(Violation, match=r"final entry is|next best must be run"):
        world.replay(release.benchmark)


def test_registered_code_is_held_to_its_hash_and_carried_over(ada):
    code, steward = script(), world.person()
    old = code_track.sealed(steward=steward)
    old.benchmark.label_plan = to_json(code_track.PLAN)
    old.benchmark.save()
    record = world.register(ada, old, model_digest=hashlib.sha256(code).hexdigest())
    world.approve(record, steward)
    cites = {"pre_registration_id": str(record.uid)}
    assert "another model file" in send(ada, open_release(old), script("1"), **cites).detail
    earlier = send(ada, old, code, **cites)
    end_window(rotate(world.fresh(old).benchmark, rows=NewRows(table(texts(1, "new")))), None)
    work()
    keep_schedule()
    carried = carry_over(world.fresh(old).attempts.get(pk=earlier.pk), ada).attempt
    work()
    carried.refresh_from_db()
    assert (carried.release.number, carried.score > 0.6) == (2, True)
    assert world.close(carried.release).rows.get(kind="test").score > 0.7
    world.replay(old.benchmark)


def test_code_waits_while_a_sealed_package_is_missing(ada, monkeypatch):
    release = opened()
    monkeypatch.setattr(sandbox.Environment, "packages", lambda _: ())
    assert send(ada, release, script()).status == "pending"
    assert "No Python here has the sealed" in release.jobs.get().error


def test_what_cannot_be_run_safely_is_refused(ada, monkeypatch):
    with pytest.raises(BadInput, match="would see the future"):
        code_track.sealed(split=SplitPlan(by_time=True))
    release = opened()
    assert "no `predict.py`" in send(ada, release, zip_of({"main.py": b""})).detail
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert world.submit(ada, release, script()).reason == "server"
    with pytest.raises(BadInput, match="apt install bubblewrap"):
        code_track.sealed("other")
