"""The organiser's journey, by clicking alone."""

from playwright.sync_api import expect

from tests import world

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
