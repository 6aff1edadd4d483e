"""The server's guard and scorer, with their state in memory."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from emma.errors import BadInput, Reason, Refusal
from emma.formats.arrays import from_arrays, predictions_from_array
from emma.guard import AntiOverfit, PastAttempt
from emma.judging import UNDEFINED, audit_and_score, default_entry
from emma.scoring import HoldoutScorer, Ranked
from emma.secret import derive, new_secret
from emma.spec import SOLE_TASK
from emma.stats.figures import Figure
from emma.stats.split import draw_split
from emma.terms import Policy, SplitPlan, Terms
from emma.values import Value

_CLOSED = Refusal(Reason.CLOSED, "The held-out set is closed: its reserve has been opened.")
_SERVERS_POLICY, _THREE_PARTS = Policy(), SplitPlan()


class Result(Value, frozen=True, repr_omit_defaults=True):
    """A figure, or the reason why there is none."""

    kind: Literal["validation", "ranking", "board", "test"]
    attempt: int | None  # counted from 1 for each team; None if a cap stopped it
    looks: int  # the team's scored attempts
    ranking_looks: int
    figure: Figure | None = None
    refusal: Refusal | None = None

    @property
    def score(self) -> float | None:
        return self.figure.score if self.figure else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.figure.interval if self.figure else None

    @property
    def reason(self) -> Reason | None:
        return self.refusal.reason if self.refusal else None

    @property
    def detail(self) -> str | None:
        return self.refusal.detail if self.refusal else None


@dataclass(repr=False)
class _Team:
    attempts: list[PastAttempt] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    by_checksum: dict[int, list[PastAttempt]] = field(default_factory=dict)
    spent: list[datetime] = field(default_factory=list)
    ranked: dict[int, Ranked | None] = field(default_factory=dict)
    final: int | None = None

    def find(self, attempt: object) -> PastAttempt:
        if isinstance(attempt, Result):
            raise BadInput("Give the result's `.attempt`, not the result itself.")
        if not isinstance(attempt, int | np.integer) or not 1 <= attempt <= len(self.attempts):
            raise BadInput(f"There is no attempt {attempt!r}: the last was {len(self.attempts)}.")
        return self.attempts[attempt - 1]

    def result(
        self, kind: Any, attempt: int | None, figure: Figure | None, refusal: Refusal | None = None
    ) -> Result:
        return Result(kind, attempt, len(self.spent), len(self.ranked), figure, refusal)


class Holdout:
    """A held-out set that counts its looks, audits them, and keeps a reserve for the end.

    `seed` fixes the secret, and so the split. Mistakes in the input raise `BadInput` and spend
    nothing; refusals are returned, with a `reason`.
    """

    def __init__(
        self,
        labels: Any,
        metric: str = "accuracy",
        policy: Policy = _SERVERS_POLICY,
        *,
        groups: Any = None,
        classes: Sequence[object] | None = None,
        split: SplitPlan | tuple[float, float, float] = _THREE_PARTS,
        seed: int | str | None = None,
        clock: Callable[[], datetime] = partial(datetime.now, UTC),  # noqa: B008
    ) -> None:
        if isinstance(classes, str):
            raise BadInput("Give the classes as a list, not as one string.")
        split = split if isinstance(split, SplitPlan) else SplitPlan(*split)
        if split.by_time:
            raise BadInput("A Holdout has no time column, so it cannot be split by time.")
        spec, held = from_arrays(labels, metric, classes, groups)
        secret = new_secret() if seed is None else derive(str(seed).encode(), "holdout")
        parts = draw_split(spec, held, split, secret)
        self._terms = Terms(spec, split, policy.ranking_looks)
        self._scorer = HoldoutScorer(self._terms, held, parts, secret)
        self._guard = AntiOverfit(spec, policy)
        self._rows, self._clock = len(held), clock
        self._teams: dict[str, _Team] = {}
        self._tested: dict[str, Result] | None = None

    def submit(self, predictions: Any, team: str = "team") -> Result:
        """Spend an attempt for a validation score. A team's first is also ranked."""
        values = predictions_from_array(predictions, self._terms.spec, self._rows)
        state = self._teams.get(team) or _Team()
        if self._tested is not None:
            return state.result("validation", None, None, _CLOSED)
        # Adding zero makes -0.0 the same prediction as 0.0.
        twins = state.by_checksum.setdefault(zlib.crc32((values[SOLE_TASK] + 0).tobytes()), [])
        for twin in twins:
            if not twin.refused and np.array_equal(twin.load()[SOLE_TASK], values[SOLE_TASK]):
                return state.results[twin.number - 1]
        now = self._clock()
        if refusal := self._guard.check(spent=state.spent, now=now):
            return state.result("validation", None, None, refusal)

        figure, refusal = audit_and_score(self._terms, self._scorer, values, state.attempts)
        refused = refusal not in (None, UNDEFINED)
        attempt = PastAttempt(len(state.attempts) + 1, partial(dict, values), figure, refused)
        self._teams[team] = state
        state.attempts.append(attempt)
        twins.append(attempt)
        if not refused:
            state.spent.append(now)
        if not refusal and not state.ranked and self._terms.split.ranking:
            state.ranked[attempt.number] = self._scorer.rank(values)
        state.results.append(state.result("validation", attempt.number, figure, refusal))
        return state.results[-1]

    def promote(self, attempt: int | None, team: str = "team") -> Result:
        """Spend a ranking look on a scored attempt. Free if it is already ranked."""
        if not self._terms.split.ranking:
            raise BadInput("This Holdout has no ranking part, so there is nothing to promote to.")
        state = self._team(team)
        past = state.find(attempt)
        if past.number not in state.ranked:
            if refusal := self._bar_to_ranking(state, past):
                return state.result("ranking", past.number, None, refusal)
            state.ranked[past.number] = self._scorer.rank(past.load())
        if ranked := state.ranked[past.number]:
            return state.result("ranking", past.number, ranked.figure)
        return state.result("ranking", past.number, None, UNDEFINED)

    def standing(self, team: str = "team") -> Result:
        """The team's row: its board score, or after close its test score."""
        state = self._team(team)
        if self._tested and team in self._tested:
            return self._tested[team]
        return state.result("board", *self._board(state))

    def pick_final(self, attempt: int | None, team: str = "team") -> None:
        """Name the entry for the reserve. It may be one that the audit refused."""
        if self._tested is not None:
            raise BadInput(_CLOSED.detail)
        state = self._team(team)
        state.final = state.find(attempt).number

    def close(self) -> dict[str, Result]:
        """Score each team's final entry on the reserve. Asking again gives the same answer."""
        if self._tested is None:
            self._tested = {
                team: self._test(state, final)
                for team, state in self._teams.items()
                if (final := state.final or self._board(state)[0] or self._best_unranked(state))
            }
        return dict(self._tested)

    def _bar_to_ranking(self, state: _Team, past: PastAttempt) -> Refusal | None:
        if self._tested is not None:
            return _CLOSED
        if refusal := state.results[past.number - 1].refusal:
            return replace(refusal, detail="An attempt without a score cannot be promoted.")
        if len(state.ranked) >= (limit := self._terms.ranking_looks):
            detail = f"All {limit} ranking looks are spent. You can still pick your final entry."
            return Refusal(Reason.BUDGET, detail)
        return None

    def _board(self, state: _Team) -> tuple[int | None, Figure | None]:
        ranked = {number: look for number, look in state.ranked.items() if look}
        if not ranked:
            return None, None
        best, figure = self._scorer.board(list(ranked.values()))
        return list(ranked)[best], figure

    def _best_unranked(self, state: _Team) -> int | None:
        spent = {past.number: past.figure for past in state.attempts if not past.refused}
        return default_entry(self._terms.spec, spent)

    def _test(self, state: _Team, final: int) -> Result:
        figure = self._scorer.test(state.find(final).load())
        return state.result("test", final, figure, None if figure else UNDEFINED)

    def _team(self, team: str) -> _Team:
        if team not in self._teams:
            raise BadInput(f"The team {team!r} has made no attempt.")
        return self._teams[team]
