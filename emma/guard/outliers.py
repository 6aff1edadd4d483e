"""Finds probes in which a few rows have so much at stake that the score is mostly about them.

Honest models have such rows too, but their inputs cause that, so the same rows stand out in the
team's other attempts. A probe has to move on to new rows.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from emma.answers import answer_type
from emma.answers.base import GradedType, quantile
from emma.data import Array
from emma.guard.distance import SHARE_OF_ROWS, PastAttempt, even_sample
from emma.guard.shapes import FEWEST_ROWS, Finding, some_rows
from emma.guard.steps import WINDOW
from emma.spec import Task

# Stakes are counted in edges. The edge is the stake that all but 3% of the rows are within.
FAR = 2  # the furthest of 2,000 normal values lies at about 1.7
LONE_NUMBER = 6  # far enough to show in a score, whatever a fresh model does on the other rows
LONE_IF_TIMID = 10
STILL = 0.25  # a bulk whose stakes change by less has kept still
ALIKE = 0.15  # two files from one recipe have edges this close

TIMID_EDGE = 0.6  # in log-odds: from 35% to 65%. Real models only a little bolder have exact zeros
LONE_GAP = 1.5  # times as sure as the next row
SINGLE_PRECISION = 16  # in log-odds: just past this, a network's output jumps to exactly 1
LEAP = 12  # times as far as the bulk moved
SUREST = 5  # rows of the earlier attempt, for each far row of the new one
ORDINARY_SHARE = 0.8  # of the rows: those with the least at stake
STREAK = 4  # earlier attempts in a row with just as many lone rows
LATEST_REFUSALS = 3


class _Stakes:
    """How much each row's label can move the score. The bulk is judged from a sample."""

    def __init__(self, answers: GradedType, values: Array) -> None:
        self.answers, self.values = answers, values
        self._of = partial(answers.stakes, sample=even_sample(values))
        self.sample = self._of(even_sample(values))
        self.edge = quantile(self.sample, 1 - SHARE_OF_ROWS)

    @cached_property
    def _all(self) -> Array:
        return self._of(self.values)

    @cached_property
    def far(self) -> Array:
        return self.beyond(FAR)

    @cached_property
    def lone(self) -> Array:
        """The outliers that a wide gap separates from all other values."""
        if self.answers.is_unbounded:  # a heavy tail has many more rows on the way out
            rows = self.beyond(LONE_NUMBER)
            return rows if 2 * len(rows) >= len(self.far) else rows[:0]
        tail = np.sort(self._all)[-len(self.far) - 1 :].clip(max=SINGLE_PRECISION)
        gaps = np.flatnonzero(tail[1:] > LONE_GAP * tail[:-1])
        return np.flatnonzero(self._all > tail[gaps[0]]) if len(gaps) else self.far[:0]

    def beyond(self, edges: float) -> Array:
        return np.flatnonzero(self._all > edges * self.edge)

    def at(self, rows: Array) -> Array:
        return self._of(self.values[rows])

    def are_ordinary(self, rows: Array) -> Array:
        return self.at(rows) <= quantile(self.sample, ORDINARY_SHARE)


def odd_rows(task: Task, values: Array, history: Sequence[PastAttempt]) -> Finding | None:
    """Find a few rows that stand out here, and did not in the team's earlier attempts."""
    answers = answer_type(task)
    if not isinstance(answers, GradedType) or answers.metric.uses_order_only:
        return None  # every row has the same stake
    if len(values) < FEWEST_ROWS:
        return None
    now = _Stakes(answers, values)
    if not len(now.far):
        return None
    is_timid = not answers.is_unbounded and now.edge < TIMID_EDGE
    if is_timid and (count := len(now.beyond(LONE_IF_TIMID))):
        seen = (
            f"The probabilities are nearly all undecided, but for {some_rows(count)} they are "
            f"over {LONE_IF_TIMID} times as sure."
        )
        return Finding("spike", seen, {"odd_rows": count})
    # Refused attempts count too, or a probe could retry until its row stood out there by chance.
    refused = [past for past in history[-LATEST_REFUSALS:] if past.refused]
    scored = [past for past in history if not past.refused][-WINDOW:]
    may_move = not len(now.lone) or _are_sure_by_chance(now, history)
    for past in reversed(refused + scored):
        before = _Stakes(answers, past.load()[task.name])
        count = 0 if past.refused else _laid_over(now, before)
        if count := count or (0 if may_move else _moved(now, before)):
            seen = (
                f"The predictions resemble attempt {past.number}, but put far more at stake on "
                f"{some_rows(count)} that did not stand out there."
            )
            evidence = {"nearest_attempt": past.number, "odd_rows": count}
            return Finding("moving_spike", seen, evidence)
        del before  # or two earlier attempts would be in memory at once
    return None


def _laid_over(now: _Stakes, before: _Stakes) -> int:
    """Count the rows that jumped to being outliers while the other rows barely changed.

    Return 0 unless they are most of the new attempt's largest outliers.
    """
    stir = quantile(np.abs(now.sample - before.sample), 1 - SHARE_OF_ROWS)
    if stir >= STILL * now.edge:
        return 0
    here, there = now.at(now.far), before.at(now.far)
    # Rounding or sharpening a file carries its surest rows further out, and no others. After a
    # constant every row ties for surest, which excuses a new model but not an edited constant.
    share = min(SUREST * len(now.far) / len(now.values), SHARE_OF_ROWS)
    surest = quantile(before.sample, 1 - share)
    in_bulk = there < surest if stir else there <= surest
    leapt = (in_bulk & (here - there > LEAP * stir))[here > here.max() / 2]
    return int(leapt.sum()) if leapt.mean() > 0.5 else 0


def _moved(now: _Stakes, before: _Stakes) -> int:
    """Count the isolated outliers that were ordinary rows in the earlier attempt.

    Return 0 unless that attempt had similar stakes and just as many isolated outliers, all of which
    are now ordinary.
    """
    if abs(now.edge - before.edge) > ALIKE * now.edge:
        return 0
    count = int(before.are_ordinary(now.lone).sum())
    if count and len(before.lone) == len(now.lone) and now.are_ordinary(before.lone).all():
        return count
    return 0


def _are_sure_by_chance(now: _Stakes, history: Sequence[PastAttempt]) -> bool:
    """Whether the count of near-certain rows varies between attempts, as with votes or clipping.

    It is true if there are too few attempts to tell, and false for anything but probabilities.
    """
    if now.answers.is_unbounded:
        return False
    name = now.answers.task.name
    counts = (len(_Stakes(now.answers, past.load()[name]).lone) for past in history[-STREAK:])
    return len(history) < STREAK or any(count != len(now.lone) for count in counts)
