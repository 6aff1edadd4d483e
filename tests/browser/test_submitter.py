"""A submitter's and a co-steward's journeys, by clicking."""

import hashlib
import os
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from apps.benchmarks.custody import held
from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.releases import open_release
from apps.scoring.worker import work
from apps.submissions import queue
from apps.submissions.admission import admit_teams
from emma.custody.vault import in_secret_order
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.ledger.receipts import verify_receipt
from emma.ledger.report import Pins
from emma.terms import Terms, Track
from tests import world
from tests.misreads import with_two_columns
from tests.two_factor import code
from tests.world import opened, person, predictions, probe, sealed

HOSTILE = '<a href="/x">=1+1</a><script>alert(1)</script>'
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(".drop").dispatchEvent(drop);
}"""

expect.set_options(timeout=30_000)


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def press(scope, name):
    scope.get_by_role("button", name=name).click()


def visit(page, title, tab):
    follow(page, "Benchmarks")
    follow(page, title)
    page.get_by_label("Benchmark", exact=True).get_by_role("link", name=tab).click()


def choose(page, content, label="Predictions file"):
    file = {"name": "upload", "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label(label).set_input_files(file)


def test_from_pre_registration_to_the_public_board(page, new_page, log_in, assert_accessible):
    operator, steward = person(team="House"), person()
    release = sealed(operator=operator, steward=steward)

    log_in(page, operator)
    visit(page, "Pets", "Pre-registrations")
    press(page, "Pre-register for release 1")
    assert_accessible(page)
    page.get_by_label("Model name").fill(HOSTILE)
    page.get_by_label("Architecture").fill("Two layers")
    page.get_by_label("Training configuration").fill("SGD, seed 1")
    page.get_by_label("Embargo").check()
    press(page, "File pre-registration")
    expect(page.get_by_text("awaits sign-off")).to_be_visible()

    desk = new_page()
    log_in(desk, steward, "a long password")
    visit(desk, "Pets", "Pre-registrations")
    assert_accessible(desk)
    follow(desk, "Under embargo")
    desk.get_by_label("Password").last.fill("a long password")
    press(desk, "Confirm")
    secret = desk.get_by_label("Authenticator secret").input_value()
    desk.get_by_label("Authenticator code").fill(code(secret))
    press(desk, "Activate")
    follow(desk, "go back to where you were")
    expect(desk.get_by_role("heading", name=HOSTILE)).to_be_visible()
    assert_accessible(desk)
    press(desk, "Sign off")
    expect(desk.get_by_text("Signed off before the release opened")).to_be_visible()

    follow(page, "Manage")
    press(page, "Open the release")
    expect(page.get_by_text("Release 1: open")).to_be_visible()
    follow(page, "Submit")
    choose(page, predictions(0))
    press(page, "Submit attempt")
    expect(page.locator("#result")).to_contain_text("On the ranking rows it scored")

    submitter = new_page(java_script_enabled=False)
    log_in(submitter, person(team="Owls"))
    visit(submitter, "Pets", "Submit")
    submitter.get_by_label("What changed").fill("A first try")
    choose(submitter, b"id,prediction\nrow-0,ferret\n")
    press(submitter, "Submit attempt")
    expect(submitter.locator("#result")).to_contain_text("ferret")
    choose(submitter, predictions(1))
    press(submitter, "Submit attempt")
    expect(submitter.locator("#result")).to_contain_text("Validation score at look 1")
    expect(submitter.locator("#attempts")).to_contain_text("A first try")

    visitor = new_page()
    visitor.goto("/benchmarks/")
    follow(visitor, "Pets")
    expect(visitor.get_by_role("row", name=re.compile("Owls"))).to_be_visible()
    expect(visitor.get_by_role("row", name=re.compile("House"))).to_contain_text("pre-registered")
    expect(visitor.locator(".chart .scatterlayer .point").first).to_be_visible()
    world.replay(release.benchmark)


def test_a_newcomer_signs_up_submits_promotes_and_appeals(
    page, assert_accessible, complaints, monkeypatch, tmp_path
):
    release = opened(steward=person(), required_provenance=["model_name"])
    page.goto("/benchmarks/")
    visit(page, "Pets", "Submit")
    page.get_by_role("main").get_by_role("link", name="sign up").click()
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Email").fill("newcomer@example.org")
    page.get_by_label("Password").fill("correct horse battery")
    press(page, "Sign up")
    page.get_by_label("Team name").fill(HOSTILE)
    press(page, "Create team")
    expect(page.get_by_text("ranked at once if the team is admitted")).to_be_visible()
    with page.expect_download() as sample:
        follow(page, "sample file")
    assert sample.value.path().read_text().startswith("id,prediction")

    page.evaluate("window.neverReloaded = true")
    result = page.locator("#result")
    edited = tmp_path / "edited.csv"
    edited.write_text("id,prediction\n")
    page.get_by_label("Predictions file").set_input_files(edited)
    press(page, "Check for free")
    expect(result).to_contain_text("found problems")
    edited.write_bytes(predictions(0))
    os.utime(edited, (0, 1e9))
    press(page, "Check for free")
    expect(result).to_contain_text("Choose it again")
    assert "ERR_UPLOAD_FILE_CHANGED" in complaints.pop()
    page.evaluate(DROP, ["predictions.csv", predictions(0).decode()])
    press(page, "Check for free")
    expect(result).to_contain_text("passes the check")
    page.get_by_label("Model name (required)").fill("Net")
    press(page, "Submit attempt")
    expect(result).to_contain_text("has not been admitted yet")
    expect(page.get_by_text("waiting for the operator to admit it")).to_be_visible()
    admit_teams(release.benchmark, release.benchmark.entrants.all(), None)
    work()
    choose(page, predictions(1, accuracy=0.9))
    page.get_by_label("What changed").fill(HOSTILE)
    with monkeypatch.context() as no_worker:
        no_worker.setattr(queue, "claim", lambda *_: None)
        press(page, "Submit attempt")
        expect(result).to_contain_text("It is being scored")
    work()
    press(result, "Put on the board (4 left)")
    expect(result).to_contain_text("On the ranking rows it scored")
    press(result, "Make final entry")
    expect(page.locator("#attempts")).to_contain_text("attempt 2, your team's pick")
    expect(page.locator("#attempts")).to_contain_text(HOSTILE)
    choose(page, probe(0))
    press(page, "Submit attempt")
    expect(result).to_contain_text("refused")
    assert page.evaluate("window.neverReloaded")
    assert_accessible(page)

    follow(page, "how to appeal")
    assert_accessible(page)
    page.get_by_label("Why this attempt is not a probe").fill("We mended one row.")
    press(page, "Appeal to the co-steward")
    expect(page.get_by_text("It waits for a ruling")).to_be_visible()
    with page.expect_download() as receipt:
        follow(page, "Receipt for the upload")
    assert verify_receipt(receipt.value.path().read_bytes(), Pins()).opened
    assert release.rows.get().attempt.number == 2
    world.replay(release.benchmark)


def test_a_registered_onnx_model_scores_as_its_own_predictions_do(page, log_in, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    to_onnx = pytest.importorskip("skl2onnx").to_onnx
    from sklearn.linear_model import LogisticRegression  # slow to import

    features = np.random.default_rng(2).normal(world.TRUTH[:, None], 1, (world.ROWS, 2))
    features, names = features.round(3).astype("float32"), world.CLASSES[world.TRUTH]
    fitted = LogisticRegression().fit(features[:50], names[:50])
    model = to_onnx(fitted, features[:1]).SerializeToString()
    rows = (f"row-{i},{names[i]},{a:.3f},{b:.3f}\n" for i, (a, b) in enumerate(features))
    plan = LabelPlan((TaskPlan("label", "accuracy"),), features=("a", "b"))
    dataset = read_labels(f"id,label,a,b\n{''.join(rows)}".encode(), plan)
    terms, steward = Terms(dataset.spec, track=Track.MODELS), person()
    release = create_benchmark(
        Benchmark(slug="pets", title="Pets"), dataset, terms, steward=steward
    )

    log_in(page, person(team="Owls"))
    visit(page, "Pets", "Submit")
    follow(page, "pre-register your model")
    for label in ("Model name", "Architecture", "Training configuration"):
        page.get_by_label(label).fill("Logistic")
    choose(page, model, "hash a file here")
    expect(page.get_by_label("Model file hash")).to_have_value(hashlib.sha256(model).hexdigest())
    press(page, "File pre-registration")
    expect(page.get_by_text("awaits sign-off")).to_be_visible()
    world.approve(release.registrations.get(), steward)
    open_release(release)

    follow(page, "Submit")
    choose(page, model, "Model file")
    page.get_by_label("Pre-registration").select_option(index=1)
    press(page, "Submit attempt")
    follow(page, "Permanent page")
    expect(page.get_by_text("the registered model file")).to_be_visible()
    expect(page.locator("#result")).to_contain_text("Validation score at look 1")
    custodian = held(world.fresh(release))
    own = world.as_csv("prediction", (fitted.predict(features) == "dog").astype(int))
    ids = in_secret_order(dataset, custodian.secret, features=False).ids
    expected = custodian.scorer.score(read_predictions(own, dataset.spec, ids))
    assert release.attempts.get().figure == expected


def test_a_column_is_picked_without_choosing_the_file_again(page, log_in):
    opened()
    log_in(page, person(team="Owls"))
    page.goto("/benchmarks/pets/submit/")
    picker = page.get_by_label("Column of predictions")
    choose(page, with_two_columns())
    press(page, "Submit attempt")
    picker.select_option("mine")
    press(page, "Check for free")
    expect(page.locator("#result")).to_contain_text("predictions from mine")
    press(page, "Submit attempt")
    expect(page.locator("#result")).to_contain_text("Validation score at look 1")
    expect(page.locator("#result")).to_contain_text("predictions from mine")
    choose(page, with_two_columns())
    press(page, "Check for free")
    picker.select_option("mine")
    choose(page, predictions(0))
    expect(picker).to_have_count(0)


@pytest.mark.parametrize("goes_on", [True, False])
def test_the_form_is_emptied_unless_it_was_filled_in_again_during_the_upload(page, log_in, goes_on):
    opened()
    log_in(page, person(team="Owls"))
    page.goto("/benchmarks/pets/submit/")
    note, waiting = page.locator("[name=note]"), []
    choose(page, predictions(0))
    note.fill("First")
    page.route("**/submit/", lambda route: waiting.append(route), times=1)
    press(page, "Submit attempt")
    if goes_on:
        choose(page, predictions(1))
        note.fill("Second")
    while not waiting:
        page.wait_for_timeout(10)
    waiting[0].continue_()
    expect(page.locator("#result")).to_contain_text("Validation score at look 1")
    expect(note).to_have_value("Second" if goes_on else "")
    assert bool(page.get_by_label("Predictions file").input_value()) == goes_on
