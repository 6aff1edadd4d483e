"""Notices of what was put right, for pages of the apps below this one."""

from typing import Any

from django import template

from apps.benchmarks.models import Release
from apps.stewardship.corrections import teams_waiting
from apps.stewardship.models import Correction

register = template.Library()


@register.inclusion_tag("stewardship/parts/notice.html")
def correction_notice(release: Release) -> dict[str, Any]:
    made = list(release.corrections.filter(state=Correction.State.MADE))
    return {
        "release": release,
        "corrections": made,
        "waiting": made and teams_waiting(release),
        "after_close": any(each.after_close for each in made),
    }
