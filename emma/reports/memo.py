"""The exposure memo: how much luck each score of a hold-out may hold, and what would settle it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from emma.disclosure import grid_step
from emma.metrics import higher_is_better, metric_of
from emma.stats.exposure import Exposure, Z, accuracy_error, error_on
from emma.stats.figures import Figure
from emma.stats.luck import expected_luck
from emma.terms import Part, Terms

FRESH_ROWS_FORMULA = (
    "fresh rows = rows × (2 × 1.96 × standard error ÷ gap)², rounded up, and at least 30"
)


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


@dataclass(frozen=True)
class Memo:
    terms: Terms
    rows: int
    part_rows: Sequence[int]  # by `Part`
    looks: int  # taken through EMMA
    best: Figure | None  # the best of their validation scores
    final: Figure | None  # the score on the reserve, once that is open
    final_kind: str = "test"  # or "validation", if the rows had been used before
    self_reported: int = 0  # looks taken outside EMMA
    best_reported: float | None = None  # the best of their scores
    inherited: int = 0  # looks at earlier releases that share rows with this one
    estimate: float | None = None  # from cross-validation, as the reader typed it
    typed_error: float | None = None  # the standard error of `best_reported`, likewise

    @property
    def earlier(self) -> int:
        return self.self_reported + self.inherited

    @property
    def all_looks(self) -> int:
        return self.looks + self.earlier

    @property
    def earlier_luck(self) -> float:
        """The luck, in standard errors, that self-reported and inherited looks are expected to add.

        It is that of the best among those looks and one more, which is the look being judged.
        """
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
        if self.used is None or (rule := self.terms.ship_rule) is None:
            return False
        used, sign = self.used.exposure, 1 if self._higher else -1
        return sign * used.score >= sign * rule.threshold > sign * used.corrected

    @property
    def questions(self) -> list[OpenQuestion]:
        if self.used is None:
            return []
        used, rule, gaps = self.used.exposure, self.terms.ship_rule, {}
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

    @property
    def method(self) -> str:
        sentences = [
            "The likely optimism is the standard error times the expected best of as many standard "
            "normal draws as there were looks. It takes the models to be equally good, with "
            "independent errors; similar models gain less. “At most” puts √(2 ln looks) in that "
            "place, and holds however alike they are. Neither covers a model that was fitted to "
            "these rows or their scores."
        ]
        if self.earlier:
            sentences.append(
                "Earlier looks are taken to have seen every row: with the model in hand as one "
                "more, they add their luck at the whole set’s standard error."
            )
        if self.reported_error:
            sentences.append(f"The self-reported standard error {self.reported_error[1]}.")
        return " ".join([*sentences, "Only disclosed and self-reported figures were used."])

    @property
    def asks_for_error(self) -> bool:
        """Whether to ask for a standard error, because all scores so far are self-reported."""
        return self.best_reported is not None and not self._disclosed

    @cached_property
    def reported_error(self) -> tuple[float, str] | None:
        """The best self-reported score's standard error, and where that comes from."""
        spec = self.terms.spec
        if self.best_reported is None:
            return None
        if self._disclosed:
            known = self._disclosed[-1].exposure
            return error_on(self.rows, known.standard_error, known.rows), "is scaled from EMMA’s"
        if self.typed_error:
            return self.typed_error, "was typed in"
        if not (spec.is_aggregate or spec.weighted) and metric_of(spec.tasks[0]).is_share_of_rows:
            return accuracy_error(self.best_reported, self.rows), "is that of independent rows"
        return None

    @cached_property
    def _higher(self) -> bool:
        return higher_is_better(self.terms.spec)

    def _self_reported(self) -> list[MemoScore]:
        if self.best_reported is None or self.reported_error is None:
            return []
        error, rows = self.reported_error[0], self.rows
        exposure = Exposure(self.best_reported, error, self._higher, rows, rows, self.earlier)
        return [MemoScore("Best self-reported look", "validation", exposure, _step(exposure))]

    @cached_property
    def _disclosed(self) -> list[MemoScore]:
        rows, found = self.part_rows, []
        if self.best:
            exposure = self._exposure(self.best, rows[Part.FEEDBACK], self.looks)
            found.append(
                MemoScore("Best look through EMMA", "validation", exposure, _step(exposure))
            )
        if self.final:
            exposure, kind = self._exposure(self.final, rows[Part.RESERVE], 1), self.final_kind
            found.append(MemoScore("Final entry on the reserve", kind, exposure, _step(exposure)))
        return found

    def _exposure(self, figure: Figure, rows: int, looks: int) -> Exposure:
        # A perfect score shows no spread, but its interval still has a width.
        error = figure.standard_error or (figure.interval[1] - figure.interval[0]) / (2 * Z)
        return Exposure(figure.score, error, self._higher, rows, self.rows, looks, self.earlier)


def _rounded_up(rows: int | None) -> int | None:
    """Round up to two significant digits, since the standard error is no more precise."""
    if rows is None:
        return None
    unit: int = 10 ** (len(str(rows)) - 2)
    return math.ceil(rows / unit) * unit


def _step(exposure: Exposure) -> float:
    return grid_step(exposure.standard_error / 10 or 0.001)
