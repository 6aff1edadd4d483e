"""The base class of user-written metrics: uploaded scorers and installed plug-ins.

It is a plain function, as docs/scorer.md describes. It gets its intervals from its rows' values,
or else from leaving out blocks of rows, and a trial on made-up labels tells the audit its scale.
"""

import math
import re
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from emma.data import Array, ragged, row_keys
from emma.errors import BadInput
from emma.metrics import real_answers
from emma.metrics.base import ALIKE, Measurement, Metric, Rows, mean_of_rows
from emma.metrics.calling import Data
from emma.metrics.numbers import share_of_spread
from emma.metrics.probabilities import prevalence
from emma.spec import MAX_MAGNITUDE, Declared, TaskKind, Trial

_WORD = re.compile(r"\w+")


class OwnMetric(Metric):
    needs_class_indexes = needs_class_names = has_measured_unit = True
    scores_unknown = takes_samples = False

    def __init__(self, name: str, declared: Declared, identity: str) -> None:
        if declared.answer not in real_answers.ANSWERS:
            raise BadInput(f"Set `score.answer` to one of: {', '.join(real_answers.ANSWERS)}.")
        self.name, self.identity, self._declared = name, identity, declared
        self.kind, self.higher_is_better = declared.answer, declared.higher_is_better
        self.title = declared.title or name.replace("_", " ").capitalize()
        low, high = declared.low, declared.high
        self.bounds = -math.inf if low is None else low, math.inf if high is None else high

    @abstractmethod
    def _try_out(self, names: tuple[str, ...]) -> Trial:
        """What `calling.try_out` finds for these classes. Raise `BadInput` if it fails."""

    @abstractmethod
    def _numbers(self, data: Data, blocks: Array | None) -> Array | None:
        """Return the result of `calling.measure`, or None if it fails.

        The error is dropped, because its text could quote labels.
        """

    @cached_property
    def trial(self) -> Trial:
        trial = self._try_out(self.classes or (self.task.vocabulary if self.task else ()))
        if not self._are_in_bounds(np.array([trial.perfect, trial.half_wrong])):
            raise BadInput(
                f"On made-up labels {self.name} gave {trial.perfect:.6g} and "
                f"{trial.half_wrong:.6g}, which `score.bounds` does not allow."
            )
        return trial

    @cached_property
    def needs_blocks(self) -> bool:  # type: ignore[override]
        return not self.trial.by_row

    @cached_property
    def takes_weights(self) -> bool:  # type: ignore[override]
        return "weights" in self._declared.extras or self.trial.by_row

    @cached_property
    def unit(self) -> float:  # type: ignore[override]
        """The scale of the score, estimated from the trial on made-up labels and from any bounds.

        Rounding needs it to hide one row's effect, be the score a share, a percentage or a cost.
        """
        gap = 2 * abs(self.trial.perfect - self.trial.half_wrong)
        return gap if self.kind == TaskKind.NUMBER else max(gap, self._finite_width)

    @property
    def _finite_width(self) -> float:
        return width if math.isfinite(width := self.bounds[1] - self.bounds[0]) else 0.0

    def _arguments(self, labels: Array, predictions: Array) -> tuple[Any, Any]:
        assert self.task
        real = real_answers.real_predictions(self.task, predictions)
        return real_answers.real_labels(self.task, labels), real

    def measure(self, labels: Array, predictions: Array, rows: Rows = ALIKE) -> Measurement | None:
        count = len(labels)
        if self.trial.by_row:
            values = self._checked(labels, predictions, rows, None, count)
            if values is None or not self._are_in_bounds(np.average(values, weights=rows.weights)):
                return None
            return mean_of_rows(values, rows)
        blocks = np.arange(count) if rows.blocks is None else rows.blocks
        sizes = np.bincount(blocks)
        scores = self._checked(labels, predictions, rows, blocks, 1 + len(sizes))
        if scores is None or not self._are_in_bounds(scores[0]):
            return None
        pulls = (scores[0] - scores[1:]) * (1 - sizes / count) / np.maximum(sizes, 1)
        return Measurement(float(scores[0]), pulls[blocks] - pulls[blocks].mean())

    def score(self, labels: Array, predictions: Array) -> float:
        """The score alone, or NaN."""
        size = len(labels) if self.trial.by_row else 1
        values = self._checked(labels, predictions, ALIKE, None, size)
        return math.nan if values is None else float(values.mean())

    def _checked(
        self, labels: Array, predictions: Array, rows: Rows, blocks: Array | None, size: int
    ) -> Array | None:
        data: Data = dict(
            zip(("labels", "predictions"), self._arguments(labels, predictions), strict=True),
            weights=np.ones(len(labels)) if rows.weights is None else rows.weights,
            groups=np.arange(len(labels)) if rows.groups is None else rows.groups,
            classes=self.classes,
        )
        found = self._numbers(data, blocks)
        if found is None or found.size != size or not (np.abs(found) <= MAX_MAGNITUDE**4).all():
            return None
        return found.flatten()

    def _are_in_bounds(self, scores: Any) -> bool:
        return bool(np.allclose(scores, np.clip(scores, *self.bounds)))

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        if self.kind == TaskKind.PROBABILITY:
            return prevalence(labels, perfect)
        if self.kind != TaskKind.NUMBER:
            return super().best_constant(labels, perfect)
        constants = [np.broadcast_to(c, labels.shape) for c in (labels.mean(), np.median(labels))]
        pick = max if self.higher_is_better else min
        return pick(constants, key=lambda constant: self.score(labels, constant))

    def views(self, predictions: Array) -> list[Array]:
        """Return the predictions as they are and, for text, also without case and punctuation.

        What the function really ignores is unknown, but in text it is often those two.
        """
        if self.kind != "text":
            return [predictions]
        words = ragged(" ".join(_WORD.findall(text.casefold())) for text in predictions)
        return [row_keys(predictions), row_keys(words)]

    def shortfall(self, score: float) -> float:
        """How far the score is from perfect, judged by the scores of the trial on made-up labels.

        So it works whatever the metric's direction and scale.
        """
        perfect = self.trial.perfect
        if not abs(gap := perfect - self.trial.half_wrong) > 0:
            return super().shortfall(score)
        if self.trial.in_label_units:
            return abs(perfect - score)
        return min(max((perfect - score) / gap / 2, 0), 1)

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        shortfall = self.shortfall(score)
        return shortfall if self.trial.in_label_units else spread * math.sqrt(shortfall)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        shortfall = self.shortfall(score)
        return share_of_spread(shortfall, spread) if self.trial.in_label_units else 2 * shortfall
