"""Template tags for a benchmark's summary and its tabs."""

from itertools import pairwise
from urllib.parse import urljoin

from django import template
from django.utils.html import format_html
from django.utils.text import Truncator
from markdown_it import MarkdownIt

from apps.audit.wording import REASONS
from apps.benchmarks.models import Release
from emma import metrics

register = template.Library()

_SUMMARY_LENGTH = 180
_markdown = MarkdownIt("js-default")


@register.filter
def score_title(release: Release) -> str:
    return metrics.score_title(release.terms.spec) if release.sealed else ""


@register.filter
def direction(release: Release) -> str:
    return "higher" if metrics.higher_is_better(release.terms.spec) else "lower"


@register.filter
def in_words(reason: str) -> str:
    return REASONS.get(reason, reason)


@register.filter
def summary(markdown: str) -> str:
    """Return the start of the Markdown's first paragraph, as plain text."""
    tokens = _markdown.parse(markdown[: 5 * _SUMMARY_LENGTH])
    first = next((b for a, b in pairwise(tokens) if a.type == "paragraph_open"), None)
    pieces = first.children or () if first else ()
    text = "".join(" " if piece.type.endswith("break") else piece.content for piece in pieces)
    return Truncator(text).chars(_SUMMARY_LENGTH)


@register.simple_tag(takes_context=True)
def section_tab(context: template.Context, url: str, label: str, *folders: str) -> str:
    """Render a tab, marked as current on pages under its address or under `folders`."""
    path = context["request"].path
    inside = path.startswith(tuple(urljoin(url, folder) for folder in folders or ["."]))
    if path == url or inside:
        current = "page" if path == url else "true"
        return format_html('<a href="{}" aria-current="{}">{}</a>', url, current, label)
    return format_html('<a href="{}">{}</a>', url, label)
