"""The organiser's journey, by clicking alone."""

import re

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from apps.benchmarks.models import Release
from apps.commands import main
from apps.scoring.worker import work
from tests import scorers, world

TITLE = "Pets <script>alert(1)</script>"


def test_an_organiser_gets_from_a_csv_to_an_open_benchmark_in_three_screens(
    page, new_page, log_in, assert_accessible, tmp_path
):
    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()
        page.wait_for_load_state()

    (labels := tmp_path / "labels.csv").write_bytes(world.labels_file())
    log_in(page, world.person(is_operator=True))
    press("New benchmark")
    assert_accessible(page)
    page.get_by_label("Title").fill(TITLE)
    page.get_by_label("Labelled file", exact=True).set_input_files(labels)
    press("Continue")
    assert_accessible(page)
    press("Continue")
    assert_accessible(page)
    page.get_by_label("Feedback, %").fill("10")
    page.get_by_label("Feedback, %").press("Enter")
    expect(page.get_by_role("row", name="Reserve")).to_contain_text("520")
    press("Seal and open")
    expect(page.get_by_role("heading", name="Release 1 is open")).to_be_visible()

    assert_accessible(page)
    for section in ("Text and access", "Files", "Roles", "Teams"):
        page.get_by_role("navigation", name="Manage").get_by_role("link", name=section).click()
        page.wait_for_load_state()
        assert_accessible(page)
    press("Invite")
    guest = new_page()
    log_in(guest, world.person())
    guest.goto(page.locator("#secret").inner_text())
    assert_accessible(guest)
    guest.get_by_label("New team’s name").fill("<a href=x>Owls")
    guest.get_by_role("button", name="Enter").click()
    expect(guest.get_by_role("heading", name=TITLE)).to_be_visible()
    assert_accessible(guest)
    with guest.expect_download() as download:
        guest.get_by_role("link", name="sample.csv").click()
    assert download.value.path().read_text().count("row-") == world.ROWS

    page.get_by_role("navigation", name="Manage").get_by_role("link", name="Teams").click()
    press("<a href=x>Owls", "link")
    assert_accessible(page)
    press("Grant an extra slot")
    expect(page.get_by_text("“<a href=x>Owls” has an extra slot.")).to_be_visible()
    press("Release", "link")
    press("Close the release")
    expect(page.get_by_role("heading", name="Release 1 is clos")).to_be_visible()


def test_a_ten_line_scorer_goes_from_the_wizard_to_a_verified_test_score(
    page, new_page, log_in, live_server, needs_sandbox
):
    def press(page, name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()
        page.wait_for_load_state()

    def choose(field, name, content):
        field.set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})

    def try_scorer(source):
        page.locator("[name=task0-metric]").select_option("scorer")
        choose(page.get_by_label("Scorer", exact=True), "cost.py", source.encode())
        press(page, "Continue")

    assert len(scorers.EXAMPLE.replace("\n\n\n", "\n\n").splitlines()) <= 10
    log_in(page, world.person(is_operator=True))
    press(page, "New benchmark")
    page.get_by_label("Title").fill("Pets")
    choose(page.get_by_label("Labelled file", exact=True), "labels.csv", world.labels_file())
    press(page, "Continue")
    try_scorer(scorers.EXAMPLE.replace(".get(pair, 0)", "[pair]"))
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 5.*KeyError"))
    expect(page.get_by_label("Use cost.py")).to_be_checked()
    try_scorer(scorers.EXAMPLE)
    expect(page.get_by_text("Cost of mistakes, on 2 classes")).to_be_visible()
    press(page, "Back")
    press(page, "Continue")
    press(page, "Seal and open")
    expect(page.get_by_role("heading", name="Release 1 is open")).to_be_visible()

    team = new_page()
    log_in(team, world.person(team="Owls"))
    team.goto("/benchmarks/pets/about/")
    with team.expect_download() as download:
        team.get_by_role("link", name="scorer.py").click()
    assert download.value.path().read_text() == scorers.EXAMPLE
    press(team, "Submit", "link")
    choose(team.get_by_label("Predictions file"), "guesses.csv", world.predictions(1))
    press(team, "Submit attempt")
    expect(team.locator("#result")).to_contain_text("Validation score at look 1", timeout=30_000)

    press(page, "Close the release")
    expect(page.get_by_role("heading", name="Release 1 is clos")).to_be_visible()
    work()
    release = Release.objects.get()
    score = release.rows.get(kind="test").score
    exact = scorers.expected(world.guesses(1), scorers.reserve_rows(release))
    assert score == pytest.approx(exact, abs=0.005)
    team.goto("/benchmarks/pets/")
    expect(team.get_by_role("row", name=re.compile("Owls")).first).to_contain_text(f"{score:g}")
    checked = CliRunner().invoke(main, ["verify", f"{live_server.url}/benchmarks/pets/"])
    assert checked.exit_code == 0, checked.output
