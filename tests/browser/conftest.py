"""Chromium on a live server. A console error or an outside request fails the test."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

# Filtered in the page: the full report is large, and slow to bring across.
_SERIOUS_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => [found.id, ...found.nodes.map(node => node.html)])"""


@pytest.fixture(scope="module")
def browser():
    # The headless shell draws pages as Chromium does, and spends no time on a window around them.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright's event loop runs on this thread, which Django would take for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def complaints():
    """What the browser objected to. A test that expects a complaint takes it out."""
    found = []
    yield found
    assert not found


@pytest.fixture
def new_page(browser, live_server, settings, complaints):
    """Opens a page with cookies of its own, as another person would. Takes Playwright's options."""
    settings.EMMA_URL = live_server.url
    contexts = []

    def refuse(route):
        complaints.append(f"outside request: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            complaints.append(f"{message.text} at {message.location['url']}")

    def open_page(**options):
        context = browser.new_context(base_url=live_server.url, **options)
        contexts.append(context)
        context.route(lambda url: not url.startswith(f"{live_server.url}/"), refuse)
        context.on("console", note)
        context.on("weberror", lambda event: complaints.append(str(event.error)))
        page = context.new_page()
        page.on("dialog", lambda dialog: _answer(dialog, complaints))
        return page

    yield open_page
    for context in contexts:
        context.close()


def _answer(dialog, complaints):
    """Says yes to "Are you sure?". No page alerts, so an alert is text that ran as a script."""
    if dialog.type == "alert":
        complaints.append(f"alert: {dialog.message}")
    dialog.accept()


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def log_in():
    """`log_in(page, user)` signs in by clicking, with a password that it sets if none is given."""

    def log_in(page, user, password=None):
        if password is None:
            password = "correct horse battery"
            if not user.check_password(password):
                user.set_password(password)
                user.save(update_fields=["password"])
        page.context.clear_cookies()
        page.goto("/accounts/login/")
        page.get_by_label("Login").fill(user.username)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("Site", exact=True).get_by_role("link", name="Account").wait_for()

    return log_in


@pytest.fixture
def assert_accessible():
    """`assert_accessible(page)` fails on whatever axe-core rates serious or critical."""

    def assert_accessible(page):
        page.wait_for_load_state()  # after a click, the stylesheets may still be on their way
        if not page.evaluate("'axe' in window"):
            page.evaluate(Axe().axe_script)
        assert not page.evaluate(_SERIOUS_VIOLATIONS), page.url

    return assert_accessible
