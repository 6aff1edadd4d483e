"""Template tags for benchmarks. Markdown becomes HTML that runs no script and loads nothing."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from apps.accounts.access import Visitor
from apps.benchmarks.models import Benchmark, Entrant, Release
from apps.benchmarks.rules import role_of
from emma.answers import answer_type
from emma.metrics import metric_of, score_title
from emma.stats.figures import Figure

register = template.Library()
register.filter("metric", metric_of)
register.filter("answer_type", answer_type)


@register.filter
def secondary_figures(figure: Figure, release: Release) -> list[tuple[str, Figure | None]]:
    specs = release.terms.spec.secondary
    return [(score_title(specs[name]), other) for name, other in figure.also]


@register.simple_tag
def role_in(benchmark: Benchmark, user: Visitor) -> str | None:
    return role_of(user, benchmark)


@register.filter
def with_code(message: object) -> SafeString:
    """Escape a message, turn backticks into `<code>`, and mark UTC times to show in local time."""
    text = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(str(message)))
    return mark_safe(_UTC.sub(r'<time datetime="\1T\2Z" data-moment>\g<0></time>', text))


_UTC = re.compile(r"(?<=at )(\d{4}-\d\d-\d\d) (\d\d:\d\d(?::\d\d)?) UTC")
_SCHEMES = ("", "http", "https", "mailto")
_RELATION = "nofollow noreferrer"
_HEADINGS_ABOVE = 2  # the page's title, and the section's


class _Prose(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        try:
            return urlsplit(url).scheme in _SCHEMES
        except ValueError:
            return False


def _image_as_link(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    image = tokens[index]
    words = image.content or "Image"
    return format_html('<a href="{}" rel="{}">{}</a>', image.attrs["src"], _RELATION, words)


_markdown = _Prose("js-default")  # this preset has raw HTML off
_markdown.add_render_rule("image", _image_as_link)


@register.filter("markdown")
def to_html(text: str) -> SafeString:
    env: dict[str, Any] = {}
    tokens = _markdown.parse(text, env)
    _fit_page(tokens)
    html: str = _markdown.renderer.render(tokens, _markdown.options, env)
    return mark_safe(html)


def _fit_page(tokens: Sequence[Token]) -> None:
    """Fit the headings under the page's own, mark the links, and remove inline styles."""
    levels = [int(token.tag[1]) for token in tokens if token.type == "heading_open"]
    shift = _HEADINGS_ABOVE + 1 - min(levels, default=1)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + shift, 6)}"
        elif token.type == "link_open":
            token.attrSet("rel", _RELATION)
        elif token.attrs.pop("style", "") == "text-align:right":  # pages allow no inline style
            token.attrSet("class", "num")
        _fit_page(token.children or ())


@register.filter
def spaced(name: str) -> str:
    """Write a name from the log, such as `near_copy`, as words."""
    return name.replace("_", " ")


@register.filter
def name_at(team: Entrant, time: datetime) -> str:
    return team.name_at(time)
