"""Follows docs/tutorial.md on a new server, and saves its pictures in `pictures/`.

Run it with the development environment, and Chromium on PATH:
`.venv/bin/python docs/take_pictures.py`. It prints what the tutorial's commands print.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
DIGITS = DOCS.parent / "fixtures" / "digits"
PASSWORD = "correct horse battery"


@contextmanager
def server(*options):
    """Yield the address of a server with an empty home, its first lines, and its environment."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {"PATH": path, "HOME": home, "EMMA_HOME": home, "PYTHONUNBUFFERED": "1"}
        command = ["emma", "up", "--port", str(port), *options]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                while process.poll() is None and not listens(port):
                    time.sleep(0.2)
                yield f"http://127.0.0.1:{port}", process.stdout, env
            finally:
                process.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def new_window(browser, address):
    page = browser.new_page(base_url=address, viewport={"width": 900, "height": 700})
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def press(page, name, role="button"):
    page.get_by_role(role, name=re.compile(f"^{name}")).first.click()
    page.wait_for_load_state()


def create_account(page, name, button):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Email").fill(f"{name}@example.org")
    page.get_by_label("Password").first.fill(PASSWORD)
    press(page, button)


def picture(page, name, first, last=None):
    """Save the part of the page from the element `first` to the element `last`."""
    page.evaluate("scrollTo(0, 0)")
    top, end = (page.locator(each).first.bounding_box() for each in (first, last or first))
    left = min(top["x"], end["x"]) - 12
    right = max(top["x"] + top["width"], end["x"] + end["width"]) + 12
    height = end["y"] + end["height"] - top["y"] + 24
    clip = {"x": left, "y": top["y"] - 12, "width": right - left, "height": height}
    page.screenshot(path=DOCS / "pictures" / f"{name}.png", clip=clip, full_page=True)


def make_benchmark(organiser):
    press(organiser, "New benchmark")
    organiser.get_by_label("Title").fill("Digits")
    organiser.get_by_label("Labelled file", exact=True).set_input_files(DIGITS / "held-out.csv")
    press(organiser, "Continue")
    organiser.get_by_label("Every column with no other use is an input").check()
    press(organiser, "Continue")
    picture(organiser, "parts", "h2:has(+ #forecast)", "#forecast")
    press(organiser, "Seal and open")


def submit(team, file, attempt):
    team.get_by_label("Predictions file").set_input_files(DIGITS / file)
    press(team, "Check for free")
    team.get_by_text("No attempt was spent").wait_for()
    press(team, "Submit attempt")
    team.locator("#result").get_by_text(f"Validation score at look {attempt}").wait_for()


def compete(organiser, team):
    team.goto("/")
    press(team, "Sign up", "link")
    create_account(team, "owl", "Sign up")
    press(team, "Benchmarks", "link")
    press(team, "Digits", "link")
    press(team, "Submit", "link")
    team.get_by_label("Team name").fill("Owls")
    press(team, "Create team")
    submit(team, "tree.csv", 1)
    picture(team, "attempt", "#result article")

    press(organiser, "Admission", "link")
    organiser.get_by_role("row", name="Owls").get_by_role("checkbox").check()
    picture(organiser, "admission", ".with-aside h2", ".with-aside section form")
    press(organiser, "Admit ticked teams")

    team.reload()
    submit(team, "neighbours.csv", 2)
    press(team, "Put on the board")
    team.locator("#result").get_by_text("See the board").wait_for()


def run(command, env):
    print("$", command, flush=True)
    output = subprocess.check_output(shlex.split(command), env=env, cwd=DOCS.parent, text=True)
    print(output)
    return output


def follow_the_tutorial(browser):
    with server() as (address, output, env):
        link = next(found[0] for line in output if (found := re.search(r"http\S+/setup/\S+", line)))
        organiser, team = new_window(browser, address), new_window(browser, address)
        organiser.goto(link)
        create_account(organiser, "organiser", "Create account")
        make_benchmark(organiser)
        compete(organiser, team)

        token = run("emma team add Larks", env).split()[-1]
        run(f"emma login {address}", env | {"EMMA_TOKEN": token})
        run('emma submit digits fixtures/digits/bayes.csv --note "Naive Bayes"', env)
        press(team, "Board", "link")

        press(organiser, "Manage", "link")
        press(organiser, "Close the release")
        while not team.get_by_role("columnheader", name="Test score").count():
            team.wait_for_timeout(500)
            team.reload()
        picture(team, "results", ".page-header", "main .scroll")
        run(f"emma verify {address}/benchmarks/digits/", env)


def picture_the_demo_board(browser):
    with server("--demo") as (address, _, _):
        page = new_window(browser, address)
        page.goto("/benchmarks/digits/")
        picture(page, "board", ".page-header", "main .scroll")


def main():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        follow_the_tutorial(browser)
        picture_the_demo_board(browser)


if __name__ == "__main__":
    main()
