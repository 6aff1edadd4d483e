import re

from playwright.sync_api import expect

from apps.accounts import services
from apps.accounts.models import User
from tests import world

NAME = "<script>alert(1)</script> =1+1"


def sign_up(page, username, button, **how):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Email").fill(f"{username}@example.org")
    page.get_by_label("Password").fill("correct horse battery")
    page.get_by_role("button", name=button).click(**how)


def test_two_people_form_a_team_by_clicking(page, new_page, assert_accessible):
    page.goto(services.setup_link())
    sign_up(page, "founder", "Create account")
    page.get_by_label("Site").get_by_role("link", name="Teams").click()
    page.get_by_label("Team name").fill(NAME)
    page.get_by_role("button", name="Create team").click()
    page.get_by_role("button", name="Invite").click()
    assert_accessible(page)

    guest = new_page(color_scheme="dark", viewport={"width": 375, "height": 700})
    guest.goto(page.locator("#secret").inner_text())
    guest.get_by_role("main").get_by_role("link", name="sign up").click()
    sign_up(guest, "guest", "Sign up")
    guest.get_by_role("button", name="Join team").click()
    expect(guest.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(guest.get_by_role("region", name="Members")).to_contain_text("founder")
    assert guest.evaluate("document.documentElement.scrollWidth") == 375
    assert_accessible(guest)


def test_a_token_shows_its_expiry_in_the_readers_zone(new_page, log_in):
    page = new_page(timezone_id="Asia/Kolkata", locale="en-GB")
    log_in(page, User.objects.create_user("reader"))
    page.get_by_label("Site").get_by_role("link", name="Account").click()
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("laptop")
    page.get_by_role("button", name="Make token").click()
    expect(page.locator("#secret")).to_have_text(re.compile("^emma_"))
    expect(page.locator("time").last).to_contain_text("GMT+5:30")


def test_the_api_reference_draws_under_the_content_policy(page, assert_accessible):
    page.goto("/accounts/login/")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("heading", name="EMMA")).to_be_visible(timeout=30_000)
    assert_accessible(page)


def test_a_double_click_does_one_thing_with_or_without_scripts(new_page):
    plain = new_page(java_script_enabled=False)
    plain.goto("/accounts/signup/")
    sign_up(plain, "ada", "Sign up", click_count=2, delay=20)
    plain.get_by_label("Site").get_by_role("link", name="Account").wait_for()
    plain.goto("/account/tokens/")
    plain.get_by_label("Name").fill("laptop")
    plain.get_by_role("button", name="Make token").dblclick(delay=5)
    expect(plain.locator("#secret")).to_be_visible()
    plain.reload()
    ada, release = User.objects.get(), world.opened(per_day=2)
    assert ada.tokens.count() == 1

    services.create_team("Owls", ada, made_by_host=True)
    world.submit(ada, release, world.predictions(0, 0.9))
    second = world.submit(ada, release, world.predictions(1))
    page = new_page(storage_state=plain.context.storage_state(), timezone_id="Asia/Kolkata")
    page.goto("/benchmarks/pets/submit/")
    row = page.locator("#attempts tbody tr").first
    beside = row.get_by_role("button", name="Make final entry")
    before = beside.bounding_box()["x"]
    row.get_by_role("button", name="Put on the board").dblclick(delay=100)
    expect(row.get_by_role("button", name="Ranking look spent")).to_be_visible()
    second.refresh_from_db()
    assert (second.promoted, second.is_final) == (True, False)
    assert abs(beside.bounding_box()["x"] - before) < 2

    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": world.predictions(2)}
    page.get_by_label("Predictions file").set_input_files(file)
    page.get_by_role("button", name="Submit attempt").dblclick()
    expect(page.locator("#result li time")).to_contain_text("GMT+5:30")
