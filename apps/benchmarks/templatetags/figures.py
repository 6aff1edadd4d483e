"""Template filters that show a score with as many digits as its rounding allows."""

import math

from django import template
from django.utils.html import format_html

from emma.stats.figures import Figure

register = template.Library()

ABSENT = "\N{EN DASH}"
MOST_DECIMALS = 9
_TOO_LONG = 1e12


def digits(value: float, step: float) -> str:
    decimals = max(-math.floor(math.log10(step) + 0.01), 0)
    fits = decimals <= MOST_DECIMALS and abs(value) < _TOO_LONG
    text = f"{value:z.{decimals}f}" if fits else f"{value:z.4g}"
    return text.replace("-", "\N{MINUS SIGN}")


@register.filter
def score(figure: Figure | None) -> str:
    return digits(figure.score, figure.step) if figure else ABSENT


@register.filter
def interval(figure: Figure | None) -> str:
    return " to ".join(digits(end, figure.step) for end in figure.interval) if figure else ""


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
