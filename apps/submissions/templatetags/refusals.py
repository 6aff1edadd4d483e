import re

from django import template
from django.utils.html import escape
from django.utils.safestring import mark_safe

register = template.Library()


@register.filter
def with_code(message: str) -> str:
    """Messages put ids and values between backticks, since a terminal shows them too."""
    return mark_safe(re.sub("`([^`]+)`", r"<code>\1</code>", escape(message)))
