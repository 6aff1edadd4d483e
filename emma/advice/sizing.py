"""Forecasts the smallest difference between models that each part of the split can show."""

import math
import threading
from collections.abc import Iterator

import numpy as np
from cachetools import LRUCache, cached

from emma.data import Array, Labels, as_bytes
from emma.errors import Problem
from emma.scoring.evaluation import Evaluator
from emma.scoring.units import Units
from emma.secret import random_words, salted_digest
from emma.spec import Spec
from emma.stats.luck import expected_luck
from emma.stats.split import draw_split
from emma.terms import Part, Policy, SplitPlan
from emma.values import Value, to_json

# A part is too small if it cannot resolve this share of the way from the baseline to perfect.
COARSEST = 0.2


class PartResolution(Value, frozen=True):
    part: Part
    rows: int
    groups: int | None
    standard_error: float  # of a middling model, in the score's unit
    difference: float  # the least by which two unrelated middling models can be told apart
    looks: int | None  # that the policy gives a team; None for no limit
    luck: float | None  # what the best of those looks gains by luck alone, on average

    @property
    def name(self) -> str:
        return self.part.name.lower()


class Resolution(Value, frozen=True):
    parts: tuple[PartResolution, ...]
    gap_rows: int


def resolution(spec: Spec, labels: Labels, plan: SplitPlan, policy: Policy) -> Resolution:
    """Make the forecast from a trial split. Raise `BadInput` if the split cannot be drawn."""
    split = draw_split(spec, labels, plan, b"")
    looks = {Part.FEEDBACK: policy.budget, Part.RANKING: policy.ranking_looks, Part.RESERVE: 1}
    spread, _ = _middling_spread(spec, labels)
    parts = []
    for part, units in _parts(labels, split).items():
        error, count = spread / math.sqrt(len(units)), looks[part]
        groups = None if labels.groups is None else len(units)
        luck = None if count is None else _rough(expected_luck(error, count))
        difference = _rough(_difference(spread, len(units)))
        parts.append(
            PartResolution(part, units.rows, groups, _rough(error), difference, count, luck)
        )
    return Resolution(tuple(parts), int(np.count_nonzero(split == Part.GAP)))


def small_parts(spec: Spec, labels: Labels, split: Array) -> Iterator[Problem]:
    parts = _parts(labels, split)
    spread, headroom = _middling_spread(spec, labels)
    # Teams are told apart on the ranking rows and on the reserve, not on the feedback rows.
    part, units = min(
        (item for item in parts.items() if item[0] is not Part.FEEDBACK), key=lambda i: len(i[1])
    )
    if (difference := _difference(spread, len(units))) <= COARSEST * headroom:
        return
    half = sum(map(len, parts.values())) / 2
    if len(parts) == 1:
        remedy = "Add rows, or expect many shared ranks."
    elif len(parts) == 3 and _difference(spread, half) <= COARSEST * headroom:
        remedy = "Use fewer parts: half for ranking and half in reserve (0/50/50). Or add rows."
    else:
        remedy = "Use fewer parts: put every row in the reserve (0/0/100). Or add rows."
    size = f"{len(units):,} {'row' if labels.groups is None else 'group'}{'s' * (len(units) > 1)}"
    yield Problem(
        f"The {part.name.lower()} part is too small to tell teams apart: with {size}, scores "
        f"must differ by about {_rough(difference):g}.",
        remedy,
    )


def _parts(labels: Labels, split: Array) -> dict[Part, Units]:
    units = Units.of(len(labels), labels.groups)
    rows = {part: np.flatnonzero(split == part) for part in Part if part is not Part.GAP}
    return {part: units.take(where) for part, where in rows.items() if len(where)}


def _digest(spec: Spec, labels: Labels) -> tuple[str, ...]:
    columns = (*labels.values.values(), *labels.structure.values())
    return str(to_json(spec)), *labels.structure, salted_digest(b"", map(as_bytes, columns))


# Every change to the split asks again, and a scorer or a heavy metric takes seconds.
@cached(LRUCache(16), key=_digest, lock=threading.Lock())
def _middling_spread(spec: Spec, labels: Labels) -> tuple[float, float]:
    """Return a simulated model's standard error × √units, and the gap from baseline to perfect.

    Units are groups, or else rows. The model is right on a random half of the rows, and gives the
    best constant for the rest. For half of the rows, that draw is shared by the whole group.
    """
    evaluator, units = Evaluator(spec, labels), Units.of(len(labels), labels.groups)
    coins = random_words(b"", "middling model", len(labels) // 8 + 1).view(np.uint8)[: len(labels)]
    predictions: dict[str, Array] = {}
    for target in evaluator.targets:
        if target.task.name not in predictions:
            shape = (len(labels), *target.right_answers().shape[1:])
            dtype = np.result_type(target.right_answers(), target.best_constant())
            predictions[target.task.name] = np.empty(shape, dtype)
        shared = coins if units.codes is None else coins[units.codes]
        knows = np.where(coins & 1, coins & 2, shared & 4)[target.rows] > 0
        answers = np.where(knows, target.right_answers().T, target.best_constant().T).T
        predictions[target.task.name][target.rows] = answers
    scored = evaluator.score(predictions)
    headroom = evaluator.headroom
    if scored is None or not headroom or not scored.estimate.standard_error:
        return math.sqrt(0.75 * 0.25), 0.5  # as for 75% accuracy on two even classes
    return scored.estimate.standard_error * math.sqrt(len(units)), headroom


def _difference(spread: float, units: float) -> float:
    return 1.96 * spread * math.sqrt(2 / units)


def _rough(value: float) -> float:
    return float(f"{value:.2g}")
