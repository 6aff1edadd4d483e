"""Whether a closed release's rows are in use again, so that scoring on them would leak labels."""

import threading

from cachetools import LRUCache, cached
from django.db.models import Q

from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Benchmark, Custody, Release, Role, Stage
from emma.custody.checks import secret_rows, share_rows


def is_in_live_use(release: Release) -> bool:
    """Return whether a sealed release that has not closed may be using this release's rows.

    A release of the same benchmark says so in the log. For other benchmarks that the same people
    run, the rows are compared, which is possible only where the server holds the labels.
    """
    live = Release.objects.exclude(stage__in=[Stage.DRAFT, Stage.CLOSED, Stage.SUPERSEDED])
    if live.filter(benchmark=release.benchmark_id, has_a_past=True).exists():
        return True
    if release.custody != Custody.OPERATOR:
        return False
    others = live.filter(_run_by_same_people(release.benchmark), custody=Custody.OPERATOR)
    others = others.exclude(benchmark=release.benchmark_id)
    return any(_share_rows(release, other) for other in others)


def _run_by_same_people(benchmark: Benchmark) -> Q:
    """Return a filter for releases whose benchmark shares an operator with this one, or has none.

    Another operator's benchmark may be private, and must not be able to stop late scoring here. A
    benchmark with no operator is run by the host, who may know of them all, so for it the filter
    matches every release.
    """
    operators = Role.objects.filter(kind=Role.Kind.OPERATOR)
    own = operators.filter(benchmark=benchmark).values("user")
    if not own.exists():
        return Q()
    shared = Q(benchmark__in=operators.filter(user__in=own).values("benchmark"))
    return shared | ~Q(benchmark__in=operators.values("benchmark"))


@cached(LRUCache(4096), key=lambda *pair: tuple(each.uid for each in pair), lock=threading.Lock())
def _share_rows(one: Release, other: Release) -> bool:
    if one.seal.generator or other.seal.generator:
        return False
    return share_rows(*secret_rows(embedded(), [one.seal, other.seal]))
