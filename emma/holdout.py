"""The server's rules, guard and scorer for a notebook, with their state in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from emma import rules
from emma.data import checksum
from emma.errors import BadInput, Reason, Refusal
from emma.formats.arrays import from_arrays, pandas_index, predictions_from_array
from emma.guard import PastAttempt
from emma.rules import (
    AttemptState,
    AttemptStatus,
    ReleaseStage,
    ReleaseState,
    TeamProfile,
    TeamState,
)
from emma.scoring import HoldoutScorer, Ranked
from emma.scoring.judging import UNDEFINED, audit_and_score
from emma.secret import derive, new_secret
from emma.spec import SOLE_TASK
from emma.stats.figures import Figure
from emma.stats.split import draw_split
from emma.terms import Policy, SplitPlan, Terms
from emma.values import Value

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
    def also(self) -> dict[str, Figure | None]:
        """Each secondary metric's figure, or None where its audit withheld it."""
        return dict(self.figure.also) if self.figure else {}

    @property
    def reason(self) -> Reason | None:
        return self.refusal.reason if self.refusal else None

    @property
    def detail(self) -> str | None:
        return self.refusal.detail if self.refusal else None


@dataclass(repr=False)
class _TeamHistory:
    """One team's attempts. In `state`, an attempt's id is its number."""

    state: TeamState
    attempts: list[PastAttempt] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    by_checksum: dict[int, list[PastAttempt]] = field(default_factory=dict)
    ranked: dict[int, Ranked | None] = field(default_factory=dict)

    def find(self, attempt: object) -> PastAttempt:
        if isinstance(attempt, Result):
            raise BadInput("Give the result's `.attempt`, not the result itself.")
        if not isinstance(attempt, int | np.integer) or not 1 <= attempt <= len(self.attempts):
            raise BadInput(f"There is no attempt {attempt!r}: the last was {len(self.attempts)}.")
        return self.attempts[attempt - 1]

    def state_of(self, past: PastAttempt) -> AttemptState:
        return self.state.attempts[str(past.number)]

    def result(
        self, kind: Any, attempt: int | None, figure: Figure | None, refusal: Refusal | None = None
    ) -> Result:
        looks, ranking_looks = len(self.state.spent), self.state.ranking_looks
        return Result(kind, attempt, looks, ranking_looks, figure, refusal)


class Holdout:
    """A held-out set that counts its looks, audits them, and keeps a reserve for the end.

    `seed` fixes the secret, and so the split. `options` are those of the task, such as `match`.
    Without `admits_everyone`, a team is ranked and tested only after `admit`, as on a server.
    Mistakes in the input raise `BadInput` and spend nothing; refusals are returned.
    """

    def __init__(
        self,
        labels: Any,
        metric: str = "accuracy",
        policy: Policy = _SERVERS_POLICY,
        *,
        answer: str | None = None,
        also: str | Sequence[str] = (),
        groups: Any = None,
        weights: Any = None,
        classes: Sequence[object] | None = None,
        split: SplitPlan | tuple[float, float, float] = _THREE_PARTS,
        seed: int | str | None = None,
        admits_everyone: bool = True,
        clock: Callable[[], datetime] = partial(datetime.now, UTC),  # noqa: B008
        **options: str,
    ) -> None:
        if isinstance(classes, str):
            raise BadInput("Give the classes as a list, not as one string.")
        split = split if isinstance(split, SplitPlan) else SplitPlan(*split)
        if split.by_time:
            raise BadInput("A Holdout has no time column, so it cannot be split by time.")
        also = [also] if isinstance(also, str) else also
        spec, held = from_arrays(labels, metric, classes, groups, options, answer, weights, also)
        secret = new_secret() if seed is None else derive(str(seed).encode(), "holdout")
        parts = draw_split(spec, held, split, secret)
        self._terms = Terms(spec, split, policy.ranking_looks)
        self._scorer = HoldoutScorer(self._terms, held, parts, secret)
        self._release = ReleaseState(ReleaseStage.OPEN, self._terms, policy)
        self._rows, self._index, self._clock = len(held), pandas_index(labels), clock
        self._teams: dict[str, _TeamHistory] = {}
        self._admits_everyone = admits_everyone
        self._tested: dict[str, Result] = {}

    def submit(self, predictions: Any, team: str = "team") -> Result:
        """Spend an attempt for a validation score. A team's first is also ranked."""
        values = predictions_from_array(predictions, self._terms.spec, self._rows, self._index)
        own = self._teams.get(team) or _TeamHistory(
            TeamState(TeamProfile(team, admitted=self._admits_everyone))
        )
        now = self._clock()
        if refusal := rules.refuse_if_closed(self._release, now):
            return own.result("validation", None, None, refusal)
        twins = own.by_checksum.setdefault(checksum(values[SOLE_TASK]), [])
        for twin in twins:
            if not twin.refused and np.array_equal(twin.load()[SOLE_TASK], values[SOLE_TASK]):
                return own.results[twin.number - 1]
        if refusal := rules.refuse_attempt(self._release, own.state, now):
            return own.result("validation", None, None, refusal)

        figure, refusal = audit_and_score(self._terms, self._scorer, values, own.attempts)
        spent = refusal in (None, UNDEFINED)
        past = PastAttempt(len(own.attempts) + 1, partial(dict, values), figure, not spent)
        self._teams[team] = own
        own.attempts.append(past)
        twins.append(past)

        score = figure.score if figure else None
        attempt = AttemptState(str(past.number), score=score, has_predictions=True)
        own.state.accept(attempt, now)
        outcome = AttemptStatus.REFUSED if refusal else AttemptStatus.SCORED
        promoted = rules.holds_ranking_look(self._release, own.state, attempt, outcome)
        own.state.settle(attempt, outcome, spent=spent, promoted=promoted)
        if promoted:
            self._rank(own, past)
        own.results.append(own.result("validation", past.number, figure, refusal))
        return own.results[-1]

    def admit(self, team: str) -> None:
        """Admit a team that has made an attempt, and rank its best one so far."""
        own = self._team(team)
        if own.state.team.admitted:
            return
        if refusal := rules.refuse_admission(own.state.team, [self._release.stage]):
            raise BadInput(refusal.detail)
        own.state.team.admitted = True
        if best := rules.ranked_on_admission(self._release, own.state):
            self.promote(int(best), team)

    def promote(self, attempt: int | None, team: str = "team") -> Result:
        """Spend a ranking look on a scored attempt. Free if it is already ranked."""
        if not self._terms.split.ranking:
            raise BadInput("This Holdout has no ranking part, so there is nothing to promote to.")
        own = self._team(team)
        past = own.find(attempt)
        if past.number not in own.ranked:
            state = own.state_of(past)
            if refusal := rules.refuse_promotion(self._release, own.state, state, self._clock()):
                if (
                    refusal.reason is Reason.STATUS and own.state.team.admitted
                ):  # say why the attempt has no score
                    refusal = replace(refusal, reason=own.results[past.number - 1].reason)
                return own.result("ranking", past.number, None, refusal)
            own.state.set_promoted(state, True)
            self._rank(own, past)
        if ranked := own.ranked[past.number]:
            return own.result("ranking", past.number, ranked.figure)
        return own.result("ranking", past.number, None, UNDEFINED)

    def standing(self, team: str = "team") -> Result:
        """The team's row: its board score, or after close its test score."""
        own = self._team(team)
        if team in self._tested:
            return self._tested[team]
        ranked = {number: look for number, look in own.ranked.items() if look}
        if not ranked:
            return own.result("board", None, None)
        best, figure = self._scorer.board(list(ranked.values()))
        return own.result("board", list(ranked)[best], figure)

    def pick_final(self, attempt: int | None, team: str = "team") -> None:
        """Name the entry for the reserve. It may be one that the audit refused."""
        own = self._team(team)
        state = own.state_of(own.find(attempt))
        if refusal := rules.refuse_pick(self._release, own.state, state, self._clock()):
            raise BadInput(refusal.detail)
        own.state.pick = state.id

    def close(self) -> dict[str, Result]:
        """Score each team's final entry on the reserve. Asking again gives the same answer."""
        if self._release.stage is ReleaseStage.OPEN:
            self._tested = {
                team: self._test(own, int(final.attempt))
                for team, own in self._teams.items()
                if (final := rules.final_entry(self._release, own.state))
            }
            self._release = ReleaseState(ReleaseStage.CLOSED, self._terms, self._release.policy)
        return dict(self._tested)

    def _rank(self, own: _TeamHistory, past: PastAttempt) -> None:
        ranked = own.ranked[past.number] = self._scorer.rank(past.load())
        state = own.state_of(past)
        state.ranked_at = len(own.ranked)
        state.ranking_score = ranked.figure.score if ranked else None

    def _test(self, own: _TeamHistory, final: int) -> Result:
        figure = self._scorer.test(own.find(final).load())
        return own.result("test", final, figure, None if figure else UNDEFINED)

    def _team(self, team: str) -> _TeamHistory:
        if team not in self._teams:
            raise BadInput(f"The team {team!r} has made no attempt.")
        return self._teams[team]
