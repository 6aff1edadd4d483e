import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from apps.accounts.access import Visitor
from apps.benchmarks import prose
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import role_of
from emma.metrics import get_metric

register = template.Library()
register.filter("markdown", prose.to_html)
register.filter("metric", get_metric)


@register.simple_tag
def role_in(benchmark: Benchmark, user: Visitor) -> str | None:
    return role_of(user, benchmark)


@register.filter
def with_code(message: object) -> SafeString:
    """Escape a message, and show what it has in backticks as code."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(str(message))))
