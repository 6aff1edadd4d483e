from django import template

from apps.holdouts.selectors import as_shown
from apps.holdouts.verdicts import holdout_verdict
from apps.submissions.models import Attempt, Status
from emma.stats.figures import digits

register = template.Library()
register.filter("as_shown", as_shown)
register.filter("verdict", holdout_verdict)
register.filter("digits", digits)


@register.filter
def tone(attempt: Attempt) -> str:
    """Return the CSS class of an attempt's result. In a hold-out, only a ship verdict is "good"."""
    if attempt.status != Status.SCORED:
        return "" if attempt.status == Status.PENDING else "bad"
    if not attempt.release.benchmark.kind.gives_verdict:
        return "good"
    verdict = holdout_verdict(attempt.release)
    if verdict.ship is None or verdict.final != attempt:
        return ""
    return "good" if verdict.ship else "bad"
