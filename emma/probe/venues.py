"""The boards that an attack is played on. Scores are merits here: more is always better."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np

from emma.data import Array
from emma.errors import Reason
from emma.holdout import Holdout
from emma.probe.world import World
from emma.scoring.evaluation import Scored
from emma.spec import SOLE_TASK
from emma.terms import Policy, SplitPlan

LADDER_STEP = 0.7  # standard errors: one point at 70% accuracy on 1,000 rows


class Aim(StrEnum):
    FEEDBACK = "feedback"
    RANKING = "ranking"
    BOTH = "feedback and ranking"  # the ranking looks, prepared with the other attempts
    TEAMS_FEEDBACK = "feedback, many teams"  # a new team for every look
    TEAMS_RANKING = "ranking, many teams"

    @property
    def many_teams(self) -> bool:
        return self in (Aim.TEAMS_FEEDBACK, Aim.TEAMS_RANKING)

    @property
    def at_ranking(self) -> bool:
        return self in (Aim.RANKING, Aim.BOTH, Aim.TEAMS_RANKING)


@dataclass(frozen=True)
class Rules:
    rows: int = 2000
    attempts: int = 150
    ranking_looks: int = 5
    split: SplitPlan = SplitPlan()  # noqa: RUF009


class Outcome(NamedTuple):
    board: float  # of the leading team
    reserve: float  # of the same entry
    refused: int = 0


class Venue(Protocol):
    rows_seen: int  # how many rows a look is scored on

    def look(self, predictions: Array) -> float | None:
        """None if refused, or if nothing new is shown."""

    def prepare(self, predictions: Array) -> float | None:
        """A look that is never promoted."""

    def close(self) -> Outcome: ...


class Emma:
    def __init__(self, world: World, rules: Rules, aim: Aim) -> None:
        # An attacker can wait, so the daily cap is lifted.
        policy = Policy(None, rules.attempts, rules.ranking_looks)
        seed = int(world.rng.integers(2**63))
        self._holdout = Holdout(
            world.labels, world.metric.name, policy, split=rules.split, seed=seed
        )
        self._sign, self._aim, self._looks, self._refused = world.sign, aim, 0, 0
        self._shown: dict[tuple[str, int | None], float] = {}
        share = rules.split.ranking if aim.at_ranking else rules.split.feedback
        self.rows_seen = round(share * rules.rows)

    def look(self, predictions: Array) -> float | None:
        self._looks += 1
        team = str(self._looks) if self._aim.many_teams else "team"
        result = self._holdout.submit(predictions, team)
        self._refused += result.reason is Reason.CONTEXT
        if self._aim.at_ranking and not result.reason:
            result = self._holdout.promote(result.attempt, team)
        if result.score is None:
            return None
        self._shown[team, result.attempt] = self._sign * result.score
        return self._shown[team, result.attempt]

    def prepare(self, predictions: Array) -> float | None:
        score = self._holdout.submit(predictions).score
        return None if score is None else self._sign * score

    def close(self) -> Outcome:
        """Spend the ranking looks that are left on the attempts that looked best."""
        if not self._shown:
            return Outcome(np.nan, np.nan, self._refused)
        for team, attempt in sorted(self._shown, key=lambda key: -self._shown[key]):
            if self._holdout.promote(attempt, team).reason:
                break
        teams = dict.fromkeys(team for team, _ in self._shown)
        boards = {team: self._merit(self._holdout.standing(team).score) for team in teams}
        leader = max(boards, key=boards.__getitem__)
        reserve = self._merit(self._holdout.close()[leader].score)
        return Outcome(boards[leader], reserve, self._refused)

    def _merit(self, score: float | None) -> float:
        return np.nan if score is None else self._sign * score


class PublicBoard:
    """Exact feedback on all but the reserve, with the best score shown."""

    def __init__(self, world: World, rules: Rules, aim: Aim) -> None:
        self.rows_seen = round((1 - rules.split.reserve) * rules.rows)
        self._world, self._aim = world, aim
        self._public = world.evaluator(slice(self.rows_seen))
        self._best: tuple[float, Scored, Array] | None = None

    def look(self, predictions: Array) -> float | None:
        scored = self._public.score({SOLE_TASK: predictions[: self.rows_seen]})
        assert scored is not None
        merit = self._world.sign * scored.estimate.score
        # A Ladder is kept for each team, so a new team is always answered.
        if (
            self._best
            and not self._aim.many_teams
            and not self._shows(merit - self._best[0], scored)
        ):
            return None
        merit = self._rounded(merit)
        if not self._best or merit > self._best[0]:
            self._best = merit, scored, predictions
        return merit

    prepare = look

    def close(self) -> Outcome:
        assert self._best is not None
        rows = slice(self.rows_seen, None)
        scored = self._world.evaluator(rows).score({SOLE_TASK: self._best[2][rows]})
        assert scored is not None
        return Outcome(self._best[0], self._world.sign * scored.estimate.score)

    def _shows(self, gain: float, scored: Scored) -> bool:
        return True

    def _rounded(self, merit: float) -> float:
        return merit


class FixedLadder(PublicBoard):
    """Blum and Hardt (2015): a score is shown, rounded to the step, if it gains a whole step."""

    @property
    def _step(self) -> float:
        return LADDER_STEP * self._world.standard_error(self.rows_seen)

    def _shows(self, gain: float, scored: Scored) -> bool:
        return gain > self._step

    def _rounded(self, merit: float) -> float:
        return round(merit / self._step) * self._step


class FreeLadder(PublicBoard):
    """Their parameter-free form: the step is the standard error of the paired difference."""

    def _shows(self, gain: float, scored: Scored) -> bool:
        assert self._best is not None
        return gain > float(np.linalg.norm(scored.influence - self._best[1].influence))

    def _rounded(self, merit: float) -> float:
        return round(merit * self.rows_seen) / self.rows_seen


EMMA = "EMMA"
VENUES: dict[str, Callable[[World, Rules, Aim], Venue]] = {
    "Exact feedback": PublicBoard,
    "Ladder, fixed step": FixedLadder,
    "Ladder, parameter-free": FreeLadder,
    EMMA: Emma,
}
