"""The team lead's journey, by clicking alone, as docs/team-lead.md gives it."""

from playwright.sync_api import expect

from tests import world
from tests.holdouts import SHEET

MODEL = "<a href=x>Trees</a>"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()
    page.wait_for_load_state()


def test_a_lead_gets_from_a_csv_to_a_verdict_and_its_memo(
    page, new_page, log_in, assert_accessible, tmp_path
):
    def file(content):
        (path := tmp_path / "upload.csv").write_bytes(content)
        return path

    log_in(page, world.person(is_operator=True))
    press(page, "New benchmark")
    page.get_by_label("Title").fill("Churn")
    page.get_by_label("Private hold-out").check()
    page.get_by_label("Labelled file", exact=True).set_input_files(file(world.labels_file()))
    press(page, "Continue")
    press(page, "Continue")
    page.get_by_label("Budget").fill("3")
    page.get_by_label("Ship if").fill("0.7")
    press(page, "Seal and open")
    expect(page.get_by_text("Accuracy on the reserve is at least 0.7")).to_be_visible()

    press(page, "Import earlier looks")
    assert_accessible(page)
    page.get_by_label("Spreadsheet").set_input_files(file(SHEET.encode()))
    press(page, "Preview")
    page.get_by_label("Model", exact=True).select_option("none")
    expect(page.get_by_role("button", name="Import as self-reported")).to_have_count(0)
    page.get_by_label("Model", exact=True).select_option("1")
    press(page, "Update the preview")
    assert_accessible(page)
    expect(page.get_by_role("row", name="Forest")).to_contain_text("0.71")
    press(page, "Import as self-reported")
    expect(page.get_by_text("This is a validation set.")).to_be_visible()

    press(page, "Invite engineers")
    press(page, "Invite")
    engineer = new_page()
    log_in(engineer, world.person())
    engineer.goto(page.locator("#secret").inner_text())
    engineer.get_by_label("New team’s name").fill("Modelling")
    press(engineer, "Enter")
    press(engineer, "Submit", "link")
    engineer.get_by_label("Predictions file").set_input_files(file(world.predictions(1, 0.8)))
    engineer.get_by_label("Model name").fill(MODEL)
    press(engineer, "Submit attempt")
    expect(engineer.get_by_text("Validation score, with")).to_be_visible(timeout=20_000)
    press(engineer, "Looks", "link")
    expect(engineer.get_by_role("button", name="Decide now")).to_have_count(0)
    engineer.get_by_text("Add a decision").click()
    engineer.get_by_label("The decision that attempt 1 informed").fill("Stop tuning")
    press(engineer, "Put on record")

    press(page, "Looks", "link")
    expect(page.get_by_role("row", name=MODEL)).to_contain_text("Stop tuning")
    assert_accessible(page)
    press(page, "Decide now")
    expect(page.get_by_role("heading", name="Verdict: ship")).to_be_visible(timeout=20_000)
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert download.value.path().read_text().count("\n") == 5

    press(page, "Exposure memo")
    page.get_by_label("Cross-validated estimate").fill("76%")
    press(page, "Update the memo")
    expect(page.get_by_text("quote the range")).to_contain_text("0.760 to 0.")
    assert_accessible(page)
    press(page, "Print")
    page.emulate_media(media="print")
    expect(page.get_by_label("Cross-validated estimate")).to_be_hidden()
    page.emulate_media(media="screen")
    press(page, "Looks", "link")
    press(page, "Correct this import", "link")
    page.get_by_label("Withdraw the look of 4 Mar 2024").check()
    page.get_by_label("What was wrong").fill("Another set")
    press(page, "Withdraw the ticked looks")
    expect(page.get_by_text("1 look withdrawn: Another set")).to_be_visible()
    press(page, "Bring fresh rows")
    expect(page.get_by_role("heading", name="Rotate now")).to_be_visible()
