from django import template

from apps.accounts.access import Visitor
from apps.benchmarks.models import Benchmark
from apps.benchmarks.rules import role_of

register = template.Library()


@register.simple_tag
def role_in(benchmark: Benchmark, user: Visitor) -> str | None:
    return role_of(user, benchmark)
