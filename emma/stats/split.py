"""Splits rows into the three parts, with exact arithmetic so that every machine agrees."""

from bisect import bisect_left

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from emma.answers import answer_type
from emma.data import Array, Labels, class_codes
from emma.errors import BadInput
from emma.scoring.units import Units
from emma.secret import random_words
from emma.spec import Spec
from emma.terms import PUBLIC, Part, SplitPlan

MIN_GROUPS = 5
HEAVIEST_SHARE, HEAVIEST_IF_CONCENTRATED = 0.1, 0.01  # of a part's weight, for one row
CONCENTRATED = 0.15  # Kish's effective sample size, as a share of the rows
STRATUM_BITS = 16
# With fewer units than this in a stratum, the labels and not the secret would decide the split.
UNITS_PER_QUANTILE = 8


def draw_split(spec: Spec, labels: Labels, plan: SplitPlan, secret: bytes) -> NDArray[np.int8]:
    """Return the `Part` that each row belongs to."""
    if not len(labels):
        raise BadInput("There are no rows to split.")
    plan = fitted(plan, labels)
    if labels.weights is not None:
        _check_weights(labels.weights, plan)
    units = Units.of(len(labels), labels.groups)
    if plan.by_time:
        parts = _by_time(labels, units, plan)
    elif plan.by_column:
        parts = _by_column(spec, labels, units, plan, secret)
    else:
        parts = _stratified(_strata(spec, labels, units), plan, secret)
    _check(parts, plan, grouped=labels.groups is not None)
    return parts if units.codes is None else parts[units.codes]


def fitted(plan: SplitPlan, labels: Labels) -> SplitPlan:
    """The plan with the shares of the organiser's own split, if the labelled file has one.

    Public rows are shared between feedback and ranking in the plan's own proportion.
    """
    if labels.marks is None or plan.reserve == 1:
        return replace(plan, by_column=False)
    counts = (np.bincount(labels.marks, minlength=PUBLIC + 1) / len(labels)).tolist()
    if not counts[Part.RESERVE]:
        raise BadInput("The split's column marks no row as Private or reserve. Mark some.")
    if counts[PUBLIC] and (counts[Part.FEEDBACK] or counts[Part.RANKING]):
        raise BadInput(
            "The split's column mixes Public with feedback or ranking. Use one or other."
        )
    public = counts[PUBLIC] / (plan.feedback + plan.ranking)
    feedback = counts[Part.FEEDBACK] + public * plan.feedback
    ranking = counts[Part.RANKING] + public * plan.ranking
    return SplitPlan(feedback, ranking, counts[Part.RESERVE], by_column=True)


def _by_column(
    spec: Spec, labels: Labels, units: Units, plan: SplitPlan, secret: bytes
) -> NDArray[np.int8]:
    assert labels.marks is not None
    parts = np.empty(len(units), np.int8)
    parts[slice(None) if units.codes is None else units.codes] = labels.marks
    if len(public := np.flatnonzero(parts == PUBLIC)):
        share = plan.feedback / (plan.feedback + plan.ranking)
        is_feedback = np.full(len(public), share == 1)
        if 0 < share < 1:
            two_parts, strata = SplitPlan(share, 0, 1 - share), _strata(spec, labels, units)
            is_feedback = _stratified(strata[public], two_parts, secret) == Part.FEEDBACK
        parts[public] = np.where(is_feedback, Part.FEEDBACK, Part.RANKING)
    return parts


def shares(plan: SplitPlan) -> dict[Part, float]:
    """Return each non-empty part's share of the rows, in the order that a split by time uses."""
    planned = {Part.FEEDBACK: plan.feedback, Part.RANKING: plan.ranking, Part.RESERVE: plan.reserve}
    return {part: share for part, share in planned.items() if share > 0}


def _quotas(plan: SplitPlan, total: int) -> dict[Part, int]:
    return {part: max(int(share * total + 0.5), 1) for part, share in shares(plan).items()}


def _stratified(strata: Array, plan: SplitPlan, secret: bytes) -> NDArray[np.int8]:
    """Shuffle within each stratum, then give each part its share at even intervals."""
    count = len(strata)
    words = random_words(secret, "split", count + 2)
    # Stratum, random bits and position in one word: any sorting algorithm gives the same order.
    position_mask = np.uint64((1 << count.bit_length()) - 1)
    keys = (words[:count] >> STRATUM_BITS) & ~position_mask
    keys |= strata.astype(np.uint64) << (64 - STRATUM_BITS)
    keys |= np.arange(count, dtype=np.uint64)
    keys.sort()
    line = (keys & position_mask).astype(np.intp)
    parts = np.full(count, Part.RESERVE, np.int8)
    for part, quota in _quotas(plan, count).items():
        if part is not Part.RESERVE and quota <= len(line):
            phase = int(words[count + part]) % len(line)
            dealt = (np.arange(quota) * len(line) + phase) // quota
            parts[line[dealt]] = part
            line = np.delete(line, dealt)
    return parts


def _strata(spec: Spec, labels: Labels, units: Units) -> Array:
    strata, count = np.zeros(len(units), np.intp), 1

    def refine(codes: Array) -> None:
        nonlocal strata, count
        if count * (size := int(codes.max()) + 1) <= 1 << STRATUM_BITS:
            strata, count = strata * size + codes, count * size

    def refine_by_quantile(values: Array, most: int) -> None:
        if (bins := min(len(units) // (count * UNITS_PER_QUANTILE), most)) > 1:
            edges = np.sort(values)[np.arange(1, bins) * len(values) // bins]
            refine(sum((values >= edge for edge in edges), np.zeros(len(values), np.int8)))

    if labels.environments is not None:
        refine(_rarest(labels.environments, units))
    keys = [answer_type(task).strata(labels.values[task.name]) for task in spec.tasks]
    categories = [values for values in keys if values.dtype.kind != "f"]
    quantities = [values for values in keys if values.dtype.kind == "f"]
    quantities += [] if labels.weights is None else [labels.weights]
    for values in categories:
        refine(_rarest(values, units))
    if units.codes is not None:
        refine_by_quantile(units.sizes, 4)
        for values in categories:
            refine_by_quantile(units.totals(values == values.max()) / units.sizes, 4)
    for values in quantities:
        refine_by_quantile(units.totals(values) / units.sizes, 10)
    return strata


def _rarest(values: Array, units: Units) -> Array:
    """Return each row's class or, for groups, each group's rarest class."""
    codes = class_codes(values)
    if units.codes is None:
        return codes
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"), kind="stable")
    rarest = np.full(len(units), len(rarity))
    np.minimum.at(rarest, units.codes, rarity[codes])
    return np.unique(rarest, return_inverse=True)[1]


def _by_time(labels: Labels, units: Units, plan: SplitPlan) -> NDArray[np.int8]:
    """Split in order of time, leaving the plan's gap between one part and the next."""
    if labels.times is None or not np.isfinite(labels.times).all():
        raise BadInput("A split by time needs a time for every row.")
    starts = ends = labels.times
    if units.codes is not None:
        starts, ends = np.full(len(units), np.inf), np.full(len(units), -np.inf)
        np.minimum.at(starts, units.codes, labels.times)
        np.maximum.at(ends, units.codes, labels.times)
    order = np.argsort(starts)
    starts, latest_end = starts[order], np.maximum.accumulate(ends[order])
    # Parts are cut only where the time changes, so the order among equal times does not matter.
    cuts = np.concatenate([[0], np.flatnonzero(starts[1:] != starts[:-1]) + 1, [len(order)]])
    rows_before = np.concatenate([[0], np.cumsum(units.sizes[order])])[cuts]

    def lay_out(kept_rows: int) -> tuple[dict[Part, slice], bool]:
        spans, first, last = {}, 0, len(cuts) - 1
        *earlier, (_, reserve_quota) = _quotas(plan, kept_rows).items()
        for part, quota in earlier:
            end = min(int(np.searchsorted(rows_before, rows_before[first] + quota)), last)
            spans[part] = slice(cuts[first], cuts[end])
            resume = np.searchsorted(starts, latest_end[cuts[end] - 1] + plan.gap, side="right")
            first = int(np.searchsorted(cuts, resume))
        spans[Part.RESERVE] = slice(cuts[first], None)
        return spans, rows_before[last] - rows_before[first] < reserve_quota

    # The shares are of the rows that the gaps leave: the most at which the reserve gets its own.
    kept = bisect_left(range(1, len(labels) + 1), True, key=lambda rows: lay_out(rows)[1])
    parts = np.full(len(units), Part.GAP, np.int8)
    for part, span in lay_out(kept)[0].items():
        parts[order[span]] = part
    return parts


def _check_weights(weights: Array, plan: SplitPlan) -> None:
    """Refuse weights if one row is so heavy that only very coarse rounding could hide its label."""
    smallest = min(filter(None, (plan.feedback, plan.ranking)), default=0)
    heaviest = float(weights.max())
    share = heaviest / (heaviest + smallest * (weights.sum() - heaviest))
    # Where few rows hold the weight, a probe can pass the query audit by changing the others.
    effective = weights.sum() ** 2 / (weights @ weights) / len(weights)
    most = HEAVIEST_SHARE if effective >= CONCENTRATED else HEAVIEST_IF_CONCENTRATED
    if smallest and share > most and heaviest > 3 * weights.mean():
        raise BadInput(
            f"One row would carry {share:.1%} of its part's weight, so a score would give its "
            f"label away. The most is {most:.0%}. Cap the weights, add rows, or put "
            "every row in the reserve."
        )


def _check(parts: Array, plan: SplitPlan, grouped: bool) -> None:
    counts = np.bincount(parts, minlength=len(Part))
    remedy = "use fewer parts" + (" or a shorter gap" if plan.gap else "")
    if plan.by_time and grouped:
        remedy += ". A group is left out unless it starts after the part before has ended"
    for part in shares(plan):
        name = part.name.lower()
        if grouped and counts[part] < MIN_GROUPS:
            raise BadInput(
                f"The {name} part would get {counts[part]} of the {len(parts):,} groups, and a "
                f"part needs at least five groups for an interval. Add groups, or {remedy}."
            )
        if not counts[part]:
            missing = "later rows" if plan.by_time else "rows"
            raise BadInput(f"The {name} part would be empty. Add {missing}, or {remedy}.")
