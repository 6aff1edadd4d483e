"""Template filters that show a score with as many digits as its rounding allows."""

from django import template
from django.utils.html import format_html

from emma.stats.figures import Figure, digits

register = template.Library()

ABSENT = "\N{EN DASH}"


@register.filter
def score(figure: Figure | None) -> str:
    return figure.score_text if figure else ABSENT


@register.filter
def interval(figure: Figure | None) -> str:
    return figure.interval_text if figure else ""


@register.filter
def like(value: float | None, figure: Figure | None) -> str:
    """Format a number with the same digits as a figure, if there is one."""
    if value is None:
        return ABSENT
    return digits(value, figure.step) if figure else f"{value:z.6g}".replace("-", "\N{MINUS SIGN}")


@register.filter
def signed(value: float | None, figure: Figure | None) -> str:
    """Format a difference between scores, with a plus sign if it is above zero."""
    text = like(value, figure)
    return f"+{text}" if value and value > 0 and text.strip("0.") else text


@register.simple_tag(name="figure")
def with_interval(figure: Figure | None) -> str:
    if not figure:
        return ABSENT
    return format_html(
        '{} <span class="interval" title="95% interval">{}</span>', score(figure), interval(figure)
    )
