"""The manual as the site serves it: its links lead somewhere, and its commands exist."""

import re
from functools import cache
from urllib.parse import urljoin, urlsplit

import click
import pytest
from django.conf import settings
from django.contrib.staticfiles import finders
from django.urls import get_resolver
from lxml import html

from apps.commands import main
from emma_site import manual
from emma_site.guides import GUIDES, HOLDOUT_GUIDES
from tests import world

ROOT = settings.BASE_DIR
MARKDOWN = [*manual.sources().values(), ROOT / "README.md", ROOT / "client" / "README.md"]
TEMPLATES = list((ROOT / "templates").rglob("*.html"))


def is_broken(address):
    parts = urlsplit(address)
    if not (found := re.fullmatch(r"/docs/(?:([\w-]+)/)?", parts.path)):
        return True
    if (name := found[1] or manual.CONTENTS) not in manual.sources():
        return True
    return parts.fragment not in ["", *(each.anchor for each in manual.read(name).headings)]


@pytest.mark.parametrize("address", ["/docs/nothing/", "/docs/files/#nothing", "/docs/a/b.py"])
def test_a_broken_link_is_noticed(address):
    assert is_broken(address)


def test_every_link_and_picture_on_a_served_page_leads_somewhere(client):
    broken = []
    for name in manual.sources():
        address = manual.address(f"{name}.md")
        page = html.fromstring(client.get(address).text)
        links = [urljoin(address, link) for link in page.xpath("//main//a/@href")]
        broken += [(name, link) for link in links if not urlsplit(link).scheme and is_broken(link)]
        for source in page.xpath("//main//img/@src"):
            assert finders.find(source.removeprefix(settings.STATIC_URL)), (name, source)
        assert not page.xpath("//*[@style]"), name
    assert broken == []


def test_every_link_also_works_between_the_files():
    broken = [
        (file.name, link)
        for file in MARKDOWN
        for link in re.findall(r"\]\(([\w./-]+(?:#[\w-]+)?)\)", file.read_text())
        if not (file.parent / link.partition("#")[0]).exists()
        or (".md#" in link and is_broken(manual.address(link)))
    ]
    assert broken == []


def test_the_menu_has_every_page(client):
    page = html.fromstring(client.get("/docs/").text)
    links = page.xpath("//nav[@aria-label='Manual']/a/@href")
    assert sorted(links) == sorted(manual.address(f"{name}.md") for name in manual.sources())
    assert client.get("/docs/nothing/").status_code == 404


def test_the_site_and_the_source_name_only_pages_that_the_manual_has():
    links = [*GUIDES.values(), *HOLDOUT_GUIDES.values()]
    sources = [file for name in ("apps", "emma") for file in (ROOT / name).rglob("*.py")]
    for file in TEMPLATES + sources:
        links += re.findall(r"""(?:docs/|guide ["'])([\w-]+\.md(?:#[\w-]+)?)""", file.read_text())
    assert [link for link in links if is_broken(manual.address(link))] == []
    assert [name for name in HOLDOUT_GUIDES if name not in get_resolver().reverse_dict] == []


@pytest.mark.django_db
def test_help_leads_to_the_guide_for_the_page(client):
    world.sealed("pets")
    for page, guide in {"": "/docs/board/", "log/": "/docs/verifying/"}.items():
        assert f'<a href="{guide}">Help</a>' in client.get(f"/benchmarks/pets/{page}").text


@cache
def options_of(command):
    options = command.get_params(click.Context(command))
    return {name for option in options for name in option.opts + option.secondary_opts}


def unknown_words(line):
    """Return the subcommand or the options in an `emma` command line that do not exist."""
    command, words = main, re.sub(r'"[^"]*"', "TEXT", line).split()[1:]
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if not (command := command.get_command(None, name := words.pop(0))):
            return [name]
    if command.context_settings.get("ignore_unknown_options"):
        return []
    shown = re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(words))
    return [option for option in shown if option not in options_of(command)]


def all_options(command):
    names = command.list_commands(None) if isinstance(command, click.Group) else []
    below = (all_options(command.get_command(None, name)) for name in names)
    return options_of(command).union(*below)


def test_a_wrong_command_is_noticed():
    assert unknown_words("emma steward nothing") == ["nothing"]
    assert unknown_words("emma submit pets a.csv --final --nothing") == ["--nothing"]


def test_every_command_and_option_that_is_shown_exists():
    known = all_options(main)
    # The scripts that take measurements have options of their own.
    for script in (ROOT / "benchmarks").glob("*.py"):
        known |= set(re.findall(r'"(--[a-z-]+)', script.read_text()))
    wrong = []
    for file in MARKDOWN + TEMPLATES:
        text = file.read_text().replace("\\\n", " ")
        lines = re.findall(r"(?m)^(?:\w+=\S+ )*(emma [^#|\n]+)", text)
        lines += re.findall(r"`(emma [^`]+)`", text) + re.findall(r">(emma [^<]+)<", text)
        wrong += [(file.name, line) for line in lines if unknown_words(line)]
        alone = re.findall(r"[`>](--[a-z][a-z-]*)[`< ]", text)
        wrong += [(file.name, option) for option in alone if option not in known]
    assert wrong == []
