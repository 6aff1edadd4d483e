from zipfile import ZipFile

from playwright.sync_api import expect

from tests import world
from tests.two_factor import PASSWORD


def test_an_operator_reads_the_queue_and_opens_an_archive_with_no_server(
    page, log_in, assert_accessible, tmp_path
):
    operator, owl = world.person(), world.person(team="Owls")
    release = world.opened(operator=operator)
    for seed in range(3):
        world.submit(owl, release, world.predictions(seed))
    log_in(page, operator)
    page.goto("/benchmarks/pets/queue/")
    assert_accessible(page)
    page.get_by_role("link", name="Release", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the archive").click()
    ZipFile(download.value.path()).extractall(tmp_path)

    page.context.route("file://**", lambda route: route.continue_())
    page.context.set_offline(True)
    page.goto((tmp_path / "pets" / "index.html").as_uri())
    expect(page.locator(".chart .scatterlayer .point")).to_have_count(3, timeout=30_000)
    page.get_by_role("link", name="Owls", exact=True).click()
    expect(page.get_by_role("heading", name="What the score rests on")).to_be_visible()
    page.get_by_role("link", name="How to verify it").click()
    expect(page.get_by_text("emma verify log.jsonl")).to_be_visible()


def test_a_person_erases_their_account(page, log_in, assert_accessible):
    log_in(page, world.person("ada"), PASSWORD)
    page.goto("/account/")
    page.get_by_role("link", name="Export or erase your data").click()
    assert_accessible(page)
    page.get_by_role("button", name="Erase your account").click()
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Confirm").click()
    page.get_by_label("Type your username").fill("ada")
    assert_accessible(page)
    page.get_by_role("button", name="Erase my account").click()
    expect(page.get_by_text("Your account has been erased")).to_be_visible()
