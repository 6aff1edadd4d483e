"""Notices of corrected labels and of restarts, as tags for apps that cannot import this one."""

from typing import Any

from django import template

from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.services.traces import false_starts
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


@register.inclusion_tag("stewardship/parts/started_again.html")
def started_again_notice(benchmark: Benchmark) -> dict[str, Any]:
    starts = false_starts(benchmark.log_id)
    return {
        "benchmark": benchmark,
        "opened": sum(each.opened for each in starts),
        "registrations": sum(each.registrations for each in starts),
    }
