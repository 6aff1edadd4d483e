"""An organiser deletes a trial, and corrects labels in the middle of a challenge."""

from click.testing import CliRunner
from playwright.sync_api import expect

from apps.commands import main
from apps.scoring.worker import work
from tests import world


def test_an_organiser_deletes_a_trial_and_then_corrects_labels_in_mid_challenge(
    page, log_in, assert_accessible, live_server, tmp_path
):
    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()
        page.wait_for_load_state()

    olga = world.person(is_operator=True)
    world.opened(operator=olga)
    log_in(page, olga)
    page.goto("/benchmarks/pets/manage/")
    press("Change or delete", "link")
    assert_accessible(page)
    page.get_by_label("Type its address").fill("pets")
    press("Delete the benchmark")
    expect(page.get_by_text("is deleted, and its address is free")).to_be_visible()

    release = world.opened(operator=olga)
    before = world.submit(world.person(team="Owls"), release, world.predictions(0, 0.95)).score
    (labels := tmp_path / "labels.csv").write_bytes(world.corrected_file(dropped=3))
    page.goto("/benchmarks/pets/manage/labels/")
    page.get_by_label("Corrected labelled file").set_input_files(labels)
    page.get_by_label("Why").fill("<script>alert(1)</script> A second annotator")
    press("Check the file")
    expect(page.locator(".stats")).to_contain_text("120")
    assert_accessible(page)
    press("Correct the labels")
    expect(page.get_by_text("The labels are corrected")).to_be_visible()
    work()

    page.goto("/benchmarks/pets/")
    expect(page.get_by_text("120 rows changed and 3 dropped")).to_be_visible()
    expect(page.get_by_text("This benchmark was started again")).to_be_visible()
    expect(page.get_by_role("row", name="Owls")).to_be_visible()
    assert release.attempts.get().score < before
    checked = CliRunner().invoke(main, ["verify", f"{live_server.url}/benchmarks/pets/"])
    assert checked.exit_code == 0, checked.output
    assert "Rows changed: 120" in checked.output
