"""An operator's Markdown as HTML that runs nothing and loads nothing."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

_SCHEMES = ("", "http", "https", "mailto")
_HEADINGS_ABOVE = 2  # the page's title, and the section's


class _Prose(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        try:
            return urlsplit(url).scheme in _SCHEMES
        except ValueError:
            return False


# This preset has raw HTML off. Without the image rule, an image is left as a link to it.
_markdown = _Prose("js-default").disable("image")


def to_html(text: str) -> SafeString:
    env: dict[str, Any] = {}
    tokens = _markdown.parse(text, env)
    _fit_page(tokens)
    return mark_safe(_markdown.renderer.render(tokens, _markdown.options, env))


def _fit_page(tokens: Sequence[Token]) -> None:
    levels = [int(token.tag[1]) for token in tokens if token.type == "heading_open"]
    shift = _HEADINGS_ABOVE + 1 - min(levels, default=1)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + shift, 6)}"
        elif token.type == "link_open":
            token.attrSet("rel", "nofollow noreferrer")
        elif token.attrs.pop("style", "") == "text-align:right":  # pages allow no inline style
            token.attrSet("class", "num")
        _fit_page(token.children or ())
