"""Scoring on the three secret parts. It runs in custody only."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from emma.answers import answer_type
from emma.data import Array, Labels, Predictions, as_bytes, take
from emma.disclosure import disclose
from emma.metrics import higher_is_better
from emma.scoring.comparison import compare_entries
from emma.scoring.evaluation import Evaluator, Scored
from emma.scoring.ranked import Ranked
from emma.scoring.selection import BLOCKS, board_score
from emma.scoring.units import Units
from emma.secret import derive, salted_digest
from emma.stats.estimates import Estimate
from emma.stats.figures import Comparison, Figure
from emma.terms import Part, Terms


class _SecretPart:
    def __init__(self, terms: Terms, labels: Labels, rows: Array, key: bytes) -> None:
        self.rows, self.key = rows, key
        self.evaluator = Evaluator(terms.spec, labels.take(rows), key)

    @cached_property
    def blocks(self) -> Units:
        return self.evaluator.units.pooled(BLOCKS, self.key)

    def score(self, predictions: Predictions) -> Scored | None:
        return self.evaluator.score(take(predictions, self.rows))


class HoldoutScorer:
    """Scores predictions on each part of the split, and discloses the result.

    Each method takes predictions for all rows, and gives None where there is no score. Only `test`,
    `final`, `verdict`, `after_close` and `compare(closed=True)` read a reserve label.
    """

    def __init__(
        self,
        terms: Terms,
        labels: Labels,
        split: Array,
        secret: bytes,
        *,
        floor: float | None = None,  # the one that was sealed; worked out if there is none yet
    ) -> None:
        self._terms, self._labels, self._split, self._secret = terms, labels, split, secret
        self._higher = higher_is_better(terms.spec)
        self._disclose = partial(disclose, hides_inputs=terms.track.runs_uploads)
        self._parts: dict[Part, _SecretPart] = {}
        if floor is not None:
            self.floor = floor

    @cached_property
    def floor(self) -> float:
        """The least rounding step before close. Zero if there is only a reserve."""
        parts = (self._part(Part.FEEDBACK), self._part(Part.RANKING))
        return max((part.evaluator.floor for part in parts if len(part.rows)), default=0.0)

    @cached_property
    def after_close(self) -> "HoldoutScorer":
        """A scorer whose validation scores come from the reserve, rounded as before close."""
        split = np.where(self._split == Part.RESERVE, Part.FEEDBACK, Part.GAP)
        scorer = HoldoutScorer(self._terms, self._labels, split, derive(self._secret, "late"))
        scorer.floor = max(scorer.floor, self.floor)
        return scorer

    def score(self, predictions: Predictions) -> Figure | None:
        """The validation score."""
        scored = self._part(Part.FEEDBACK).score(predictions)
        return self._validation(scored.estimate, self.floor, predictions) if scored else None

    def secondary(self, name: str, predictions: Predictions) -> Figure | None:
        """The validation score by a secondary metric."""
        part = self._part(Part.FEEDBACK)
        estimate = part.evaluator.score_secondary(name, take(predictions, part.rows))
        floor = part.evaluator.secondary[name].floor
        return self._validation(estimate, floor, predictions) if estimate else None

    def rank(self, predictions: Predictions) -> Ranked | None:
        ranked = self._ranked(Part.RANKING, self._part(Part.RANKING).score(predictions))
        if ranked and (validation := self._part(Part.FEEDBACK).score(predictions)):
            return replace(ranked, surplus=ranked.estimate.score - validation.estimate.score)
        return ranked

    def board(self, ranked: Sequence[Ranked]) -> tuple[int, Figure]:
        """Return the index of a team's best ranked attempt, and the team's board score."""
        pick = max if self._higher else min
        index = pick(range(len(ranked)), key=lambda i: ranked[i].figure.score)
        best, part = ranked[index], self._part(Part.RANKING)
        # This keeps a surplus no noisier than it is where the two parts are of one size.
        feedback = len(self._part(Part.FEEDBACK).rows)
        trust = min(math.sqrt(2 * feedback / (feedback + len(part.rows))), 1)
        corrected = board_score(ranked, part.blocks, self._higher, trust)
        if np.isclose(corrected, best.estimate.score, rtol=0, atol=best.figure.step * 1e-6):
            return index, best.figure
        figure = self._disclose(replace(best.estimate, score=corrected), self.floor, part.key)
        # Rounding must not lift the board above the attempt that it corrects.
        return index, pick([best.figure, figure], key=lambda f: -f.score)

    def test(self, predictions: Predictions) -> Figure | None:
        """The test score."""
        final = self.final(predictions)
        return final.figure if final else None

    def final(self, predictions: Predictions) -> Ranked | None:
        """The test score, with what `compare` needs."""
        part = self._part(Part.RESERVE)
        if not (final := self._ranked(Part.RESERVE, part.score(predictions))):
            return None
        also = {}
        for name in part.evaluator.secondary:
            estimate = part.evaluator.score_secondary(name, take(predictions, part.rows))
            also[name] = disclose(estimate, None) if estimate else None
        return replace(final, figure=structs.replace(final.figure, also=tuple(also.items())))

    def verdict(self, predictions: Predictions) -> bool:
        """Whether the exact test score passes the ship rule."""
        rule = self._terms.ship_rule
        if rule is None or not (scored := self._part(Part.RESERVE).score(predictions)):
            return False
        exact = scored.estimate
        low, high = exact.interval if rule.whole_interval else (exact.score, exact.score)
        return low >= rule.threshold if self._higher else high <= rule.threshold

    def compare(
        self, entries: Sequence[Ranked], *, looks: int, closed: bool, baseline: Ranked | None = None
    ) -> Comparison:
        """Group a board's attempts into bands of ties, and test the leader against the baseline.

        `entries` come best first. They are compared on the reserve if `closed`, and otherwise on
        the ranking rows. The leader is the best of `looks` tries, so its test is stricter for more.
        """
        name = Part.RESERVE if closed else Part.RANKING
        part = self._part(name)
        baseline = baseline or self._ranked(name, part.evaluator.baseline)
        return compare_entries(entries, baseline, looks, part.blocks, self._higher)

    def _validation(self, estimate: Estimate, floor: float, predictions: Predictions) -> Figure:
        """Round a validation score: at random for each file, if changes can hide from the audit.

        Rows that weigh nothing, or answers that are surely wrong, can change without moving the
        score. A team could then hold it where the rounding tips over, and let one row decide.
        """
        spec, key = self._terms.spec, self._part(Part.FEEDBACK).key
        if not (spec.weighted or any(answer_type(t).can_be_surely_wrong for t in spec.tasks)):
            return self._disclose(estimate, floor, key)
        digest = salted_digest(key, (as_bytes(predictions[task.name]) for task in spec.tasks))
        return self._disclose(estimate, floor, digest.encode(), at_random=True)

    def _ranked(self, name: Part, scored: Scored | None) -> Ranked | None:
        if scored is None:
            return None
        part, overall = self._part(name), replace(scored.estimate, cells=())
        if name is Part.RESERVE:
            figure = disclose(scored.estimate, None)
        else:
            # With a breakdown, a team could join its luckiest cells from several ranking looks.
            figure = self._disclose(overall, self.floor, part.key)
        return Ranked(figure, overall, part.blocks.totals(scored.influence))

    def _part(self, name: Part) -> _SecretPart:
        if name not in self._parts:
            rows, key = np.flatnonzero(self._split == name), derive(self._secret, f"part {name:d}")
            self._parts[name] = _SecretPart(self._terms, self._labels, rows, key)
        return self._parts[name]
