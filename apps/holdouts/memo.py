"""Gathers from the database what the exposure memo is worked out from."""

from django.db.models import Max, Min

from apps.benchmarks.models import Release
from apps.holdouts.models import EarlierLook
from apps.holdouts.verdicts import HoldoutVerdict
from apps.submissions.models import Attempt, Status
from emma.metrics import higher_is_better
from emma.reports.memo import Memo


def holdout_memo(verdict: HoldoutVerdict) -> Memo:
    release = verdict.release
    higher = higher_is_better(release.terms.spec)
    scored = release.attempts.filter(status=Status.SCORED)
    with_score = scored.filter(score__isnull=False).defer("sketch")
    best = with_score.order_by("-score" if higher else "score").first()
    reported = release.earlier_looks.aggregate(best=Max("score") if higher else Min("score"))
    return Memo(
        release.terms,
        release.seal.rows,
        release.seal.part_rows,
        looks=scored.count(),
        best=best.figure if best else None,
        final=verdict.figure,
        final_kind=verdict.kind,
        self_reported=verdict.self_reported,
        best_reported=reported["best"],
        inherited=_earlier_releases_looks(release) if verdict.reused_rows else 0,
    )


def _earlier_releases_looks(release: Release) -> int:
    """Count the looks at all earlier releases. All count if this one reuses any of their rows."""
    before = release.benchmark.releases.filter(number__lt=release.number)
    scored = Attempt.objects.filter(release__in=before, status=Status.SCORED)
    return scored.count() + EarlierLook.objects.filter(release__in=before).count()
