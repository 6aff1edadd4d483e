from django import template

from apps.benchmarks.templatetags.figures import digits
from apps.holdouts.verdicts import holdout_verdict

register = template.Library()
register.filter("verdict", holdout_verdict)
register.filter("digits", digits)
