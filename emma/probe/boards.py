"""The simulated boards that an attack is played against.

Every score here is signed so that higher is better, whatever the metric.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np

from emma.data import Array
from emma.errors import Reason
from emma.holdout import Holdout, Result, TuningWarning
from emma.probe.task import SimulatedTask
from emma.scoring.evaluation import Scored
from emma.spec import SOLE_TASK
from emma.terms import RANKING_LOOKS, Policy, SplitPlan

LADDER_STEP = 0.7  # standard errors: one point at 70% accuracy on 1,000 rows


class Aim(StrEnum):
    """Which scores a strategy tries to raise, and whether it uses one team or many."""

    FEEDBACK = "feedback"
    RANKING = "ranking"
    BOTH = "feedback and ranking"  # the ranking looks, prepared with the other attempts
    TEAMS_FEEDBACK = "feedback, many teams"  # a new team for every look
    TEAMS_RANKING = "ranking, many teams"  # of which the operator admits one
    TEAMS_BOTH = "feedback and ranking, many teams"  # as BOTH, but other teams do the preparing
    ALL_ADMITTED = "ranking, many teams, all admitted"

    @property
    def many_teams(self) -> bool:
        return self in (Aim.TEAMS_FEEDBACK, Aim.TEAMS_RANKING, Aim.ALL_ADMITTED)

    @property
    def at_ranking(self) -> bool:
        return self not in (Aim.FEEDBACK, Aim.TEAMS_FEEDBACK)


@dataclass(frozen=True)
class TrialSettings:
    rows: int = 2000
    attempts: int = 150
    ranking_looks: int = RANKING_LOOKS
    split: SplitPlan = SplitPlan()  # noqa: RUF009


class TrialResult(NamedTuple):
    board: float  # of the leading team
    reserve: float  # of the same entry
    refused: int = 0


class SimulatedBoard(Protocol):
    rows_seen: int  # how many rows a look is scored on

    def look(self, predictions: Array) -> float | None:
        """Submit predictions. Return the score, or None if the board shows no new one."""

    def prepare(self, predictions: Array) -> float | None:
        """Submit predictions that will never be promoted, and return the score."""

    def close(self) -> TrialResult: ...


class EmmaBoard:
    """EMMA's own rules, played through an in-memory `Holdout`.

    Of a player's many teams, one is admitted, and the player chooses which and when.
    """

    def __init__(self, task: SimulatedTask, rules: TrialSettings, aim: Aim) -> None:
        # An attacker can wait, so the daily cap is lifted.
        policy = Policy(None, rules.attempts, rules.ranking_looks)
        seed = int(task.rng.integers(2**63))
        self._holdout = Holdout(
            task.labels,
            task.metric.name,
            policy,
            split=rules.split,
            seed=seed,
            admits_everyone=aim is Aim.ALL_ADMITTED,
        )
        self._sign, self._aim, self._looks, self._refused = task.sign, aim, 0, 0
        self._ranking_looks = rules.ranking_looks
        self._shown: dict[tuple[str, int | None], float] = {}
        self._waiting: list[tuple[float, str, Array]] = []  # what unadmitted teams were shown
        share = rules.split.ranking if aim.at_ranking else rules.split.feedback
        self.rows_seen = round(share * rules.rows)

    def _submit(self, predictions: Array, team: str) -> Result:
        with warnings.catch_warnings(action="ignore", category=TuningWarning):  # it is meant
            return self._holdout.submit(predictions, team)

    def look(self, predictions: Array) -> float | None:
        self._looks += 1
        team = str(self._looks) if self._aim.many_teams else "team"
        result = self._submit(predictions, team)
        if result.attempt and not self._aim.many_teams:
            self._holdout.admit(team)
        self._refused += result.reason is Reason.CONTEXT
        if self._aim.at_ranking and not result.reason:
            ranked = self._holdout.promote(result.attempt, team)
            # A team that is refused for want of admission still has its validation score.
            result = result if self._aim.many_teams and ranked.reason is Reason.STATUS else ranked
        if result.score is None:
            return None
        self._shown[team, result.attempt] = self._sign * result.score
        if self._aim.many_teams and result.kind == "validation":
            self._waiting.append((self._sign * result.score, team, predictions))
        return self._shown[team, result.attempt]

    def prepare(self, predictions: Array) -> float | None:
        self._looks += 1
        team = str(self._looks) if self._aim is Aim.TEAMS_BOTH else "team"
        score = self._submit(predictions, team).score
        return None if score is None else self._sign * score

    def close(self) -> TrialResult:
        """Promote the attempts that scored best, close, and return the leading team's scores."""
        if not self._shown:
            return TrialResult(np.nan, np.nan, self._refused)
        if self._waiting:
            self._admit_the_luckiest()
        for team, attempt in sorted(self._shown, key=lambda key: -self._shown[key]):
            if self._holdout.promote(attempt, team).reason:
                break
        teams = dict.fromkeys(team for team, _ in self._shown)
        boards = {team: self._signed(self._holdout.standing(team).score) for team in teams}
        leader = max(boards, key=lambda team: np.nan_to_num(boards[team], nan=-np.inf))
        if on_board := self._holdout.standing(leader).attempt:  # the attempt that the figure is of
            self._holdout.pick_final(on_board, leader)
        reserve = self._signed(self._holdout.close()[leader].score)
        return TrialResult(boards[leader], reserve, self._refused)

    def _admit_the_luckiest(self) -> None:
        """Admit the team that looked best, and have it rank the other teams' best files too."""
        (_, team, _), *others = sorted(self._waiting, key=lambda each: -each[0])
        self._holdout.admit(team)
        for _, _, predictions in others[: self._ranking_looks - 1]:
            if (result := self._submit(predictions, team)).score is not None:
                self._holdout.promote(result.attempt, team)

    def _signed(self, score: float | None) -> float:
        return np.nan if score is None else self._sign * score


class PublicBoard:
    """A board that gives exact scores on all rows but the reserve, and shows the best."""

    def __init__(self, task: SimulatedTask, rules: TrialSettings, aim: Aim) -> None:
        self.rows_seen = round((1 - rules.split.reserve) * rules.rows)
        self._task, self._aim = task, aim
        self._public = task.evaluator(slice(self.rows_seen))
        self._best: tuple[float, Scored, Array] | None = None

    def look(self, predictions: Array) -> float | None:
        scored = self._public.score({SOLE_TASK: predictions[: self.rows_seen]})
        assert scored is not None
        score = self._task.sign * scored.estimate.score
        # A Ladder is kept for each team, so a new team is always answered.
        if (
            self._best
            and not self._aim.many_teams
            and not self._shows(score - self._best[0], scored)
        ):
            return None
        score = self._rounded(score)
        if not self._best or score > self._best[0]:
            self._best = score, scored, predictions
        return score

    prepare = look

    def close(self) -> TrialResult:
        assert self._best is not None
        rows = slice(self.rows_seen, None)
        scored = self._task.evaluator(rows).score({SOLE_TASK: self._best[2][rows]})
        assert scored is not None
        return TrialResult(self._best[0], self._task.sign * scored.estimate.score)

    def _shows(self, gain: float, scored: Scored) -> bool:
        return True

    def _rounded(self, score: float) -> float:
        return score


class FixedLadder(PublicBoard):
    """Blum and Hardt (2015): a score is shown, rounded to the step, if it gains a whole step."""

    @property
    def _step(self) -> float:
        return LADDER_STEP * self._task.standard_error(self.rows_seen)

    def _shows(self, gain: float, scored: Scored) -> bool:
        return gain > self._step

    def _rounded(self, score: float) -> float:
        return round(score / self._step) * self._step


class FreeLadder(PublicBoard):
    """The parameter-free Ladder, whose step is the standard error of the paired difference."""

    def _shows(self, gain: float, scored: Scored) -> bool:
        assert self._best is not None
        return gain > float(np.linalg.norm(scored.influence - self._best[1].influence))

    def _rounded(self, score: float) -> float:
        return round(score * self.rows_seen) / self.rows_seen


EMMA = "EMMA"
BOARDS: dict[str, Callable[[SimulatedTask, TrialSettings, Aim], SimulatedBoard]] = {
    "Exact feedback": PublicBoard,
    "Ladder, fixed step": FixedLadder,
    "Ladder, parameter-free": FreeLadder,
    EMMA: EmmaBoard,
}
