"""The manual: the Markdown files in `docs/`, served as pages of the site.

Headings get the anchors that GitHub gives them, so that one link works in both places.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from apps.accounts.access import allow, anyone

CONTENTS = "readme"

_markdown = MarkdownIt("js-default")  # this preset has tables on, and raw HTML off
_markdown.add_render_rule("table_open", lambda *_: '<div class="scroll" tabindex="0"><table>')
_markdown.add_render_rule("table_close", lambda *_: "</table></div>")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str


@dataclass(frozen=True)
class Page:
    html: SafeString
    headings: list[Heading]

    @property
    def title(self) -> str:
        return self.headings[0].text

    @property
    def sections(self) -> list[Heading]:
        return [heading for heading in self.headings if heading.level == 2]


@allow(anyone)
def show(request: HttpRequest, page: str = CONTENTS) -> HttpResponse:
    if page not in sources():
        raise Http404
    return render(request, "manual.html", {"page": read(page), "menu": _menu()})


@cache
def sources() -> dict[str, Path]:
    """Each page's file, by the name in its address."""
    files = [*(settings.BASE_DIR / "docs").glob("*.md"), settings.BASE_DIR / "CHANGELOG.md"]
    return {file.stem.lower(): file for file in files}


def address(link: str) -> str:
    """Turn a link between the files, such as `files.md#ids`, into an address on the site."""
    parts = urlsplit(link)
    if parts.scheme or not parts.path.endswith(".md"):
        return link
    name = PurePosixPath(parts.path).stem.lower()
    path = reverse("manual") if name == CONTENTS else reverse("manual", args=[name])
    return f"{path}#{parts.fragment}".removesuffix("#")


@cache
def read(name: str) -> Page:
    tokens = _parse(name)
    headings, seen = [], Counter[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            text = _text(following)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
            token.attrSet("id", anchor)
            headings.append(Heading(int(token.tag[1]), text, anchor))
    _fit_site(tokens)
    return Page(mark_safe(_markdown.renderer.render(tokens, _markdown.options, {})), headings)


def _parse(name: str) -> list[Token]:
    return _markdown.parse(sources()[name].read_text(encoding="utf-8"))


def _text(inline: Token) -> str:
    return "".join(child.content for child in inline.children or ())


def _fit_site(tokens: list[Token]) -> None:
    for token in tokens:
        if token.type == "link_open":
            token.attrSet("href", address(str(token.attrs["href"])))
        elif token.type == "image":
            token.attrSet("src", static(str(token.attrs["src"])))
        elif token.type == "fence":
            token.attrSet("tabindex", "0")  # so that a keyboard can scroll it
        elif token.attrs.pop("style", "") == "text-align:right":  # pages allow no inline style
            token.attrSet("class", "num")
        _fit_site(token.children or [])


@cache
def _menu() -> dict[str, list[tuple[str, str]]]:
    """The address and the name of each page, under the heading that the contents give it."""
    menu: dict[str, list[tuple[str, str]]] = {}
    tokens, heading = _parse(CONTENTS), ""
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            heading = _text(following)
        elif token.type == "td_open" and following.content.startswith("["):
            link, words, *_ = following.children or []
            menu.setdefault(heading, []).append((address(str(link.attrs["href"])), words.content))
    return menu
