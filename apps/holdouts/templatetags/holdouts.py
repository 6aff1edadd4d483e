from django import template

from apps.holdouts.verdicts import holdout_verdict
from emma.stats.figures import digits

register = template.Library()
register.filter("verdict", holdout_verdict)
register.filter("digits", digits)
