"""The exposure memo: how much luck each score of a hold-out may hold, and what would settle it."""

import math
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Max, Min

from apps.holdouts.models import EarlierLook
from apps.holdouts.verdicts import HoldoutVerdict
from apps.submissions.models import Attempt, Status
from emma.disclosure import grid_step
from emma.metrics import higher_is_better, metric_of
from emma.stats.exposure import Exposure, Z, accuracy_error, error_on
from emma.stats.figures import Figure
from emma.stats.luck import expected_luck
from emma.terms import Part


@dataclass(frozen=True)
class MemoScore:
    """One score that the memo lists, with the luck that earlier looks may have added to it."""

    name: str
    kind: str
    exposure: Exposure
    step: float  # decides how many digits are shown


@dataclass(frozen=True)
class OpenQuestion:
    """Two scores that differ by `gap`, and the new rows that would tell which is right."""

    text: str
    gap: float
    rows: int | None


class Memo:
    def __init__(
        self,
        verdict: HoldoutVerdict,
        estimate: float | None = None,
        typed_error: float | None = None,
    ) -> None:
        self.verdict, self.estimate, self._typed_error = verdict, estimate, typed_error
        self._release = release = verdict.release
        self._higher, self._rows = higher_is_better(release.terms.spec), release.seal.rows
        self._scored = release.attempts.filter(status=Status.SCORED)

    @cached_property
    def looks(self) -> int:
        return self._scored.count()

    @cached_property
    def inherited(self) -> int:
        """Count the looks at earlier releases. All count if this one reuses any of their rows."""
        if not self.verdict.reused_rows:
            return 0
        before = self._release.benchmark.releases.filter(number__lt=self._release.number)
        scored = Attempt.objects.filter(release__in=before, status=Status.SCORED)
        return scored.count() + EarlierLook.objects.filter(release__in=before).count()

    @property
    def earlier(self) -> int:
        return self.verdict.self_reported + self.inherited

    @property
    def all_looks(self) -> int:
        return self.looks + self.earlier

    @property
    def earlier_luck(self) -> float:
        """The expected luck from earlier looks, in standard errors."""
        return expected_luck(1, self.earlier + 1)

    @cached_property
    def readings(self) -> list[MemoScore]:
        """The scores to list. The one that luck has affected least comes last."""
        return [*self._self_reported(), *self._disclosed]

    @property
    def used(self) -> MemoScore | None:
        """The score that the memo's conclusion rests on."""
        return self.readings[-1] if self.readings else None

    @property
    def span(self) -> list[float] | None:
        if self.used is None or self.estimate is None:
            return None
        return sorted([self.estimate, self.used.exposure.score])

    @property
    def luck_decides(self) -> bool:
        """Whether the score meets the ship rule only before luck is subtracted."""
        if self.used is None or (rule := self._release.terms.ship_rule) is None:
            return False
        used, sign = self.used.exposure, 1 if self._higher else -1
        return sign * used.score >= sign * rule.threshold > sign * used.corrected

    @property
    def questions(self) -> list[OpenQuestion]:
        if self.used is None:
            return []
        used, rule, gaps = self.used.exposure, self._release.terms.ship_rule, {}
        if self.estimate is not None:
            gaps["The cross-validated estimate, or the used score?"] = used.score - self.estimate
        elif used.likely_optimism:
            gaps["The used score, or the score less luck?"] = used.likely_optimism
        if rule:
            gaps["The score less luck, or the rule’s threshold?"] = used.corrected - rule.threshold
        return [
            OpenQuestion(text, abs(gap), _rounded_up(used.fresh_rows(gap)))
            for text, gap in gaps.items()
        ]

    @cached_property
    def best_reported(self) -> float | None:
        best = Max("score") if self._higher else Min("score")
        found: float | None = self._release.earlier_looks.aggregate(best=best)["best"]
        return found

    @property
    def asks_for_error(self) -> bool:
        """Whether to ask for a standard error, because all scores so far are self-reported."""
        return self.best_reported is not None and not self._disclosed

    @cached_property
    def reported_error(self) -> tuple[float, str] | None:
        """The best self-reported score's standard error, and where that comes from."""
        spec = self._release.terms.spec
        if self.best_reported is None:
            return None
        if self._disclosed:
            known = self._disclosed[-1].exposure
            return error_on(self._rows, known.standard_error, known.rows), "is scaled from EMMA’s"
        if self._typed_error:
            return self._typed_error, "was typed in"
        if not (spec.is_aggregate or spec.weighted) and metric_of(spec.tasks[0]).is_share_of_rows:
            return accuracy_error(self.best_reported, self._rows), "is that of independent rows"
        return None

    def _self_reported(self) -> list[MemoScore]:
        if self.best_reported is None or self.reported_error is None:
            return []
        error, rows = self.reported_error[0], self._rows
        exposure = Exposure(self.best_reported, error, self._higher, rows, rows, self.earlier)
        return [MemoScore("Best self-reported look", "validation", exposure, _step(exposure))]

    @cached_property
    def _disclosed(self) -> list[MemoScore]:
        rows, found = self._release.seal.part_rows, []
        order = "-score" if self._higher else "score"
        best = self._scored.filter(score__isnull=False).defer("sketch").order_by(order).first()
        if best and best.figure:
            exposure = self._exposure(best.figure, rows[Part.FEEDBACK], self.looks)
            found.append(
                MemoScore("Best look through EMMA", "validation", exposure, _step(exposure))
            )
        if figure := self.verdict.figure:
            exposure, kind = self._exposure(figure, rows[Part.RESERVE], 1), self.verdict.kind
            found.append(MemoScore("Final entry on the reserve", kind, exposure, _step(exposure)))
        return found

    def _exposure(self, figure: Figure, rows: int, looks: int) -> Exposure:
        # A perfect score shows no spread, but its interval still has a width.
        error = figure.standard_error or (figure.interval[1] - figure.interval[0]) / (2 * Z)
        return Exposure(figure.score, error, self._higher, rows, self._rows, looks, self.earlier)


def _rounded_up(rows: int | None) -> int | None:
    """Round up to two significant digits, since the standard error is no more precise."""
    if rows is None:
        return None
    unit: int = 10 ** (len(str(rows)) - 2)
    return math.ceil(rows / unit) * unit


def _step(exposure: Exposure) -> float:
    return grid_step(exposure.standard_error / 10 or 0.001)
